"""How measurements are written in a table."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ShapePriorLib.evaluation.measurements import Measurement
from ShapePriorLib.papers.experiments.summary import TEST_FOLD
from ShapePriorLib.training.scoring import Score

# The header, and then the rows.
Table: TypeAlias = Iterator[Sequence[object]]
Cases: TypeAlias = Sequence[Score] | Sequence[Measurement]


def values(cases: Cases, measure: str) -> list[float]:
    """A field of the scores or a study's measure, of the cases that have it."""
    found = [one.values.get(measure) if isinstance(one, Measurement) else getattr(one, measure) for one in cases]
    return [float(bool(value) if isinstance(value, tuple) else value) for value in found if value is not None]


def number(value: float, form: str = ".3f") -> str:
    """With a true minus sign, and with no sign on a zero."""
    text = format(value, form)
    return text.replace("-", "−") if text.strip("+-0.%") else text.lstrip("+-")


def mean(cases: Cases, measure: str, form: str = ".3f") -> str:
    found = [value for value in values(cases, measure) if np.isfinite(value)]
    return number(float(np.mean(found)), form) if found else ""


def share(cases: Cases, measure: str) -> str:
    return mean(cases, measure, ".0%")


def least(cases: Cases, measure: str) -> str:
    return number(min(found)) if (found := values(cases, measure)) else ""


def with_test_fold(cases: Cases, measure: str) -> str:
    """The mean, and in brackets that of the fold on which no setting was chosen."""
    tested = mean([one for one in cases if one.fold == TEST_FOLD], measure)
    return f"{mean(cases, measure)} ({tested})" if tested else mean(cases, measure)


def count(cases: Cases) -> str:
    """A case that a study refused has no figures, so the table has to own up to it."""
    refused = sum(any(name.startswith("Refused") for name in getattr(one, "values", ())) for one in cases)
    return f"{len(cases) - refused}, and {refused} refused" if refused else str(len(cases))
