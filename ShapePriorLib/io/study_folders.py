"""The files of a study, which lie side by side or in one folder for each subject."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..errors import ShapePriorError, require
from .case_names import IMAGE_WORDS, MASK_WORDS, without_sides, words_of
from .paths import (
    LANDMARK_SUFFIXES,
    MESH_SUFFIXES,
    PICTURE_SUFFIXES,
    SEGMENTATION_SUFFIX,
    VOLUME_SUFFIXES,
    PathLike,
    listed,
    quoted,
    stem_of,
    suffix_of,
)

_MASK_SUFFIXES = (SEGMENTATION_SUFFIX, *VOLUME_SUFFIXES, *MESH_SUFFIXES)
_SCAN_WORDS = IMAGE_WORDS | {"images", "ct", "mr", "mri", "t1", "t2", "t1w", "t2w", "flair"}
_DEEPEST = 4


@dataclass(frozen=True)
class Entry:
    """A file, the name that it is paired by, and its subject's folder if it has one.

    `is_chosen` says that the label named this file, and so names nothing within it.
    """

    path: Path
    name: str
    subject: Path | None = None
    is_chosen: bool = False


def find_segmentations(folder: PathLike, label: str | None, among_images: bool) -> list[Entry]:
    """The folder's own segmentations or, if it has none, those of the organ in each subfolder."""
    files, subjects = _contents(folder, _MASK_SUFFIXES)
    masks = [path for path in files if not among_images or _is_named_as_mask(path)]
    entries = [Entry(path, stem_of(path)) for path in masks] or _in_subfolders(subjects, label)
    require(
        entries or not files,
        f"No file in {quoted(folder)} is named as a segmentation. "
        "Add '_seg' to their names, or give images and segmentations a folder each.",
    )
    require(entries, f"The folder {quoted(folder)} and its subfolders hold no labelmaps, segmentations or meshes.")
    return entries


def find_images(folder: PathLike, masks: list[Entry], among_masks: bool) -> list[Entry]:
    """Scans, folders of DICOM files, and the scan in each subject's folder."""
    files, subjects = _contents(folder, VOLUME_SUFFIXES)
    entries = [Entry(path, stem_of(path)) for path in files if not (among_masks and _is_named_as_mask(path))]
    taken = {mask.path for mask in masks}
    for subject in subjects:
        has_dicom = any(suffix_of(path) in (".dcm", "") for path in _files(subject))
        formats = tuple(one for one in VOLUME_SUFFIXES if not (has_dicom and one in PICTURE_SUFFIXES))
        scans = [path for path in _within(subject, formats) if path not in taken]
        scans = [path for path in scans if not _is_named_as_mask(path, subject)]
        named = [path for path in scans if _is_named_as_scan(path, subject)]
        # Beside a file that the label chose, one that is not named as a scan is another organ.
        scans = named if named or (among_masks and any(mask.is_chosen for mask in masks)) else scans
        if scans:
            entries += _named_in(subject, scans)
        elif not among_masks or has_dicom:
            entries.append(Entry(subject, subject.name))
    return entries


def find_landmarks(folder: PathLike) -> list[Entry]:
    files, subjects = _contents(folder, LANDMARK_SUFFIXES)
    entries = [Entry(path, stem_of(path)) for path in files]
    for subject in subjects:
        found = _within(subject, LANDMARK_SUFFIXES)
        entries += _named_in(subject, _preferring(found, lambda path: suffix_of(path) in (".mrk.json", ".fcsv")))
    return entries


