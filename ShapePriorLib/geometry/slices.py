"""Shape-based interpolation. Without it a thick-slice mask has terraces, which a prior would learn as anatomy."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from .arrays import Array
from .volume import Volume

_THICK = 2.0
# In slices: how far apart the outlines of neighbouring slices may lie and still be joined by an even slope.
_REACH = 2.0


def has_thick_slices(mask: Volume) -> bool:
    _, middle, widest = np.sort(mask.spacing_mm)
    return mask.dimension == 3 and bool(widest >= _THICK * middle)


def between_slices(shares: Volume) -> Volume:
    """A mask of shares from 0 to 1 with empty borders, on thinner slices. Its level 0.5 keeps each slice's outline.

    The organ ends at most half a slice beyond its last one.
    """
    from scipy.interpolate import PchipInterpolator  # Slow to import, and most masks do without it.

    axis = int(shares.spacing_mm.argmax())
    thickness, pixel = shares.spacing_mm[axis], np.delete(shares.spacing_mm, axis)
    reach = _REACH * thickness
    depths = [reach * np.tanh(_depth(plane, pixel) / reach) for plane in np.moveaxis(shares.array, axis, 0)]
    factor = max(round(thickness / pixel.max() / 1.5), 2)
    finer = PchipInterpolator(np.arange(len(depths)), depths)(np.arange((len(depths) - 1) * factor + 1) / factor)
    ijk_to_ras = shares.ijk_to_ras.copy()
    ijk_to_ras[:, axis] /= factor
    return Volume(np.moveaxis(np.clip(0.5 + finer / (4 * pixel.max()), 0, 1), 0, axis), ijk_to_ras)


def _depth(plane: Array, pixel_mm: Array) -> Array:
    """The distance from a slice's outline, positive inside. A partly covered pixel places the outline within it."""
    inside = plane > 0.5
    if not inside.any():
        return np.full(plane.shape, -np.inf)
    steps = distance_transform_edt(inside, pixel_mm) - distance_transform_edt(~inside, pixel_mm)
    return steps + (plane - 2 * inside + 0.5) * pixel_mm.min()
