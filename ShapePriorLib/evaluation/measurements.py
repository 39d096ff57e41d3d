"""What cross-validation finds out about each held-out case, and its summary."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from joblib import Parallel, delayed

from ..errors import ShapePriorError
from ..prior import Prior
from ..progress import Progress, counted, silent
from ..training.cohort.specimens import Specimen
from ..training.trials import Trial
from ..training.validation import Fold, Score, band_factor, score_folds
from .intervals import estimate

Study: TypeAlias = Callable[[Prior, Trial, str, np.random.Generator], dict[str, float]]

_BATCH = 12


@dataclass(frozen=True)
class Measurement:
    """Named numbers about one case under one method."""

    case: str
    subject: str
    fold: int
    method: str
    values: dict[str, float]


def accuracy(folds: Sequence[Fold], methods: Sequence[str], progress: Progress = silent) -> list[Measurement]:
    """Each fold's uncertainty band is calibrated on the other folds before its coverage is measured."""
    scores = score_folds(folds, methods, progress=progress)
    factors = {
        (fold.number, method): band_factor([s for s in scores if s.fold != fold.number and s.method == method])
        for fold in folds
        for method in methods
    }
    return [
        Measurement(one.case, one.subject, one.fold, one.method, _values(one, factors[one.fold, one.method]))
        for one in scores
    ]


def studied(
    folds: Sequence[Fold], studies: Mapping[str, Study], methods: Sequence[str], progress: Progress = silent
) -> list[Measurement]:
    """Put each study's question to every held-out case that has an image."""
    batches = [
        (fold, imaged[start : start + _BATCH])
        for fold in folds
        for imaged in [[one for one in fold.held_out if one.image]]
        for start in range(0, len(imaged), _BATCH)
    ]
    jobs = Parallel(return_as="generator")(
        delayed(_study_all)(fold.number, fold.prior, cases, studies, methods) for fold, cases in batches
    )
    return [one for done in counted(jobs, len(batches), "Running the studies", progress) for one in done]


def summary(measurements: Sequence[Measurement]) -> Iterator[list[str]]:
    """A table of each measure: its cases, mean, 95% interval and least value, and its mean in each fold."""
    folds = sorted({one.fold for one in measurements})
    yield ["Measure", "Cases", "Mean", "95% interval", "Least", *(f"Fold {fold}" for fold in folds)]
    for measure in dict.fromkeys(name for one in measurements for name in one.values):
        rows = [one for one in measurements if np.isfinite(one.values.get(measure, np.nan))]
        if not rows:
            continue
        values, numbers = np.array([(one.values[measure], one.fold) for one in rows]).T
        found = estimate(values, [one.subject for one in rows])
        by_fold = [f"{values[numbers == fold].mean():.4f}" if fold in numbers else "-" for fold in folds]
        interval = f"{found.low:.4f} to {found.high:.4f}"
        yield [measure, str(len(rows)), f"{found.mean:.4f}", interval, f"{values.min():.4f}", *by_fold]


def _values(score: Score, band_factor: float) -> dict[str, float]:
    if not score.refined:
        return {"Dice from landmarks alone, cases without an image": score.dice}
    values = {
        "Dice": score.dice,
        "Mean surface distance (mm)": score.distance_mm,
        "Dice from landmarks alone": score.start_dice,
        "Fit is trusted": float(score.supported),
        "A click is called misplaced": float(bool(score.outliers)),
    }
    if score.band_ratios is not None:
        values["True surface within the 90% band"] = float(np.mean(score.band_ratios <= band_factor))
    return values


def _study_all(
    fold: int, prior: Prior, specimens: list[Specimen], studies: Mapping[str, Study], methods: Sequence[str]
) -> list[Measurement]:
    found = []
    for trial in (Trial.of(specimen, prior) for specimen in specimens):
        case = trial.specimen.case
        for method in methods:
            values: dict[str, float] = {}
            for name, study in studies.items():
                try:
                    values |= study(
                        prior, trial, method, np.random.default_rng(zlib.crc32((name + case.name).encode()))
                    )
                except ShapePriorError:
                    values[f"Refused in the {name} study"] = 1.0
            found.append(Measurement(case.name, case.subject, fold, method, values))
    return found
