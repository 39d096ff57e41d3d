"""A mask's boundary as a smooth mesh."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ..errors import require
from .arrays import apply_affine
from .blocks import block_factors, block_means
from .contour import contour
from .frame import Frame
from .mesh import Mesh
from .slices import between_slices, has_thick_slices
from .volume import Volume

# A mask is coarsened until the organ is about this many voxels across, in 2 and in 3 dimensions.
MOST_ACROSS = {2: 300, 3: 64}


def boundary_of(mask: Volume, frame: Frame) -> tuple[Mesh, list[str]]:
    """All of the boundary, with its islands and cavities, in the frame's coordinates; and notes on the mask."""
    inside = mask.array != 0
    count, axes = np.count_nonzero(inside), mask.axes
    require(count, "The mask is empty. Check the file, and the label or segment name.")
    require(len(axes) >= 2 and count >= 3 ** len(axes), f"The mask holds only {count} voxels, too few for a shape.")
    spans = [np.flatnonzero(inside.any(axis=tuple({0, 1, 2} - {axis})))[[0, -1]] for axis in range(3)]
    cut = any(spans[axis][0] == 0 or spans[axis][1] == inside.shape[axis] - 1 for axis in axes)
    notes = ["the mask touches the border of its volume"] if cut else []

    across_mm = (count * mask.spacing_mm[axes].prod()) ** (1 / len(axes))
    factors = block_factors(mask, across_mm / MOST_ACROSS[len(axes)])
    if mask.spacing_mm[axes].max() > across_mm / 4:
        notes.append(f"voxels of {mask.spacing_mm[axes].max():.3g} mm are very coarse for this organ")
    crop = Volume(inside, mask.ijk_to_ras).cropped(tuple(slice(low, high + 1) for low, high in spans))
    margins = np.array([2 * factors[axis] * (axis in axes) for axis in range(3)])
    padded = np.pad(crop.array, np.c_[margins, margins])
    shift = np.eye(4)
    shift[:3, 3] = -margins
    means = block_means(Volume(padded, crop.ijk_to_ras @ shift), factors)
    if has_thick_slices(means):
        means = between_slices(means)
    # Light smoothing rounds off the voxel steps, and is too little to move a voxel across the level.
    values = gaussian_filter(means.array.reshape([means.array.shape[axis] for axis in axes]), 0.45)
    require(values.max() > 0.51, "The mask is too thin or scattered to have a surface.")
    mesh = contour(values, 0.5)
    mesh = mesh.moved_to(frame.to_model(apply_affine(means.ijk_to_ras[:, [*axes, 3]], mesh.points))).outward()
    return mesh, notes
