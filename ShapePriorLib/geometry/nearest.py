"""Closest points on a mesh."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .arrays import Array, dot, length, unit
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
    candidates = mesh.cells.take(_nearest_cells(mesh, points, min(n_candidates, len(mesh.cells))), axis=0)
    corners = np.ascontiguousarray(mesh.points.T).take(candidates.transpose(2, 0, 1), axis=1)
    weights, squares = _closest_weights(corners - points.T[:, None, :, None])
    rows, best = np.arange(len(points)), squares.argmin(axis=1)
    return ClosestPoints(candidates[rows, best], weights[:, rows, best].T)


def distances(mesh: Mesh, points: Array) -> Array:
    """How far each of `(p, d)` points is from the mesh."""
    return length(closest_points(mesh, points).of(mesh.points) - points)


def signed_distances(mesh: Mesh, points: Array) -> tuple[Array, Array]:
    """The signed distance of each of `(p, d)` points from the mesh, positive outside, and the normal there."""
    return closest_points(mesh, points).signed_distances(mesh, points)


def _nearest_cells(mesh: Mesh, points: Array, count: int) -> Array:
    if len(points) <= _TOO_FEW_FOR_A_TREE:
        return cdist(points, mesh.cell_centres(), "sqeuclidean").argpartition(count - 1, axis=1)[:, :count]
    return _tree_of_cells(mesh).query(points, count)[1].reshape(len(points), count)


@lru_cache(1)
def _tree_of_cells(mesh: Mesh) -> KDTree:
    return KDTree(mesh.cell_centres(), balanced_tree=False)


def _closest_weights(corners: Array) -> tuple[Array, Array]:
    """For `(d, corners, ...)` cells: the barycentric weights of each one's point that is closest to the origin, and its
    squared distance. The short axes lead, so that every operation runs along a long one."""

    def products(a: Array, b: Array) -> Array:
        return np.einsum("i...,i...->...", a, b)

    count = corners.shape[1]
    following = (np.arange(count) + 1) % count
    edges = corners[:, following] - corners
    pulls, spans = -products(corners, edges), products(edges, edges)
    along = np.clip(pulls / np.maximum(spans, 1e-24), 0, 1)
    feet = corners + along * edges
    squares = products(feet, feet)
    nearest = squares.argmin(axis=0) == np.arange(count)[:, None, None]
    on_edge = nearest * (1 - along) + (nearest * along)[following - 2]
    if count == 2:
        return on_edge, squares.min(axis=0)
    # The normal equations of the plane, in the first edge and the last one reversed.
    skew, pull = -products(edges[:, 0], edges[:, 2]), products(corners[:, 0], edges[:, 2])
    second, third = spans[2] * pulls[0] - skew * pull, spans[0] * pull - skew * pulls[0]
    area = spans[0] * spans[2] - skew**2
    on_face = np.stack([area - second - third, second, third]) / np.maximum(area, 1e-24)
    within = (on_face > 0).all(axis=0) & (area > 1e-12 * spans[0] * spans[2])
    weights = np.where(within, on_face, on_edge)
    foot = np.einsum("ic...,c...->i...", corners, weights)
    return weights, products(foot, foot)
