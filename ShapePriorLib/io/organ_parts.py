"""Whether two labels are parts of one organ, such as a hippocampus's head and body, or two organs."""

import numpy as np
from scipy.ndimage import binary_dilation, find_objects

from ..geometry.arrays import Array, length
from ..geometry.volume import Volume

# The share of a small ball on the seam that the two fill: at most a half on a convex surface, and 1 in a deep crease.
# Real hippocampi and prostates reach 0.55, and abdominal organs start at 0.68.
_MOST_FILLED = 0.58


def are_parts_of_one_organ(labelmap: Volume, first: float, second: float) -> bool:
    """Parts are cut from one shape, whose surface runs smoothly over their seam. Organs that touch meet in a crease.

    Labels that lie apart, or one within the other, have no seam.
    """
    return _filled_share(labelmap, first, second) < _MOST_FILLED


def _filled_share(labelmap: Volume, first: float, second: float) -> float:
    both = (labelmap.array == first) | (labelmap.array == second)
    box, axes = find_objects(both.view(np.uint8))[0], labelmap.axes
    shape, spacing_mm = [both[box].shape[axis] for axis in axes], labelmap.spacing_mm[axes]
    one, other = (np.pad(labelmap.array[box].reshape(shape) == value, 1) for value in (first, second))
    whole = one | other
    beside = np.ones((3,) * len(axes), bool)
    touching = (one & binary_dilation(other)) | (other & binary_dilation(one))
    seam = np.argwhere(binary_dilation(touching, beside) & ~whole & binary_dilation(whole))
    if not len(seam):
        return 1.0
    smaller = min(np.count_nonzero(one), np.count_nonzero(other)) * spacing_mm.prod()
    reach_mm = max(0.3 * smaller ** (1 / len(axes)), 2 * spacing_mm.min())
    rim = np.argwhere(touching & binary_dilation(~whole, beside))
    # The surface passes between the voxels just inside it and those just outside.
    return float(np.mean([_share_near(whole, places, reach_mm / spacing_mm) for places in (seam, rim)]))


def _share_near(mask: Array, places: Array, reach: Array) -> float:
    """The mean share of the mask in ellipsoids with half-axes `reach` about some voxels."""
    lattice = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * mask.ndim), axis=-1).reshape(-1, mask.ndim)
    offsets = np.rint(lattice[length(lattice) <= 1] * reach).astype(int)
    voxels = np.clip(places[:: len(places) // 300 + 1, None] + offsets, 0, np.array(mask.shape) - 1)
    return float(mask[tuple(voxels.T)].mean())
