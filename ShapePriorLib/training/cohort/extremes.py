"""The default landmarks: the organ's extreme points in the patient's directions."""

import numpy as np

from ...geometry.arrays import Array, axis_directions, length, radius
from ...geometry.mesh import Mesh
from ...prior import Landmark


def extreme_points(surface: Mesh) -> Array:
    """The `(2d, d)` points furthest along each axis, positive then negative; of a flat face, its middle."""
    reach = surface.points @ axis_directions(surface.dimension)
    weights = np.exp((reach - reach.max(axis=0)) / (0.02 * radius(surface.points)))
    shares = weights * surface.vertex_areas[:, None]
    middles = shares.T @ surface.points / shares.sum(axis=0)[:, None]
    gaps = length(surface.points[:, None] - middles)
    return surface.points[np.where(weights > 0.3, gaps, np.inf).argmin(axis=0)]


def extreme_landmarks(dimension: int, paired_side: object) -> tuple[Landmark, ...]:
    """Names for `extreme_points`. On a paired organ they say medial and lateral, so that they serve both sides."""
    across = {"left": ("medial", "lateral"), "right": ("lateral", "medial")}.get(str(paired_side), ("right", "left"))
    names = (*across, *(("anterior", "posterior") if dimension == 3 else ()), "superior", "inferior")
    words = {"right": "point furthest to the patient's right", "left": "point furthest to the patient's left"}
    return tuple(Landmark(name, f"The {words.get(name, f'most {name} point')}, on the surface.") for name in names)
