"""Smooth fields on a mesh, fitted to weighted observations by banded Cholesky factorisation."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import breadth_first_order, reverse_cuthill_mckee

from .arrays import Array
from .mesh import Mesh
from .topology import Topology

_N_STARTS = 16


@dataclass(frozen=True, eq=False)
class _Bands:
    """A mesh's graph Laplacian, with the vertices numbered so that neighbours are close."""

    adjacency: sparse.csr_array

    @cached_property
    def order(self) -> Array:
        """The narrowest of several sweeps over the mesh. A solve costs the square of that width."""
        edges, first = self.adjacency.tocoo(), reverse_cuthill_mckee(self.adjacency, symmetric_mode=True)
        others = (breadth_first_order(self.adjacency, start)[0] for start in range(min(_N_STARTS, len(first))))

        def width(order: Array) -> int:
            rank = np.argsort(order)
            return int((rank[edges.row] - rank[edges.col]).max())

        return min([first, *(order for order in others if len(order) == len(first))], key=width)

    @cached_property
    def rank(self) -> Array:
        return np.argsort(self.order)

    def _lower(self, matrix: sparse.sparray) -> tuple[Array, Array, Array]:
        """The diagonal, the column and the value of each entry in the lower half of a symmetric matrix."""
        entries = matrix.tocoo()
        rows, columns = self.rank[entries.row], self.rank[entries.col]
        kept = rows >= columns
        return (rows - columns)[kept], columns[kept], entries.data[kept]

    @cached_property
    def powers(self) -> list[tuple[Array, Array, Array]]:
        laplacian = sparse.diags_array(self.adjacency.sum(axis=1), dtype=float) - self.adjacency
        return [self._lower(laplacian), self._lower(laplacian @ laplacian)]


_bands: WeakKeyDictionary[Topology, _Bands] = WeakKeyDictionary()


def smooth_field(
    mesh: Mesh, places: sparse.csr_array, values: Array, weights: Array, reach_mm: float, order: int
) -> Array:
    """The `(n, c)` field f that minimises Σ w‖Af − y‖² + fᵀ(I − ℓ²∇²)ᵖf, for an `order` p of 1 or 2.

    The rows of `places` A, `(k, n)`, each lie within one cell. `values` y are `(k, c)`, and ℓ is `reach_mm`.
    """
    if mesh.topology not in _bands:
        _bands[mesh.topology] = _Bands(mesh.topology.adjacency)
    bands = _bands[mesh.topology]
    # Among six neighbours, the graph Laplacian is 1.5 h² times the true one.
    stiffness = (reach_mm / mesh.edge_mm) ** 2 / (mesh.dimension / 2)
    system = np.zeros((bands.powers[order - 1][0].max() + 1, len(mesh.points)), order="F")
    system[0] = 1
    for factor, (diagonal, column, value) in zip((order * stiffness, stiffness**2)[:order], bands.powers, strict=False):
        system[diagonal, column] += factor * value
    # AᵀWA, from the pairs of entries within each row.
    rows, ranks = np.repeat(np.arange(len(weights)), np.diff(places.indptr)), bands.rank[places.indices]
    for apart in range(mesh.dimension):
        one = np.flatnonzero(rows[apart:] == rows[: len(rows) - apart])
        low, high = np.minimum(ranks[one], ranks[one + apart]), np.maximum(ranks[one], ranks[one + apart])
        products = weights[rows[one]] * places.data[one] * places.data[one + apart]
        np.add.at(system.T.reshape(-1), low * len(system) + high - low, products)
    pulls = (places.T @ (weights[:, None] * values))[bands.order]
    return solveh_banded(system, pulls, overwrite_ab=True, lower=True, check_finite=False)[bands.rank]
