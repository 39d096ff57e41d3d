"""Finding and removing folds and self-crossings."""

import numpy as np
from scipy.spatial import KDTree

from .arrays import Array, dot, length, unit
from .mesh import Mesh


def folded_cells(mesh: Mesh) -> Array:
    """Which cells face against the surface around them."""
    around = sum(mesh.normals.take(corner, axis=0) for corner in mesh.cells.T)
    return dot(mesh.cell_vectors, np.asarray(around)) <= 0


def crossing_cells(mesh: Mesh, among: Array | None = None) -> Array:
    """Which cells pass through a cell that they share no vertex with. `among` picks the vertices to look near."""
    corners = mesh.points.take(mesh.cells, axis=0)
    first, second = _close_pairs(mesh, corners, among)
    crossing = np.zeros(len(corners), bool)
    for piercing, pierced in ((first, second), (second, first)):
        hit = _pierces(corners[piercing], corners[pierced], mesh.cell_vectors[pierced])
        crossing[piercing[hit]] = crossing[pierced[hit]] = True
    return crossing


def untangle(mesh: Mesh, safe: Mesh | None = None, crossings: bool = True) -> Mesh:
    """Smooth a mesh just where it folds or crosses itself.

    Where smoothing does not help, the mesh gives way toward `safe`, a clean mesh of the same topology, if need be
    entirely. Without one, what cannot be repaired is left.
    """
    topology = mesh.topology
    changed = None if safe is None else (mesh.points != safe.points).any(axis=1)
    for attempt in range(16):
        bad = folded_cells(mesh)
        if crossings and (not bad.any() or attempt > 3):
            bad |= crossing_cells(mesh, changed)
            # All but these are now known to be clean.
            changed = np.zeros(len(mesh.points), bool)
        if not bad.any():
            return mesh
        region = (topology.incidence @ bad > 0).astype(float)
        for _ in range(attempt // 3):
            region = np.maximum(region, np.minimum(2 * (topology.average @ region), 1))
        points = mesh.points
        if safe is not None and attempt >= 8:
            points = points + region[:, None] * (safe.points - points) * (attempt - 6) / 9
        else:
            for _ in range(2):
                points = points + 0.6 * region[:, None] * (topology.sliding_average @ points - points)
        mesh = mesh.moved_to(points)
        changed = None if changed is None else changed | (region > 0)
    return mesh if safe is None or not (folded_cells(mesh).any() or crossing_cells(mesh, changed).any()) else safe


def _close_pairs(mesh: Mesh, corners: Array, among: Array | None) -> tuple[Array, Array]:
    """Pairs of cells whose bounding spheres overlap, and that neither touch nor face the same way."""
    by_corner = corners.swapaxes(0, 1)
    centres = sum(by_corner[1:], by_corner[0]) / len(by_corner)
    reach = np.maximum.reduce([length(corner - centres) for corner in by_corner])
    kept = np.arange(len(centres))
    if among is not None and among.any():
        moved, margin = mesh.points[among], 3 * reach.max()
        kept = np.flatnonzero(((centres > moved.min(0) - margin) & (centres < moved.max(0) + margin)).all(axis=1))
    # One search radius for all would be set by the few largest cells, so those get a search of their own.
    usual = np.quantile(reach[kept], 0.9)
    small, large = kept[reach[kept] <= usual], kept[reach[kept] > usual]
    first, second = small[KDTree(centres[small]).query_pairs(2 * usual, output_type="ndarray")].T
    if len(large):
        found = KDTree(centres[large]).sparse_distance_matrix(
            KDTree(centres[kept]), 2 * reach[large].max(), output_type="ndarray"
        )
        first, second = np.r_[first, large[found["i"]]], np.r_[second, kept[found["j"]]]
    # Two sheets that cross meet in a closed curve, and face different ways along some of it.
    facing = unit(mesh.cell_vectors)
    keep = dot(facing.take(first, axis=0), facing.take(second, axis=0)) < 0.95
    first, second = first[keep], second[keep]
    keep = length(centres.take(first, axis=0) - centres.take(second, axis=0)) < reach[first] + reach[second]
    first, second = first[keep], second[keep]
    keep = ~(mesh.cells[first][:, :, None] == mesh.cells[second][:, None]).any(axis=(1, 2))
    return first[keep], second[keep]


def _pierces(cells: Array, targets: Array, normals: Array) -> Array:
    """For pairs of `(p, d, d)` cell corners, whether an edge of the first passes through the second."""
    heights = dot(cells - targets[:, :1], normals[:, None])
    pair, start = np.nonzero(heights * np.roll(heights, -1, axis=1) < 0)
    end = (start + 1) % cells.shape[1]
    share = heights[pair, start] / (heights[pair, start] - heights[pair, end])
    through = cells[pair, start] + share[:, None] * (cells[pair, end] - cells[pair, start])
    basis = np.concatenate([targets[pair, 1:] - targets[pair, :1], normals[pair, None]], axis=1)
    weights = np.linalg.solve(basis.swapaxes(1, 2), (through - targets[pair, 0])[..., None])[:, :-1, 0]
    return np.bincount(pair[(weights >= 0).all(axis=1) & (weights.sum(axis=1) <= 1)], minlength=len(cells)) > 0
