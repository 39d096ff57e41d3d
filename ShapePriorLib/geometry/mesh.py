"""Triangle surfaces and closed outlines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import require
from .arrays import Array, cross, dot, length, unit
from .topology import Topology


@dataclass(frozen=True, eq=False)
class Mesh:
    """`(n, d)` points joined by `(m, 3)` triangles or `(m, 2)` line segments, wound so that normals point outward.

    Meshes that users see are in RAS, so d = 3 even for an outline. Normals, areas and sizes need a mesh in its own
    dimension, where d is the number of corners of a cell; `Frame.to_model` gives that.
    """

    points: Array
    topology: Topology

    def __post_init__(self) -> None:
        require(
            self.points.ndim == 2 and len(self.points) == self.topology.n_points,
            f"The mesh has points of shape {self.points.shape} for {self.topology.n_points} vertices.",
        )

    @classmethod
    def from_cells(cls, points: Array, cells: Array) -> "Mesh":
        return cls(np.asarray(points, float), Topology(np.asarray(cells, np.intp), len(points)))

    @property
    def cells(self) -> Array:
        return self.topology.cells

    @property
    def dimension(self) -> int:
        """3 for a surface, 2 for an outline."""
        return int(self.cells.shape[1])

    def moved_to(self, points: Array) -> "Mesh":
        return Mesh(points, self.topology)

    def bare(self) -> "Mesh":
        """The same mesh without its cached tables, which are five times its size. For one that is kept for long."""
        return Mesh(self.points, Topology(self.cells, len(self.points)))

    def flipped(self) -> "Mesh":
        """The same mesh, wound the other way."""
        return Mesh(self.points, self.topology.flipped)

    def cell_centres(self) -> Array:
        return np.add.reduce(self.points.take(self.cells.T, axis=0)) / self.dimension

    @cached_property
    def cell_vectors(self) -> Array:
        """Each cell's outward normal, scaled by its area or length."""
        first, *others = (self.points.take(corner, axis=0) for corner in self.cells.T)
        if self.dimension == 2:
            return (others[0] - first)[:, ::-1] * np.array([1, -1], self.points.dtype)
        return cross(others[0] - first, others[1] - first) / 2

    @cached_property
    def normals(self) -> Array:
        """Unit outward normals at the vertices."""
        return unit(self.topology.incidence @ self.cell_vectors)

    @cached_property
    def vertex_areas(self) -> Array:
        """Each vertex's share of the area, or of an outline's length."""
        return self.topology.incidence @ length(self.cell_vectors) / self.dimension

    @cached_property
    def edge_mm(self) -> float:
        """Mean edge length."""
        start, end = self.topology.edges.T
        return float(length(self.points.take(start, axis=0) - self.points.take(end, axis=0)).mean())

    def capped(self) -> "Mesh":
        """The surface with each open end closed by a fan around its centre; a closed mesh is returned as it is."""
        rim, loops = self.topology.rim, self.topology.rim_loops
        if not len(rim):
            return self
        centres = [self.points[rim[loops == loop, 0]].mean(axis=0) for loop in range(loops.max() + 1)]
        fans = np.column_stack([rim[:, ::-1], len(self.points) + loops])
        return Mesh.from_cells(np.vstack([self.points, centres]), np.vstack([self.cells, fans]))

    def enclosed(self) -> float:
        """The volume in mm³, or an outline's area in mm²; negative if the mesh is wound inward."""
        closed = self.capped()
        corners = closed.points[closed.cells[:, 0]] - closed.points.mean(axis=0)
        return float(dot(corners, closed.cell_vectors).sum() / self.dimension)

    def outward(self) -> "Mesh":
        return self.flipped() if self.enclosed() < 0 else self

    def subset(self, kept_cells: Array) -> "Mesh":
        """Some of the cells, without the points that they do not use."""
        used, cells = np.unique(self.cells[kept_cells], return_inverse=True)
        return Mesh.from_cells(self.points[used], cells.reshape(-1, self.dimension))
