"""The cases of a batch: from a folder of scans, and one for each side of a paired organ."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pydicom

from ..errors import require
from ..io.cohort import Case
from ..io.formats import is_dicom
from ..io.paths import PICTURE_SUFFIXES, VOLUME_SUFFIXES, PathLike, listed, quoted, stem_of, suffix_of
from ..prior import SIDES, Protocol
from .batch_ledger import RECORDS

BOTH = "both"

_MASK_NAME = re.compile(r"(?<![a-z])(seg|segmentation|label|labelmap|mask)s?(tr|ts)?(?![a-z])", re.IGNORECASE)
_SIDED_NAME = re.compile(r"(.+)[-_. ](left|right|l|r|lh|rh)")
_MARKUPS_SUFFIXES = (".mrk.json", ".fcsv")

_Markups: TypeAlias = list[tuple[str | None, Path | None]]


def with_sides(cases: Sequence[Case], protocol: Protocol, side: str | None, detect: bool) -> list[Case]:
    """Each case with the side to fit. With "both", one that names no side becomes two, named after theirs."""
    if side != BOTH:
        return [replace(case, side=(case.side if protocol.side else None) or side) for case in cases]
    require(protocol.paired, f"The {protocol.name} prior is not paired, so it has no two sides. Leave the side out.")
    require(
        detect or all(case.side for case in cases),
        "A landmark file marks one side, so --side both needs --detect. Or give each side a row and a file of its own.",
    )
    return [
        case if case.side else replace(case, name=f"{case.name}_{one}", side=one)
        for case in cases
        for one in ([case.side] if case.side else SIDES)
    ]


def cases_in(folder: PathLike, dimension: int) -> tuple[list[Case], list[Path]]:
    """A case for each scan in or below a folder, named after its path; and the masks that were passed over.

    A scan has the landmarks that lie beside it under its name. One file for each side, as `name_left`, gives two cases.
    """
    root = Path(os.path.abspath(folder))
    require(not (root / RECORDS).exists(), f"{quoted(folder)} holds a batch's results. Give the folder of the scans.")
    found = [(scan, markups) for parent, files in _walk(root) for scan, markups in _scans(parent, files, dimension)]
    masks = {scan for scan, _ in found if _MASK_NAME.search(scan.relative_to(root).as_posix())}
    scans = {scan: markups for scan, markups in found if scan not in masks}
    require(scans, f"The folder {quoted(folder)} holds no scans. Check that its drive is connected, or give a table.")
    names = {scan: _normal("_".join([*scan.relative_to(root).parts[:-1], stem_of(scan)])) for scan in scans}
    counts = Counter(name.casefold() for name in names.values())
    twins = [scan for scan, name in names.items() if counts[name.casefold()] > 1]
    require(not twins, f"{listed(twins)} would be cases of one name. Remove or rename some, or give a table.")
    # Folders such as patients/ and controls/ are groups to compare, and one for each scan is not.
    tops = {scan: _normal(scan.relative_to(root).parts[0]) for scan in scans if scan != root and scan.parent != root}
    own = {scan: (("folder", top),) for scan, top in tops.items() if 1 < len(set(tops.values())) < len(tops)}
    cases = [
        Case(
            f"{names[scan]}_{side}" if side else names[scan],
            names[scan],
            image=scan,
            landmarks=file,
            side=side,
            own_columns=own.get(scan, ()),
        )
        for scan, markups in scans.items()
        for side, file in markups or [(None, None)]
    ]
    return cases, sorted(masks)


def _walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each visible folder and its files, but no batch's results. Links are followed, to each folder once."""
    seen = set()

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(root, onerror=fail, followlinks=True):
        is_new = RECORDS not in folders and os.path.realpath(parent) not in seen
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        if is_new:
            yield Path(parent), [Path(parent, name) for name in sorted(names) if not name.startswith(".")]


def _scans(folder: Path, files: list[Path], dimension: int) -> Iterator[tuple[Path, _Markups]]:
    """The scans among a folder's files, each with its landmark files and their sides. A DICOM series is its folder."""
    passed_over = {".dcm", *(PICTURE_SUFFIXES if dimension == 3 else ())}
    scans = [file for file in files if suffix_of(file) in set(VOLUME_SUFFIXES) - passed_over]
    for file in files:
        if n_frames := _dicom_frames(file):
            if dimension == 3 and n_frames == 1:
                yield folder, _markups_in(sorted(folder.parent.iterdir()))[_normal(folder.name).casefold()]
                break
            scans.append(file)
    markups = _markups_in(files)
    yield from ((scan, markups[_normal(stem_of(scan)).casefold()]) for scan in scans)


def _dicom_frames(file: Path) -> int:
    """Zero for a file that is no DICOM image. A damaged one counts, so that its case says what is wrong."""
    if not (file.is_file() and is_dicom(file)):
        return 0
    with suppress(Exception):  # pydicom has no one error for a damaged file.
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        return int(header.get("NumberOfFrames") or 1) if "Rows" in header and header.get("Modality") != "SEG" else 0
    return 1


def _markups_in(files: list[Path]) -> dict[str, _Markups]:
    """By the name of the scan that each may belong to."""
    markups: dict[str, _Markups] = defaultdict(list)
    for file in files:
        if suffix_of(file) in _MARKUPS_SUFFIXES:
            markups[stem := _normal(stem_of(file)).casefold()].append((None, file))
            if sided := _SIDED_NAME.fullmatch(stem):
                markups[sided[1]].append(("left" if sided[2][0] == "l" else "right", file))
    return markups


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)
