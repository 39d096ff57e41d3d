"""What do wrong and missing clicks cost, and are they noticed?"""

import numpy as np

from ...fitting.segment import segment
from ...geometry.arrays import unit
from ...prior import Prior
from ...training.trials import Trial


def stray_click_study(
    prior: Prior, trial: Trial, method: str, rng: np.random.Generator, stray_mm: float | None = None
) -> dict[str, float]:
    """One click, chosen at random, moved `stray_mm` in a random direction; by default 0.7 of the organ's radius."""
    name = list(trial.clicks)[rng.integers(len(trial.clicks))]
    shift = (
        unit(rng.standard_normal(prior.dimension)) @ trial.specimen.frame.axes * (stray_mm or 0.7 * prior.atlas.size_mm)
    )
    clean = segment(trial.volume, trial.clicks, prior, method)
    fit = segment(trial.volume, trial.clicks | {name: trial.clicks[name] + shift}, prior, method)
    return {
        "Dice change, one click grossly wrong": trial.dice(fit) - trial.dice(clean),
        "Wrong click is named": float(name in fit.outliers),
        "Clean clicks raise an alarm": float(bool(clean.outliers)),
    }


def missing_clicks_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """Two clicks left out, chosen at random; and, for a paired prior, the side as told from three."""
    names, results = [list(trial.clicks)[index] for index in rng.permutation(len(trial.clicks))], {}
    whole = segment(trial.volume, trial.clicks, prior, method)
    fit = segment(trial.volume, {name: trial.clicks[name] for name in names[: max(len(names) - 2, 3)]}, prior, method)
    results["Dice change, two clicks missing"] = trial.dice(fit) - trial.dice(whole)
    fit = segment(trial.volume, {name: trial.clicks[name] for name in names[:3]}, prior, method)
    results["Dice change, three clicks only"] = trial.dice(fit) - trial.dice(whole)
    if prior.protocol.paired:
        is_right = fit.start.frame.is_mirrored == trial.specimen.frame.is_mirrored
        results["Three clicks: side is right"] = float(is_right)
        results["Three clicks: side is doubted"] = float(fit.side_doubtful)
        results["Three clicks: side is wrong and not doubted"] = float(not is_right and not fit.side_doubtful)
    return results
