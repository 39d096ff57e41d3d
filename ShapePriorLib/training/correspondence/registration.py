"""Deforming a template onto a surface: two-way closest points, under a stiffness that is relaxed step by step."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from ...geometry.arrays import Array, dot, radius
from ...geometry.mesh import Mesh
from ...geometry.procrustes import align
from ...geometry.remesh import subdivide
from ...geometry.tangles import untangle

# How far a pull spreads at each level, as a share of the organ's radius, and the rounds spent there.
_LEVELS = ((0.5, 3), (0.3, 3), (0.18, 3), (0.11, 3), (0.07, 3))
_FINISHING_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Template:
    """An evenly meshed shape, with its `(m, d)` landmarks."""

    mesh: Mesh
    landmarks: Array

    def __getstate__(self) -> dict[str, Any]:
        # Factorisations cannot be sent to another process.
        return {"mesh": self.mesh, "landmarks": self.landmarks}

    @cached_property
    def _smoothers(self) -> list[Any]:
        """For each level, the factorised (I + λL), which blurs a field of pulls over the level's reach."""
        topology = self.mesh.topology
        laplacian = sparse.diags_array(topology.degrees.astype(float)) - topology.adjacency
        edges_across = radius(self.mesh.points) / self.mesh.edge_mm
        systems = (
            sparse.eye_array(topology.n_points) + laplacian * (reach * edges_across) ** 2 / 3 for reach, _ in _LEVELS
        )
        return [
            splu(sparse.csc_array(system), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
            for system in systems
        ]

    def register(self, surface: Mesh, landmarks: Array) -> Mesh:
        """The template moved onto a surface with `(m, d)` landmarks."""
        while len(surface.points) < 2 * len(self.mesh.points):
            surface = subdivide(surface)
        target, base = _Target(surface, len(self.mesh.points)), self._placed(surface, landmarks)
        mesh = self.mesh.moved_to(base)
        for smoother, (reach, rounds) in zip(self._smoothers, _LEVELS, strict=True):
            for _ in range(rounds):
                pulls, weights = target.pulls(mesh, 0.3 * reach * radius(base) + mesh.edge_mm / 2)
                blurred = smoother.solve(np.column_stack([pulls, weights]))
                mesh = self._evened(mesh.moved_to(mesh.points + blurred[:, :-1] / blurred[:, -1:]), base, 0.5)
            mesh = untangle(mesh, crossings=False)
        for remaining in range(_FINISHING_ROUNDS)[::-1]:
            mesh = self._evened(mesh, base, 0.5 * bool(remaining))
            heights = mesh.topology.smooth(target.heights(mesh), int(remaining > 1))
            mesh = untangle(mesh.moved_to(mesh.points + heights[:, None] * mesh.normals), crossings=not remaining)
        return mesh

    def _placed(self, surface: Mesh, landmarks: Array) -> Array:
        """Turned by the landmarks, then stretched to the surface's centre and extent."""
        points = align(self.landmarks, landmarks)(self.mesh.points)
        (centre, spread), (goal, goal_spread) = _moments(self.mesh.moved_to(points)), _moments(surface)
        # The symmetric map between the two covariances, which turns nothing.
        root = _power(spread, 0.5)
        inverse = np.linalg.inv(root)
        return (points - centre) @ (inverse @ _power(root @ goal_spread @ root, 0.5) @ inverse) + goal

    @staticmethod
    def _evened(mesh: Mesh, base: Array, share: float) -> Mesh:
        """Slide the vertices over the surface so that their displacement from `base` is smoother."""
        moved = mesh.points - base
        slide = share * (mesh.topology.sliding_average @ moved - moved)
        return mesh.moved_to(mesh.points + slide - mesh.normals * dot(slide, mesh.normals)[:, None])


class _Target:
    """A surface prepared for closest-point queries that also compare normals."""

    def __init__(self, surface: Mesh, n_points: int) -> None:
        self.points, self.normals = surface.points, surface.normals
        self.tree = KDTree(surface.points, balanced_tree=False, compact_nodes=False)
        self.rim = (
            surface.points[surface.topology.rim[:, 0]]
            if len(surface.cells) != 2 * len(surface.points) - 4
            else surface.points[:0]
        )
        # Evenly by area, so that dense parts of the surface do not pull harder.
        cumulative = np.cumsum(surface.vertex_areas)
        self.sample = np.searchsorted(cumulative, (np.arange(n_points) * 0.6180339887 % 1) * cumulative[-1])

    def pulls(self, mesh: Mesh, turn_mm: float) -> tuple[Array, Array]:
        """Each vertex's weighted sum of pulls, and the sum of weights. Opposite normals count as 2·`turn_mm` apart."""
        count = len(mesh.points)
        here = np.hstack([mesh.points, turn_mm * mesh.normals])
        there = np.hstack([self.points[self.sample], turn_mm * self.normals[self.sample]])
        vertex = np.r_[np.arange(count), KDTree(here, balanced_tree=False).query(there, eps=0.5)[1]]
        partner = self.sample[np.r_[KDTree(there, balanced_tree=False).query(here, eps=0.5)[1], np.arange(len(there))]]
        gaps, normals = self.points[partner] - mesh.points[vertex], self.normals[partner]
        # Within the sample's own spacing a sideways gap is noise, so only its height pulls.
        along = normals * dot(gaps, normals)[:, None]
        sideways = dot(gaps - along, gaps - along)[:, None]
        gaps = along + (gaps - along) * sideways / (sideways + 2 * mesh.edge_mm**2)
        weights = np.clip(dot(mesh.normals[vertex], normals) + 0.5, 0.02, 1)
        rim = mesh.topology.rim[:, 0]
        if len(rim) and len(self.rim):
            vertex, weights = np.r_[vertex, rim], np.r_[weights, np.full(len(rim), 8.0)]
            gaps = np.vstack([gaps, self.rim[KDTree(self.rim).query(mesh.points[rim])[1]] - mesh.points[rim]])
        sums = np.column_stack([np.bincount(vertex, weights * gap, count) for gap in gaps.T])
        return sums, np.bincount(vertex, weights, count)

    def heights(self, mesh: Mesh) -> Array:
        """How far the surface lies along each vertex's normal, judged at the cells' centres too."""
        centres = mesh.points[mesh.cells].mean(axis=1)
        normals = np.vstack([mesh.normals, mesh.normals[mesh.cells].mean(axis=1)])
        points = np.vstack([mesh.points, centres])
        nearest = self.tree.query(points)[1]
        facing = dot(self.normals[nearest], normals)
        heights = dot(self.points[nearest] - points, self.normals[nearest]) * np.clip(3 * facing, 0, 1)
        count, incidence = len(mesh.points), mesh.topology.incidence
        heights = (heights[:count] + incidence @ heights[count:] / incidence.sum(axis=1)) / 2
        return np.clip(1.3 * heights, -mesh.edge_mm, mesh.edge_mm)


def _moments(mesh: Mesh) -> tuple[Array, Array]:
    covariance = np.cov(mesh.points.T, aweights=mesh.vertex_areas)
    centre = np.average(mesh.points, axis=0, weights=mesh.vertex_areas)
    return centre, covariance + 1e-4 * np.trace(covariance) * np.eye(len(centre))


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values**exponent) @ vectors.T
