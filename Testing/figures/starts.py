"""Other starts than a full set of sound landmarks: one click inside, none, or faulty ones."""

import numpy as np

import ShapePriorLib as sp
from ShapePriorLib.evaluation.measurements import Measurement
from ShapePriorLib.evaluation.studies.clicks import missing_clicks_study, stray_click_study
from ShapePriorLib.evaluation.studies.detection import one_click_study
from ShapePriorLib.training.trials import Trial

from .cells import Table, count, least, mean, share, with_test_fold
from .measuring import Measurer

DICE = "Dice with no clicks"


def one_click(measurer: Measurer) -> Table:
    yield "Prior", "Cases", "From landmarks", "From one click", "Worst"
    for label, folds in {
        "`hippocampus`": measurer.cross_validated("hippocampus", every=8),
        "`liver`, CT": measurer.cross_validated("liver", "liver_ct/cohort"),
        "`thalamus`": measurer.elsewhere("thalamus", "brain_t1/thalamus"),
        "`spleen`, T2": measurer.elsewhere("spleen", "abdomen_mr/spleen"),
    }.items():
        found = measurer.study(one_click_study, folds)
        dice = (with_test_fold(found, f"Dice from {start}") for start in ("the landmarks", "one click"))
        yield label, count(found), *dice, least(found, "Dice from one click")


def no_click(measurer: Measurer) -> Table:
    yield "Prior", "Cases", "Found", "Dice", "Worst"
    for label, found in {
        "`hippocampus`, crops": measurer.study(no_click_study, measurer.cross_validated("hippocampus", every=3)),
        "`hippocampus`, MICCAI brains": hippocampi_elsewhere(measurer),
        "`liver`, CT": measurer.study(no_click_study, measurer.cross_validated("liver", "liver_ct/cohort")),
    }.items():
        yield label, count(found), share(found, "Found"), with_test_fold(found, DICE), least(found, DICE)


def faulty_clicks(measurer: Measurer) -> Table:
    yield "Prior", "Cases", "One click moved", "That click is named", "Two missing", "Three missing"
    for name in ("hippocampus", "lung-right"):
        folds = measurer.cross_validated(name, every=4)
        stray, missing = (measurer.study(study, folds) for study in (stray_click_study, missing_clicks_study))
        yield (
            f"`{name}`",
            max(count(stray), count(missing), key=len),
            mean(stray, "Dice change, one click grossly wrong", "+.3f"),
            share(stray, "Wrong click is named"),
            *(mean(missing, f"Dice change, {some}", "+.3f") for some in ("two clicks missing", "three clicks only")),
        )


def hippocampi_elsewhere(measurer: Measurer) -> list[Measurement]:
    """By detection, since these brains' clicks are not the prior's landmarks."""
    return measurer.study(no_click_study, measurer.elsewhere("hippocampus", "brain_t1/hippocampus"))


def no_click_study(prior: sp.Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """The side is given if the table has it. An organ that is not found scores Dice 0."""
    side = trial.specimen.case.side
    try:
        fit = sp.segment(trial.volume, sp.detect_landmarks(trial.volume, prior, side), prior, method, side=side)
    except sp.ShapePriorError:
        return {DICE: 0.0, "Found": 0.0}
    return {DICE: trial.dice(fit), "Found": 1.0}
