"""The variable that is tested and the covariates, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import require
from ...geometry.arrays import Array
from ...io.cohort import Case
from ...io.paths import listed, quoted
from ...io.tables import parse_number
from .columns import Column, level_of
from .question import Question

# A group of such a name is the reference, wherever the alphabet puts it.
_REFERENCES = {"control", "controls", "ctrl", "ctl", "healthy", "hc", "cn", "nc", "normal", "unaffected", "wt"}
_REFERENCES |= {"placebo", "sham", "none", "untreated", "baseline", "before", "pre", "-", "–"}


@dataclass(frozen=True, eq=False)
class Variable:
    """The `values` of the cases that have one, by name. With `groups`, each is the index of the case's group."""

    heading: str
    values: dict[str, float]
    groups: tuple[str, ...] = ()

    def columns(self, cases: Sequence[Case]) -> Array:
        """`(n, k)`: the quantity, or an indicator of each group after the first."""
        values = np.array([self.values[case.name] for case in cases])[:, None]
        return (values == np.arange(1, len(self.groups))).astype(float) if self.groups else values

    def described(self) -> str:
        return f"{self.heading} ({f'{len(self.groups)} categories' if self.groups else 'a quantity'})"


def tested_variable(column: Column, question: Question) -> Variable:
    """Two groups, or a quantity."""
    levels, name = column.levels, quoted(column.heading)
    found = listed(levels.values())
    require(len(levels) > 1, f"Every case has {found} under {name}, so there is nothing to compare.")
    if question.groups:
        chosen = [level_of(group) for group in question.groups]
        for group, level in zip(question.groups, chosen, strict=True):
            require(level in levels, f"No case has {quoted(group)} under {name}, which holds {found}.")
        require(len(set(chosen)) == 2, f"{listed(question.groups)} are the same group. Choose two of {found}.")
        return _grouped(column, chosen)
    if question.continuous:
        return Variable(column.heading, column.numbers())
    if len(levels) == 2:
        by_number = all(parse_number(level) is not None for level in levels)
        return _grouped(column, sorted(levels, key=float if by_number else lambda level: level not in _REFERENCES))
    remedy = "Choose two with --groups A B"
    require(column.is_numeric, f"{name} holds {len(levels)} groups: {found}. {remedy}, or correct their spelling.")
    numbers = column.numbers()
    require(
        not column.may_be_codes,
        f"{name} holds {found}, which may be {len(levels)} groups or a quantity. {remedy}, or give --continuous.",
    )
    return Variable(column.heading, numbers)


def covariate(column: Column) -> Variable:
    """A quantity or categories. A few whole numbers are categories, which allow for any trend among them too."""
    levels = column.levels
    if column.is_numeric and len(levels) > 2:
        numbers = column.numbers()
        if not column.may_be_codes:
            return Variable(column.heading, numbers)
    require(
        len(levels) <= max(len(column.cells) / 2, 2),
        f"The covariate {quoted(column.heading)} holds {len(levels)} different texts, such as "
        f"{listed(levels.values(), 2)}. Write plain numbers, or a few categories.",
    )
    return _grouped(column, list(levels))


def _grouped(column: Column, levels: Sequence[str]) -> Variable:
    found, spellings = {case: level_of(cell) for case, cell in column.cells.items()}, column.levels
    values = {case: float(levels.index(level)) for case, level in found.items() if level in levels}
    return Variable(column.heading, values, tuple(spellings[level] for level in levels))
