"""The `.shapeprior` file: a zip of one JSON document and plain arrays. Opening one runs no code."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar

import numpy as np

from ..boundary.model import BoundaryModel
from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..prior import Prior, Protocol
from . import prior_limits as limits
from . import prior_schema as schema
from .atomic import atomic_path
from .paths import PathLike, quoted
from .prior_format_1 import migrate

T = TypeVar("T")

FORMAT_VERSION = 2
SUFFIX = ".shapeprior"
GENERAL_PRIORS = {3: "any", 2: "any-2d"}
_GROUP_PRIORS = ("subcortical",)
_SHIPPED = Path(__file__).parents[1] / "data"
_DOCUMENT = "prior.json"
_ARRAY_TYPES = ("<f2", "<f4", "<f8", "<i4", "<i8")
# What zipfile, json and numpy raise on damaged input.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    SyntaxError,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    OverflowError,
    RuntimeError,
)


def shipped_priors(with_groups: bool = False) -> list[str]:
    """The names of those of one structure and, `with_groups`, of those of several."""
    names = sorted(path.stem for path in _SHIPPED.glob(f"*{SUFFIX}"))
    return [name for name in names if with_groups or name not in _GROUP_PRIORS]


@cache
def shipped_protocols() -> dict[str, Protocol]:
    """By the priors' names. None of their arrays is read."""
    protocols = {}
    for name in shipped_priors():
        with limits.open_archive(prior_path(name)) as archive:
            record = _read_document(archive)["prior"]["protocol"]
            protocols[name] = schema.read(schema.PROTOCOL, record, partial(read_array, archive))
    return protocols


def prior_path(name_or_path: PathLike) -> Path:
    """The file of a shipped prior's name, or the given file."""
    names = shipped_priors(with_groups=True)
    if (name := str(name_or_path).strip().lower().replace("_", "-")) in names:
        return _SHIPPED / (name + SUFFIX)
    require(
        os.path.isfile(name_or_path),
        f"There is no prior {quoted(name_or_path)}. Give a {SUFFIX} file, or one of: {', '.join(names)}.",
    )
    return Path(name_or_path)


def load_prior(name_or_path: PathLike) -> Prior:
    """Open a prior of one structure: a shipped one by name, or a file. `group_file` opens either kind."""
    return load_with(_read, name_or_path)


def load_with(read: Callable[[Path], T], name_or_path: PathLike) -> T:
    path = prior_path(name_or_path)
    try:
        return read(path)
    except ShapePriorError as error:
        raise ShapePriorError(f"Cannot open the prior {quoted(path)}. {error}") from None
    except PermissionError:
        raise ShapePriorError(f"Cannot open the prior {quoted(path)}: permission is denied.") from None
    except MemoryError:
        raise ShapePriorError(f"Cannot open the prior {quoted(path)}: there is not enough free memory.") from None
    except _DAMAGE:
        raise ShapePriorError(
            f"The prior {quoted(path)} is truncated, corrupt or not a {SUFFIX} file. Copy it again from its source."
        ) from None


@cache
def general_boundary(dimension: int) -> BoundaryModel:
    """The network that knows no organ and no contrast, which is that of `any` or `any-2d`."""
    with limits.open_archive(_SHIPPED / f"{GENERAL_PRIORS[dimension]}{SUFFIX}") as archive:
        entry = _read_document(archive)["prior"]["boundary"]
        return schema.read(schema.BOUNDARY, entry, partial(read_array, archive), "boundary")


def save_prior(prior: Prior, path: PathLike) -> None:
    """Write a prior atomically, if it would open again. The same prior always gives the same bytes."""
    write_archive(prior, path, _read, {}, {})


def write_archive(
    prior: Prior, path: PathLike, read: Callable[[Path], object], documents: dict[str, Any], arrays: dict[str, Array]
) -> None:
    """Write a prior with some further `documents` and `arrays`, if `read` opens the result."""
    document = {"format": "shapeprior", "version": FORMAT_VERSION, "prior": schema.write(schema.PRIOR, prior, arrays)}
    with atomic_path(path) as temporary:
        with zipfile.ZipFile(temporary, "w") as archive:
            for name, entries in ({_DOCUMENT: document} | documents).items():
                archive.writestr(zipfile.ZipInfo(name), json.dumps(entries, indent=1))
            for name, array in arrays.items():
                content = io.BytesIO()
                np.save(content, np.ascontiguousarray(_packed(array)), allow_pickle=False)
                # Fractions barely shrink, and inflating them would double the time to open a prior.
                packing = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getbuffer(), packing)
        try:
            read(temporary)
        except ShapePriorError as error:
            raise ShapePriorError(f"Cannot save the prior {quoted(path)}. {error}") from None


def _packed(array: Array) -> Array:
    """In half precision, if that loses nothing."""
    with np.errstate(over="ignore"):
        half = array.astype(np.float16)
    return half if array.dtype == np.float32 and np.array_equal(half, array) else array


def _read(path: Path) -> Prior:
    with limits.open_archive(path) as archive:
        require(
            limits.PARTS_DOCUMENT not in archive.namelist(),
            "It has several parts, and a prior of one structure is needed here. Choose one.",
        )
        return read_archive(archive)


def read_archive(archive: zipfile.ZipFile) -> Prior:
    document, array_named = _read_document(archive), partial(read_array, archive)
    read = migrate if document["version"] == 1 else partial(schema.read, schema.PRIOR)
    prior: Prior = read(document["prior"], array_named)
    limits.check_forest(prior)
    return prior


def _read_document(archive: zipfile.ZipFile) -> Any:
    limits.within(archive.getinfo(_DOCUMENT).file_size, limits.MOST_TEXT_BYTES, "bytes of text")
    with archive.open(_DOCUMENT) as stream:
        document = json.loads(stream.read(limits.MOST_TEXT_BYTES))
    require(isinstance(document, dict) and document.get("format") == "shapeprior", "It is not a ShapePrior file.")
    version = document.get("version")
    require(type(version) is int and version >= 1, "It has no format version.")
    require(
        version <= FORMAT_VERSION,
        f"It has format version {version}, newer than this release's {FORMAT_VERSION}. Update ShapePrior.",
    )
    return document


def read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """An array whose header is held to the limits and to its entry's size before any memory is set aside for it."""
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as stream:
        require(np.lib.format.read_magic(stream) == (1, 0), f"Its array '{name}' has an unknown layout.")
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        require(dtype.str in _ARRAY_TYPES and not fortran_order, f"Its array '{name}' does not hold plain numbers.")
        limits.check_shape(name, shape)
        size = math.prod(shape) * dtype.itemsize
        require(size == entry.file_size - stream.tell(), f"Its array '{name}' is not of the size that it declares.")
        array = np.frombuffer(stream.read(size), dtype).reshape(shape)
    array = array.astype(np.float32) if dtype.itemsize == 2 else array
    bounded = array.min(initial=0) > -limits.MOST_VALUE and array.max(initial=0) < limits.MOST_VALUE
    require(bounded, f"Its array '{name}' holds a number that is not finite or is out of range.")
    return array
