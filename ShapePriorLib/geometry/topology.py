"""How a mesh's vertices are joined: shared by every shape of a prior, so each table is built once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..errors import require
from .arrays import Array, check_array


@dataclass(frozen=True, eq=False)
class Topology:
    """`(m, 3)` triangles or `(m, 2)` line segments over `n_points` vertices."""

    cells: Array
    n_points: int

    def __post_init__(self) -> None:
        check_array("cells", self.cells, (None, None), below=self.n_points)
        require(len(self.cells) and self.cells.shape[1] in (2, 3), "A mesh needs triangles or line segments.")

    @cached_property
    def flipped(self) -> "Topology":
        return Topology(np.ascontiguousarray(self.cells[:, ::-1]), self.n_points)

    @cached_property
    def half_edges(self) -> Array:
        """Every cell's directed edges, `(e, 2)`, cell by cell."""
        if self.cells.shape[1] == 2:
            return self.cells
        return self.cells[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    @cached_property
    def _edge_table(self) -> tuple[Array, Array, Array]:
        ends = np.sort(self.half_edges, axis=1).astype(np.int64)
        keys, index, counts = np.unique(ends @ [self.n_points, 1], return_inverse=True, return_counts=True)
        return np.column_stack(np.divmod(keys, self.n_points)), index, counts

    @property
    def edges(self) -> Array:
        """Each undirected edge once, `(e, 2)`."""
        return self._edge_table[0]

    @property
    def edge_of_half_edge(self) -> Array:
        return self._edge_table[1]

    @cached_property
    def rim(self) -> Array:
        """The directed edges that belong to one triangle only: none for a closed surface or an outline."""
        _, index, counts = self._edge_table
        return self.half_edges[(counts[index] == 1) & (self.cells.shape[1] == 3)]

    @cached_property
    def rim_loops(self) -> Array:
        """For each rim edge, the number of the opening that it borders."""
        labels = connected_components(self._graph(self.rim), directed=False)[1]
        return np.unique(labels[self.rim[:, 0]], return_inverse=True)[1]

    @cached_property
    def is_manifold(self) -> bool:
        """Whether the cells are wound alike, use every vertex and meet at most two to an edge."""
        distinct = len(np.unique(self.half_edges.astype(np.int64) @ [self.n_points, 1])) == len(self.half_edges)
        return bool(distinct and self.degrees.min() >= 2)

    @property
    def euler_characteristic(self) -> int:
        return self.n_points - len(self.edges) + (len(self.cells) if self.cells.shape[1] == 3 else 0)

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """`(n, m)`: one where a vertex is a corner of a cell."""
        cell_of_corner = np.repeat(np.arange(len(self.cells)), self.cells.shape[1])
        ones = np.ones(self.cells.size, np.float32)
        return sparse.csr_array((ones, (self.cells.ravel(), cell_of_corner)), (self.n_points, len(self.cells)))

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return self._graph(self.edges)

    @cached_property
    def degrees(self) -> Array:
        return np.diff(self.adjacency.indptr)

    @cached_property
    def average(self) -> sparse.csr_array:
        """`(n, n)`: replaces each vertex's value by the mean of its neighbours'."""
        shares = (1 / np.maximum(self.degrees, 1)).astype(np.float32)
        return sparse.csr_array(sparse.diags_array(shares) @ self.adjacency)

    @cached_property
    def sliding_average(self) -> sparse.csr_array:
        """`average`, but a rim vertex counts only its neighbours on the rim, so that an open end does not recede."""
        if not len(self.rim):
            return self.average
        along = self._graph(self.rim)
        graph = along + sparse.diags_array((along.sum(axis=1) == 0).astype(np.float32)) @ self.adjacency
        return sparse.csr_array(sparse.diags_array(1 / np.maximum(graph.sum(axis=1), 1)) @ graph)

    @cached_property
    def rings(self) -> Array:
        """`(n, largest degree + 1)`: each vertex's neighbours, padded with the vertex itself."""
        rings = np.repeat(np.arange(self.n_points)[:, None], self.degrees.max() + 1, axis=1)
        rings[np.arange(rings.shape[1]) < self.degrees[:, None]] = self.adjacency.indices
        return rings

    def smooth(self, values: Array, rounds: int) -> Array:
        """Blur per-vertex values over about √rounds edges."""
        for _ in range(rounds):
            values = (values + 2 * (self.average @ values)) / 3
        return values

    def _graph(self, edges: Array) -> sparse.csr_array:
        both_ways = np.vstack([edges, edges[:, ::-1]]).astype(np.int32)
        ones = np.ones(len(both_ways), np.float32)
        return sparse.csr_array((ones, tuple(both_ways.T)), (self.n_points, self.n_points))
