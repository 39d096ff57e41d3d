"""Finding and removing folds and self-crossings."""

import numpy as np
from scipy.spatial import KDTree

from .arrays import Array, dot, length, unit
from .mesh import Mesh

# Up to this share of the cells, searching around each is quicker than pairing them all.
_FEW = 0.2
# Giving way undoes whatever moved the mesh there, so it comes only after all these rounds of smoothing.
_N_SMOOTHING, _N_GIVING_WAY = 16, 8


def folded_cells(mesh: Mesh) -> Array:
    """Which cells face against the surface around them."""
    around = sum(mesh.normals.take(corner, axis=0) for corner in mesh.cells.T)
    return dot(mesh.cell_vectors, np.asarray(around)) <= 0


def crossing_cells(mesh: Mesh, among: Array | None = None) -> Array:
    """Which cells pass through a cell that they share no vertex with. With `among`, only cells at those vertices are
    sure to be tested."""
    if among is not None and not among.any():
        return np.zeros(len(mesh.cells), bool)
    first, second = _close_pairs(mesh, among)
    piercing, pierced = np.r_[first, second], np.r_[second, first]
    corners = mesh.points.take(mesh.cells.take([piercing, pierced], axis=0), axis=0)
    hit = _pierces(corners[0], corners[1], mesh.cell_vectors.take(pierced, axis=0))
    return np.bincount(np.r_[piercing[hit], pierced[hit]], minlength=len(mesh.cells)) > 0


def is_tangled(mesh: Mesh, among: Array | None = None) -> bool:
    return bool(folded_cells(mesh).any() or crossing_cells(mesh, among).any())


def untangle(mesh: Mesh, safe: Mesh | None = None, crossings: bool = True) -> Mesh:
    """Smooth a mesh just where it folds or crosses itself.

    Where smoothing does not help, the mesh gives way toward `safe`, a clean mesh of the same topology, if need be
    entirely. Without one, what cannot be repaired is left.
    """
    topology = mesh.topology
    changed = None if safe is None else (mesh.points != safe.points).any(axis=1)
    for attempt in range(_N_SMOOTHING + _N_GIVING_WAY * (safe is not None)):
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
        if safe is not None and attempt >= _N_SMOOTHING:
            share = (attempt - _N_SMOOTHING + 2) / (_N_GIVING_WAY + 1)
            points = points + share * region[:, None] * (safe.points - points)
        else:
            for _ in range(2):
                points = points + 0.6 * region[:, None] * (topology.sliding_average @ points - points)
        mesh = mesh.moved_to(points)
        changed = None if changed is None else changed | (region > 0)
    return mesh if safe is None or not is_tangled(mesh, changed) else safe


def _close_pairs(mesh: Mesh, among: Array | None) -> tuple[Array, Array]:
    """Pairs of cells whose bounding spheres overlap, and that neither touch nor face the same way."""
    centres, cells = mesh.cell_centres(), mesh.cells
    reach = length(mesh.points.take(cells.T, axis=0) - centres).max(axis=0)
    moved = np.ones(len(cells), bool) if among is None else np.logical_or.reduce(among.take(cells.T))
    first = second = np.empty(0, np.intp)
    if moved.mean() > _FEW:
        # One search radius for all would be set by the few largest cells, so those get a search of their own.
        usual = np.quantile(reach, 0.9)
        small, asked = np.flatnonzero(reach <= usual), np.flatnonzero(reach > usual)
        first, second = small.take(_tree(centres[small]).query_pairs(2 * usual, output_type="ndarray").T)
    else:
        asked = np.flatnonzero(moved)
    if len(asked):
        most = reach[asked].max() + reach.max()
        found = _tree(centres[asked]).sparse_distance_matrix(_tree(centres), most, output_type="ndarray")
        first, second = np.r_[first, asked[found["i"]]], np.r_[second, found["j"]]
    # Two sheets that cross meet in a closed curve, and face different ways along some of it.
    facing = unit(mesh.cell_vectors)
    keep = dot(facing.take(first, axis=0), facing.take(second, axis=0)) < 0.95
    first, second = first[keep], second[keep]
    keep = length(centres.take(first, axis=0) - centres.take(second, axis=0)) < reach[first] + reach[second]
    first, second = first[keep], second[keep]
    keep = ~(cells.T.take(first, axis=1)[:, None] == cells.T.take(second, axis=1)).any(axis=(0, 1))
    keep &= moved[first] | moved[second]
    return first[keep], second[keep]


def _tree(points: Array) -> KDTree:
    return KDTree(points, balanced_tree=False)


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
