"""File names: their extensions, and users' text made safe to be one."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ..errors import ShapePriorError, require

PathLike: TypeAlias = str | os.PathLike[str]

SEGMENTATION_SUFFIX = ".seg.nrrd"
MASK_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".mha")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
MGH_SUFFIXES = (".mgz", ".mgh", ".mgh.gz")
VOLUME_SUFFIXES = (*MASK_SUFFIXES, ".nhdr", ".mhd", ".hdr", ".dcm", *MGH_SUFFIXES, *PICTURE_SUFFIXES)
MESH_SUFFIXES = (".vtp", ".stl", ".ply", ".obj", ".vtk")
LANDMARK_SUFFIXES = (".mrk.json", ".json", ".fcsv", ".csv", ".tsv")
KNOWN_SUFFIXES = (SEGMENTATION_SUFFIX, *VOLUME_SUFFIXES, *MESH_SUFFIXES, *LANDMARK_SUFFIXES)

_LONGEST_NAME_BYTES = 150
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def suffix_of(path: PathLike) -> str:
    """The extension in lower case, with both parts of one such as `.nii.gz`."""
    name = Path(path).name.lower()
    return max((suffix for suffix in KNOWN_SUFFIXES if name.endswith(suffix)), key=len, default=Path(name).suffix)


def stem_of(path: PathLike) -> str:
    """The name without a known extension. Other dots stay, as in a DICOM folder named by its UID."""
    name, suffix = Path(path).name, suffix_of(path)
    return name[: -len(suffix)] if suffix in KNOWN_SUFFIXES else name


def require_suffix(path: PathLike, suffixes: Iterable[str], action: str) -> str:
    """The extension of `path`, which must be one of `suffixes`. `action` completes "Cannot ... 'name'"."""
    suffix, known = suffix_of(path), tuple(suffixes)
    require(suffix in known, f"Cannot {action} {quoted(path)}: its name must end in one of {', '.join(known)}.")
    return suffix


def quoted(text: PathLike) -> str:
    """A path or a user's text for a message: in quotes, on one line, and cut if very long."""
    shown = "".join(character if character.isprintable() else " " for character in os.fspath(text))
    return f"'{shown}'" if len(shown) <= 300 else f"'{shown[:100]}…{shown[-100:]}'"


def listed(texts: Iterable[PathLike], most: int = 8) -> str:
    """The first few of `texts`, quoted, for a message."""
    shown = [quoted(text) for text in texts]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def existing_file(path: PathLike, most_bytes: int | None = None) -> Path:
    """`path`, once it is known to be a readable file that is neither empty nor too large."""
    require(not os.path.isdir(path), f"{quoted(path)} is a folder, where a file is needed.")
    require(os.path.isfile(path), f"The file {quoted(path)} does not exist. Check its name and folder.")
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
    except OSError as error:
        raise ShapePriorError(f"Cannot read {quoted(path)}: {error.strerror}.") from error
    require(size, f"The file {quoted(path)} is empty. Save or copy it again.")
    if most_bytes is not None:
        require(
            size <= most_bytes,
            f"{quoted(path)} holds {size / 1e6:,.1f} MB, and the limit for such a file is {most_bytes / 1e6:,.0f} MB.",
        )
    return Path(path)


def require_unicode(path: PathLike) -> None:
    """Refuse a name whose bytes are not valid text, which ITK and VTK cannot be given."""
    require(
        not re.search("[\ud800-\udfff]", os.fspath(path)),
        f"The name {quoted(path)} has characters in an unknown encoding. Rename the file or its folder.",
    )


def safe_file_name(text: str) -> str:
    """`text` as one visible file name that every system accepts. Different texts may give the same name."""
    letters = unicodedata.normalize("NFC", text)
    name = "".join(c if c.isalnum() or c in "-_. " or unicodedata.category(c)[0] == "M" else "_" for c in letters)
    name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").lstrip("-. ").rstrip(". ")
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name or "unnamed"
