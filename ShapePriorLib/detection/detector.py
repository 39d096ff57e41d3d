"""The learned part detector: which part of the organ, if any, a small patch of a scan shows."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from ..blas import one_blas_thread
from ..errors import require
from ..geometry.arrays import Array, check_array, radius
from ..geometry.mesh import Mesh

# How many samples a patch reaches from its centre, by dimension.
REACH = {2: 7, 3: 3}
_MOST_LAYERS, _MOST_UNITS = 4, 512


@cache
def patch_steps(dimension: int) -> Array:
    """The `(p, d)` places of a patch's samples, in steps from its centre."""
    return np.array(list(product(range(-REACH[dimension], REACH[dimension] + 1), repeat=dimension)))


def normalised(patches: Array, window: tuple[float, float] | None) -> Array:
    """`(n, p)` float32 patches, which it overwrites, scaled by the window or else each by its own mean and spread."""
    if window is not None:
        patches -= sum(window) / 2
        patches *= 3 / (window[1] - window[0])
        return patches
    level = patches.mean(axis=1, keepdims=True)
    patches -= level
    # The second term keeps the rounding errors of a blank patch from being blown up into a pattern.
    patches /= 1.25 * np.abs(patches).mean(axis=1, keepdims=True) + 1e-5 * np.abs(level) + 1e-30
    return patches


@dataclass(frozen=True, eq=False)
class Detector:
    """A perceptron on patches whose samples are `step_mm` apart along the patient's axes.

    `parts` numbers each vertex's part of the surface. The perceptron has an output for each part, then one for
    anything else. With a `window`, intensities are absolute and clipped to it. `usual_score` is the score of a
    typical training organ, by which others are judged.
    """

    step_mm: float
    window: tuple[float, float] | None
    parts: Array
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    usual_score: float = 1.0

    def __post_init__(self) -> None:
        require(self.window is None or -1e9 < self.window[0] < self.window[1] - 1e-9 < 1e9, "The window is empty.")
        require(
            0 < len(self.weights) == len(self.biases) <= _MOST_LAYERS,
            f"The detector needs 1 to {_MOST_LAYERS} layers, each with weights and biases.",
        )
        require(0 <= self.usual_score <= 1, f"The detector's usual score of {self.usual_score} is out of range.")
        inputs = None
        for weights, biases in zip(self.weights, self.biases, strict=True):
            check_array("weights", weights, (inputs, None))
            inputs = weights.shape[1]
            check_array("biases", biases, (inputs,))
            require(0 < inputs <= _MOST_UNITS, f"A detector layer of {inputs} units is outside 1 to {_MOST_UNITS}.")
            largest = max(np.abs(weights).max(initial=0), np.abs(biases).max())
            require(largest < 1e3, "The detector's weights are out of range.")
        check_array("parts", self.parts, (None,), below=self.n_parts)
        require(len(np.unique(self.parts)) == self.n_parts >= 4, "The detector needs four parts, none of them empty.")

    @property
    def n_parts(self) -> int:
        return len(self.biases[-1]) - 1

    def check_fits(self, mean_mesh: Mesh) -> None:
        sizes = len(self.parts), len(self.weights[0])
        wanted = len(mean_mesh.points), len(patch_steps(mean_mesh.dimension))
        require(sizes == wanted, "The detector was not trained for this prior's mesh.")
        size_mm = radius(mean_mesh.points)
        require(size_mm / 20 < self.step_mm < size_mm, f"The detector's step of {self.step_mm} mm is out of range.")

    @one_blas_thread()
    def __call__(self, patches: Array) -> Array:
        """`(n, parts)` probabilities for `(n, p)` float32 patches, which it overwrites."""
        state = normalised(patches, self.window)
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            state = (np.maximum(state, 0, out=state) if layer else state) @ weights
            state += biases
        state -= state.max(axis=1, keepdims=True)
        # Arithmetic on numbers too small for a float32's exponent is many times slower.
        np.exp(np.maximum(state, -30, out=state), out=state)
        return state[:, :-1] / state.sum(axis=1, keepdims=True)
