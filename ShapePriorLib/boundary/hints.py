"""The features that tell each vertex what the user has said nearby."""

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.arrays import Array, axis_directions, dot, radius
from ..geometry.mesh import Mesh
from .votes import KINDS, Hints


def n_hint_features(dimension: int) -> int:
    return 8 + 2 * len(KINDS) * (dimension + 1)


def hint_features(mesh: Mesh, axes: Array, hints: Hints, edge_mm: float, fine_mm: float, coarse_mm: float) -> Array:
    """`(n, features)`: four for the landmarks, three for the bounds, and the rest for the corrections."""
    points, normals, width = mesh.points, axes[:, 0], 2 * (mesh.dimension + 1)
    features = np.zeros((len(points), n_hint_features(mesh.dimension)), np.float32)
    if len(hints.landmarks):
        features[:, :4] = _landmarks(
            points, normals, hints.landmarks, [(1.5 * edge_mm, 2 * fine_mm), (4 * edge_mm, 2 * coarse_mm)]
        )
    if hints.bounds is not None and np.isfinite(hints.bounds).any():
        directions = axis_directions(mesh.dimension)
        slack = hints.bounds - points @ directions
        ahead = slack / np.maximum(normals @ directions, 0.15)
        features[:, 4] = 1
        features[:, 5] = 2 - 2 * np.tanh(slack.min(axis=1) / coarse_mm)
        features[:, 6] = 2 - 2 * np.tanh(ahead.min(axis=1) / (3 * coarse_mm))
    if hints.uncorrected is not None:
        features[:, 7] = 2 * np.tanh(dot(points - hints.uncorrected, normals) / coarse_mm)
    scales = [(1.5 * fine_mm + 0.5 * edge_mm, 2 * fine_mm), (0.25 * radius(points), 2 * coarse_mm)]
    for kind, clicks in enumerate(hints.corrections):
        if len(clicks):
            features[:, 8 + kind * width :][:, :width] = _corrections(points, axes, clicks, (0, 1, -1)[kind], scales)
    return features


def _landmarks(points: Array, normals: Array, clicks: Array, scales: list[tuple[float, float]]) -> Array:
    """At each reach: how near a vertex is to a click, and how far outside the surface that click lies."""
    squared = cdist(points, clicks, "sqeuclidean")
    closest = squared.argmin(axis=0)
    heights, facing = dot(clicks - points[closest], normals[closest]), normals @ normals[closest].T > -0.3
    return np.hstack(
        [
            (np.exp((squared.min(axis=0) - squared) / (2 * reach_mm**2)) * facing)
            @ np.column_stack([np.full(len(clicks), 2.0), 4 * np.tanh(heights / height_mm)])
            for reach_mm, height_mm in scales
        ]
    )


def _corrections(points: Array, axes: Array, clicks: Array, sign: int, scales: list[tuple[float, float]]) -> Array:
    """At each reach: how near a vertex is to the clicks, and their mean offset along its axes.

    A contour of many points counts no more than one click, and a click on the wrong side of the surface outweighs those
    that are met.
    """
    squared = cdist(points, clicks, "sqeuclidean").astype(np.float32)
    closest, least = squared.argmin(axis=0), squared.min(axis=0)
    urgency = np.where(sign * dot(clicks - points[closest], axes[closest, 0]) < 0, 0.25, 1)
    columns = []
    for reach_mm, offset_mm in scales:
        nearness = np.exp(np.maximum((least - squared) / (2 * (np.float32(reach_mm**2) + least)), -30))
        presence, shares = 3 * nearness.max(axis=1, keepdims=True), nearness * nearness * urgency
        offsets = np.einsum("nad,nd->na", axes, shares @ clicks / shares.sum(axis=1, keepdims=True) - points)
        columns += [presence, 2 * presence * np.tanh(offsets / offset_mm)]
    return np.hstack(columns)
