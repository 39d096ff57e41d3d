"""The shipped priors from landmarks: cross-validated, on other sites' scans, and on their model cards."""

from ShapePriorLib.catalogue import subcortical
from ShapePriorLib.catalogue.build import RECIPES
from ShapePriorLib.catalogue.cards import with_measured_card
from ShapePriorLib.catalogue.cohorts import MEASURED
from ShapePriorLib.io.group_file import save_prior
from ShapePriorLib.io.prior_file import prior_path
from ShapePriorLib.training.scoring import Score

from . import brains, starts
from .cells import Table, count, least, mean, share, with_test_fold
from .measuring import Measurer, shipped

CROSS_VALIDATED = [name for name in RECIPES if name not in MEASURED]
_COLUMNS = "Cases", "Shape prior alone", "Refined", "Worst", "Distance (mm)", "In band", "Click alarms"
_OTHER_SITES = [
    *(("any", f"abdomen_mr/{organ}", organ) for organ in ("kidney", "spleen", "liver")),
    *(("any", f"brain_t1/{organ}", organ) for organ in ("thalamus", "caudate", "putamen")),
    ("liver", "abdomen_mr/liver", ""),
    *((name, tables[0][0], "") for name, tables in MEASURED.items() if not name.startswith("any")),
]


def folds(measurer: Measurer) -> None:
    for name in CROSS_VALIDATED:
        measurer.fold_priors(name)


def cross_validated(measurer: Measurer) -> Table:
    yield "Prior", *_COLUMNS
    for name in CROSS_VALIDATED:
        scores = measurer.scores(measurer.cross_validated(name))
        if name == "liver":
            yield "`liver`, clean CTs", *_figures(_clean_livers(measurer))
        yield "`liver`, all CTs" if name == "liver" else f"`{name}`", *_figures(scores)
    for table, organ, _ in MEASURED["any-2d"]:
        yield f"`any-2d`, {organ}", *_figures(measurer.scores(measurer.elsewhere("any-2d", table)))


def other_sites(measurer: Measurer) -> Table:
    yield "Prior", *_COLUMNS
    for name, table, organ in _OTHER_SITES:
        yield f"`{name}`, {organ}".rstrip(", "), *_figures(measurer.scores(measurer.elsewhere(name, table)))


def headline(measurer: Measurer) -> Table:
    def own(*names: str) -> list[Score]:
        return [score for name in names for score in measurer.scores(measurer.cross_validated(name))]

    def both(scores: list[Score]) -> tuple[str, str]:
        return mean(scores, "start_dice"), mean(scores, "dice")

    def elsewhere(name: str, organ: str) -> str:
        return f"{mean(measurer.scores(measurer.elsewhere(name, f'abdomen_mr/{organ}')), 'dice')} in T2 MRI"

    other_protocol = mean(starts.hippocampi_elsewhere(measurer), starts.DICE)
    yield "Organ", "Shape prior alone", "Refined by the network", "Refined, on another site's scans"
    yield "Hippocampus", *both(own("hippocampus")), f"{other_protocol}, under another tracing protocol"
    yield "Liver, in CT", *both(_clean_livers(measurer)), elsewhere("liver", "liver")
    yield "Lungs, in radiographs", *both(own("lung-left", "lung-right")), ""
    yield "Kidney, with `any`", "", "", elsewhere("any", "kidney")
    yield "Fourteen deep brain structures, with no click", "", "", mean(brains.measured(measurer), brains.ALL)


def cards(measurer: Measurer) -> None:
    """Nothing but the card changes in a prior's file."""
    priors = {subcortical.NAME: subcortical.with_card(shipped(subcortical.NAME), brains.dice(measurer))}
    for name in RECIPES:
        others = [measurer.elsewhere(name, table) for table, _, _ in MEASURED.get(name, ())]
        cohorts = others or [measurer.cross_validated(name)]
        priors[name] = with_measured_card(name, shipped(name), cohorts, measurer.scores)
    for name, prior in priors.items():
        print(f"{name}: {prior.card.accuracy}")
        if not measurer.trial:
            save_prior(prior, prior_path(name))


def _clean_livers(measurer: Measurer) -> list[Score]:
    clean = {case.name for case in measurer.cases("liver_ct/cohort")}
    return [score for score in measurer.scores(measurer.cross_validated("liver")) if score.case in clean]


def _figures(scores: list[Score]) -> list[str]:
    imaged = any(score.refined for score in scores)
    return [
        count(scores),
        mean(scores, "start_dice") if imaged else with_test_fold(scores, "dice"),
        with_test_fold(scores, "dice") if imaged else "",
        least(scores, "dice"),
        mean(scores, "distance_mm", ".2f"),
        share(scores, "coverage"),
        share(scores, "outliers"),
    ]
