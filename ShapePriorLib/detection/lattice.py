"""Running the part detector over a scan, a few milliseconds at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..geometry.arrays import Array
from ..geometry.blocks import block_factors, block_means
from ..geometry.sampling import Grid
from ..geometry.volume import Volume
from ..steps import Steps
from .detector import REACH, Detector

_SLAB_VOXELS = 3_000_000
_TILE_PATCHES = 3000


def shrink(volume: Volume, spacing_mm: float, window: tuple[float, float] | None, then_mm: float = 0) -> Steps[Volume]:
    """A finite float32 copy at about `spacing_mm`, made slab by slab from at most two voxels a block and axis.

    With `then_mm`, each slab is averaged on to that spacing.
    """
    first = block_factors(volume, spacing_mm)
    sparse = Volume(volume.array[:: first[0], :: first[1], :: first[2]], volume.ijk_to_ras * [*first, 1])
    second = block_factors(sparse, then_mm)
    axis = max(volume.axes, key=lambda axis: abs(volume.array.strides[axis]))
    array = np.empty(volume.array.shape // (first * second), np.float32, order="F" if axis else "C")
    count, thickness = array.shape[axis], first[axis] * second[axis]
    voxels_read = volume.array.size // volume.array.shape[axis] * min(first[axis], 2) * second[axis]
    layers = max(_SLAB_VOXELS // voxels_read, 1)
    for start in range(0, count, layers):
        box = [slice(0, None)] * 3
        box[axis] = slice(start * thickness, (start + layers) * thickness)
        slab = block_means(volume.cropped(tuple(box)), first, most_taps=2, window=window)
        slab.array[~np.isfinite(slab.array)] = window[0] if window else 0
        slab = block_means(slab, second) if second.max() > 1 else slab
        box[axis] = slice(start, start + layers)
        array[tuple(box)] = slab.array
        if not start:
            result = replace(slab, array=array)
        yield start / count
    return result


@dataclass(frozen=True, eq=False)
class Lattice:
    """`shape` patch centres, from `origin` along the frame's axes, `stride` samples of `step_mm` apart."""

    origin: Array
    shape: tuple[int, ...]
    step_mm: float
    stride: int

    @classmethod
    def around(cls, points: Array, margin_mm: float, step_mm: float, stride: int) -> "Lattice":
        """Anchored to the frame and not to the points, so that a scan's extent moves no patch."""
        pitch_mm = step_mm * stride
        low = np.floor((points.min(axis=0) - margin_mm) / pitch_mm)
        high = np.ceil((points.max(axis=0) + margin_mm) / pitch_mm)
        return cls(low * pitch_mm, tuple(int(size) for size in high - low + 1), step_mm, stride)

    @property
    def pitch_mm(self) -> float:
        return self.step_mm * self.stride

    def points(self, indices: Array) -> Array:
        return self.origin + indices * self.pitch_mm

    def tiles(self) -> list[tuple[Array, Array]]:
        """The first index and the shape of each box of a few thousand centres."""
        counts = np.ceil(np.array(self.shape) / _TILE_PATCHES ** (1 / len(self.shape))).astype(int)
        size = -(-np.array(self.shape) // counts)
        return [(first, np.minimum(size, self.shape - first)) for first in np.array(list(np.ndindex(*counts))) * size]


def classify(detector: Detector, grid: Grid, lattice: Lattice) -> Iterator[tuple[Array, Array]]:
    """Tile by tile: the `(n, d)` indices of the centres that lie in the scan, and their `(n, parts)` probabilities."""
    dimension = len(lattice.shape)
    reach = REACH[dimension]
    for first, shape in lattice.tiles():
        indices = first + _all_indices(shape)
        inside = grid.contains(lattice.points(indices))
        if not inside.any():
            yield indices[:0], np.empty((0, detector.n_parts), np.float32)
            continue
        sizes = (shape - 1) * lattice.stride + 2 * reach + 1
        rows = lattice.points(first) + (_all_indices(np.r_[sizes[:-1], 1]) - reach) * lattice.step_mm
        along = np.broadcast_to(np.eye(dimension)[-1] * lattice.step_mm, (len(rows), 1, dimension))
        values = grid.patches(rows, along, np.arange(sizes[-1])[:, None]).reshape(sizes)
        windows = sliding_window_view(values, (2 * reach + 1,) * dimension)
        patches = windows[(slice(None, None, lattice.stride),) * dimension][inside.reshape(shape)]
        yield indices[inside], detector(patches.reshape(len(patches), -1))


def _all_indices(shape: Array) -> Array:
    return np.indices(tuple(shape)).reshape(len(shape), -1).T
