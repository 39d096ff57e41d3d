"""Scoring the folds of a cross-validation, and putting what they show into a prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from joblib import Parallel, delayed

from ..errors import ShapePriorError
from ..fitting.initialise import initialise
from ..fitting.methods import DEFAULT_METHOD, METHODS
from ..fitting.segment import segment
from ..prior import Prior
from ..progress import Progress, counted, silent
from .calibration import Observation, calibrate, observe
from .trials import Trial
from .validation import Fold

_BATCH = 8


@dataclass(frozen=True, eq=False)
class Score:
    """One case under one method. Without an image the result is the start. A refused case scores Dice 0."""

    case: str
    subject: str
    fold: int
    method: str
    refined: bool
    start_dice: float = 0.0
    dice: float = 0.0
    distance_mm: float = np.nan
    supported: bool = False
    outliers: tuple[str, ...] = ()
    start_coverage: float = np.nan
    coverage: float = np.nan


def batches(folds: Sequence[Fold], imaged_only: bool) -> list[Fold]:
    """The folds cut into jobs of a few cases."""
    return [
        replace(fold, held_out=cases[len(cases) * index // count : len(cases) * (index + 1) // count])
        for fold in folds
        for cases in [[one for one in fold.held_out if one.image or not imaged_only]]
        for count in [ceil(len(cases) / _BATCH)]
        for index in range(count)
    ]


def calibrated(
    prior: Prior | None, folds: Sequence[Fold], progress: Progress = silent, quick: bool = False
) -> tuple[Prior | None, list[Fold]]:
    """The prior calibrated on all the folds, and each fold's prior on the others.

    The weights are chosen on each fold's first two batches or, if it must be `quick`, on its first.
    """
    if any(fold.prior.boundary is None for fold in folds):
        return prior, list(folds)
    parts = batches(folds, imaged_only=True)
    jobs = Parallel(return_as="generator")(
        delayed(_observe_all)(part, sum(earlier.number == part.number for earlier in parts[:index]) < 2 - quick)
        for index, part in enumerate(parts)
    )
    found = list(zip(parts, counted(jobs, len(parts), "Calibrating", progress), strict=True))

    def on_all_but(one: Prior, number: int | None) -> Prior:
        assert one.boundary is not None
        observations = [observation for part, some in found if part.number != number for observation in some]
        return replace(one, boundary=replace(one.boundary, calibration=calibrate(observations)))

    return prior and on_all_but(prior, None), [
        replace(fold, prior=on_all_but(fold.prior, fold.number)) for fold in folds
    ]


def score_folds(
    folds: Sequence[Fold], methods: Sequence[str], imaged_only: bool = False, progress: Progress = silent
) -> list[Score]:
    parts = batches(folds, imaged_only)
    jobs = Parallel(return_as="generator")(delayed(_score_all)(part, methods) for part in parts)
    return [score for done in counted(jobs, len(parts), "Scoring", progress) for score in done]


def with_card(prior: Prior, folds: Sequence[Fold], note: str, progress: Progress = silent) -> Prior:
    """The prior with the accuracy of the folds' priors on its card."""
    return with_scores(prior, folds, card_scores(folds, progress), note)


def card_scores(folds: Sequence[Fold], progress: Progress = silent) -> list[Score]:
    """Of the cases that have an image or, if none has, of all."""
    return score_folds(folds, [DEFAULT_METHOD], any(one.image for fold in folds for one in fold.held_out), progress)


def with_scores(prior: Prior, folds: Sequence[Fold], scores: Sequence[Score], note: str) -> Prior:
    accuracy = {"Dice from landmarks alone": np.mean([score.start_dice for score in scores])}
    if any(score.refined for score in scores):
        accuracy["Dice after refinement"] = np.mean([score.dice for score in scores])
    accuracy["Dice of the worst case"] = np.min([score.dice for score in scores])
    if distances := [score.distance_mm for score in scores if np.isfinite(score.distance_mm)]:
        accuracy["Mean surface distance (mm)"] = np.mean(distances)
    own_clicks = all(one.clicks is not None for fold in folds for one in fold.held_out)
    clicks = "the cohort's clicks" if own_clicks else "simulated clicks"
    how = "of other subjects" if all(fold.prior is prior for fold in folds) else f"in {len(folds)} folds by subject"
    validation = f"{len(scores)} cases {how}, with {METHODS[DEFAULT_METHOD].label}, from {clicks}. {note}".strip()
    rounded = {name: round(float(value), 4) for name, value in accuracy.items()}
    return replace(prior, card=replace(prior.card, validation=validation, accuracy=rounded))


def _observe_all(fold: Fold, with_weights: bool) -> list[Observation]:
    found = (observe(fold.prior, Trial.of(one, fold.prior), with_weights) for one in fold.held_out)
    return [one for one in found if one is not None]


def _score_all(fold: Fold, methods: Sequence[str]) -> list[Score]:
    trials = (Trial.of(one, fold.prior) for one in fold.held_out)
    return [_score(fold, trial, method) for trial in trials for method in methods]


def _score(fold: Fold, trial: Trial, method: str) -> Score:
    case, refined = trial.specimen.case, trial.volume is not None
    score = Score(case.name, case.subject, fold.number, method, refined)
    try:
        start = initialise(trial.clicks, fold.prior, trial.volume, method)
        fit = segment(trial.volume, trial.clicks, fold.prior, method) if refined else start
    except ShapePriorError:
        return score
    return replace(
        score,
        start_dice=trial.dice(start),
        dice=trial.dice(fit),
        distance_mm=trial.distance_mm(fit),
        supported=fit.verdict.supported,
        outliers=fit.outliers,
        start_coverage=trial.coverage(start),
        coverage=trial.coverage(fit),
    )
