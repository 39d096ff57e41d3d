"""The labels that a cohort holds, and the parts that a user makes of them."""

import colorsys
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import ShapePriorError, require
from ...fitting.naming import simplified
from ...io.cohort import Case, read_cohort
from ...io.label_lists import Label, structures_in
from ...io.paths import PathLike, listed, quoted
from ...io.prior_file import shipped_protocols
from ...io.protocols import parse_code
from ...parts.prior import MOST_PIECES, MOST_VALUE, Part
from ...prior import SIDES
from ...progress import Progress, counted, silent


@dataclass(frozen=True)
class LabelList:
    """Each label with the number of cases that have it, and why any case could not be read."""

    counts: dict[Label, int]
    n_cases: int
    unreadable: dict[str, str]

    @property
    def common(self) -> list[Label]:
        """Those that most of the cases have."""
        return [label for label, count in self.counts.items() if 2 * count > self.n_cases]


def list_labels(cases: Sequence[Case] | PathLike, progress: Progress = silent) -> LabelList:
    """Values in rising order, or segments in their own. Segments whose names differ only in spelling are one."""
    cases = cases if isinstance(cases, Sequence) and not isinstance(cases, str) else read_cohort(cases)
    first, counts, unreadable = dict[str, Label](), Counter[str](), dict[str, str]()
    for case in counted(cases, len(cases), "Listing the labels", progress):
        try:
            found = {simplified(label.label): label for label, _ in structures_in(case.file("segmentation"))}
        except ShapePriorError as error:
            unreadable[case.name] = str(error)
            continue
        first |= {key: label for key, label in found.items() if key not in first}
        counts.update(found.keys())
    require(first, f"None of the {len(cases)} cases has a label. {next(iter(unreadable.values()), '')}".strip())
    keys = sorted(first, key=lambda key: 0 if first[key].name else float(first[key].label))
    return LabelList({first[key]: counts[key] for key in keys}, len(cases) - len(unreadable), unreadable)


def parse_part(text: str) -> Label:
    """From `LABEL`, `LABEL=NAME` or `LABEL=NAME=SCHEME:VALUE:MEANING`."""
    label, name, code = (" ".join(field.split()) for field in [*text.split("=", 2), "", ""][:3])
    require(label, f"The part {quoted(text)} has no label. Write it as LABEL=NAME, such as 1=liver or 2,3=kidneys.")
    return Label(label, name, terminology=parse_code(code) if code else None)


def parts_of(chosen: Sequence[Label], found: Sequence[Label] = ()) -> list[Part]:
    """What is not given is taken from what the files say, from the shipped prior of that name, or made up."""
    require(chosen, "Choose at least one label to be a part.")
    require(
        len(chosen) <= MOST_PIECES, f"A prior may have {MOST_PIECES} parts, and {len(chosen)} are chosen. Choose fewer."
    )
    stated, parts = {simplified(label.label): label for label in found}, []
    protocols = {simplified(protocol.name): protocol for protocol in shipped_protocols().values()}
    for number, (one, value) in enumerate(zip(chosen, _values(chosen), strict=True)):
        own = stated.get(simplified(one.label), one)
        name = one.name or own.name or (f"label {one.label}" if one.label[0].isdigit() else one.label)
        side = next((side for side in SIDES if side in re.findall(r"[a-z]+", name.casefold())), None)
        shipped = protocols.get(simplified(name))
        # The left ventricle is no ventricle's left side.
        side, shipped = (
            (shipped.side, shipped) if shipped else (side, protocols.get(simplified(name).replace(side or "", "")))
        )
        code = one.terminology or own.terminology or (shipped.terminology if shipped else None)
        side = None if shipped and shipped.paired and simplified(name) == simplified(shipped.name) else side
        parts.append(Part(name, value, one.colour or own.colour or _colour(number), code, one.side or own.side or side))
    labels = [value.strip().casefold() for one in chosen for value in re.split("[,;+]", one.label)]
    for what, keys in {"name": [simplified(part.name) for part in parts], "label": labels}.items():
        twice = [key for key, count in Counter(keys).items() if count > 1]
        require(not twice, f"Two parts have the {what} {listed(twice)}. Give each its own.")
    return parts


def _values(chosen: Sequence[Label]) -> list[int]:
    """Each keeps the first of its values in the cohort's label maps, if they all can."""
    firsts = [int(match[0]) if (match := re.match(r"[0-9]{1,9}(?![^,;+\s.–-])", one.label)) else 0 for one in chosen]
    are_own = len(set(firsts)) == len(firsts) and 0 < min(firsts) <= max(firsts) <= MOST_VALUE
    return firsts if are_own else list(range(1, len(chosen) + 1))


def _colour(number: int) -> tuple[int, int, int]:
    """Hues a golden angle apart."""
    red, green, blue = (round(255 * share) for share in colorsys.hsv_to_rgb((0.12 + 0.382 * number) % 1, 0.65, 0.95))
    return red, green, blue
