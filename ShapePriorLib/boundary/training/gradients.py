"""Back-propagation through the mesh network, on all of its vertices or on an even sample of them.

Neighbouring vertices have much the same gradient. A quarter of them cost a third of the time, and the sample's error
has about a tenth of the variance that the gradient has from one simulated scan to the next.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ...geometry.arrays import Array
from ..features import Layout
from ..network import BLOCKS, Context, Network, Operator

# One vertex in this many at most, since the smallest regions have about seven; and never fewer vertices than these.
_MOST_STRIDE, _FEWEST_VERTICES = 4, 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Some `rows` of the vertices, each of which stands for `weight` of them.

    For each context, `collect` sums a gradient at those rows into its regions, and `deal` hands it back to them. None
    stands for the identity.
    """

    rows: Array | slice
    weight: float
    collect: list[Operator | None]
    deal: list[Operator | None]

    @classmethod
    def whole(cls, contexts: list[Context]) -> "Sample":
        collect = [None if one.spread is None else one.spread.T for one in contexts]
        return cls(slice(None), 1.0, collect, [one.gather.T for one in contexts])

    @classmethod
    def of(cls, contexts: list[Context], rows: Array) -> "Sample":
        """A vertex's own gradient stands in for the mean of its ring's, which the sample lacks."""
        weight = contexts[0].gather.shape[1] / len(rows)
        collect = [None if one.spread is None else sparse.csr_array(one.spread[rows].T) for one in contexts]
        deal = [None if one.spread is None else sparse.csr_array(weight * one.gather.T)[rows] for one in contexts]
        return cls(rows, weight, collect, deal)


_samples: WeakKeyDictionary[Layout, list[Sample]] = WeakKeyDictionary()


def samples_of(layout: Layout) -> list[Sample]:
    """Samples that share out the vertices of each smallest region. A small mesh has one, which is all of it."""
    if layout not in _samples:
        order = np.argsort(layout.regions[0], kind="stable")
        stride = min(len(order) // _FEWEST_VERTICES, _MOST_STRIDE)
        some = [Sample.of(layout.contexts, np.sort(order[start::stride])) for start in range(stride * (stride > 1))]
        _samples[layout] = some or [Sample.whole(layout.contexts)]
    return _samples[layout]


def back_propagate(
    network: Network, features: Array, sample: Sample, tape: list[Array], gradient: Array
) -> list[Array]:
    """Back-propagate the loss's `(n, outputs)` gradient through one taped pass. The order is that of `arrays_of`."""
    own, neighbour, bias = map(np.empty_like, (network.self_weights, network.neighbour_weights, network.bias))
    last, last_bias, rows = tape[-1].T @ gradient, gradient.sum(axis=0), sample.rows
    gradient = (sample.weight * gradient[rows]) @ network.last.T
    for block in reversed(range(len(BLOCKS))):
        state, gathered, active = tape[3 * block : 3 * block + 3]
        collect, deal = sample.collect[BLOCKS[block]], sample.deal[BLOCKS[block]]
        change = gradient * active[rows]
        pooled, gathered = (change, gathered[rows]) if collect is None else (collect @ change, gathered)
        own[block], neighbour[block], bias[block] = state[rows].T @ change, gathered.T @ pooled, pooled.sum(axis=0)
        if deal is None:
            gradient += change @ (network.self_weights[block] + network.neighbour_weights[block]).T
        else:
            gradient += change @ network.self_weights[block].T
            gradient += deal @ (pooled @ network.neighbour_weights[block].T)
    gradient *= tape[0][rows] > 0
    return [features[rows].T @ gradient, own, neighbour, bias, last, last_bias]
