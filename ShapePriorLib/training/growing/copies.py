"""Warped copies of shapes, which stand in for the variation that a few cases do not show."""

import numpy as np

from ...boundary.training.warp import Warp
from ...geometry.arrays import Array, axis_directions, radius
from ...geometry.mesh import Mesh
from ...geometry.procrustes import align, random_rotation
from ...prior import Prior
from ..cohort.extremes import extreme_landmarks, extreme_points

# Copies fill a dictionary up to this many shapes.
FULL_DICTIONARY = 40
_FIRST, _STRETCH, _TILT = 1.4, 0.09, np.radians(6)


def warped_copies(
    sources: Array, template: Mesh, count: int, n_cases: int, extremes: Array | None, rng: np.random.Generator
) -> Array:
    """`count` copies of `(k, n + m, d)` shapes, taken in turn. The more cases there are, the less they are warped.

    `extremes` says which landmark is furthest along each axis. Such landmarks slide as a shape bends and tilts.
    """
    strength, n_vertices = _FIRST * (n_cases**-0.15 if n_cases < FULL_DICTIONARY else 0.3), len(template.points)
    copies = np.empty((count, *sources.shape[1:]), np.float32)
    for index in range(count):
        source = sources[index % len(sources)].astype(float)
        size_mm, dimension = radius(source[:n_vertices]), source.shape[1]
        shape = source
        for _ in range(2):
            shape = shape + strength * (Warp.random(size_mm, dimension, rng)(shape) - shape)
        stretch = np.eye(dimension) + strength * _STRETCH * rng.standard_normal((dimension, dimension))
        shape = align(shape[:n_vertices] @ stretch, source[:n_vertices])(shape @ stretch)
        if extremes is not None:
            tilt = random_rotation(dimension, _TILT, rng)
            shape[n_vertices + extremes] = extreme_points(template.moved_to(shape[:n_vertices] @ tilt)) @ tilt.T
        copies[index] = shape
    return copies


def extremes_of(prior: Prior) -> Array | None:
    """As `Atlas.extremes`, which a few cases that lay askew can hide. The default landmarks are known by their text."""
    protocol = prior.protocol
    is_default = protocol.landmarks == extreme_landmarks(prior.dimension, protocol.paired and protocol.side)
    return np.arange(len(protocol.landmarks)) if is_default else prior.atlas.extremes


def are_extreme(landmarks: Array, surface: Mesh) -> bool:
    """Whether a case's landmarks are its extreme points, in the order of `extreme_points`."""
    directions = axis_directions(surface.dimension)
    if len(landmarks) != directions.shape[1]:
        return False
    gaps = (surface.points @ directions).max(axis=0) - np.diagonal(landmarks @ directions)
    return bool(gaps.max() < 0.08 * radius(surface.points))
