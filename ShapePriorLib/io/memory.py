"""Lack of memory, told apart from a damaged file and from a full disk."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..errors import ShapePriorError
from .paths import PathLike, quoted


class OutOfMemory(ShapePriorError):
    """The file may well be sound."""


@contextmanager
def memory_errors(action: str, path: PathLike) -> Iterator[None]:
    """`action` completes "Cannot ... 'name'". An inner block's file, such as a temporary one, is not named."""
    try:
        yield
    except (MemoryError, OutOfMemory) as error:
        raise OutOfMemory(
            f"Cannot {action} {quoted(path)}: there is not enough free memory. "
            "Close other programs, run fewer jobs at once, or crop the scan."
        ) from error


def require_memory(n_bytes: int, action: str, path: PathLike) -> None:
    """Before a call into VTK, which ends the process when it cannot allocate. The memory is asked for, not touched."""
    with memory_errors(action, path):
        np.empty(n_bytes, np.uint8)
