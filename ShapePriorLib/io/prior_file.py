"""The `.shapeprior` file: a zip of one JSON document and plain arrays. Opening one runs no code."""

import io
import json
import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..prior import Prior
from .atomic import atomic_path
from .paths import PathLike, quoted
from .records import from_record, to_record

FORMAT_VERSION = 1
SUFFIX = ".shapeprior"
_SHIPPED = Path(__file__).parents[1] / "data"
_DOCUMENT = "prior.json"
_MOST_BYTES, _MOST_DOCUMENT_BYTES, _MOST_ENTRIES = 2**30, 2**20, 200
_ARRAY_TYPES = ("<f4", "<f8", "<i4", "<i8")


def shipped_priors() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob(f"*{SUFFIX}"))


def prior_path(name_or_path: PathLike) -> Path:
    """The file of a shipped prior's name, or the given file."""
    if (name := str(name_or_path).strip().lower().replace("_", "-")) in shipped_priors():
        return _SHIPPED / (name + SUFFIX)
    require(
        Path(name_or_path).is_file(),
        f"There is no prior {quoted(name_or_path)}. Give a {SUFFIX} file, or one of: {', '.join(shipped_priors())}.",
    )
    return Path(name_or_path)


def load_prior(name_or_path: PathLike) -> Prior:
    """Open a shipped prior by name, or a file."""
    path = prior_path(name_or_path)
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive)
    except ShapePriorError as error:
        raise ShapePriorError(f"Cannot open the prior {quoted(path)}. {error}") from None
    except PermissionError:
        raise ShapePriorError(f"Cannot open the prior {quoted(path)}: permission is denied.") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        OSError,
        RuntimeError,
        TokenError,
        SyntaxError,
        TypeError,
    ):
        raise ShapePriorError(
            f"The prior {quoted(path)} is truncated, corrupt or not a {SUFFIX} file. Copy it again from its source."
        ) from None


def save_prior(prior: Prior, path: PathLike) -> None:
    """Write a prior atomically. The same prior always gives the same bytes."""
    arrays: dict[str, Array] = {}
    document = {"format": "shapeprior", "version": FORMAT_VERSION, "prior": to_record(prior, arrays)}
    require(sum(array.nbytes for array in arrays.values()) < _MOST_BYTES, "The prior is past the limit of 1 GiB.")
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, indent=1, allow_nan=False))
        for name, array in arrays.items():
            content = io.BytesIO()
            np.save(content, np.ascontiguousarray(array), allow_pickle=False)
            # Fractions barely shrink, and inflating them would double the time to open a prior.
            packing = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getbuffer(), packing)


def _read(archive: zipfile.ZipFile) -> Prior:
    entries = archive.infolist()
    small = len(entries) <= _MOST_ENTRIES and archive.getinfo(_DOCUMENT).file_size <= _MOST_DOCUMENT_BYTES
    require(
        small and sum(entry.file_size for entry in entries) <= _MOST_BYTES,
        "It is past the limit of 1 GiB, 200 entries or 1 MiB of text.",
    )
    plain = all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries)
    require(plain, "It uses a compression that priors do not. Use the original file.")
    with archive.open(_DOCUMENT) as stream:
        document = json.loads(stream.read(_MOST_DOCUMENT_BYTES))
    require(isinstance(document, dict) and document.get("format") == "shapeprior", "It is not a ShapePrior file.")
    version = document.get("version")
    require(type(version) is int and version >= 1, "It has no format version.")
    require(
        version <= FORMAT_VERSION,
        f"It has format version {version}, newer than this release's {FORMAT_VERSION}. Update ShapePrior.",
    )
    return from_record(Prior, document["prior"], lambda name: _read_array(archive, name))


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """An array whose header is held to its entry's size before any memory is set aside for it."""
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as stream:
        require(np.lib.format.read_magic(stream) == (1, 0), f"Its array '{name}' has an unknown layout.")
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        require(dtype.str in _ARRAY_TYPES and not fortran_order, f"Its array '{name}' does not hold plain numbers.")
        size = math.prod(shape) * dtype.itemsize
        require(size == entry.file_size - stream.tell(), f"Its array '{name}' is not of the size that it declares.")
        return np.frombuffer(stream.read(size), dtype).reshape(shape)
