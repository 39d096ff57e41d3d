"""The labels that a cohort holds, and the parts that the user makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ShapePriorLib.errors import require
from ShapePriorLib.io.paths import quoted


@dataclass(frozen=True)
class LabelRow:
    """A value or a segment's name, in so many cases. If it is `chosen`, it becomes the part `name`."""

    label: str
    n_cases: int
    name: str
    chosen: bool


def rows_of(event: dict[str, Any]) -> tuple[LabelRow, ...]:
    """From what `train --list-labels --json` says. Of several, those that most cases have are chosen."""
    labels = event["labels"]
    common = [one for one in labels if 2 * one["cases"] > event["cases"]]
    return tuple(LabelRow(one["label"], one["cases"], one["name"], len(common) > 1 and one in common) for one in labels)


def part_options(rows: Sequence[LabelRow]) -> list[str]:
    """Labels that have one name make one part."""
    parts: dict[str, list[LabelRow]] = {}
    for row in rows:
        for text in row.label, row.name:
            require("=" not in text, f"A part's label and name cannot hold '=', as {quoted(text)} does. Rename it.")
        parts.setdefault(row.name.casefold() or f"={row.label}", []).append(row)
    return [f"--part={','.join(row.label for row in same)}={same[0].name}" for same in parts.values()]
