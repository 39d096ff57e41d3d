"""Which comparison a cohort allows: between its subjects or within them, and whether there are enough."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import require
from ...io.cohort import Case
from ...io.paths import listed, quoted
from ...io.tables import plain
from .columns import SIDE
from .permutation import Design
from .question import SIGNIFICANCE
from .variables import Variable

# With fewer, there are too few permutations for any p to fall below 0.05.
FEWEST_BETWEEN, FEWEST_WITHIN = 7, 6
FEWEST_IN_A_GROUP = 3
_FEWEST_DEGREES = 3


def design_for(
    cases: Sequence[Case], tested: Variable, covariates: Sequence[Variable], within: bool | None
) -> tuple[Design, list[str], list[str]]:
    """The design, what it allows for, and remarks. Unless told, it compares where most of the variance lies."""
    name = quoted(tested.heading)
    values = np.array([tested.values[case.name] for case in cases])
    subjects, numbers = np.unique([case.subject for case in cases], return_inverse=True)
    for index, group in enumerate(tested.groups):
        count = len(set(numbers[values == index]))
        require(
            count >= FEWEST_IN_A_GROUP,
            f"Too few subjects: the group {quoted(group)} has {count} that can be used, and needs at least "
            f"{FEWEST_IN_A_GROUP}. Add subjects.",
        )
    require(len(set(values)) > 1, f"The {len(cases)} cases that can be used do not differ in {name}. Add cases.")
    design = Design(numbers, values, np.empty((len(cases), 0)))
    design = replace(design, within=design.within_share > 0.5 - 1e-9 if within is None else within)
    _require_enough(design, name)
    require(not design.is_confounded, f"The subjects all have the same mean of {name}. Give --compare within.")

    allowed, remarks = list[Variable](), _remarks(design, name, subjects.tolist())
    for one in covariates:
        wider = _with(design, one, cases)
        require(
            not wider.is_confounded,
            f"{name} cannot be told apart from {listed(other.heading for other in [*allowed, one])}, because one "
            "follows from the other. Leave out a covariate.",
        )
        if wider.nuisance.size > design.nuisance.size:
            design, allowed = wider, [*allowed, one]
        else:
            remarks.append(f"The covariate {quoted(one.heading)} adds nothing to this comparison, and is not used.")
    named = {plain(one.heading) for one in (tested, *covariates)}
    if SIDE not in named and {case.side for case in cases} == {"left", "right"}:
        side = Variable(SIDE, {case.name: float(case.side == "right") for case in cases}, ("left", "right"))
        if (wider := _with(design, side, cases)).is_confounded:
            remarks.append(f"{name} goes with the side, so the difference is also one between left and right.")
        elif wider.nuisance.size > design.nuisance.size:
            design, allowed = wider, [*allowed, side]
    require(
        design.degrees_of_freedom >= _FEWEST_DEGREES,
        f"Too few subjects: {design.n_subjects} cannot allow for {listed(one.heading for one in allowed)}. "
        "Leave out a covariate, or add subjects.",
    )
    return design, [one.described() for one in allowed], remarks


def _with(design: Design, covariate: Variable, cases: Sequence[Case]) -> Design:
    return replace(design, covariates=np.hstack([design.covariates, covariate.columns(cases)]))


def _require_enough(design: Design, name: str) -> None:
    fewest = FEWEST_WITHIN if design.within else FEWEST_BETWEEN
    counted = f"have cases that differ in {name}" if design.within else "can be used"
    require(
        design.n_subjects >= fewest,
        f"Too few subjects: {design.n_subjects} {counted}, and with fewer than {fewest} no test can reach "
        f"p < {SIGNIFICANCE}. Add subjects.",
    )


def _remarks(design: Design, name: str, subjects: list[str]) -> list[str]:
    apart = [subject for subject, varies in zip(subjects, design.varies, strict=True) if varies != design.within]
    if not apart:
        return []
    if design.within:
        return [f"{name} has only one value in the subjects {listed(apart)}, so they do not count in the test."]
    return [f"{name} varies within the subjects {listed(apart)}, who each count once, at their mean."]
