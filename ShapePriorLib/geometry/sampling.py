"""Reading a scan near the organ. Nothing here depends on the scan's extent or on its far parts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import require
from .arrays import Array, apply_affine
from .blocks import block_factors, block_means
from .frame import Frame
from .volume import Volume

_CHUNK = 16384


def neighbourhood(
    volume: Volume, points: Array, margin_mm: float, spacing_mm: float, window: tuple[float, float] | None
) -> Volume:
    """The finite float32 voxels within a margin of `(n, 3)` RAS points, merged to about `spacing_mm`."""
    box = volume.box_around(points, margin_mm)
    sizes = np.array([part.stop - part.start for part in box])
    require((sizes[volume.axes] >= 2).all(), "The fitted shape lies outside the scan. Check the landmarks.")
    crop = _facing(volume.cropped(box), points[0] - points.mean(axis=0))
    crop = block_means(crop, block_factors(crop, spacing_mm), most_taps=2, window=window)
    if not np.isfinite(crop.array.sum()):
        finite = np.isfinite(crop.array)
        require(finite.any(), "The scan holds no numbers around the landmarks.")
        crop.array[~finite] = crop.array[finite].min()
    return crop


def _facing(volume: Volume, direction: Array) -> Volume:
    """A view whose indices all grow along a RAS direction.

    Blocks are merged from the first voxel on, and Slicer reverses the slices of a left-handed scan. A direction taken
    from the organ gives the same blocks in any voxel order, and on a mirrored scan.
    """
    reversed_axes = np.flatnonzero(volume.ras_to_ijk[:3, :3] @ direction < 0)
    flip = np.eye(4)
    flip[reversed_axes, reversed_axes], flip[reversed_axes, 3] = -1, np.take(volume.array.shape, reversed_axes) - 1
    return Volume(np.flip(volume.array, tuple(reversed_axes)), volume.ijk_to_ras @ flip, volume.has_spacing)


@dataclass(frozen=True, eq=False)
class Grid:
    """A C-ordered float32 array of `d` axes, and the homogeneous matrix from the working frame to its indices."""

    array: Array
    model_to_index: Array

    @classmethod
    def of_volume(cls, volume: Volume, frame: Frame) -> "Grid":
        axes = sorted(volume.axes, key=lambda axis: -abs(volume.array.strides[axis]))
        flat = [axis for axis in range(3) if axis not in axes]
        array = volume.array.transpose(*axes, *flat).reshape([volume.array.shape[axis] for axis in axes])
        return cls(np.ascontiguousarray(array, np.float32), (volume.ras_to_ijk @ frame.model_to_ras)[[*axes, 3]])

    @cached_property
    def voxel_edges(self) -> Array:
        """`(d, d)`: a voxel's edges as columns, in the working frame."""
        return np.linalg.inv(self.model_to_index[:-1, :-1])

    def contains(self, points: Array) -> Array:
        index = apply_affine(self.model_to_index, points)
        return np.asarray(((index > -1) & (index < self.array.shape)).all(axis=1))

    def patches(self, centres: Array, axes: Array, offsets: Array) -> Array:
        """`(n, p)` values at `centres + offsets @ axes`, for `(n, d)` centres, `(n, a, d)` axes, `(p, a)` offsets."""
        spans = np.concatenate(
            [axes @ self.model_to_index[:-1, :-1].T, apply_affine(self.model_to_index, centres)[:, None]], 1
        )
        spans = np.ascontiguousarray(spans.transpose(2, 0, 1), np.float32)
        pattern = np.vstack([offsets.T, np.ones(len(offsets))]).astype(np.float32)
        step = max(_CHUNK // len(offsets), 1)
        return np.concatenate(
            [self._interpolate(spans[:, n : n + step] @ pattern) for n in range(0, len(centres), step)]
        )

    def _interpolate(self, index: Array) -> Array:
        """Linear interpolation at `(d, ...)` indices, which it overwrites; three times as fast as `map_coordinates`.

        The array is mirrored at its borders, so that the edge of a crop does not look like an edge in the patient.
        """
        last = np.array(self.array.shape, np.float32).reshape(-1, 1, 1) - np.float32(1.001)
        np.abs(index, out=index)
        np.minimum(index, 2 * last - index, out=index)
        np.maximum(index, 0, out=index)
        whole = np.floor(index)
        index -= whole
        strides = [stride // self.array.itemsize for stride in self.array.strides]
        cells = whole.astype(np.int32)
        flat = cells[-1]
        for axis, stride in enumerate(strides[:-1]):
            flat += cells[axis] * stride
        flat, values = flat.astype(np.intp), self.array.ravel()

        def blend(axis: int, offset: int) -> Array:
            if axis == len(strides):
                return values[offset:].take(flat, mode="clip")
            low, high = blend(axis + 1, offset), blend(axis + 1, offset + strides[axis])
            high -= low
            high *= index[axis]
            high += low
            return high

        return blend(0, 0)


def pyramid(volume: Volume, frame: Frame, spacings_mm: Array) -> list[Grid]:
    """A `neighbourhood` at each of the rising spacings."""
    grids = []
    for spacing in spacings_mm:
        factors = block_factors(volume, spacing)
        volume = block_means(volume, factors) if factors.max() > 1 else volume
        grids.append(Grid.of_volume(volume, frame))
    return grids
