"""One BLAS thread while fitting.

A fit's matrices are small, so more threads gain nothing, and on a busy machine they wait for each other. Slicer has
no threadpoolctl, so OpenBLAS is told directly. Any other BLAS is left as it is.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Any

import numpy.linalg._umath_linalg as numpy_lapack
import scipy.linalg._fblas as scipy_blas

_lock = Lock()
# The number of threads of each library, as each of the blocks that are now running found it.
_found: list[list[int]] = []


@cache
def _controls() -> list[tuple[Any, Any]]:
    """The getter and setter of the OpenBLAS that numpy uses, and of scipy's."""
    controls = []
    for module in (numpy_lapack, scipy_blas):
        # A module's handle also finds the symbols of what it links to, except on Windows.
        path = Path(str(module.__file__))
        bundled = path.parents[2].glob(f"{path.parts[-3]}.libs/*openblas*.dll")
        for library in (ctypes.CDLL(str(file)) for file in (path, *bundled)):
            for prefix, suffix in product(("scipy_", ""), ("64_", "")):
                names = [f"{prefix}openblas_{verb}_num_threads{suffix}" for verb in ("get", "set")]
                if hasattr(library, names[0]):
                    controls.append((getattr(library, names[0]), getattr(library, names[1])))
    return controls


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. The last block to end, in any thread, puts back what the first one found."""
    with _lock:
        _found.append([get() for get, _ in _controls()])
        for _, set_threads in _controls():
            set_threads(1)
    try:
        yield
    finally:
        with _lock:
            for (_, set_threads), count in zip(_controls(), _found.pop(), strict=True):
                set_threads(count)
