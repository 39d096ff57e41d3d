"""The features that tell each vertex what the user has said nearby."""

import numpy as np

from ..geometry.arrays import Array, axis_directions, dot, radius, squared_distances
from ..geometry.mesh import Mesh
from .votes import KINDS, Hints

# For each reach: its length, and that of the offsets which it tells apart.
_Scales = list[tuple[float, float]]


def n_hint_features(dimension: int) -> int:
    return 8 + 2 * len(KINDS) * (dimension + 1)


def hint_features(
    mesh: Mesh, rows: Array | slice, axes: Array, hints: Hints, edge_mm: float, fine_mm: float, coarse_mm: float
) -> Array:
    """For the vertices `rows`: four features for the landmarks, three for the bounds, and the rest for corrections."""
    points, normals, width = mesh.points[rows], axes[rows, 0], 2 * (mesh.dimension + 1)
    features = np.zeros((len(points), n_hint_features(mesh.dimension)), np.float32)
    if len(hints.landmarks):
        scales = [(1.5 * edge_mm, 2 * fine_mm), (4 * edge_mm, 2 * coarse_mm)]
        features[:, :4] = _landmarks(mesh.points, axes[:, 0], rows, hints.landmarks, scales)
    if hints.bounds is not None and np.isfinite(hints.bounds).any():
        directions = axis_directions(mesh.dimension).T
        slack = hints.bounds[:, None] - directions @ points.T
        ahead = slack / np.maximum(directions @ normals.T, 0.15)
        features[:, 4] = 1
        features[:, 5] = 2 - 2 * np.tanh(slack.min(axis=0) / coarse_mm)
        features[:, 6] = 2 - 2 * np.tanh(ahead.min(axis=0) / (3 * coarse_mm))
    if hints.uncorrected is not None:
        features[:, 7] = 2 * np.tanh(dot(points - hints.uncorrected[rows], normals) / coarse_mm)
    scales = [(1.5 * fine_mm + 0.5 * edge_mm, 2 * fine_mm), (0.25 * radius(mesh.points), 2 * coarse_mm)]
    for kind, clicks in enumerate(hints.corrections):
        if len(clicks):
            columns = _corrections(mesh.points, axes, rows, clicks, (0, 1, -1)[kind], scales)
            features[:, 8 + kind * width :][:, :width] = columns
    return features


def _landmarks(points: Array, normals: Array, rows: Array | slice, clicks: Array, scales: _Scales) -> Array:
    """At each reach: how near a vertex is to a click, and how far outside the surface that click lies."""
    closest, _, excess = _nearest(points, rows, clicks)
    heights, facing = dot(clicks - points[closest], normals[closest]), normals[closest] @ normals[rows].T > -0.3
    return np.hstack(
        [
            (_gaussian(excess, reach_mm**2) * facing).T
            @ np.column_stack([np.full(len(clicks), 2.0), 4 * np.tanh(heights / height_mm)])
            for reach_mm, height_mm in scales
        ]
    )


def _corrections(points: Array, axes: Array, rows: Array | slice, clicks: Array, sign: int, scales: _Scales) -> Array:
    """At each reach: how near a vertex is to the clicks, and their mean offset along its axes.

    A contour of many points counts no more than one click, and a click on the wrong side of the surface outweighs those
    that are met.
    """
    closest, least, excess = _nearest(points, rows, clicks)
    urgency = np.where(sign * dot(clicks - points[closest], axes[closest, 0]) < 0, 0.25, 1)
    weighted = (urgency * np.vstack([(clicks - points[0]).T, np.ones(len(clicks))])).astype(np.float32)
    columns = []
    for reach_mm, offset_mm in scales:
        nearness = _gaussian(excess, reach_mm**2 + least)
        presence, sums = 3 * nearness.max(axis=0)[:, None], weighted @ np.square(nearness, out=nearness)
        offsets = np.einsum("nad,nd->na", axes[rows], (sums[:-1] / sums[-1]).T + points[0] - points[rows])
        columns += [presence, 2 * presence * np.tanh(offsets / offset_mm)]
    return np.hstack(columns)


def _nearest(points: Array, rows: Array | slice, clicks: Array) -> tuple[Array, Array, Array]:
    """Each click's closest vertex and its squared distance, and how much greater that is for each of `rows`."""
    squared = squared_distances(clicks, points)
    closest = squared.argmin(axis=1)
    least = np.take_along_axis(squared, closest[:, None], axis=1)
    return closest, least, squared[:, rows] - least


def _gaussian(squared: Array, variance: Array | float) -> Array:
    exponents = squared * np.asarray(-0.5 / variance, np.float32)
    # Smaller numbers would be denormal when squared, and those are slow.
    return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)
