"""Matching the names that people give their points to a protocol's landmarks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array

# Slicer names points after their list: F-1, F_2-3, MarkupsFiducial-4, L1-P2.
_NUMBERED = re.compile(r"(.*?)(\d{1,6})")


@dataclass(frozen=True, eq=False)
class Match:
    """Points by protocol name, in protocol order. `by_order` says that they were unnamed and taken in order."""

    points: dict[str, Array]
    by_order: bool = False


def simplified(name: str) -> str:
    """A name without case, spaces, hyphens or underscores."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def match_landmarks(landmarks: Mapping[str, Any], names: Sequence[str]) -> Match:
    """Pick the protocol's landmarks from named points; other points are ignored."""
    wanted, given = {simplified(name): name for name in names}, dict[str, str]()
    for label, own in _own_names(list(landmarks), wanted).items():
        if (name := wanted.get(own)) is not None:
            require(
                name not in given, f"{given.get(name)!r} and {label!r} both name the landmark {name!r}. Remove one."
            )
            given[name] = label
    by_order = not given and len(landmarks) == len(names) and are_numbered(list(landmarks))
    if by_order:
        given = dict(zip(names, _in_order(list(landmarks)), strict=True))
    return Match(
        {name: as_point(landmarks[given[name]], f"The landmark {given[name]!r}") for name in names if name in given},
        by_order,
    )


def words_in(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", str(label)))


def _own_names(labels: list[str], wanted: Collection[str]) -> dict[str, str]:
    """The simplified labels, without the specimen's name if most have it before or after a landmark's."""
    plain = {label: simplified(label) for label in labels}
    readings: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for label in labels:
        words = [simplified(word) for word in words_in(label)[:20]]
        for start, stop in combinations(range(len(words) + 1), 2):
            if (own := "".join(words[start:stop])) in wanted and plain[label] not in wanted:
                readings["".join(words[:start]), "".join(words[stop:])][label] = own
    best, second = [*sorted(readings.values(), key=len, reverse=True), {}, {}][:2]
    n_plain = sum(own in wanted for own in plain.values())
    # Two specimens' points, or two sides', are not chosen between.
    is_clear = len(best) >= 3 and len(best) > max(n_plain, 2 * len(second))
    return plain | best if is_clear else plain


def as_point(value: Any, subject: str) -> Array:
    try:
        point = np.array(value, float)
    except (TypeError, ValueError):
        raise ShapePriorError(f"{subject} is {value!r}, not three numbers.") from None
    require(point.shape == (3,), f"{subject} needs three RAS coordinates, but has shape {point.shape}.")
    require((np.abs(point) < 1e7).all(), f"{subject} is not at a finite position: {point.tolist()}. Place it again.")
    return point


def are_numbered(labels: list[str]) -> bool:
    parts = [_NUMBERED.fullmatch(str(label).strip()) for label in labels]
    return all(parts) and len({simplified(part[1]) for part in parts if part}) == 1


def _in_order(labels: list[str]) -> list[str]:
    """By number, as rows may have been sorted. A gap means that a point was placed again, and then the list counts."""
    numbers = [int(part[2]) for label in labels if (part := _NUMBERED.fullmatch(str(label).strip()))]
    unbroken = sorted(numbers) == list(range(min(numbers), min(numbers) + len(numbers)))
    return [labels[index] for index in np.argsort(numbers)] if unbroken else labels