def _in_subfolders(subjects: list[Path], label: str | None) -> list[Entry]:
    found = {subject: _within(subject, _MASK_SUFFIXES) for subject in subjects}
    wanted = words_of(label or "")
    chosen = {subject: [path for path in found[subject] if _is_of(wanted, subject, path)] for subject in subjects}
    is_chosen = not re.fullmatch(r"[\d\s,;+.–-]*", label or "") and any(chosen.values())
    entries = []
    for subject, paths in (chosen if is_chosen else found).items():
        paths = _likeliest_masks(subject, paths)
        organs = {_organ_words(subject, path) for path in paths}
        require(
            len(organs) <= 1,
            f"The subfolder {quoted(subject)} holds several segmentations: {listed(map(stem_of, paths))}. "
            "Give the organ's file name as the label (--label), or list the files in a cohort table.",
        )
        entries += [Entry(one.path, one.name, subject, is_chosen) for one in _named_in(subject, paths, True)]
    return entries


def _likeliest_masks(subject: Path, paths: list[Path]) -> list[Path]:
    return _preferring(paths, lambda path: _is_named_as_mask(path, subject) or not _is_named_as_scan(path, subject))


def _is_of(wanted: tuple[str, ...], subject: Path, path: Path) -> bool:
    """Whether a file is named for this organ: `kidney` fits `kidney_left`, but not `kidney_cyst_left`."""
    sides = set(wanted) - set(without_sides(wanted))
    organ = tuple(word for word in without_sides(wanted) if word not in MASK_WORDS)
    return _organ_words(subject, path) == organ and sides <= set(words_of(stem_of(path)))


def _organ_words(subject: Path, path: Path) -> tuple[str, ...]:
    """A file's name without its subject, its side and its role."""
    own = re.sub(rf"(?i)^{re.escape(subject.name)}(?![^\W_])", "", stem_of(path))
    return tuple(word for word in without_sides(words_of(own)) if word not in MASK_WORDS)


def _named_in(subject: Path, paths: list[Path], in_full: bool = False) -> list[Entry]:
    """A subject's only file goes by the subject's name, and others by that and their own, with any folders between."""
    entries = []
    for path in paths:
        between = path.relative_to(subject).parts[:-1] if sum(p.name == path.name for p in paths) > 1 else ()
        is_prefixed = stem_of(path).casefold().startswith(subject.name.casefold()) and not between
        name = stem_of(path) if is_prefixed else "_".join([subject.name, *between, stem_of(path)])
        entries.append(Entry(path, name if in_full or len(paths) > 1 else subject.name, subject))
    return entries


def _preferring(paths: list[Path], is_better: Callable[[Path], bool]) -> list[Path]:
    return [path for path in paths if is_better(path)] or paths


def _is_named_as_mask(path: Path, subject: Path | None = None) -> bool:
    words = _words_below(subject or path.parent, path)
    return suffix_of(path) in (SEGMENTATION_SUFFIX, *MESH_SUFFIXES) or bool(MASK_WORDS.intersection(words))


def _is_named_as_scan(path: Path, subject: Path) -> bool:
    return bool(_SCAN_WORDS.intersection(_words_below(subject, path)))


def _words_below(subject: Path, path: Path) -> tuple[str, ...]:
    return words_of(" ".join([*path.relative_to(subject).parts[:-1], stem_of(path)]))


def _contents(folder: PathLike, suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """The visible files of some formats, and the visible subfolders."""
    try:
        paths = sorted(path for path in Path(folder).absolute().iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise ShapePriorError(f"Cannot open the folder {quoted(folder)}: {error.strerror}.") from error
    # A work folder holds a mean shape, which is nobody's.
    folders = [path for path in paths if path.is_dir() and path.suffix != ".work"]
    return [path for path in paths if not path.is_dir() and suffix_of(path) in suffixes], folders


def _files(subject: Path) -> list[Path]:
    found = []
    for folder, inner, names in os.walk(subject):
        is_deep = len(Path(folder).relative_to(subject).parts) >= _DEEPEST
        inner[:] = [] if is_deep else [name for name in inner if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _within(subject: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """A subject's files of some formats. DICOM files are slices, and pictures beside volumes are previews."""
    paths = [path for path in _files(subject) if suffix_of(path) in suffixes and suffix_of(path) != ".dcm"]
    return _preferring(paths, lambda path: suffix_of(path) not in PICTURE_SUFFIXES)
