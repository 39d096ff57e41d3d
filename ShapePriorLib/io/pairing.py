"""A cohort from folders of images, segmentations and landmarks, paired by their names."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..errors import ShapePriorError, require
from .cohort import Case
from .paths import (
    LANDMARK_SUFFIXES,
    MESH_SUFFIXES,
    SEGMENTATION_SUFFIX,
    VOLUME_SUFFIXES,
    PathLike,
    quoted,
    stem_of,
    suffix_of,
)

_MASK_WORDS = {"seg", "segm", "segmentation", "label", "labels", "labelmap", "mask", "masks", "gt", "truth"}
_ROLE_WORDS = _MASK_WORDS | {"image", "img", "imaging", "scan", "volume", "vol", "landmarks", "points", "markups"}
_SIDES = {"left", "right"}
_WORD = re.compile(r"(?<![^\W_])t[12]w?(?![^\W_])|[0-9]+|[^\W\d_]+")


@dataclass(frozen=True)
class Pairing:
    """A case for each segmentation, and the images and landmark files that belong to none of them."""

    cases: list[Case]
    unmatched: list[Path]


def pair_folders(
    images_dir: PathLike | None, segmentations_dir: PathLike, landmarks_dir: PathLike | None = None
) -> Pairing:
    """Give each segmentation the one image and landmark file of its name. Where several fit alike, it gets none.

    The folders may be the same one, if the segmentations' names or formats say what they are.
    """
    segmentations = _entries(segmentations_dir, (SEGMENTATION_SUFFIX, *VOLUME_SUFFIXES, *MESH_SUFFIXES))
    images = _entries(images_dir, VOLUME_SUFFIXES, with_folders=True)
    landmarks = _entries(landmarks_dir, LANDMARK_SUFFIXES)
    if images_dir is not None and os.path.samefile(images_dir, segmentations_dir):
        segmentations = [path for path in segmentations if _is_named_as_mask(path)]
        images = [path for path in images if not _is_named_as_mask(path)]
        require(
            segmentations,
            f"No file in {quoted(segmentations_dir)} is named as a segmentation. "
            "Add '_seg' to their names, or give images and segmentations a folder each.",
        )
    require(segmentations, f"The folder {quoted(segmentations_dir)} holds no labelmaps, segmentations or meshes.")

    image_of, landmarks_of = _match(segmentations, images), _match(segmentations, landmarks)
    stems = Counter(stem_of(path).casefold() for path in segmentations)
    subjects: dict[Path | tuple[str, ...], str] = {}
    cases = []
    for path in segmentations:
        name = stem_of(path) if stems[stem_of(path).casefold()] == 1 else path.name
        # Both sides of one person are one subject, whether or not they share an image.
        person = tuple(word for word in _words(path) if word not in _SIDES)
        subject = subjects.setdefault(image_of.get(path, person), subjects.setdefault(person, name))
        cases.append(Case(name, subject, path, image_of.get(path), landmarks_of.get(path), side=_side(path)))
    used = {*image_of.values(), *landmarks_of.values()}
    return Pairing(cases, [path for path in (*images, *landmarks) if path not in used])


def _entries(folder: PathLike | None, suffixes: tuple[str, ...], with_folders: bool = False) -> list[Path]:
    """The visible files of some formats. An image may also be a folder of DICOM files."""
    if folder is None:
        return []
    try:
        paths = sorted(Path(folder).absolute().iterdir())
    except OSError as error:
        raise ShapePriorError(f"Cannot open the folder {quoted(folder)}: {error.strerror}.") from error
    visible = [path for path in paths if not path.name.startswith(".")]
    return [path for path in visible if (with_folders if path.is_dir() else suffix_of(path) in suffixes)]


def _match(segmentations: list[Path], others: list[Path]) -> dict[Path, Path]:
    """Compare names ever more loosely. A file that one comparison pairs is not offered to the looser ones."""
    own_keys, other_keys = _keys(segmentations), _keys(others)
    matches: dict[Path, Path] = {}
    for level in range(4):
        taken = set(matches.values())
        offered = defaultdict(list)
        for other in others:
            if other not in taken:
                offered[other_keys[other][level]].append(other)
        for path in segmentations:
            key = own_keys[path][level]
            fitting = [other for other in offered[key] if {_side(path), _side(other)} != _SIDES]
            if key and path not in matches and len(fitting) == 1:
                matches[path] = fitting[0]
    return matches


def _keys(paths: list[Path]) -> dict[Path, list[tuple[str, ...]]]:
    """Each name's words: all; without its role; without its side too; and without what the whole folder shares."""
    words = {path: _words(path) for path in paths}
    counts = Counter(word for own in words.values() for word in set(own) if not word.isdigit())
    shared = {word for word, count in counts.items() if count == len(paths) > 1}
    n_first_channels = sum(own[-1:] == ("0000",) for own in words.values())
    keys = {}
    for path in paths:
        # nnU-Net ends an image's name with the number of its channel.
        has_channel = words[path][-1:] == ("0000",) and (n_first_channels > 1 or len(paths) == 1)
        plain = words[path][:-1] if has_channel else words[path]
        ignored = (_ROLE_WORDS, _ROLE_WORDS | _SIDES, _ROLE_WORDS | _SIDES | shared)
        loose = [tuple(word.lstrip("0") or "0" for word in plain if word not in some) for some in ignored]
        keys[path] = [words[path], *loose]
    return keys


def _words(path: Path) -> tuple[str, ...]:
    """Numbers and words in lower case. A weighting such as T2 is one word, so its digit is no case number."""
    return tuple(_WORD.findall(unicodedata.normalize("NFC", stem_of(path)).casefold()))


def _side(path: Path) -> str | None:
    sides = _SIDES.intersection(_words(path))
    return sides.pop() if len(sides) == 1 else None


def _is_named_as_mask(path: Path) -> bool:
    return suffix_of(path) in (SEGMENTATION_SUFFIX, *MESH_SUFFIXES) or bool(_MASK_WORDS.intersection(_words(path)))
