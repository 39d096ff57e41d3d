"""Which DICOM images make up one scan."""

import os
import re
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from ..errors import ShapePriorError, require
from .dicom_headers import DicomFile, Frame, numbers_in
from .dicom_passes import difference, split_passes
from .dicom_pixels import read_pixels
from .formats import is_dicom
from .paths import listed, quoted

MOST_FILES = 20_000
_SERIES, _CONCATENATION = "SeriesInstanceUID", "ConcatenationUID"
_PREAMBLE_BYTES = 132


def find_series(path: Path) -> list[Frame]:
    """The frames, in any order, of the one scan in a folder, or of the scan that a file belongs to."""
    chosen = None if path.is_dir() else DicomFile.read(path)
    if chosen is not None:
        _require_pixels(chosen)
        if not _is_part(chosen):
            return chosen.frames
    files = _read_folder(path if chosen is None else path.parent, chosen)
    images = [file for file in files if file.has_pixels]
    if chosen is None:
        stack = _only_stack(images, files, path)
    else:
        stack = next(stack for stack in _stacks(images, chosen) if any(frame.file is chosen for frame in stack))
    _require_whole(stack, files)

    if not _is_slice(stack[0].file):
        return stack
    passes = _without_localisers(split_passes(_without_copies(stack)))
    if chosen is not None:
        passes = [frames for frames in passes if any(frame.file is chosen for frame in frames)] or passes
    if len(passes) > 1:
        firsts = [frames[0] for frames in passes]
        raise ShapePriorError(
            f"The DICOM series {quoted(path)} has several phases or echoes at the same place: "
            f"{listed(_named(difference(first, firsts), first.file, path) for first in firsts)}. "
            "Give any one file of the one that you want."
        )
    return passes[0]


def _is_slice(file: DicomFile) -> bool:
    return file.size[2] == 1 and file.is_placed and not file.text(_CONCATENATION)


def _is_part(file: DicomFile) -> bool:
    """False for a radiograph or a multi-frame file that is a whole image."""
    return _is_slice(file) or bool(file.text(_CONCATENATION))


