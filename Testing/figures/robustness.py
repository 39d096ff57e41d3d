"""Corrections, and scans or masks that mislead."""

from dataclasses import replace

import numpy as np

from ShapePriorLib.evaluation.studies.atrophy import atrophy_study
from ShapePriorLib.evaluation.studies.masks import mask_study
from ShapePriorLib.evaluation.studies.misleading import hard_cases_study, misleading_study
from ShapePriorLib.evaluation.studies.robot import robot_study
from ShapePriorLib.fitting.segment import segment
from ShapePriorLib.prior import Prior
from ShapePriorLib.training.trials import Trial
from ShapePriorLib.training.validation import Fold

from .cells import Table, count, least, mean, share, with_test_fold
from .measuring import Measurer

_BEFORE = "Dice before the robot's clicks"
_POOR = 0.9
_DAMAGE = {
    "Clean": "clean",
    "Erased": "a ball erased",
    "Dark": "a dark ball",
    "Blurred": "a ball blurred",
    "Striped": "a ball of stripes",
}
_MODELS = {"ssc": "SSC", "shapeforest": "ShapeForest", "pca": "PCA", "procrustes": "mean shape"}
_FAULTS = "resected", "absent", "streaked", "non-contrast", "three clicks, two exchanged"


def robot(measurer: Measurer) -> Table:
    rows = {label: measurer.study(robot_study, folds) for label, folds in _both_organs(measurer, 3).items()}
    for table in ("abdomen_mr/kidney", "abdomen_mr/spleen", "brain_t1/caudate", "abdomen_mr/liver"):
        rows[f"`any`, {table.split('/')[1]}"] = measurer.study(robot_study, measurer.elsewhere("any", table))
    poor = [one for one in rows["`any`, liver"] if one.values.get(_BEFORE, 0) < _POOR]
    rows["Those that start under 0.9"] = poor
    livers = measurer.cross_validated("liver", "liver_ct/cohort")
    spoiled = [one for study in (erased_robot_study, dark_robot_study) for one in measurer.study(study, livers)]
    rows["`liver`, spoiled CTs that start under 0.9"] = [one for one in spoiled if one.values]
    yield "Prior", "Cases", "Before", "After ten clicks", "Worst single click"
    for label, found in rows.items():
        dice = mean(found, _BEFORE), with_test_fold(found, "Dice after ten")
        yield label, count(found), *dice, least(found, "Dice change of the worst click")


def damage(measurer: Measurer) -> Table:
    yield "Prior and shape model", "Cases", *_DAMAGE
    for label, folds in _both_organs(measurer, 8).items():
        # A liver takes ten times as long as a hippocampus.
        for method in _MODELS if "hippocampus" in label else ("ssc", "procrustes"):
            found = measurer.study(misleading_study, folds, method)
            dice = (mean(found, f"Dice, {kind}") for kind in _DAMAGE.values())
            yield f"{label}, {_MODELS[method]}", count(found), *dice


def verdict(measurer: Measurer) -> Table:
    yield "Prior", "Cases", *map(str.capitalize, _FAULTS), "Alarms on clean scans"
    for label, folds in _both_organs(measurer, 3).items():
        found = measurer.study(hard_cases_study, folds)
        missed = (share(found, f"Wrong yet supported, {fault}") for fault in _FAULTS)
        yield label, count(found), *missed, share(found, "Clean scan raises an alarm")


def atrophy(measurer: Measurer) -> Table:
    found = measurer.study(atrophy_study, measurer.cross_validated("hippocampus", every=8))
    losses = "10%", "20%", "30%"
    yield f"True loss, in {count(found)} hippocampi", *losses
    for kind in ("outer layer lost", "shrunk in fluid", "shrunk with its neighbours"):
        yield kind.capitalize(), *(mean(found, f"Measured loss of {loss}, {kind}", ".0f") + "%" for loss in losses)


def masks(measurer: Measurer) -> Table:
    found = measurer.study(mask_study, measurer.cross_validated("hippocampus", every=8))
    measures = " of the damaged mask", ", repaired with no image", ", repaired with the image", ", a sound mask"
    yield "Hippocampi", "Damaged", "Repaired without the scan", "With the scan", "A sound mask, repaired"
    yield count(found), *(with_test_fold(found, f"Dice{measure}") for measure in measures)


def erased_robot_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    return _robot_if_poor(prior, replace(trial, volume=trial.with_hidden_ball(0.7, "median", rng)), method, rng)


def dark_robot_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    return _robot_if_poor(prior, replace(trial, volume=trial.with_hidden_ball(0.7, "dark", rng)), method, rng)


def _robot_if_poor(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    is_poor = trial.dice(segment(trial.volume, trial.clicks, prior, method)) < _POOR
    return robot_study(prior, trial, method, rng) if is_poor else {}


def _both_organs(measurer: Measurer, every_hippocampus: int) -> dict[str, list[Fold]]:
    return {
        "`hippocampus`": measurer.cross_validated("hippocampus", every=every_hippocampus),
        "`liver`, CT": measurer.cross_validated("liver", "liver_ct/cohort"),
    }
