"""The work folder beside a prior: results of slow steps, kept as plain arrays and reused only while still true."""

import hashlib
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import ShapePriorError
from ..geometry.arrays import Array
from ..io.atomic import atomic_path
from ..io.cohort import FILE_COLUMNS, Case
from ..io.paths import PathLike, suffix_of
from ..io.records import from_record, to_record

T = TypeVar("T")

# The voxels of these formats lie in other files of the same folder.
_DETACHED = (".nhdr", ".mhd", ".hdr", ".dcm", "")


def work_folder_of(output: PathLike) -> Path:
    """`liver.work` for `liver.shapeprior`."""
    return Path(output).with_suffix(".work")


@dataclass(frozen=True)
class Workspace:
    """A folder of results, each under a name and a key. Without a folder, nothing is kept."""

    folder: Path | None

    def remembered(self, name: str, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        """The dataclass that was saved under this name and key or, failing that, a new one, which takes its place."""
        if self.folder is None:
            return compute()
        path = self.folder / f"{name}.npz"
        if (found := read_record(path, kind, key)) is None:
            write_record(found := compute(), path, key)
        return found


def write_record(value: Any, path: Path, key: str = "") -> None:
    arrays: dict[str, Any] = {}
    document = json.dumps({"key": key, "value": to_record(value, arrays, "value")})
    with atomic_path(path) as temporary:
        np.savez(temporary, document=np.frombuffer(document.encode(), np.uint8), **arrays)


def read_record(path: Path, kind: type[T], key: str = "") -> T | None:
    """None if the file is missing, damaged or was saved under another key."""
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            document = json.loads(arrays["document"].tobytes())
            named: Callable[[str], Array] = arrays.__getitem__
            return from_record(kind, document["value"], named, "value") if document["key"] == key else None
    except (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, ShapePriorError):
        return None


def key_of(*parts: object) -> str:
    """A digest of some plain values and of the code that works on them."""
    return hashlib.sha256(repr((_code_digest(), parts)).encode(errors="replace")).hexdigest()


def case_key(case: Case) -> str:
    """Changes with anything that opening the case depends on."""
    files = [getattr(case, column) for column in FILE_COLUMNS]
    digests = [file and (str(file), _file_digest(Path(file))) for file in files]
    return key_of(case.name, case.side, case.label, case.space, digests)


def _file_digest(path: Path) -> str:
    try:
        if path.is_dir():
            return _listing(path)
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return digest + _listing(path.parent, "*") if suffix_of(path) in _DETACHED else digest
    except OSError as error:
        return str(error)


def _listing(folder: Path, pattern: str = "**/*") -> str:
    found = [(str(path), path.stat()) for path in sorted(folder.glob(pattern)) if path.is_file()]
    return repr([(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in found])


@cache
def _code_digest() -> str:
    library = Path(__file__).parents[1]
    files = [path for part in ("geometry", "io", "training") for path in sorted((library / part).rglob("*.py"))]
    files.append(library / "fitting" / "naming.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
