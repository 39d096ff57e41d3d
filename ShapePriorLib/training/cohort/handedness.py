"""Telling shapes from their mirror images."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from .poses import aligned

# A cohort has a handedness if its shapes are this lopsided, and this many deviations from being symmetric.
_LEAST_LOPSIDEDNESS, _LEAST_DEVIATIONS = 0.05, 3.0


def handedness(surfaces: Sequence[Mesh]) -> Array:
    """1 for the shapes of the commoner hand and -1 for their mirror images; all 0 if the organ has no clear hand."""
    hands = _hands_as_they_lie(surfaces)
    # Half a turn swaps left and right too.
    return hands if (hands > 0).all() or len(surfaces) < 3 else _hands_as_they_lie(aligned(surfaces))


def _hands_as_they_lie(surfaces: Sequence[Mesh]) -> Array:
    blurred = np.array([_blurred(surface) for surface in surfaces])
    lopsided = (blurred - blurred[:, ::-1]).reshape(len(surfaces), -1) / 2
    scores = lopsided @ np.linalg.svd(lopsided, full_matrices=False)[2][0]
    sizes = np.abs(scores)
    if sizes.mean() < max(_LEAST_LOPSIDEDNESS, _LEAST_DEVIATIONS * sizes.std()):
        return np.zeros(len(surfaces))
    return np.sign(scores) * (np.sign(np.sign(scores).sum()) or np.sign(scores[0]))


def _blurred(surface: Mesh) -> Array:
    """The centred, scaled surface's density on a coarse grid whose first axis runs from left to right."""
    areas = surface.bare().vertex_areas
    shares = areas / areas.sum()
    points = surface.points - shares @ surface.points
    points /= np.sqrt(shares @ (points**2).sum(axis=1))
    grid = np.array(list(product(np.linspace(-1.5, 1.5, 7), repeat=surface.dimension)))
    step = len(points) // 5000 + 1
    density = np.exp(-cdist(grid, points[::step], "sqeuclidean") / (2 * 0.3**2)) @ shares[::step]
    return (density / np.linalg.norm(density)).reshape(7, -1)
