"""Asking only some vertices for their votes, which costs in proportion to their number."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..geometry.arrays import Array
from ..geometry.topology import Topology
from .network import Context

# Templates are numbered coarse to fine, so this many leading vertices are an even sample.
N_SAMPLED = 750
_N_BLURS = 2


def is_worth_sampling(detailed: Array) -> bool:
    return len(detailed) >= 2 * N_SAMPLED and bool(detailed.mean() < 0.8)


def stand_ins(topology: Topology) -> Array:
    """For each vertex, the nearest along the mesh of an even sample."""
    nearest = dijkstra(topology.adjacency, indices=np.arange(N_SAMPLED), min_only=True, return_predecessors=True)[2]
    return np.where(nearest < 0, np.arange(topology.n_points), nearest)


@dataclass(frozen=True, eq=False)
class Voters:
    """The `vertices` that the network runs on, its `contexts` among them, and the row that `speaks_for` each vertex."""

    vertices: Array
    contexts: list[Context]
    speaks_for: Array

    @classmethod
    def of(cls, stand_ins: Array, contexts: list[Context], detailed: Array) -> "Voters":
        """The `detailed` vertices speak for themselves, and their stand-ins for the others."""
        vertices, rows = np.unique(np.where(detailed, np.arange(len(stand_ins)), stand_ins), return_inverse=True)
        members = sparse.csr_array((np.ones(len(rows), np.float32), rows, np.arange(len(rows) + 1)))
        mean = sparse.csr_array(members.T) / np.bincount(rows).astype(np.float32)[:, None]
        among = [
            Context(sparse.csr_array(mean @ one.gather @ members), None)
            if one.spread is None
            else Context(one.gather @ members, one.spread[vertices])
            for one in contexts
        ]
        return cls(vertices, among, rows)

    def interpolated(self, values: Array, topology: Topology) -> Array:
        """A value for every vertex from one for each voter."""
        result = values[self.speaks_for]
        for _ in range(_N_BLURS):
            result = topology.average @ result
            result[self.vertices] = values
        return result
