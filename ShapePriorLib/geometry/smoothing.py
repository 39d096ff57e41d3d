"""Smooth fields on a mesh, fitted to weighted observations by banded Cholesky factorisation."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from .arrays import Array
from .mesh import Mesh
from .topology import Topology


@dataclass(frozen=True, eq=False)
class _Bands:
    """A mesh's graph Laplacian, with the vertices numbered so that neighbours are close."""

    adjacency: sparse.csr_array

    @cached_property
    def order(self) -> Array:
        return reverse_cuthill_mckee(self.adjacency, symmetric_mode=True)

    @cached_property
    def rank(self) -> Array:
        return np.argsort(self.order)

    def lower(self, matrix: sparse.sparray) -> tuple[Array, Array, Array]:
        """The diagonal, the column and the value of each entry in the lower half of a symmetric matrix."""
        entries = matrix.tocoo()
        rows, columns = self.rank[entries.row], self.rank[entries.col]
        kept = rows >= columns
        return (rows - columns)[kept], columns[kept], entries.data[kept]

    @cached_property
    def powers(self) -> list[tuple[Array, Array, Array]]:
        laplacian = sparse.diags_array(self.adjacency.sum(axis=1), dtype=float) - self.adjacency
        return [self.lower(laplacian), self.lower(laplacian @ laplacian)]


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
    weighted = sparse.csr_array(
        (places.data * np.repeat(weights, np.diff(places.indptr)), places.indices, places.indptr), places.shape
    ).T
    diagonal, column, value = bands.lower(weighted @ places)
    system[diagonal, column] += value
    field = solveh_banded(system, (weighted @ values)[bands.order], overwrite_ab=True, lower=True, check_finite=False)
    return field[bands.rank]
