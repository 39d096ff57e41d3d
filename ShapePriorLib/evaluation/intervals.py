"""Means with confidence intervals, for cases that come in subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array

_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A mean over cases, and its 95% confidence interval."""

    mean: float
    low: float
    high: float


def estimate(values: Sequence[float] | Array, subjects: Sequence[str]) -> Estimate:
    """A percentile bootstrap that draws whole subjects, since one subject's cases are not independent."""
    numbers = np.unique(subjects, return_inverse=True)[1]
    sums, counts = np.bincount(numbers, values), np.bincount(numbers)
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.quantile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [0.025, 0.975])
    return Estimate(float(np.mean(values)), float(low), float(high))
