"""The array type, and small operations on rows of vectors."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import require

Array: TypeAlias = NDArray[Any]


def dot(a: Array, b: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def length(vectors: Array) -> Array:
    """Euclidean lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one; zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def apply_affine(matrix: Array, points: Array) -> Array:
    """Map `(..., d)` points through a homogeneous `(e + 1, d + 1)` matrix."""
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def radius(points: Array) -> float:
    """Root mean square distance of `(n, d)` points from their centroid."""
    return float(np.sqrt(points.var(axis=0).sum()))


def check_array(name: str, array: Array, shape: tuple[int | None, ...], below: int | None = None) -> None:
    """Require finite numbers of `shape` (None is any length) or, with `below`, indices in `[0, below)`."""
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits, f"The array '{name}' has shape {array.shape}, where {shape} is needed.")
    if below is None:
        require(array.dtype.kind == "f" and np.isfinite(array).all(), f"The array '{name}' must hold finite numbers.")
    else:
        in_range = array.dtype.kind in "iu" and (array.size == 0 or (array.min() >= 0 and array.max() < below))
        require(in_range, f"The array '{name}' must hold indices from 0 to {below - 1}.")
