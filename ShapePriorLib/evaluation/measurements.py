"""What cross-validation finds out about each held-out case, and its summary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from joblib import Parallel, delayed

from ..errors import ShapePriorError
from ..prior import Prior
from ..progress import Progress, counted, silent
from ..training.scoring import Score, batches, score_folds
from ..training.trials import Trial
from ..training.validation import Fold
from .intervals import estimate

Study: TypeAlias = Callable[[Prior, Trial, str, np.random.Generator], dict[str, float]]


@dataclass(frozen=True)
class Measurement:
    """Named numbers about one case under one method."""

    case: str
    subject: str
    fold: int
    method: str
    values: dict[str, float]


def accuracy(folds: Sequence[Fold], methods: Sequence[str], progress: Progress = silent) -> list[Measurement]:
    scores = score_folds(folds, methods, progress=progress)
    return [Measurement(one.case, one.subject, one.fold, one.method, _values(one)) for one in scores]


def studied(
    folds: Sequence[Fold], studies: Mapping[str, Study], methods: Sequence[str], progress: Progress = silent
) -> list[Measurement]:
    """Put each study's question to every held-out case that has an image."""
    parts = batches(folds, imaged_only=True)
    jobs = Parallel(return_as="generator")(delayed(_study_all)(part, studies, methods) for part in parts)
    return [one for done in counted(jobs, len(parts), "Running the studies", progress) for one in done]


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


def _values(score: Score) -> dict[str, float]:
    if not score.refined:
        return {"Dice from landmarks alone, cases without an image": score.dice}
    return {
        "Dice": score.dice,
        "Mean surface distance (mm)": score.distance_mm,
        "Dice from landmarks alone": score.start_dice,
        "Fit is trusted": float(score.supported),
        "A click is called misplaced": float(bool(score.outliers)),
        "True surface within the 90% band": score.coverage,
        "True surface within the 90% band, before refinement": score.start_coverage,
    }


def _study_all(fold: Fold, studies: Mapping[str, Study], methods: Sequence[str]) -> list[Measurement]:
    found = []
    for trial in (Trial.of(specimen, fold.prior) for specimen in fold.held_out):
        case = trial.specimen.case
        for method in methods:
            values: dict[str, float] = {}
            for name, study in studies.items():
                try:
                    values |= study(fold.prior, trial, method, trial.rng(name))
                except ShapePriorError:
                    values[f"Refused in the {name} study"] = 1.0
            found.append(Measurement(case.name, case.subject, fold.number, method, values))
    return found
