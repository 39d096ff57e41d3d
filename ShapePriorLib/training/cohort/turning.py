"""The ways in which one shape may lie against a reference: tilted or turned, and of the same hand or the other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...geometry.arrays import Array
from .clouds import Cloud, best_turn, degrees_of, descend, mirror, spread_rotations

MOST_TILT_DEGREES = 60  # Spleens, which vary most, lie within 40° of their mean.
# One fit is clearly, or somewhat, better than another if it leaves less than this share of the other's gap.
CLEARLY, SOMEWHAT = 0.75, 0.87


@dataclass(frozen=True, eq=False)
class Placement:
    """An orthogonal matrix that takes a shape toward the reference, and the gap that it leaves.

    For comparison there is the gap of the runner-up, if every pose was tried, or else the gap before any tilt.
    """

    matrix: Array
    gap: float
    rival_gap: float = np.inf
    first_gap: float = np.inf

    @property
    def rotation(self) -> Array:
        """What lays the shape like the reference or, if it is a mirror image, like the reference's."""
        return mirror(len(self.matrix), np.linalg.det(self.matrix) < 0) @ self.matrix

    @property
    def is_turned(self) -> bool:
        return bool(degrees_of(self.rotation) > MOST_TILT_DEGREES)


@dataclass(frozen=True, eq=False)
class Comparison:
    """A shape and a reference. Each placement is searched for only when it is needed."""

    shape: Cloud
    reference: Cloud

    @cached_property
    def tilted(self) -> Placement:
        return self._within_a_tilt(False)

    @cached_property
    def mirrored(self) -> Placement:
        return self._within_a_tilt(True)

    @cached_property
    def lying(self) -> Placement:
        """The best placement, of either hand, within a patient's tilt of how the shape lies."""
        return self.mirrored if self.mirrored.gap < SOMEWHAT * self.tilted.gap else self.tilted

    @cached_property
    def free(self) -> Placement:
        """The best placement from any pose, of the other hand only if that is clearly better."""
        same, other = (Placement(*best_turn(self.shape, self.reference, reflect)) for reflect in (False, True))
        return other if other.gap < CLEARLY * same.gap else same

    def best(self, share: float) -> Placement:
        """The shape as it lies, unless turning it leaves less than this share of the gap."""
        limit = min(share * self.tilted.gap, SOMEWHAT * self.mirrored.gap)
        return self.free if self.free.gap < limit and self.free.is_turned else self.lying

    def _within_a_tilt(self, reflect: bool) -> Placement:
        start = mirror(self.shape.points.shape[1], reflect)
        matrices, gaps = (found[:, 0] for found in descend(self.shape, self.reference, start[None]))
        best = np.where(degrees_of(matrices @ start) <= MOST_TILT_DEGREES, gaps, np.inf).argmin()
        return Placement(matrices[best], float(gaps[best]), first_gap=float(gaps[0]))


def gap_when_turned(shape: Cloud) -> float:
    """How badly a shape fits itself in every quite different pose. For a symmetric one this is about 0.03."""
    starts = shape.axes.T @ spread_rotations(shape.points.shape[1]) @ shape.axes
    matrices, gaps = descend(shape, shape, starts, rounds=2, count=100)
    return float(gaps[degrees_of(matrices) > MOST_TILT_DEGREES].min())
