"""Other patients' anatomy, simulated by bending space. The scan is read through the warp, and never resampled."""

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array, unit
from ...geometry.sampling import Grid

_N_WAVES = 6
_MOST_STRAIN = 0.2


@dataclass(frozen=True, eq=False)
class Warp:
    """A sum of `(k, d)` plane `waves`, each of which displaces by its row of `amplitudes`."""

    waves: Array
    amplitudes: Array
    phases: Array

    @classmethod
    def random(cls, size_mm: float, dimension: int, rng: np.random.Generator) -> "Warp":
        """Waves about as long as the organ, too weak to fold space."""
        numbers = rng.uniform(1, 3.5, (_N_WAVES, 1)) / size_mm
        along, across = unit(rng.standard_normal((2, _N_WAVES, dimension)))
        return cls(
            along * numbers, across * rng.uniform(0, _MOST_STRAIN) / numbers, rng.uniform(0, 2 * np.pi, _N_WAVES)
        )

    def __call__(self, points: Array) -> Array:
        return points + np.sin(self._angles(points)) @ self.amplitudes

    def undone(self, points: Array) -> Array:
        found = points
        for _ in range(8):
            found = found + points - self(found)
        return found

    def turned(self, points: Array, axes: Array) -> Array:
        """`(n, a, d)` small steps from `(n, d)` points, as the warp maps them."""
        slopes = np.cos(self._angles(points))[:, None]
        return axes + ((axes @ self.waves.T) * slopes) @ self.amplitudes

    def _angles(self, points: Array) -> Array:
        """In single precision, whose sines are many times as fast."""
        return (points @ self.waves.T + self.phases).astype(np.float32)


@dataclass(frozen=True, eq=False)
class WarpedGrid(Grid):
    warp: Warp

    def contains(self, points: Array) -> Array:
        return super().contains(self.warp(points))

    def patches(self, centres: Array, axes: Array, offsets: Array) -> Array:
        return super().patches(self.warp(centres), self.warp.turned(centres, axes), offsets)
