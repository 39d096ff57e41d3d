"""Simulated clicks."""

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.nearest import feet


@dataclass(frozen=True)
class ClickRecipe:
    """A landmark is moved by Gaussian noise, snapped back to the surface, and moved again. Spreads are per axis."""

    slip_mm: float
    tremor_mm: float

    def click(self, landmarks: Array, surface: Mesh, rng: np.random.Generator, snapped: Array | bool = True) -> Array:
        """`(m, d)` clicks. `snapped` says which landmarks lie on the surface."""
        slipped = landmarks + self.slip_mm * rng.standard_normal(landmarks.shape)
        placed = np.where(np.reshape(snapped, (-1, 1)), feet(surface, slipped).of(surface.points), slipped)
        return placed + self.tremor_mm * rng.standard_normal(landmarks.shape)


LUNG_CLICKS = ClickRecipe(5.0, 1.5)
