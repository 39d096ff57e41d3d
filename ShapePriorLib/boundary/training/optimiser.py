"""A new mesh network's weights, and the optimiser that moves them."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial

import numpy as np

from ...geometry.arrays import Array
from ..network import BLOCKS, Network


def new_network(n_features: int, width: int, n_outputs: int, rng: np.random.Generator) -> Network:
    def weights(*shape: int, gain: float) -> Array:
        return (gain / np.sqrt(shape[-2]) * rng.standard_normal(shape)).astype(np.float32)

    return Network(
        weights(n_features, width, gain=1.4),
        weights(len(BLOCKS), width, width, gain=0.35),
        weights(len(BLOCKS), width, width, gain=0.35),
        np.zeros((len(BLOCKS), width), np.float32),
        weights(width, n_outputs, gain=0.02),
        np.zeros(n_outputs, np.float32),
    )


def arrays_of(network: Network) -> list[Array]:
    return [getattr(network, field.name) for field in fields(network)]


class Optimiser:
    """Orthogonalised momentum (Muon) for the hidden matrices, and RMS-scaled momentum for the rest.

    Patch samples are strongly correlated, and orthogonal steps learn their weak directions as fast as the strong.
    """

    def __init__(self, network: Network, decay: float) -> None:
        self._weights, self._decay, self._steps = arrays_of(network), decay, 0
        self._momenta = [np.zeros_like(weights) for weights in self._weights]
        self._squares = [np.zeros_like(weights) for weights in self._weights]

    def step(self, gradients: list[Array], rate: float, mapping: Callable[..., Iterable[None]] = map) -> None:
        """Update the network in place. `mapping` may share its arrays out among threads."""
        self._steps += 1
        list(mapping(partial(self._update, rate), range(len(gradients)), gradients))

    def _update(self, rate: float, index: int, gradient: Array) -> None:
        weights, momentum, square = self._weights[index], self._momenta[index], self._squares[index]
        momentum += 0.1 * (gradient - momentum)
        if index < 3:
            weights *= 1 - rate * self._decay
            weights -= rate * (1.5 if index == 0 else 1.0) * _orthogonalised(momentum + 0.1 * gradient)
        else:
            square += max(0.01, 1 / self._steps) * (gradient * gradient - square)
            weights -= 0.1 * rate * momentum / (np.sqrt(square) + 1e-12)


def _orthogonalised(matrices: Array) -> Array:
    """`(..., rows, columns)` with every singular value brought near one, by Newton–Schulz iteration."""
    matrices = matrices / (np.linalg.norm(matrices, axis=(-2, -1), keepdims=True) + 1e-20)
    for _ in range(4):
        gram = matrices.swapaxes(-1, -2) @ matrices
        matrices = 3.4445 * matrices + matrices @ (2.0315 * (gram.swapaxes(-1, -2) @ gram) - 4.775 * gram)
    return matrices
