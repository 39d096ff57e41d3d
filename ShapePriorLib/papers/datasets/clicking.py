"""Simulated clicks."""

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.nearest import closest_points
from ...shape.clicks import ClickModel


@dataclass(frozen=True)
class ClickRecipe:
    """A landmark is moved by Gaussian noise, snapped back to the surface, and moved again. Spreads are per axis."""

    slip_mm: float
    tremor_mm: float

    def click(self, landmarks: Array, surface: Mesh, rng: np.random.Generator, snapped: Array | bool = True) -> Array:
        """`(m, d)` clicks. `snapped` says which landmarks lie on the surface."""
        slipped = landmarks + self.slip_mm * rng.standard_normal(landmarks.shape)
        placed = np.where(np.reshape(snapped, (-1, 1)), closest_points(surface, slipped).of(surface.points), slipped)
        return placed + self.tremor_mm * rng.standard_normal(landmarks.shape)

    def times(self, factor: float) -> "ClickRecipe":
        return ClickRecipe(factor * self.slip_mm, factor * self.tremor_mm)

    @classmethod
    def like(cls, model: ClickModel) -> "ClickRecipe":
        """The recipe that errs as much as a click model does, across the surface and along it."""
        counted = model.on_surface | (not model.on_surface.any())
        noise, dimension = model.noise[counted], model.noise.shape[-1]
        variance = np.median(np.trace(noise, axis1=1, axis2=2))
        tremor = min(np.median(model.height_spread_mm[counted]), np.sqrt(variance / dimension))
        return cls(float(np.sqrt(max(variance - dimension * tremor**2, 0) / (dimension - 1))), float(tremor))


LUNG_CLICKS = ClickRecipe(5.0, 1.5)
