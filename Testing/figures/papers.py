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

from .cells import Table, number
from .measuring import ROOT, Measurer

_TRACT, _ROOT, _TWENTY = "synthetic-outflow-tract", "synthetic-aortic-root", "liver, 20 landmarks"
_MODELS = {"pca": "gSSM", "shapeforest-no-sso": "cSSM", "shapeforest": "cSSM+SSO", "mixture5": "Mix 5"}
# Grbić, Swee and Ionasec's Table 1 at 90% of the variance, and the initial errors of their Table 2, for those models.
_THEIR_RECONSTRUCTION = {_TRACT: "0.84 0.75 0.71 0.80", _ROOT: "0.78 0.66 0.63 0.74", _TWENTY: "3.27 3.15 3.11 3.46"}
_THEIR_START = {_TRACT: "1.65 1.32 1.29 1.50", _ROOT: "0.99 0.80 0.78 0.93", _TWENTY: "3.99 3.42 3.34 4.44"}
_SWEPT = "hippocampus", "liver", "lung_right"

Summaries = dict[tuple[str, str, str, str], Summary]


def reconstruction(measurer: Measurer) -> Table:
    cohorts = _TRACT, _ROOT, _TWENTY, "hippocampus"
    found = _run(measurer, "reconstruction", *cohorts)
    yield "Cohort", "Cases", *_MODELS.values(), "cSSM+SSO less gSSM", "The paper"
    for cohort in cohorts:
        row = {method: found[cohort, "Reconstruction error (mm)", "90%", method] for method in _MODELS}
        theirs = _theirs(_THEIR_RECONSTRUCTION, cohort)
        yield cohort, row["pca"].n_cases, *map(_mm, row.values()), _gain(row["shapeforest"]), theirs


def start(measurer: Measurer) -> Table:
    cohorts = _TRACT, _ROOT, _TWENTY, "hippocampus"
    found = _run(measurer, "segmentation", *cohorts)
    yield "Cohort", "Start", *_MODELS.values(), "SSC", "The paper"
    for cohort in cohorts:
        powell = (_mm(found[cohort, DISTANCE, "Powell start", method], False) for method in _MODELS)
        yield cohort, "Powell", *powell, "", _theirs(_THEIR_START, cohort)
        yield "", "posterior", *(_mm(found[cohort, DISTANCE, "start", method]) for method in (*_MODELS, "ssc")), ""


def wrong_landmarks(measurer: Measurer) -> Table:
    found = _run(measurer, "wrong-landmarks", "lung_right")
    conditions, methods = (dict.fromkeys(key[place] for key in found) for place in (2, 3))
    yield f"Method, on {next(iter(found.values())).n_cases} right lungs", *map(str.capitalize, conditions)
    for method in methods:
        row = (_written(found["lung_right", "Dice", one, method], ".3f", one == "clean") for one in conditions)
        yield f"`{method}`", *row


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


def _written(summary: Summary, form: str, with_test_fold: bool) -> str:
    tested = f" ({summary.test_fold.mean:{form}})" if with_test_fold and summary.test_fold else ""
    return f"{summary.overall.mean:{form}}{tested}"


def _mm(summary: Summary, with_test_fold: bool = True) -> str:
    return _written(summary, ".2f", with_test_fold and summary.method in ("pca", "shapeforest", "ssc"))


def _gain(summary: Summary) -> str:
    assert summary.difference is not None
    return " to ".join(number(value, "+.2f") for value in (summary.difference.low, summary.difference.high))


def _theirs(table: dict[str, str], cohort: str) -> str:
    return table.get(cohort, "").replace(" ", "/")
