"""Gradients of the mesh network, and the optimiser that follows them."""

from dataclasses import fields

import numpy as np

from ...geometry.arrays import Array
from ..network import BLOCKS, Context, Network


def new_network(n_features: int, width: int, n_outputs: int, rng: np.random.Generator) -> Network:
    def weights(*shape: int, gain: float) -> Array:
        return (gain / np.sqrt(shape[-2]) * rng.standard_normal(shape)).astype(np.float32)

    return Network(
        weights(n_features, width, gain=1.4),
        weights(len(BLOCKS), width, width, gain=0.35),
        weights(len(BLOCKS), width, width, gain=0.35),
        np.zeros((len(BLOCKS), width), np.float32),
        weights(width, n_outputs, gain=0.02),
    )


def arrays_of(network: Network) -> list[Array]:
    return [getattr(network, field.name) for field in fields(network)]


def gradients(
    network: Network, features: Array, contexts: list[Context], tape: list[Array], slope: Array
) -> list[Array]:
    """Back-propagate the loss's `(n, outputs)` slope through one taped pass. The order is that of `arrays_of`."""
    own, heard, bias = np.empty_like(network.own), np.empty_like(network.heard), np.empty_like(network.bias)
    last = tape[-1].T @ slope
    slope = slope @ network.last.T
    for block in reversed(range(len(BLOCKS))):
        state, gathered, active = tape[3 * block : 3 * block + 3]
        context = contexts[BLOCKS[block]]
        change = slope * active
        pooled = change if context.spread is None else context.spread.T @ change
        own[block], heard[block], bias[block] = state.T @ change, gathered.T @ pooled, pooled.sum(axis=0)
        slope += change @ network.own[block].T
        slope += context.gather.T @ (pooled @ network.heard[block].T)
    slope *= tape[0] > 0
    return [features.T @ slope, own, heard, bias, last]


class Optimiser:
    """Orthogonalised momentum (Muon) for the hidden matrices, and RMS-scaled momentum for the rest.

    Patch samples are strongly correlated, and orthogonal steps learn their weak directions as fast as the strong.
    """

    def __init__(self, network: Network, decay: float) -> None:
        self._weights, self._decay, self._steps = arrays_of(network), decay, 0
        self._momenta = [np.zeros_like(weights) for weights in self._weights]
        self._squares = [np.zeros_like(weights) for weights in self._weights]

    def step(self, slopes: list[Array], rate: float) -> None:
        """Update the network in place."""
        self._steps += 1
        for index, (weights, slope, momentum, square) in enumerate(
            zip(self._weights, slopes, self._momenta, self._squares, strict=True)
        ):
            momentum += 0.1 * (slope - momentum)
            if index < 3:
                weights *= 1 - rate * self._decay
                weights -= rate * (1.5 if index == 0 else 1.0) * _orthogonalised(momentum + 0.1 * slope)
            else:
                square += max(0.01, 1 / self._steps) * (slope * slope - square)
                weights -= 0.1 * rate * momentum / (np.sqrt(square) + 1e-12)


def _orthogonalised(matrices: Array) -> Array:
    """`(..., rows, columns)` with every singular value brought near one, by Newton–Schulz iteration."""
    matrices = matrices / (np.linalg.norm(matrices, axis=(-2, -1), keepdims=True) + 1e-20)
    for _ in range(4):
        gram = matrices.swapaxes(-1, -2) @ matrices
        matrices = 3.4445 * matrices + matrices @ (2.0315 * (gram @ gram) - 4.775 * gram)
    return matrices
