"""A small residual network on a mesh: each vertex pools its neighbours, its region and the whole organ."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ..errors import require
from ..geometry.arrays import Array, check_array
from ..geometry.topology import Topology

Operator: TypeAlias = Any  # A sparse or dense matrix.

# Which context each block pools: 0 is the ring of neighbours, the others are ever larger regions.
BLOCKS = (0, 1, 2, 3, 1, 0)


@dataclass(frozen=True, eq=False)
class Context:
    """`gather` averages vertex values into regions and `spread` hands them back; None where they are the same."""

    gather: Operator
    spread: Operator | None


def contexts(topology: Topology, regions: Array) -> list[Context]:
    """The ring context, then one for each row of `(levels, n)` region numbers."""
    result = [Context(topology.average, None)]
    for labels in regions:
        members = sparse.csr_array((np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)))
        gather = sparse.csr_array(members.T / np.maximum(members.sum(axis=0), 1)[:, None], dtype=np.float32)
        result.append(Context(gather, sparse.csr_array(topology.average @ members)))
    return result


@dataclass(frozen=True, eq=False)
class Network:
    """h ← relu(x·first); for each block, h ← h + relu(h·self + pool(h)·neighbour + bias); y = h·last + last_bias."""

    first: Array
    self_weights: Array
    neighbour_weights: Array
    bias: Array
    last: Array
    last_bias: Array

    def __post_init__(self) -> None:
        check_array("first", self.first, (None, None))
        width = self.first.shape[1]
        require(0 < width <= 512, f"A network {width} units wide is past the limit of 512.")
        check_array("self_weights", self.self_weights, (len(BLOCKS), width, width))
        check_array("neighbour_weights", self.neighbour_weights, self.self_weights.shape)
        check_array("bias", self.bias, (len(BLOCKS), width))
        check_array("last", self.last, (width, None))
        check_array("last_bias", self.last_bias, self.last.shape[1:])

    def __call__(self, features: Array, contexts: list[Context], tape: list[Array] | None = None) -> Array:
        """`(n, outputs)` for `(n, features)`. What back-propagation needs is appended to `tape`."""
        state = features @ self.first
        np.maximum(state, 0, out=state)
        for block, level in enumerate(BLOCKS):
            context = contexts[level]
            gathered = context.gather @ state
            pooled = gathered @ self.neighbour_weights[block] + self.bias[block]
            change = state @ self.self_weights[block]
            change += pooled if context.spread is None else context.spread @ pooled
            if tape is not None:
                tape += [state, gathered, change > 0]
            state = np.add(np.maximum(change, 0, out=change), state, out=change)
        if tape is not None:
            tape.append(state)
        return state @ self.last + self.last_bias
