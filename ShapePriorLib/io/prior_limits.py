"""How large a prior may be. A small file must not be able to ask for much memory or time, on opening or in a fit."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import require
from ..prior import Prior

MOST_BYTES, MOST_TEXT_BYTES, MOST_ENTRIES = 2**30, 2**20, 200
# A file with this document is of several parts, and may hold a prior for each.
PARTS_DOCUMENT, MOST_GROUP_ENTRIES = "parts.json", 1_400
MOST_SHAPES, MOST_POINTS, MOST_LANDMARKS = 5_000, 200_000, 200
MOST_TREES, MOST_DEPTH = 1_000, 64
MOST_VALUE = 1e12
# Coordinates and weights hardly compress, so only a file made of padding unpacks to many times its size.
MOST_PACKING, _ALWAYS_UNPACKED_BYTES = 20, 2**25
_MOST_ROWS, _MOST_LEAF_NUMBERS = 10_000_000, 100_000_000
_AXIS_LIMITS = {
    "atlas.shapes": ((MOST_SHAPES, "shapes"), (MOST_POINTS, "points in a shape")),
    "atlas.cells": ((2 * MOST_POINTS, "cells"),),
    "atlas.click_model.noise": ((MOST_LANDMARKS, "landmarks"),),
}


class _ShortReads(io.BufferedReader):
    """`zipfile` reads a list of entries in one piece and then parses all of it, however long it is."""

    most_bytes = MOST_TEXT_BYTES

    def read(self, size: int | None = -1, /) -> bytes:
        require((size or 0) <= self.most_bytes, f"It is past the limit of {MOST_ENTRIES} entries.")
        return super().read(size)


@contextmanager
def open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip file whose entries are few, small and plainly packed."""
    with _ShortReads(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
        file.most_bytes = MOST_BYTES
        _check_entries(archive.infolist(), path.stat().st_size)
        yield archive


def within(count: int, most: int, what: str) -> None:
    require(count <= most, f"It has {count:,} {what}, which is past the limit of {most:,}.")


def _check_entries(entries: list[zipfile.ZipInfo], n_bytes: int) -> None:
    unpacked = sum(entry.file_size for entry in entries)
    is_group = any(entry.filename == PARTS_DOCUMENT for entry in entries)
    within(len(entries), MOST_GROUP_ENTRIES if is_group else MOST_ENTRIES, "entries")
    within(unpacked, MOST_BYTES, "bytes when unpacked")
    within(unpacked, max(MOST_PACKING * n_bytes, _ALWAYS_UNPACKED_BYTES), f"bytes packed into {n_bytes:,}")
    plain = all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries)
    require(plain, "It uses a compression that priors do not. Use the original file.")


def check_shape(name: str, shape: tuple[int, ...]) -> None:
    """For the shape that an array's header declares."""
    axes = _AXIS_LIMITS.get(re.sub(r"^(priors\.\d+\.)?(growth\.earlier\.)?", "", name), ())
    for length, (most, what) in zip(shape, axes, strict=False):
        within(length, most, what)
    within(max(shape, default=0), _MOST_ROWS, f"rows in the array '{name}'")


def check_forest(prior: Prior) -> None:
    """A vote keeps every tree's whole path, and the landmarks of every leaf's members."""
    if prior.growth and prior.growth.earlier:
        check_forest(prior.growth.earlier)
    forest = prior.atlas.forest
    within(forest.n_trees, MOST_TREES, "trees")
    within(len(forest.members) * forest.landmarks[0].size, _MOST_LEAF_NUMBERS, "coordinates in its trees' leaves")
    nodes = np.arange(forest.n_trees)
    for _ in range(MOST_DEPTH + 1):
        left = np.unique(forest.left[nodes])
        nodes = np.r_[left[left > 0], left[left > 0] + 1]
    require(not len(nodes), f"Its trees are past the limit of {MOST_DEPTH} levels.")
