"""Between RAS, which the library uses, and LPS, which most files use."""

import numpy as np

from ..geometry.arrays import Array

SPACES = ("RAS", "LPS")
_SIGNS = np.array([-1.0, -1.0, 1.0])


def swap_points(points: Array) -> Array:
    """`(..., 3)` LPS points in RAS, or the reverse."""
    return np.asarray(points, float) * _SIGNS + 0.0  # Adding zero turns -0.0 into 0.0.


def swap_affine(matrix: Array) -> Array:
    """A 4 × 4 index-to-LPS matrix as index-to-RAS, or the reverse."""
    return np.diag([*_SIGNS, 1.0]) @ matrix
