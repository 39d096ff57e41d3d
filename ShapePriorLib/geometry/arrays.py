"""The array type, and small operations on rows of vectors."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import require

Array: TypeAlias = NDArray[Any]


def dot(a: Array, b: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def cross(a: Array, b: Array) -> Array:
    """Cross products along the last axis, without `np.cross`'s overhead."""
    (ax, ay, az), (bx, by, bz) = ([one[..., axis] for axis in range(3)] for one in (a, b))
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def length(vectors: Array) -> Array:
    """Euclidean lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one; zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def squared_distances(first: Array, second: Array, dtype: type = np.float32) -> Array:
    """`(n, k)` for `(n, d)` and `(k, d)` points, by one matrix product. The rounding is relative to their extent."""
    first, second = first - second[:1], second - second[:1]
    rows: Array = np.column_stack([first, dot(first, first), np.ones(len(first))]).astype(dtype)
    columns: Array = np.column_stack([-2 * second, np.ones(len(second)), dot(second, second)]).astype(dtype)
    return rows @ columns.T


def axis_directions(dimension: int) -> Array:
    """`(d, 2d)`: each axis forward and then back, as columns. This is the order of an organ's extreme points."""
    return np.kron(np.eye(dimension), [1, -1])


def apply_affine(matrix: Array, points: Array) -> Array:
    """Map `(..., d)` points through a homogeneous `(e + 1, d + 1)` matrix."""
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def radius(points: Array) -> float:
    """Root mean square distance of `(n, d)` points from their centroid."""
    # A product with ones is several times as fast as a sum down so narrow an array.
    centred = points - np.full(len(points), 1 / max(len(points), 1)) @ points
    return float(np.sqrt(np.vdot(centred, centred) / max(len(points), 1)))


def check_array(name: str, array: Array, shape: tuple[int | None, ...], below: int | None = None) -> None:
    """Require finite numbers of `shape` (None is any length) or, with `below`, indices in `[0, below)`."""
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits, f"The array '{name}' has shape {array.shape}, where {shape} is needed.")
    if below is None:
        require(array.dtype.kind == "f" and np.isfinite(array).all(), f"The array '{name}' must hold finite numbers.")
    else:
        in_range = array.dtype.kind in "iu" and (array.size == 0 or (array.min() >= 0 and array.max() < below))
        require(in_range, f"The array '{name}' must hold indices from 0 to {below - 1}.")
