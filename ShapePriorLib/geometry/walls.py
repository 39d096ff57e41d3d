"""Keeping the two walls of a thin part from passing through each other."""

from weakref import WeakKeyDictionary

import numpy as np

from .arrays import Array, dot, length, unit
from .mesh import Mesh

# Templates are numbered coarse to fine, so this many leading vertices stand for a whole mesh.
_MOST_CANDIDATES = 1000
_CHUNK = 128
_LEAST_SHARE = 0.4
_known: WeakKeyDictionary[Mesh, Array] = WeakKeyDictionary()


def keep_walls_apart(mesh: Mesh, clean: Mesh) -> Mesh:
    """The mesh moved outward wherever it is thinner than an edge, and far thinner than its `clean` original."""
    if clean not in _known:
        _known[clean] = _opposite_vertices(clean)
    opposite = _known[clean]
    chords = clean.points - clean.points[opposite]
    across, least_mm = unit(chords), np.minimum(_LEAST_SHARE * length(chords), clean.edge_mm)
    lacking_mm = np.maximum(least_mm - dot(mesh.points - mesh.points[opposite], across), 0)
    if not lacking_mm.any():
        return mesh
    return mesh.moved_to(mesh.points + mesh.topology.smooth(lacking_mm[:, None] / 2 * across, 1))


def _opposite_vertices(mesh: Mesh) -> Array:
    """For each vertex, where the largest inscribed ball that touches it meets a wall that faces the other way.
    The vertex itself if there is none."""
    points = (mesh.points - mesh.points.mean(axis=0)).astype(np.float32)
    normals = unit(mesh.topology.smooth(mesh.normals, 1)).astype(np.float32)
    others, opposite = points[:_MOST_CANDIDATES], np.arange(len(points))
    for rows in np.array_split(np.arange(len(points)), len(points) // _CHUNK + 1):
        own, inward = points[rows], -normals[rows]
        depths = inward @ others.T - dot(own, inward)[:, None]
        squares = dot(own, own)[:, None] + (dot(others, others) + 1e-3 * mesh.edge_mm**2) - 2 * own @ others.T
        curvatures = depths / squares * (inward @ normals[:_MOST_CANDIDATES].T > 0.3)
        opposite[rows] = np.where(curvatures.max(axis=1) > 0, curvatures.argmax(axis=1), rows)
    return opposite
