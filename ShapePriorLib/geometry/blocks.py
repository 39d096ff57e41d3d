"""Coarser copies of a volume."""

import numpy as np

from .arrays import Array
from .volume import Volume


def block_factors(volume: Volume, spacing_mm: float) -> Array:
    """For each axis, how many voxels to merge so as to come close to `spacing_mm` without passing it by much."""
    factors = np.floor(spacing_mm / volume.spacing_mm + 0.25)
    return np.clip(factors, 1, np.maximum(np.array(volume.array.shape) // 2, 1)).astype(int)


def block_means(
    volume: Volume, factors: Array, most_taps: int | None = None, window: tuple[float, float] | None = None
) -> Volume:
    """Each block of `factors` voxels averaged into one float32 voxel. Voxels past the last whole block are dropped.

    With `most_taps`, only that many central voxels of a block are read along each axis. Values are clipped to
    `window` before they are averaged.
    """
    if not volume.array.flags.f_contiguous and abs(volume.array.strides[0]) > abs(volume.array.strides[2]):
        turned = Volume(volume.array.T, volume.ijk_to_ras[:, [2, 1, 0, 3]], volume.has_spacing)
        means = block_means(turned, factors[::-1], most_taps, window)
        return Volume(means.array.T, means.ijk_to_ras[:, [2, 1, 0, 3]], volume.has_spacing)
    taps = np.minimum(factors, most_taps or factors)
    first, shape = (factors - taps) // 2, np.array(volume.array.shape) // factors
    result = np.empty(shape, np.float32, order="F")
    # Reading against the order of memory is twice as slow, so reversed axes are merged from their other end.
    backward = np.array(volume.array.strides) < 0
    forward = tuple(slice(None, None, -1 if flag else 1) for flag in backward)
    whole = volume.array[tuple(slice(size) for size in shape * factors)][forward]
    starts = np.where(backward, factors - taps - first, first)
    # A few slices at a time stay in the processor's cache, and no full-size copy is made.
    slab = max(1, 200_000 // (volume.array.shape[0] * volume.array.shape[1]))
    for start in range(0, shape[2], slab):
        stop = min(start + slab, shape[2])
        part = whole[:, :, start * factors[2] : stop * factors[2]]
        for axis in (2, 1, 0):
            layers = [
                part[(slice(None),) * axis + (slice(starts[axis] + tap, None, factors[axis]),)]
                for tap in range(taps[axis])
            ]
            if axis == 2:
                layers = [layer.astype(np.float32) for layer in layers]
                layers = layers if window is None else [layer.clip(*window, out=layer) for layer in layers]
            part = sum(layers[1:], layers[0])
        np.multiply(part, 1 / int(taps.prod()), out=result[forward][:, :, start:stop])
    coarse_to_fine = np.diag([*factors, 1.0])
    coarse_to_fine[:3, 3] = first + (taps - 1) / 2
    return Volume(result, volume.ijk_to_ras @ coarse_to_fine, volume.has_spacing)
