"""Which DICOM files make up one scan."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import require
from ..geometry.arrays import Array
from .itk_images import affine_of, read_header, tags_of
from .paths import KNOWN_SUFFIXES, listed, quoted, suffix_of

MOST_FILES = 20_000
_SERIES, _INSTANCE, _CLASS, _POSITION = "0020|000e", "0008|0018", "0008|0016", "0020|0032"
_PROJECTIONS = ("CR", "DX", "MG", "RG", "IO", "PX")
# Acquisition, echo, temporal position and trigger time: what tells apart the scans that share a series.
_REPEAT_TAGS = ("0020|0012", "0018|0086", "0020|0100", "0018|1060")


@dataclass(frozen=True, eq=False)
class DicomFile:
    """The header of one image file, with the geometry that ITK gives that file alone."""

    path: Path
    tags: dict[str, str]
    size: tuple[int, ...]
    ijk_to_ras: Array

    @classmethod
    def read(cls, path: Path) -> "DicomFile":
        reader = read_header(path, "GDCMImageIO")
        return cls(path, tags_of(reader), reader.GetSize(), affine_of(reader))

    def tag(self, key: str) -> str:
        return self.tags.get(key, "")

    @property
    def is_slice(self) -> bool:
        """False for a radiograph or a multi-frame file, which is a whole image."""
        return self.size[2] == 1 and bool(self.tag(_POSITION)) and self.tag("0008|0060") not in _PROJECTIONS

    @property
    def title(self) -> str:
        return " ".join(filter(None, map(self.tag, ("0020|0011", "0008|103e")))) or self.path.name

    def stacks_with(self, other: "DicomFile") -> bool:
        return other is self or (
            self.is_slice
            and other.is_slice
            and (self.tag(_SERIES), self.size) == (other.tag(_SERIES), other.size)
            and np.allclose(self.ijk_to_ras[:3, :2], other.ijk_to_ras[:3, :2], atol=1e-3)
        )


def is_dicom(path: Path) -> bool:
    """DICOM files often have no extension, or the end of a UID for one."""
    if suffix_of(path) in KNOWN_SUFFIXES:
        return suffix_of(path) == ".dcm"
    return (
        _start_of(path, 132)[128:] == b"DICM" or sitk.ImageFileReader.GetImageIOFromFileName(str(path)) == "GDCMImageIO"
    )


def find_series(path: Path) -> list[DicomFile]:
    """The files, in any order, of the one scan in a folder, or of the scan that a file belongs to."""
    chosen = None if path.is_dir() else DicomFile.read(path)
    if chosen is not None and not chosen.is_slice:
        return [chosen]
    files, unreadable = _read_folder(path if chosen is None else path.parent)
    if chosen is None:
        stack = _only_stack(files, path)
    else:
        stack = _same_repeat([file for file in files if chosen.stacks_with(file)] or [chosen], chosen)
    others = {file.tag(_SERIES) for file in files} - {stack[0].tag(_SERIES), ""}
    for file in unreadable:
        # Reports and structure sets hold no image either, but are of another class than the slices.
        start = _start_of(file, 1 << 16)
        same_class = stack[0].tag(_CLASS) and stack[0].tag(_CLASS).encode() in start[:256]
        require(
            not same_class or any(series.encode(errors="replace") in start for series in others),
            f"The DICOM slice {quoted(file)} is damaged or cut short. Copy the series again.",
        )
    return stack


def _read_folder(folder: Path) -> tuple[list[DicomFile], list[Path]]:
    """The images in a folder, or below it if it has none of its own; and the DICOM files that gave no image."""
    below = (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
    paths = list(islice(below, MOST_FILES + 1))
    too_many = f"{quoted(folder)} holds more than {MOST_FILES:,} files. Put the series in a folder of its own."
    require(sum(path.parent == folder for path in paths) <= MOST_FILES, too_many)
    files: dict[tuple[str, ...], DicomFile] = {}
    unreadable, has_own = [], False
    for path in paths:
        if has_own and path.parent != folder:
            break
        require(path.parent == folder or len(paths) <= MOST_FILES, too_many)
        if path.name.startswith("._") or not path.is_file() or not is_dicom(path):
            continue
        try:
            file = DicomFile.read(path)
        except RuntimeError:
            unreadable.append(path)
            continue
        # A second copy of a file is no second slice. Some anonymisers give every slice the same UID.
        files.setdefault((file.tag(_SERIES), file.tag(_INSTANCE) or str(path), file.tag(_POSITION)), file)
        has_own = has_own or path.parent == folder
    return list(files.values()), unreadable


def _only_stack(files: list[DicomFile], folder: Path) -> list[DicomFile]:
    require(files, f"The folder {quoted(folder)} holds no readable DICOM images. Give an image file or a series.")
    by_series: dict[str, list[list[DicomFile]]] = defaultdict(list)
    for file in files:
        known = by_series[file.tag(_SERIES)]
        stack = next((stack for stack in known if stack[0].stacks_with(file)), None)
        if stack is None:
            known.append([file])
        else:
            stack.append(file)
    # A lone image in a series of slices is its localiser.
    stacks = [stack for known in by_series.values() for stack in [s for s in known if len(s) > 1] or known]
    require(
        len(stacks) == 1,
        f"The folder {quoted(folder)} holds several DICOM series: "
        f"{listed(f'{stack[0].title} (file {stack[0].path.name})' for stack in stacks)}. "
        "Give any one file of the series that you want.",
    )
    return stacks[0]


def _same_repeat(stack: list[DicomFile], chosen: DicomFile) -> list[DicomFile]:
    """Where a series covers the same places several times, the pass that `chosen` belongs to."""
    n_places = len({file.tag(_POSITION) for file in stack})
    for key in _REPEAT_TAGS:
        alike = [file for file in stack if file.tag(key) == chosen.tag(key)]
        if len({file.tag(_POSITION) for file in alike}) == n_places:
            stack = alike
    return stack


def _start_of(path: Path, n_bytes: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(n_bytes)
    return b""
