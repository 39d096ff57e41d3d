"""The linear model at each vertex, and its permutation test. Subjects are exchanged, and never their scans.

Between subjects, a subject is the mean of its cases, and the residuals of the covariates are permuted (Freedman and
Lane). Within subjects, each subject's share of the effect has its sign flipped. Without covariates these are
Welch's t test or Pearson's, and the paired t test. A vertex's p is the share of permutations in which the largest
|t| anywhere on the surface reaches its own, which bounds the chance of any false finding.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from ...geometry.arrays import Array

_BLOCK_VALUES = 200_000
# Differences below a ten-thousandth of a millimetre are the rounding of files.
_LEAST_VARIANCE = 1e-8
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """For `n` cases: `subjects` numbered from 0, the tested `values` and `(n, k)` `covariates`."""

    subjects: Array
    values: Array
    covariates: Array
    within: bool = False

    @cached_property
    def averaging(self) -> Array:
        """`(subjects, n)`: takes the cases' values to the subjects' means."""
        members = self.subjects == np.arange(self.subjects.max() + 1)[:, None]
        return members / members.sum(axis=1, keepdims=True)

    @cached_property
    def varies(self) -> Array:
        """Whether each subject has cases with different values."""
        return np.array([np.ptp(self.values[shares > 0]) > 0 for shares in self.averaging])

    @cached_property
    def within_share(self) -> float:
        """Of the tested variable's variance, the part that lies within subjects."""
        return float(np.var(self.values - (self.averaging @ self.values)[self.subjects]) / np.var(self.values))

    @cached_property
    def contrasts(self) -> Array:
        """`(rows, n)`: takes the cases to what is compared. That is subjects' means, or cases less those means."""
        if not self.within:
            return self.averaging - self.averaging.mean(axis=0)
        return (np.eye(len(self.values)) - self.averaging[self.subjects])[self.varies[self.subjects]]

    @cached_property
    def nuisance(self) -> Array:
        """`(rows, rank)`: an orthonormal basis of what the covariates explain."""
        centred = self.covariates - self.covariates[:1]
        scales = np.abs(centred).max(axis=0)
        basis, sizes, _ = np.linalg.svd(self.contrasts @ (centred / np.where(scales, scales, 1)), full_matrices=False)
        return basis[:, sizes > 1e-7]

    def residuals(self, measures: Array) -> Array:
        rows = self.contrasts @ measures
        return rows - self.nuisance @ (self.nuisance.T @ rows)

    @cached_property
    def regressor(self) -> Array:
        """What the covariates leave of the tested variable."""
        return self.residuals(self.values - self.values[0])

    @property
    def is_confounded(self) -> bool:
        return bool(np.linalg.norm(self.regressor) < 1e-6 * np.ptp(self.values))

    @property
    def n_subjects(self) -> int:
        """Of those that count in the test."""
        return int(self.varies.sum()) if self.within else len(self.averaging)

    @property
    def degrees_of_freedom(self) -> int:
        return self.n_subjects - self.nuisance.shape[1] - (1 if self.within else 2)

    def effect(self, measures: Array) -> Array:
        """The change in `(n, ...)` measures for one unit of the tested variable."""
        return np.tensordot(self.regressor @ self.contrasts / (self.regressor @ self.regressor), measures, 1)

    def mean(self, measures: Array) -> Array:
        """Of `(n, ...)` measures, with each subject counted once."""
        return np.tensordot(self.averaging.mean(axis=0), measures, 1)


@dataclass(frozen=True, eq=False)
class Inference:
    """For each measure, its effect, t and corrected p. The test `is_exact` if it tried every permutation."""

    effect: Array
    t: Array
    p: Array
    n_permutations: int
    is_exact: bool


