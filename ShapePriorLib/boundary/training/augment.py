"""Other scanners, simulated from the scans at hand. Intensities run from about 0 to 1."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from ...geometry.arrays import Array, apply_affine, radius
from ...geometry.blocks import block_means
from ...geometry.volume import Volume
from .noise import log_uniform, random_field


def rising_curve(levels: Array, strength: float, rng: np.random.Generator) -> Array:
    """Bytes through a random rising curve."""
    knots = np.r_[0, np.cumsum(np.exp(strength * rng.standard_normal(5)))]
    return through(levels, knots / knots[-1])


def any_curve(levels: Array, rng: np.random.Generator) -> Array:
    """Bytes through a curve that rises, falls, or turns once or twice."""
    if rng.random() < 0.6:
        array = rising_curve(levels, 0.6, rng)
        return array if rng.random() < 0.5 else 1 - array
    count = rng.integers(3, 6)
    return through(levels, (rng.permutation(count) + rng.uniform(-0.3, 0.3, count)) / (count - 1))


def through(levels: Array, knots: Array) -> Array:
    curve = np.interp(np.linspace(0, 1, 256), np.linspace(0, 1, len(knots)), knots).astype(np.float32)
    return curve.take(levels.T).T


def edges_of(array: Array, rng: np.random.Generator) -> Array:
    """The size of the gradient, at one of the scales that edge filters use."""
    array = gaussian_filter(array, rng.uniform(0, 1.5), truncate=2)
    edges = sum(np.abs(np.gradient(array, axis=axis)) for axis, size in enumerate(array.shape) if size > 1)
    return np.minimum(edges / np.float32(rng.uniform(2, 6) * np.mean(edges) + 1e-6), 1, order="F")


def degrade(volume: Volume, organ: Array, severity: float, rng: np.random.Generator) -> Volume:
    """A scan, which it overwrites, with maybe shading, a cut edge, blur, thick slices, speckle and noise.

    `organ` is `(n, 3)` points of the surface. `severity` is 1 to vary a real scan, and more to make a painted one real.
    """
    size_mm = radius(organ)
    if rng.random() < 0.6:
        _shade(volume, size_mm, rng)
    if rng.random() < 0.15:
        _blank_beyond_a_plane(volume, organ, rng)
    if rng.random() < 0.15 * severity and volume.dimension == 3:
        factors, axis = (
            np.ones(3, int),
            rng.choice(3) if rng.random() < 0.4 else volume.spacing_mm[::-1].argmax() * -1 + 2,
        )
        thickness = size_mm * rng.uniform(0.08, 0.25) / volume.spacing_mm[axis]
        factors[axis] = np.clip(round(thickness), 1, max(volume.array.shape[axis] // 4, 1))
        volume = block_means(volume, factors)
    array = volume.array
    if rng.random() < 0.2 * severity:
        width = rng.uniform(0.3, 0.7 + 0.15 * severity)
        for axis in np.flatnonzero(
            (volume.spacing_mm < 1.5 * volume.spacing_mm[volume.axes].min()) & (np.array(array.shape) > 1)
        ):
            array = gaussian_filter1d(array, width, axis, radius=round(width + 0.5), output=np.empty_like(array))
    if rng.random() < 0.05 * (severity - 1) * (4 - volume.dimension) ** 2:
        array *= np.exp(random_field(array.shape, rng.uniform(0.5, 2), rng) * np.float32(rng.uniform(0.05, 0.35)))
    if rng.random() < 0.4 * severity:
        array += random_field(array.shape, rng.choice([0, 0, 0.7]), rng) * np.float32(
            log_uniform(0.006, 0.03 + 0.02 * severity, rng)
        )
    return replace(volume, array=array)


def _shade(volume: Volume, size_mm: float, rng: np.random.Generator) -> None:
    """Slow changes of brightness along each axis, as a coil or a beam makes them."""
    for axis in volume.axes:
        rows = np.moveaxis(volume.array, axis, -1)
        places = np.arange(rows.shape[-1], dtype=np.float32) * float(volume.spacing_mm[axis] / size_mm)
        rows *= 1 + rng.uniform(0, 0.15) * np.sin(places * rng.uniform(0.5, 3) + rng.uniform(0, 7))


def _blank_beyond_a_plane(volume: Volume, organ: Array, rng: np.random.Generator) -> None:
    """Padding or a masked background, starting a little way from the organ."""
    axis = rng.choice(volume.axes)
    index = apply_affine(volume.ras_to_ijk, organ)[:, axis]
    gap = rng.uniform(0, 0.3) * radius(organ) / volume.spacing_mm[axis]
    beyond = slice(int(index.max() + gap) + 1, None) if rng.random() < 0.5 else slice(max(int(index.min() - gap), 0))
    np.moveaxis(volume.array, axis, 0)[beyond] = rng.choice([0.0, rng.uniform(-0.5, 1.0)])
