"""Which side a case is of, by the table or by its file's name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...errors import require
from ...io.case_names import SIDE_INITIALS, SIDE_WORDS
from ...io.cohort import Case
from ...io.paths import listed, stem_of
from ...prior import SIDES, Protocol

BOTH_SIDES = "The cases are of both sides, so the prior is paired and serves both."


def sides_from_names(cases: Sequence[Case], protocol: Protocol) -> tuple[list[Case], Protocol, list[str]]:
    """The cases with the sides that their files are named for, and remarks. Cases of both sides make a paired prior."""
    named = [case.side or side_named_by(case) for case in cases]
    abbreviated = [side or _side_in(case, SIDE_INITIALS) for case, side in zip(cases, named, strict=True)]
    # An initial can stand for a rater or a run, so initials count only if they cover the cohort and name both sides.
    sides = abbreviated if set(abbreviated) == set(SIDES) else named
    counts, remarks = Counter(filter(None, sides)), []
    if len(counts) == 2 and protocol.side is None:
        protocol = replace(protocol, side=max(SIDES, key=counts.__getitem__), paired=True)
        remarks.append(BOTH_SIDES)
    if not protocol.paired:
        if protocol.side is None and len(counts) == 1 and all(sides):
            protocol = replace(protocol, side=sides[0])
        others = [case.name for case, side in zip(cases, sides, strict=True) if side not in (None, protocol.side)]
        require(
            protocol.side is None or not others,
            f"The prior is to be of the {protocol.side} side alone, but {listed(others, 3)} of the cases "
            f"{'is' if len(others) == 1 else 'are'} not. Train a paired prior (--paired), or leave those out.",
        )
        return list(cases), protocol, remarks
    if count := sum(side != case.side for case, side in zip(cases, sides, strict=True)):
        remarks.append(f"The side of {count} cases was taken from their file names.")
    return [replace(case, side=side) for case, side in zip(cases, sides, strict=True)], protocol, remarks


def side_named_by(case: Case) -> str | None:
    """The side that its label, its name or its file's name spells out."""
    return _side_in(case, SIDE_WORDS)


def _side_in(case: Case, words: dict[str, str]) -> str | None:
    texts = [case.label or "", case.name, stem_of(case.segmentation or "")]
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", " ".join(texts))
    sides = {words[part.lower()] for part in parts if part.lower() in words}
    return sides.pop() if len(sides) == 1 else None
