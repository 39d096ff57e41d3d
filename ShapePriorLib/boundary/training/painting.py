"""Scans painted from an organ's shape alone, with random neighbours, contrast and inner structure."""

from collections.abc import Sequence

import numpy as np

from ...geometry.arrays import Array, radius
from .augment import any_curve
from .examples import Example
from .noise import log_uniform, random_field


def paint(example: Example, textures: Sequence[Array], rng: np.random.Generator) -> Array:
    """A scan from about 0 to 1 on the example's grid. `textures` are real scans, as bytes, to lay around the organ."""
    step_mm = float(np.median(example.depth.spacing_mm[example.depth.axes]))
    depth, size = example.depth.array.astype(np.float32), radius(example.truth.points) / step_mm
    depth /= step_mm
    level = rng.random()

    def field(grain: float) -> Array:
        return random_field(depth.shape, grain, rng)

    def unlike(faint: float) -> float:
        """An intensity other than the organ's, which with the chance `faint` is all but the same."""
        if rng.random() < faint:
            return level + rng.normal(0, 0.035)
        return level + np.copysign(rng.uniform(0.08, 0.6), rng.random() - level)

    style = rng.random()
    if example.labels is not None and style < 0.7:
        array = (
            np.array([unlike(0.12) for _ in range(int(example.labels.max()) + 1)], np.float32).take(example.labels.T).T
        )
    elif textures and style > 0.65:
        array = any_curve(_piece(textures[int(rng.integers(len(textures)))], depth.shape, rng), rng)
    else:
        array = np.full_like(depth, unlike(0.03))
    for _ in range(rng.integers(3) if example.labels is not None or style > 0.65 else rng.integers(2, 7)):
        grain = size * log_uniform(0.12, 0.7, rng)
        # A neighbour that presses against the organ follows its surface.
        height = field(grain) - rng.uniform(0.1, 1.3) + rng.normal(0, 1) / size * depth
        _lay(array, unlike(0.25), height * min(grain, 10))
    if rng.random() < 0.5:
        thickness = log_uniform(0.3, 0.2 * size, rng) * (rng.uniform(0, 1.2) + field(0.4 * size))
        _lay(array, unlike(0), thickness - np.maximum(depth, 0) - 0.3)

    organ = level + field(size * log_uniform(0.05, 0.6, rng)) * np.float32(log_uniform(0.003, 0.05, rng))
    if rng.random() < 0.3:
        shell = size * rng.uniform(0.06, 0.35) * (1 + rng.uniform(0.1, 0.8) * field(size * rng.uniform(0.08, 0.4)))
        _lay(organ, level + rng.normal(0, 0.15), np.minimum(-depth - shell, -depth - 0.5) * rng.uniform(0.3, 1))
    for _ in range(rng.poisson(0.9)):
        grain = size * log_uniform(0.05, 0.3, rng)
        spots = (field(grain) - rng.uniform(1, 2.4)) * 1.5 * grain
        _lay(organ, level + rng.normal(0, 0.3), np.minimum(spots, -depth - size * rng.uniform(-0.02, 0.12)))
    _lay(array, organ, -depth / rng.choice([1.0, 1.0, log_uniform(1, 3, rng)]))
    return array


def _lay(array: Array, value: Array | float, height: Array) -> None:
    """Paint `value` where `height`, in voxels, is positive, with an edge one voxel wide."""
    share = np.clip(height + 0.5, 0, 1, dtype=np.float32)
    share *= value - array
    array += share


def _piece(texture: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """A random box of a scan, mirrored where the scan ends."""
    for axis, size in enumerate(shape):
        count = texture.shape[axis]
        index = (rng.integers(2 * count) + np.arange(size)) % (2 * count)
        texture = texture.T.take(np.minimum(index, 2 * count - 1 - index), axis=2 - axis).T
    return texture
