"""A small residual network on a mesh: each vertex hears from its neighbours, its region and the whole organ."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ..errors import require
from ..geometry.arrays import Array, check_array
from ..geometry.topology import Topology

Operator: TypeAlias = Any  # A sparse or dense matrix.

# Which context each block listens to: 0 is the ring of neighbours, the others are ever larger regions.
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
    """`first` is `(features, h)` and `last` `(h, outputs)`; a block has `own` and `heard`, `(h, h)`, and a `bias`."""

    first: Array
    own: Array
    heard: Array
    bias: Array
    last: Array

    def __post_init__(self) -> None:
        check_array("first", self.first, (None, None))
        width = self.first.shape[1]
        require(0 < width <= 512, f"A network {width} units wide is past the limit of 512.")
        check_array("own", self.own, (len(BLOCKS), width, width))
        check_array("heard", self.heard, self.own.shape)
        check_array("bias", self.bias, (len(BLOCKS), width))
        check_array("last", self.last, (width, None))

    def __call__(self, features: Array, contexts: list[Context], tape: list[Array] | None = None) -> Array:
        """`(n, outputs)` for `(n, features)`. What back-propagation needs is appended to `tape`."""
        state = features @ self.first
        np.maximum(state, 0, out=state)
        for block, level in enumerate(BLOCKS):
            context = contexts[level]
            gathered = context.gather @ state
            heard = gathered @ self.heard[block] + self.bias[block]
            change = state @ self.own[block]
            change += heard if context.spread is None else context.spread @ heard
            if tape is not None:
                tape += [state, gathered, change > 0]
            state = np.add(np.maximum(change, 0, out=change), state, out=change)
        if tape is not None:
            tape.append(state)
        return state @ self.last
