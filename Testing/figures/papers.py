"""The two papers' experiments, from landmarks alone. Each also leaves its plot and its full table in docs/figures."""

from collections.abc import Callable
from functools import cache

from ShapePriorLib.io.tables import write_table
from ShapePriorLib.papers.datasets.families import FAMILIES
from ShapePriorLib.papers.datasets.synthetic import write_synthetic
from ShapePriorLib.papers.experiments.catalogue import EXPERIMENTS, run_experiment
from ShapePriorLib.papers.experiments.more_landmarks import with_more_landmarks
from ShapePriorLib.papers.experiments.parts import Part, open_parts
from ShapePriorLib.papers.experiments.plots import save_plot
from ShapePriorLib.papers.experiments.probe import DISTANCE
from ShapePriorLib.papers.experiments.summary import Result, Summary, summarise
from ShapePriorLib.training.learn import Settings

from .cells import Table
from .measuring import ROOT, Measurer

_TRACT, _ROOT, _TWENTY = "synthetic-outflow-tract", "synthetic-aortic-root", "liver, 20 landmarks"
_COMPARED = _TRACT, _ROOT, _TWENTY, "hippocampus"
_MODELS = {"pca": "gSSM", "shapeforest": "cSSM+SSO"}
# Grbić, Swee and Ionasec's Table 1 at 90% of the variance, and the initial errors of their Table 2, for those models.
_THEIR_RECONSTRUCTION = {_TRACT: "0.84, 0.71", _ROOT: "0.78, 0.63", _TWENTY: "3.27, 3.11"}
_THEIR_START = {_TRACT: "1.65, 1.29", _ROOT: "0.99, 0.78", _TWENTY: "3.99, 3.34"}
_SWEPT = "hippocampus", "liver", "lung_right"

Summaries = dict[tuple[str, str, str, str], Summary]


def reconstruction(measurer: Measurer) -> Table:
    found = _run(measurer, "reconstruction", *_COMPARED)
    yield "Cohort", "Cases", *_MODELS.values(), "The paper"
    for cohort in _COMPARED:
        row = [found[cohort, "Reconstruction error (mm)", "90%", method] for method in _MODELS]
        yield cohort, row[0].n_cases, *map(_mm, row), _THEIR_RECONSTRUCTION.get(cohort, "")


def start(measurer: Measurer) -> Table:
    found = _run(measurer, "segmentation", *_COMPARED)
    yield "Cohort", "gSSM, Powell", "cSSM+SSO, Powell", *_MODELS.values(), "SSC", "The paper"
    for cohort in _COMPARED:
        powell = (_mm(found[cohort, DISTANCE, "Powell start", method]) for method in ("pca", "shapeforest"))
        posterior = (_mm(found[cohort, DISTANCE, "start", method]) for method in (*_MODELS, "ssc"))
        yield cohort, *powell, *posterior, _THEIR_START.get(cohort, "")


def plot(name: str, *cohorts: str) -> Callable[[Measurer], object]:
    """For an experiment that has no table on the page."""
    return lambda measurer: _run(measurer, name, *(cohorts or _SWEPT))


def _run(measurer: Measurer, name: str, *cohorts: str) -> Summaries:
    experiment, path = EXPERIMENTS[name], ROOT / "docs" / "figures" / name
    results = [result for cohort in cohorts for result in _results(measurer, name, cohort)]
    summaries = summarise(results, experiment.baseline)
    if not measurer.trial:
        write_table([summary.row() for summary in summaries], path.with_suffix(".csv"))
        axis = experiment.axis
        save_plot(summaries, experiment.title, axis or "", axis is not None, path.with_suffix(".png"))
    return {(one.cohort, one.measure, one.condition, one.method): one for one in summaries}


def _results(measurer: Measurer, name: str, cohort: str) -> list[Result]:
    def compute() -> list[Result]:
        return run_experiment(EXPERIMENTS[name], cohort, _parts(measurer, cohort))

    return measurer.remembered(compute, name, cohort, measurer.data, measurer.trial)


@cache
def _parts(measurer: Measurer, cohort: str) -> list[Part]:
    if cohort == _TWENTY:
        return [with_more_landmarks(part) for part in _parts(measurer, "liver")]
    table = measurer.data / cohort / "cohort.csv"
    if cohort in FAMILIES:
        table = write_synthetic(FAMILIES[cohort], measurer.work / cohort, n_images=0)
    parts = open_parts(table, Settings(detector=False), with_images=False)
    return [Part(part.number, part.prior, part.kept, part.held_out[: measurer.trial]) for part in parts]


def _mm(summary: Summary) -> str:
    assert summary.test_fold is not None
    return f"{summary.overall.mean:.2f} ({summary.test_fold.mean:.2f})"
