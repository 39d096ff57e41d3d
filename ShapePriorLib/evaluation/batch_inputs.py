"""What a case's result depends on, told by content, so that a study can be renamed, moved or copied."""

import hashlib
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from ..io.paths import MASK_SUFFIXES, PICTURE_SUFFIXES, existing_file, suffix_of
from ..io.volumes import read_volume

_LIBRARY = Path(__file__).parents[1]


@dataclass(frozen=True)
class Inputs:
    """What one case was fitted to. `side` is the one that was asked for, and `scan` a digest.

    The places only help to tell an updated file from another cohort's. A folder written by version 0.1 records nothing.
    """

    name: str = ""
    subject: str = ""
    organ: str = ""
    side: str | None = None
    scan: str = ""
    clicks: dict[str, list[float]] = field(default_factory=dict)
    scan_places: list[str] = field(default_factory=list)
    clicks_places: list[str] = field(default_factory=list)

    def fit_alike(self, other: "Inputs") -> bool:
        return (self.side, self.scan, self.clicks) == (other.side, other.scan, other.clicks)


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def code_digest(library: Path = _LIBRARY) -> str:
    """Of all the library's code and shipped data, so that no result outlives a change to either."""
    files = [*library.rglob("[!.]*.py"), *filter(Path.is_file, library.glob("data/[!.]*"))]
    digests = sorted((path.relative_to(library).as_posix(), digest_of(path)) for path in files)
    return hashlib.sha256(repr(digests).encode()).hexdigest()


def scan_digest(path: Path) -> str:
    """Of a file's bytes or, where the voxels may lie in other files too, of what is read from them."""
    if not path.is_dir() and suffix_of(path) in (*MASK_SUFFIXES, *PICTURE_SUFFIXES):
        return digest_of(existing_file(path))
    volume = read_volume(path)
    digest = hashlib.sha256(repr((volume.array.shape, (volume.ijk_to_ras.round(4) + 0.0).tolist())).encode())
    for plane in volume.array.T:
        digest.update(np.asarray(plane, np.float32).tobytes())
    return digest.hexdigest()


def is_reachable(path: Path) -> bool:
    """A drive that is not mounted leaves no file, or an empty folder."""
    return os.access(path, os.R_OK) and (not path.is_dir() or any(path.iterdir()))


def places_of(path: Path, folder: Path) -> list[str]:
    """The whole path, and the one from the batch's folder, which stays the same when both move together."""
    whole = os.path.abspath(path)
    same_drive = Path(whole).drive == folder.drive
    return [whole, os.path.relpath(whole, folder)] if same_drive else [whole]
