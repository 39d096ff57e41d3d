"""A cohort from folders of images, segmentations and landmarks, paired by their names."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from .case_names import ROLE_WORDS, side_of, without_sides, words_of
from .cohort import Case
from .paths import PathLike, stem_of
from .study_folders import Entry, find_images, find_landmarks, find_segmentations
from .subjects import bids_subject

_Key = tuple[str, ...]


@dataclass(frozen=True)
class Pairing:
    """A case for each segmentation, and the images and landmark files that belong to none of them."""

    cases: list[Case]
    unmatched: list[Path]


def pair_folders(
    images_dir: PathLike | None,
    segmentations_dir: PathLike,
    landmarks_dir: PathLike | None = None,
    label: str | None = None,
) -> Pairing:
    """Give each segmentation the one image and landmark file of its name. Where several fit alike, it gets none.

    The folders may be the same one, if the segmentations' names or formats say what they are. Each may have a
    subfolder for every subject. `label` picks the organ: among a subject's files by name, or else within each file.
    """
    is_shared = images_dir is not None and _is_same(images_dir, segmentations_dir)
    masks = find_segmentations(segmentations_dir, label, is_shared)
    images = [] if images_dir is None else find_images(images_dir, masks, is_shared)
    landmarks = [] if landmarks_dir is None else find_landmarks(landmarks_dir)

    image_of, landmarks_of = _match(masks, images), _match(masks, landmarks)
    names = Counter(mask.name.casefold() for mask in masks)
    # An initial can stand for a rater or a run, so initials are sides only if all have one and both occur.
    initials = {side_of(mask.name) for mask in masks} == {"left", "right"}
    subjects: dict[Path | _Key, str] = {}
    cases = []
    for mask in masks:
        name = (
            mask.name
            if names[mask.name.casefold()] == 1
            else mask.name + mask.path.name.removeprefix(stem_of(mask.path))
        )
        # Both sides and all sessions of one person are one subject, whether or not they share an image.
        bids = bids_subject(mask.name)
        person = words_of(bids) if bids else mask.subject or without_sides(words_of(mask.name))
        own = subjects.setdefault(person, mask.subject.name if mask.subject else name)
        subject, side = subjects.setdefault(image_of.get(mask, person), own), side_of(mask.name, initials)
        files = mask.path, image_of.get(mask), landmarks_of.get(mask)
        cases.append(Case(name, subject, *files, side=side, label=None if mask.is_chosen else label))
    used = {*image_of.values(), *landmarks_of.values()}
    return Pairing(cases, [entry.path for entry in (*images, *landmarks) if entry.path not in used])


def _is_same(first: PathLike, second: PathLike) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)


def _match(masks: list[Entry], others: list[Entry]) -> dict[Entry, Path]:
    """Compare names ever more loosely. A file that one comparison pairs is not offered to the looser ones."""
    own_keys, other_keys = _keys(masks), _keys(others)
    matches: dict[Entry, Path] = {}
    for level in range(5):
        taken = set(matches.values())
        offered = defaultdict(list)
        for other in others:
            if other.path not in taken:
                offered[other_keys[other][level]].append(other)
        for mask in masks:
            key = own_keys[mask][level]
            if level == 4:
                key = next((start for start in _beginnings(own_keys[mask][2]) if start in offered), key)
            fitting = [other for other in offered.get(key, ()) if _may_pair(mask, other)]
            if key and mask not in matches and len(fitting) == 1:
                matches[mask] = fitting[0].path
    return matches


def _may_pair(mask: Entry, other: Entry) -> bool:
    return {side_of(mask.name), side_of(other.name)} != {"left", "right"}


def _beginnings(words: _Key) -> list[_Key]:
    """What may be the subject in a name that goes on to the organ, longest first. A number would name another scan."""
    return [words[:count] for count in range(len(words) - 1, 0, -1) if not words[count].isdigit()]


def _keys(entries: list[Entry]) -> dict[Entry, list[_Key]]:
    """Each name's words: all; without its role; without its side too; and without what the whole folder shares.

    The last key lacks only those shared words that end the name.
    """
    words = {entry: words_of(entry.name) for entry in entries}
    counts = Counter(word for own in words.values() for word in set(own) if not word.isdigit())
    shared = {word for word, count in counts.items() if count == len(entries) > 1}
    n_first_channels = sum(own[-1:] == ("0000",) for own in words.values())
    keys = {}
    for entry in entries:
        # nnU-Net ends an image's name with the number of its channel.
        has_channel = words[entry][-1:] == ("0000",) and (n_first_channels > 1 or len(entries) == 1)
        plain = words[entry][:-1] if has_channel else words[entry]
        roleless = tuple(word.lstrip("0") or "0" for word in plain if word not in ROLE_WORDS)
        start = sideless = without_sides(roleless)
        while start and start[-1] in shared:
            start = start[:-1]
        keys[entry] = [words[entry], roleless, sideless, tuple(word for word in sideless if word not in shared), start]
    return keys
