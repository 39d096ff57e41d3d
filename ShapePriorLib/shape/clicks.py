"""Placed landmarks, and what is known of their errors and of the organ's pose."""

from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, check_array
from ..geometry.mesh import Mesh
from ..geometry.nearest import signed_distances


@dataclass(frozen=True, eq=False)
class Clicks:
    """`(c, d)` points in the working frame, and which of the protocol's landmarks each one is.

    Without `has_scale` the points are in pixels, and say nothing about the organ's size.
    """

    indices: Array
    points: Array
    has_scale: bool = True

    def subset(self, kept: Array) -> "Clicks":
        return Clicks(self.indices[kept], self.points[kept], self.has_scale)


@dataclass(frozen=True, eq=False)
class ClickModel:
    """How clicks scatter, in the atlas's frame, and how organs vary in pose.

    `noise` is `(m, d, d)`: the covariance of each click about its landmark; `scatter` is its covariance about the place
    that a whole fitted mesh predicts for it. A click's `height_mm` is its distance
    outside the surface, with standard deviation `height_spread_mm`. Rotation is in radians about each axis, and
    `scale_spread` is the standard deviation of the logarithm of size.
    """

    noise: Array
    scatter: Array
    height_mm: Array
    height_spread_mm: Array
    rotation_spread: float
    scale_spread: float

    def __post_init__(self) -> None:
        check_array("height_mm", self.height_mm, (None,))
        check_array("height_spread_mm", self.height_spread_mm, self.height_mm.shape)
        check_array("noise", self.noise, (len(self.height_mm), None, None))
        check_array("scatter", self.scatter, self.noise.shape)
        require(self.noise.shape[1:] in ((2, 2), (3, 3)), "The click noise must be 2 × 2 or 3 × 3 matrices.")
        spreads = np.r_[np.linalg.eigvalsh([self.noise, self.scatter]).ravel(), self.height_spread_mm]
        spreads = np.r_[spreads, self.rotation_spread, self.scale_spread]
        require(((spreads > 1e-9) & (spreads < 1e9)).all(), "The click model's spreads must be positive.")

    @property
    def on_surface(self) -> Array:
        """Which landmarks lie on the surface, to within the click noise."""
        return np.hypot(self.height_mm, self.height_spread_mm) < np.sqrt(np.trace(self.noise, axis1=1, axis2=2))

    def marks(self, clicks: Clicks) -> Array:
        """The clicked points that say where the surface is."""
        return clicks.points[self.on_surface[clicks.indices]]

    def jitter(self, landmarks: Array, rng: np.random.Generator, factor: float = 1.0) -> Array:
        """`(m, d)` landmarks with simulated click error."""
        draws = rng.standard_normal(landmarks.shape)
        return landmarks + factor * np.einsum("mij,mj->mi", np.linalg.cholesky(self.noise), draws)

    def simulate(self, landmarks: Array, surface: Mesh, rng: np.random.Generator, scale: float = 1.0) -> Array:
        """`(m, d)` clicks as a person would place them, on an organ `scale` times the atlas's size."""
        heights_mm = self.height_mm + self.height_spread_mm * rng.standard_normal(len(landmarks))
        return self.snap(self.jitter(landmarks, rng, scale), surface, scale * heights_mm)

    def snap(self, points: Array, surface: Mesh, heights_mm: Array) -> Array:
        """`(m, d)` points, with those of landmarks on the surface set `heights_mm` outside it."""
        above, normals = signed_distances(surface, points)
        return points + (self.on_surface * (heights_mm - above))[:, None] * normals
