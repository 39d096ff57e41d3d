"""A cohort's own columns, as people fill them in: groups, quantities and gaps."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import ShapePriorError, require
from ...io.cohort import Case
from ...io.paths import listed, quoted
from ...io.tables import is_missing, parse_number, plain

SIDE = "side"

_MISSING_CODES = {-9999, -999, -99, 999, 9999}
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MOST_CODES = 8


def level_of(cell: str) -> str:
    """The same for every spelling of one group, such as `1` and `1,0`."""
    return plain(cell) if (number := parse_number(cell.strip())) is None else repr(number + 0.0)


def cells_of(case: Case) -> list[tuple[str, str]]:
    """The headings and cells that can be analysed."""
    known = {SIDE: case.side, "fold": case.fold, "label": case.label}
    return [*case.own_columns, *((heading, str(cell)) for heading, cell in known.items() if cell is not None)]


def headings_of(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(heading for case in cases for heading, _ in cells_of(case)))


@dataclass(frozen=True)
class Column:
    """A heading as the table has it, and the cell of each case that has a value, by the case's name."""

    heading: str
    cells: dict[str, str]

    @classmethod
    def of(cls, cases: Sequence[Case], name: str) -> "Column":
        found = [(case.name, *pair) for case in cases for pair in cells_of(case) if plain(pair[0]) == plain(name)]
        others = f"Those that can be analysed are {listed(known, 20)}." if (known := headings_of(cases)) else "Add it."
        require(found, f"The table has no column {quoted(name)} to analyse. {others}")
        heading, cells = found[0][1], {case: cell for case, _, cell in found}
        require(len(cells) == len(found), f"The table has two columns named {quoted(heading)}. Rename or remove one.")
        # Beside '+', a dash is a test's result. 'None' is a group, such as the untreated, unless it is among numbers.
        signs = {"-", "–"} if "+" in cells.values() else set()
        cells = {case: cell for case, cell in cells.items() if cell in signs or not is_missing(cell)}
        rest = {case: cell for case, cell in cells.items() if plain(cell) != "none"}
        if len(set(rest.values())) > 1 and all(parse_number(cell) is not None for cell in rest.values()):
            cells = rest
        require(cells, f"The column {quoted(heading)} is empty. Fill it in.")
        return cls(heading, cells)

    @property
    def levels(self) -> dict[str, str]:
        """Each distinct value, and its commonest spelling."""
        spellings = [cell for cell, _ in Counter(sorted(self.cells.values())).most_common()]
        return dict(sorted({level_of(cell): " ".join(cell.split()) for cell in reversed(spellings)}.items()))

    @property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers."""
        return 2 * sum(parse_number(cell) is not None for cell in self.cells.values()) > len(self.cells)

    @property
    def may_be_codes(self) -> bool:
        """Whether the cells are a few whole numbers, which may stand for groups or sites."""
        few = len(self.levels) <= min(_MOST_CODES, len(self.cells) / 2)
        return few and all((parse_number(cell) or 0.0).is_integer() for cell in self.cells.values())

    def numbers(self) -> dict[str, float]:
        """Every cell as a number. One that is not, or that could be read in two ways, is refused."""
        numbers = {}
        for case, cell in self.cells.items():
            number = parse_number(cell)
            require(
                number is not None and abs(number) < 1e100,
                f"{self._where(case)}, where a number is needed. Write the number alone, or leave the cell empty.",
            )
            numbers[case] = number or 0.0
        self._require_one_reading(numbers)
        return numbers

    def _require_one_reading(self, numbers: dict[str, float]) -> None:
        marked = [case for case, cell in self.cells.items() if re.search("[.,]", cell)]
        is_large = any(abs(number) >= 100 for case, number in numbers.items() if case not in marked)
        if marked and is_large and all(_THOUSANDS.fullmatch(self.cells[case]) for case in marked):
            raise ShapePriorError(f"{self._where(marked[0])}, which may be thousands. Write no thousands marks.")
        if usual := [number for number in numbers.values() if number not in _MISSING_CODES]:
            low, high = min(usual), max(usual)
            for case, number in numbers.items():
                require(
                    2 * low - high <= number <= 2 * high - low and not number < 0 <= low,
                    f"{self._where(case)}, which looks like a code for a missing value. Leave the cell empty.",
                )

    def _where(self, case: str) -> str:
        return f"The case {quoted(case)} has {quoted(self.cells[case])} under {quoted(self.heading)}"