def permutation_test(design: Design, measures: Array, n_permutations: int, rng: np.random.Generator) -> Inference:
    """A two-sided test of each column of the `(n, m)` measures, corrected over all of them."""
    between = _between_groups if len(np.unique(design.values)) == 2 else _between
    statistic = (_within if design.within else between)(design, design.residuals(measures))
    arrangements, is_exact = (_signs if design.within else _orders)(design, n_permutations, rng)
    step = max(_BLOCK_VALUES // measures.shape[1], 1)
    blocks = (arrangements[start : start + step] for start in range(0, len(arrangements), step))
    largest = np.sort(np.concatenate([np.abs(statistic(block)).max(axis=1) for block in blocks]))
    t = statistic(arrangements[:1])[0]
    n_reaching = len(largest) - np.searchsorted(largest, np.abs(t) * (1 - 1e-6) - _ROUNDING)
    return Inference(design.effect(measures), t, n_reaching / len(largest), len(largest) - (not is_exact), is_exact)


def _between(design: Design, residuals: Array) -> Callable[[Array], Array]:
    """The t statistics under `(b, subjects)` orders. Reordering the model is cheaper than reordering the residuals."""
    direction, total = design.regressor / np.linalg.norm(design.regressor), (residuals**2).sum(axis=0)

    def statistic(orders: Array) -> Array:
        along = direction[orders] @ residuals
        left = total - along**2 - sum((column[orders] @ residuals) ** 2 for column in design.nuisance.T)
        return along / np.sqrt(np.maximum(left / design.degrees_of_freedom, _LEAST_VARIANCE))

    return statistic


def _between_groups(design: Design, residuals: Array) -> Callable[[Array], Array]:
    """The same with HC2 standard errors, or a small group that varies more than a large one would seem to differ."""
    model = np.column_stack([design.regressor / np.linalg.norm(design.regressor), design.nuisance])
    leverages = 1 / len(model) + (model**2).sum(axis=1)
    weights = model[:, 0] ** 2 / np.maximum(1 - leverages, _ROUNDING)
    products, squares = model.T @ (weights[:, None] * model), residuals**2

    def statistic(orders: Array) -> Array:
        # Σ w (r − Mc)², multiplied out so that no order's own residuals need be formed.
        fitted, weighted = (one.T[:, orders] @ residuals for one in (model, weights[:, None] * model))
        variance = weights[orders] @ squares + (fitted * (np.tensordot(products, fitted, 1) - 2 * weighted)).sum(axis=0)
        return fitted[0] / np.sqrt(np.maximum(variance, _LEAST_VARIANCE))

    return statistic


def _within(design: Design, residuals: Array) -> Callable[[Array], Array]:
    """The one-sample t statistics of the subjects' scores under `(b, subjects)` signs."""
    owners, count = design.subjects[design.varies[design.subjects]], design.n_subjects
    weights = (owners == np.unique(owners)[:, None]) * design.regressor / np.abs(design.regressor).max()
    scores = weights @ residuals
    total = (scores**2).sum(axis=0)

    def statistic(signs: Array) -> Array:
        along = signs @ scores / math.sqrt(count)
        return along / np.sqrt(np.maximum((total - along**2) / (count - 1), _LEAST_VARIANCE))

    return statistic


def _orders(design: Design, most: int, rng: np.random.Generator) -> tuple[Array, bool]:
    """The true order first. Two plain groups that can be split in few ways are split in all of them."""
    count, values = design.n_subjects, design.regressor / np.abs(design.regressor).max()
    everyone, upper = np.arange(count), values > values.max() - _ROUNDING
    is_split = not design.nuisance.size and np.ptp(values[~upper]) < _ROUNDING
    if is_split and math.comb(count, upper.sum()) <= most:
        ranked = np.argsort(~upper)
        splits = [[*chosen, *np.setdiff1d(ranked, chosen)] for chosen in combinations(ranked, upper.sum())]
        return ranked[np.argsort(splits, axis=1)], True
    return np.vstack([everyone, rng.permuted(np.tile(everyone, (most, 1)), axis=1)]), False


def _signs(design: Design, most: int, rng: np.random.Generator) -> tuple[Array, bool]:
    """The true signs first."""
    if 2**design.n_subjects <= most:
        return np.array(list(product([1.0, -1.0], repeat=design.n_subjects))), True
    return np.vstack([np.ones(design.n_subjects), rng.choice([1.0, -1.0], (most, design.n_subjects))]), False
