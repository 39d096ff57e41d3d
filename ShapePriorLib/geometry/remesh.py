"""Evenly spaced meshes."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..errors import ShapePriorError
from .arrays import Array, dot, length
from .mesh import Mesh

_SINGLE_SEEDS = 16


def subdivide(mesh: Mesh) -> Mesh:
    """Split every edge in two. The original vertices keep their numbers."""
    topology = mesh.topology
    points = np.vstack([mesh.points, mesh.points[topology.edges].mean(axis=1)])
    middles = topology.n_points + topology.edge_of_half_edge.reshape(len(mesh.cells), -1)
    children = [0, 2, 2, 1] if mesh.dimension == 2 else [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]
    return Mesh.from_cells(points, np.hstack([mesh.cells, middles])[:, children].reshape(-1, mesh.dimension))


def clusters(mesh: Mesh, count: int, rng: np.random.Generator, rounds: int = 12) -> tuple[Array, Array]:
    """Divide a connected mesh into `count` compact patches of like area: each vertex's patch, and their centres."""
    start, end = mesh.topology.edges.T.astype(np.int32)
    lengths = length(mesh.points[start] - mesh.points[end]) + 1e-9
    graph = sparse.csr_array((lengths, (start, end)), (len(mesh.points),) * 2)
    graph = graph + graph.T
    centres, areas = _spread_seeds(mesh.points, graph, count, rng), mesh.vertex_areas + 1e-12
    for _ in range(rounds):
        sources = dijkstra(graph, indices=centres, min_only=True, return_predecessors=True)[2]
        labels = np.unique(sources, return_inverse=True)[1]
        members = sparse.csr_array((areas, (labels, np.arange(len(labels)))))
        centroids = members @ mesh.points / members.sum(axis=1)[:, None]
        by_patch = np.lexsort((length(mesh.points - centroids[labels]), labels))
        centres = by_patch[np.searchsorted(labels[by_patch], np.arange(count))]
    return labels, centres


def _spread_seeds(points: Array, graph: sparse.csr_array, count: int, rng: np.random.Generator) -> Array:
    """Vertices that are each about the furthest from those before them.

    A search costs as much as the mesh is large, so after the first few seeds many are added for each: the furthest
    vertex of every patch that is nearly as wide as the widest, unless a further one is close by.
    """
    seeds = added = rng.integers(len(points), size=1)
    distances, nearest = np.full(len(points), np.inf), np.zeros(len(points), int)
    while len(seeds) < count:
        found, _, sources = dijkstra(
            graph, indices=added, min_only=True, return_predecessors=True, limit=distances.max()
        )
        nearer = found < distances
        distances[nearer], nearest[nearer] = found[nearer], sources[nearer]
        far = np.flatnonzero(distances >= 0.75 * distances.max())
        far = far[np.argsort(-distances[far], kind="stable")]
        far = far[np.sort(np.unique(nearest[far], return_index=True)[1])] if len(seeds) >= _SINGLE_SEEDS else far[:1]
        is_free = np.ones(len(far), bool)
        for index, close in enumerate(KDTree(points[far]).query_ball_point(points[far], distances[far[-1]])):
            if is_free[index]:
                is_free[close] = False
                is_free[index] = True
        added = far[is_free][: count - len(seeds)]
        seeds = np.r_[seeds, added]
    return seeds


def remesh(mesh: Mesh, n_points: int, rng: np.random.Generator) -> Mesh:
    """The same connected surface or outline, with `n_points` evenly spaced vertices."""
    while len(mesh.points) < 12 * n_points:
        mesh = subdivide(mesh)
    for _ in range(8):
        labels, centres = clusters(mesh, n_points, rng)
        cells = labels[mesh.cells]
        # Patches are joined wherever a fine cell touches a different one with each corner.
        coarse = Mesh.from_cells(mesh.points[centres], cells[(np.diff(np.sort(cells), axis=1) > 0).all(axis=1)])
        if coarse.topology.is_manifold and coarse.topology.euler_characteristic == mesh.topology.euler_characteristic:
            return _relaxed(_without_ears(coarse), mesh)
        mesh = mesh.moved_to(_smoothed(mesh, 4))
    raise ShapePriorError(f"The mean shape is too thin or tangled for a mesh of {n_points} vertices. Ask for more.")


def _without_ears(mesh: Mesh) -> Mesh:
    """Flip the inner edge of each triangle that has two edges on a rim, where it would lie flat and fold."""
    cells = mesh.cells.copy()
    for tip in np.flatnonzero((mesh.topology.degrees == 2) & (mesh.dimension == 3)):
        ear = (cells == tip).any(axis=1)
        _, after, before = np.roll(cells[ear][0], -np.argmax(cells[ear][0] == tip))
        behind = (np.isin(cells, [after, before]).sum(axis=1) == 2) & ~ear
        if ear.sum() == behind.sum() == 1:
            far = cells[behind].sum() - after - before
            cells[ear], cells[behind] = (tip, after, far), (tip, far, before)
    return Mesh.from_cells(mesh.points, cells)


def _smoothed(mesh: Mesh, rounds: int) -> Array:
    points = mesh.topology.smooth(mesh.points, rounds)
    rim = mesh.topology.rim[:, 0]
    points[rim] = mesh.points[rim]
    return points


def _relaxed(coarse: Mesh, fine: Mesh) -> Mesh:
    """Slide the vertices over the fine surface toward the middle of their neighbours; rims go to its rims."""
    tree = KDTree(fine.points)
    rim, fine_rim = coarse.topology.rim[:, 0], fine.points[fine.topology.rim[:, 0]]
    for _ in range(6):
        points = (coarse.points + 2 * (coarse.topology.sliding_average @ coarse.points)) / 3
        if len(rim):
            points[rim] = fine_rim[KDTree(fine_rim).query(points[rim])[1]]
        nearest = tree.query(points)[1]
        normals = fine.normals[nearest]
        coarse = coarse.moved_to(points + normals * dot(fine.points[nearest] - points, normals)[:, None])
    return coarse