def _read_folder(folder: Path, chosen: DicomFile | None) -> list[DicomFile]:
    """The DICOM files in a folder, and below it if it has no images of its own. `chosen` comes first."""
    below = (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
    paths = list(islice(below, MOST_FILES + 1))
    too_many = f"{quoted(folder)} holds more than {MOST_FILES:,} files. Put the series in a folder of its own."
    require(sum(path.parent == folder for path in paths) <= MOST_FILES, too_many)
    files, has_own = ([], False) if chosen is None else ([chosen], True)
    for path in paths:
        if has_own and path.parent != folder:
            break
        require(path.parent == folder or len(paths) <= MOST_FILES, too_many)
        if path.name.startswith("._") or not path.is_file() or (chosen is not None and path == chosen.path):
            continue
        if path.stat().st_size < _PREAMBLE_BYTES or is_dicom(path):
            files.append(DicomFile.read(path))
            has_own = has_own or (files[-1].has_pixels and path.parent == folder)
    return files


def _stacks(images: list[DicomFile], like: DicomFile) -> list[list[Frame]]:
    """The images of one series: parallel slices of one size together, and the parts of each concatenation."""
    slices: list[tuple[tuple[int, ...], np.ndarray, list[Frame]]] = []
    wholes: dict[str, dict[str, DicomFile]] = defaultdict(dict)
    for file in (file for file in images if file.text(_SERIES) == like.text(_SERIES)):
        if _is_slice(file):
            frame = file.frames[0]
            plane = np.concatenate([frame.numbers("ImageOrientationPatient"), frame.numbers("PixelSpacing")])
            form = (*file.size, len(plane))
            stack = next((s for f, p, s in slices if f == form and (np.abs(p - plane) <= 1e-3).all()), None)
            if stack is None:
                slices.append((form, plane, stack := []))
            stack.append(frame)
        else:
            copies = (name for name, parts in wholes.items() if "" in parts and _is_copy(file, parts[""]))
            name = file.text(_CONCATENATION) or next(copies, str(file.path))
            wholes[name].setdefault(file.text("ConcatenationFrameOffsetNumber"), file)
    others = [[frame for file in parts.values() for frame in file.frames] for parts in wholes.values()]
    return [stack for _, _, stack in slices] + others


def _only_stack(images: list[DicomFile], files: list[DicomFile], folder: Path) -> list[Frame]:
    for file in files if not images else ():
        if file.size[0]:
            _require_pixels(file)
    require(images, f"The folder {quoted(folder)} holds no readable DICOM images. Give an image file or a series.")
    series = {file.text(_SERIES): file for file in images}
    stacks = [stack for file in series.values() for stack in _without_localisers(_stacks(images, file))]
    titles = (
        _named(" ".join(filter(None, map(file.text, ("SeriesNumber", "SeriesDescription")))), file, folder)
        for file in (stack[0].file for stack in stacks)
    )
    require(
        len(stacks) == 1,
        f"The folder {quoted(folder)} holds several DICOM series: {listed(titles)}. "
        "Give any one file of the series that you want.",
    )
    return stacks[0]


def _named(title: str, file: DicomFile, folder: Path) -> str:
    return f"{title} (file {file.path.relative_to(folder if folder.is_dir() else folder.parent)})".strip()


def _without_localisers(stacks: list[list[Frame]]) -> list[list[Frame]]:
    """A lone image in a series of slices is its localiser."""
    return [stack for stack in stacks if len(stack) > 1] or stacks


def _without_copies(stack: list[Frame]) -> list[Frame]:
    alike: dict[tuple[object, ...], list[Frame]] = defaultdict(list)
    for frame in stack:
        known = alike[tuple(sorted(frame.values.items()))]
        if not any(_is_copy(frame.file, other.file) for other in known):
            known.append(frame)
    return [frame for known in alike.values() for frame in known]


def _is_copy(file: DicomFile, other: DicomFile) -> bool:
    """Some anonymisers give every image the same UID, so only the pixels prove it."""
    alike = (file.values, file.frame_values) == (other.values, other.frame_values)
    return alike and np.array_equal(read_pixels(file), read_pixels(other))


def _require_pixels(file: DicomFile) -> None:
    kind = file.sop_class.name
    require(
        file.has_pixels or file.size[0] or "Image" in kind or kind == file.sop_class or not file.values,
        f"{quoted(file.path)} is a DICOM {kind.removesuffix(' Storage')}, which holds no image. "
        "Give a file of the scan or, for contours, export them from Slicer as a segmentation.",
    )
    require(
        file.sop_class.name != "Media Storage Directory Storage",
        f"{quoted(file.path)} is an index of DICOM files. Give the folder of a series, or one of its files.",
    )
    require(
        file.has_pixels or file.sop_class or file.path.read_bytes()[128:_PREAMBLE_BYTES] in (b"DICM", b""),
        f"{quoted(file.path)} is not a DICOM file, though it is named as one. Give it its own extension.",
    )
    require(file.has_pixels, f"The DICOM file {quoted(file.path)} is damaged or cut short. Copy it again.")


def _require_whole(stack: list[Frame], files: list[DicomFile]) -> None:
    """Refuse a scan that has a file without its pixels, or a concatenation without one of its parts."""
    first, parts = stack[0].file, list({frame.file: None for frame in stack})
    patterns = {_name_pattern(file) for file in parts}
    for file in (file for file in files if not file.has_pixels):
        # Reports and structure sets hold no image either. A UID may itself be cut short.
        alike = first.sop_class.startswith(file.sop_class) and first.text(_SERIES).startswith(file.text(_SERIES))
        require(
            not alike or not (file.sop_class or _name_pattern(file) in patterns),
            f"The DICOM slice {quoted(file.path)} is damaged or cut short. Copy the series again.",
        )
    if first.text(_CONCATENATION):
        spans = sorted((numbers_in(part.text("ConcatenationFrameOffsetNumber")).sum(), part.size[2]) for part in parts)
        starts, lengths = np.transpose(spans)
        n_stated = numbers_in(first.text("InConcatenationTotalNumber")).sum()
        require(
            len(parts) >= (n_stated or 2) and np.array_equal(starts, np.cumsum(lengths) - lengths),
            f"{quoted(first.path)} is one part of a DICOM concatenation, and another is missing. "
            "Put all the files of the series in one folder.",
        )


def _name_pattern(file: DicomFile) -> tuple[Path, str]:
    """What the names of a series' files share, whether they hold counts, UIDs or hashes."""
    return file.path.parent, re.sub(r"[0-9a-f][0-9a-f.-]*", "0", file.path.name)
