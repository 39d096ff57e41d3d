"""Other scanners and other patients, simulated from the scans at hand."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...geometry.arrays import Array, apply_affine, radius, unit
from ...geometry.blocks import block_means
from ...geometry.mesh import Mesh
from ...geometry.volume import Volume


def random_stretch(dimension: int, rng: np.random.Generator) -> Array:
    """A `(d, d)` linear map near the identity."""
    return np.eye(dimension) * np.exp(0.04 * rng.standard_normal()) + 0.05 * rng.standard_normal((dimension,) * 2)


def degraded(
    volume: Volume, organ: Mesh, detail_mm: float, absolute: bool, rng: np.random.Generator, inside: Array | None = None
) -> Volume:
    """A scan from 0 to 1, with other contrast and maybe shading, lesions, noise, blur, thick slices or a cut edge.

    Given the organ's share of each voxel, from 0 to 255, the organ alone may also turn brighter or darker.
    """
    array = _recontrasted(volume.array, 0.35 if absolute else 0.25, rng)
    volume = replace(volume, array=array)
    if inside is not None and rng.random() < 0.4:
        array += inside * np.float32(rng.normal(0, 0.1) / 255)
    if rng.random() < 0.6:
        _shade(volume, radius(organ.points), rng)
    if rng.random() < 0.4:
        _add_lesions(volume, organ, rng)
    if rng.random() < 0.4:
        # A short stretch of noise, read from anywhere, saves drawing millions of numbers.
        noise = rng.standard_normal(65537, np.float32) * np.float32(rng.uniform(0, 0.12 if absolute else 0.06))
        array += np.resize(noise, array.size).reshape(array.shape, order="F")
    if rng.random() < 0.2:
        _blank_beyond_a_plane(volume, organ, detail_mm, rng)
    choice = rng.random()
    if choice < 0.15:
        factors, axis = np.ones(3, int), rng.choice(volume.axes)
        factors[axis] = np.clip(rng.uniform(2, 4.5) * detail_mm // volume.spacing_mm[axis], 1, array.shape[axis] // 4)
        return block_means(volume, np.maximum(factors, 1))
    if choice < 0.35:
        for axis in volume.axes:
            array = gaussian_filter1d(array, rng.uniform(0.3, 0.7), axis, radius=1)
    return replace(volume, array=array)


def spoil(array: Array, rng: np.random.Generator) -> None:
    """Turn a scan from 0 to 1 into one that no scanner of its modality would give: reversed, edges alone, or noise."""
    kind = rng.random()
    if kind < 0.4:
        np.subtract(1, array, out=array)
    elif kind < 0.75:
        edges = sum(np.abs(np.gradient(array, axis=axis)) for axis, size in enumerate(array.shape) if size > 1)
        np.minimum(edges / (rng.uniform(2, 5) * np.mean(edges) + 1e-6), 1, out=array)
    else:
        array[...] = np.resize(rng.normal(rng.random(), rng.uniform(0, 0.1), 65537), array.shape)


def _recontrasted(array: Array, strength: float, rng: np.random.Generator) -> Array:
    """`array`, whose values are the bytes 0 to 255, through a random rising curve from 0 to 1."""
    knots = np.r_[0, np.cumsum(np.exp(strength * rng.standard_normal(5)))]
    curve = np.interp(np.linspace(0, 5, 256), np.arange(6), knots / knots[-1]).astype(np.float32)
    return curve.take(array.T).T


def _shade(volume: Volume, size_mm: float, rng: np.random.Generator) -> None:
    """Slow changes of brightness along each axis, as a coil or a beam makes them."""
    for axis in volume.axes:
        rows = np.moveaxis(volume.array, axis, -1)
        places = np.arange(rows.shape[-1], dtype=np.float32) * float(volume.spacing_mm[axis] / size_mm)
        rows *= 1 + rng.uniform(0, 0.15) * np.sin(places * rng.uniform(0.5, 3) + rng.uniform(0, 7))


def _add_lesions(volume: Volume, organ: Mesh, rng: np.random.Generator) -> None:
    """Darken or brighten a few balls that touch the organ's surface, from inside or from outside."""
    size_mm = radius(organ.points)
    for _ in range(rng.integers(1, 5)):
        vertex, reach_mm = rng.integers(len(organ.points)), size_mm * rng.uniform(0.04, 0.22)
        outward = unit(organ.points[vertex] - organ.points.mean(axis=0))
        centre = organ.points[vertex] + outward * reach_mm * rng.uniform(0.8, 1.6) * rng.choice([-1, -1, 1])
        part = volume.array[box := volume.box_around(centre[None], reach_mm)]
        middle = apply_affine(volume.ras_to_ijk, centre)
        squared = sum(
            ((index - at) * step) ** 2 for index, at, step in zip(np.ogrid[box], middle, volume.spacing_mm, strict=True)
        )
        part += rng.normal(-0.1, 0.15) * np.clip(4 * (1 - squared / reach_mm**2), 0, 1)


def _blank_beyond_a_plane(volume: Volume, organ: Mesh, detail_mm: float, rng: np.random.Generator) -> None:
    """Padding or a masked background, starting a little way from the organ."""
    axis = rng.choice(volume.axes)
    index = apply_affine(volume.ras_to_ijk, organ.points)[:, axis]
    gap = rng.uniform(0, 6) * detail_mm / volume.spacing_mm[axis]
    beyond = slice(int(index.max() + gap) + 1, None) if rng.random() < 0.5 else slice(max(int(index.min() - gap), 0))
    np.moveaxis(volume.array, axis, 0)[beyond] = rng.choice([0.0, rng.uniform(-0.5, 1.0)])
