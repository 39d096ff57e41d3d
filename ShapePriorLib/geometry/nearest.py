"""Closest points on a mesh."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .arrays import Array, cross, dot, length, unit
from .mesh import Mesh

_TOO_FEW_FOR_A_TREE = 24


@dataclass(frozen=True, eq=False)
class ClosestPoints:
    """Places on a mesh: for each, a cell's `(p, corners)` vertices and their barycentric weights."""

    vertices: Array
    weights: Array

    def of(self, values: Array) -> Array:
        """Per-vertex values, such as points or normals, interpolated to these places."""
        return np.einsum("pc,pc...->p...", self.weights, values[self.vertices])

    def signed_distances(self, mesh: Mesh, points: Array) -> tuple[Array, Array]:
        """How far each point is from its own place, positive outside the mesh, and the normal there."""
        gaps, normals = points - self.of(mesh.points), unit(self.of(mesh.normals))
        return np.copysign(length(gaps), dot(gaps, normals)), normals


def closest_points(mesh: Mesh, points: Array, n_candidates: int = 12) -> ClosestPoints:
    """The place on the mesh closest to each of `(p, d)` points, among the cells with the nearest centres."""
    candidates = mesh.cells[_nearest_cells(mesh, points, min(n_candidates, len(mesh.cells)))]
    corners = mesh.points[candidates] - points[:, None, None]
    weights = _closest_weights(corners)
    best = length(np.einsum("pkc,pkcd->pkd", weights, corners)).argmin(axis=1)
    rows = np.arange(len(points))
    return ClosestPoints(candidates[rows, best], weights[rows, best])


def distances(mesh: Mesh, points: Array) -> Array:
    """How far each of `(p, d)` points is from the mesh."""
    return length(closest_points(mesh, points).of(mesh.points) - points)


def signed_distances(mesh: Mesh, points: Array) -> tuple[Array, Array]:
    """The signed distance of each of `(p, d)` points from the mesh, positive outside, and the normal there."""
    return closest_points(mesh, points).signed_distances(mesh, points)


def _nearest_cells(mesh: Mesh, points: Array, count: int) -> Array:
    centres = np.add.reduce(mesh.points.take(mesh.cells.T, axis=0)) / mesh.dimension
    if len(points) <= _TOO_FEW_FOR_A_TREE:
        return cdist(points, centres, "sqeuclidean").argpartition(count - 1, axis=1)[:, :count]
    return KDTree(centres, balanced_tree=False).query(points, count)[1].reshape(len(points), count)


def _closest_weights(corners: Array) -> Array:
    """Barycentric weights of each `(..., corners, d)` cell's point that is closest to the origin."""
    n_corners = corners.shape[-2]
    edges = np.roll(corners, -1, axis=-2) - corners
    along = np.clip(-dot(corners, edges) / np.maximum(dot(edges, edges), 1e-24), 0, 1)
    edge = length(corners + along[..., None] * edges).argmin(axis=-1)[..., None]
    share, eye = np.take_along_axis(along, edge, axis=-1), np.eye(n_corners)
    on_edge = eye[edge[..., 0]] * (1 - share) + eye[(edge[..., 0] + 1) % n_corners] * share
    if n_corners == 2:
        return on_edge
    normal = cross(edges[..., 0, :], edges[..., 1, :])
    opposite = cross(np.roll(corners, -1, axis=-2), np.roll(corners, -2, axis=-2))
    on_face = dot(opposite, normal[..., None, :]) / np.maximum(dot(normal, normal), 1e-24)[..., None]
    return np.where((on_face > 0).all(axis=-1, keepdims=True), on_face, on_edge)
