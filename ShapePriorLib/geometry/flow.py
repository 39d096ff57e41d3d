"""Moving a mesh by letting space itself flow, so that a wall in the way is pushed ahead instead of pierced."""

import numpy as np

from .arrays import Array, length, squared_distances
from .mesh import Mesh
from .nearest import closest_points

_N_STEPS = 6


def bump(distance: Array, reach: Array | float) -> Array:
    """Falls smoothly from one at no distance to exactly zero at `reach`."""
    rest = 1 - np.minimum(distance / reach, 1) ** 2
    return rest * rest * rest


def bumps(points: Array, centres: Array, reach: Array | float, dtype: type = np.float32) -> Array:
    """`(n, k)`: the `bump` of each centre at each point."""
    rest = squared_distances(points, centres, dtype)
    rest *= np.asarray(-1 / reach**2, dtype)
    rest += 1
    rest *= np.maximum(rest, 0, out=rest) * rest
    return rest


def flow_through(mesh: Mesh, targets: Array, reach_mm: float) -> Mesh:
    """The mesh with its closest place to each of `(k, d)` targets carried there. Far parts stay as they are."""
    places, points = closest_points(mesh, targets), mesh.points
    reach = reach_mm + 0.5 * length(targets - places.of(points))
    for remaining in range(_N_STEPS, 0, -1):
        centres = places.of(points)
        pulls = bumps(points, centres, reach, float)
        at_places, gaps = places.of(pulls), (targets - centres) / remaining
        points = points + pulls @ np.linalg.solve(
            at_places.T @ at_places + 1e-4 * np.eye(len(gaps)), at_places.T @ gaps
        )
    return mesh.moved_to(points)
