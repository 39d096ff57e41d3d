"""The checksums of compressed files. ITK stops unpacking at the last voxel, and so never reaches them."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ShapePriorError
from ..geometry.arrays import Array
from .paths import quoted

_CHUNK = 1 << 18


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ShapePriorError(f"{quoted(path)} is cut short or damaged ({error}). Copy it again.") from error


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def in_chunks(values: Array) -> Iterator[Array]:
    """The values of a contiguous array in memory order, in pieces that stay in the processor's cache."""
    flat = values.ravel("K")
    return (flat[start : start + _CHUNK] for start in range(0, flat.size, _CHUNK))


def ends_with_checksum_of(path: Path, contents: Iterable[Any], gzipped: bool) -> bool:
    """Whether a gzip or zlib stream that ends the file holds `contents`, which saves unpacking it a second time.

    False proves nothing: the reader may have changed the values, or the file may hold several streams.
    """
    update, checksum, n_bytes = (zlib.crc32, 0, 0) if gzipped else (zlib.adler32, 1, 0)
    for chunk in contents:
        checksum, n_bytes = update(chunk, checksum), n_bytes + memoryview(chunk).nbytes
    trailer = np.array([checksum, n_bytes % 2**32], "<u4").tobytes() if gzipped else checksum.to_bytes(4, "big")
    with path.open("rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - len(trailer), 0))
        return file.read() == trailer


def unpacked_size(path: Path, start: int = 0) -> int:
    """The length of the contents of the zlib stream or gzip members at `start`, once their checksums have passed."""
    n_bytes = 0
    with unpacking(path), path.open("rb") as file:
        file.seek(start)
        packed = file.read(_CHUNK)
        while True:
            stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either kind of header.
            while not stream.eof:
                packed = packed or file.read(_CHUNK)
                contents = stream.decompress(packed, 16 * _CHUNK)
                if not (packed or contents):
                    raise EOFError("it ends before its checksum")
                n_bytes, packed = n_bytes + len(contents), stream.unconsumed_tail
            packed = stream.unused_data + file.read(2)
            if not packed.startswith(b"\x1f\x8b"):
                return n_bytes
