"""An experiment's results, and their means with intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...evaluation.intervals import Estimate, estimate

# Settings are chosen on the other folds, so this one is also reported on its own.
TEST_FOLD = 2


@dataclass(frozen=True)
class Result:
    cohort: str
    case: str
    subject: str
    fold: int
    measure: str
    condition: str
    method: str
    value: float


@dataclass(frozen=True)
class Summary:
    """One method under one condition. `difference` is from the baseline method, case by case."""

    cohort: str
    measure: str
    condition: str
    method: str
    n_cases: int
    n_subjects: int
    sd: float
    median: float
    overall: Estimate
    test_fold: Estimate | None
    difference: Estimate | None

    def row(self) -> dict[str, str | float]:
        cells = {name: value for name, value in vars(self).items() if isinstance(value, str | int | float)}
        for prefix, one in (
            ("", self.overall),
            (f"fold{TEST_FOLD}_", self.test_fold),
            ("difference_", self.difference),
        ):
            cells |= {prefix + name: value for name, value in vars(one).items()} if one else {}
        return {name: round(value, 5) if isinstance(value, float) else value for name, value in cells.items()}


def summarise(results: Sequence[Result], baseline: str) -> list[Summary]:
    groups: dict[tuple[str, str, str, str], dict[str, Result]] = defaultdict(dict)
    for result in results:
        groups[result.cohort, result.measure, result.condition, result.method][result.case] = result
    summaries = []
    for key in _grouped(list(groups)):
        group = groups[key]
        values, subjects = np.array([r.value for r in group.values()]), np.array([r.subject for r in group.values()])
        tested = np.array([result.fold == TEST_FOLD for result in group.values()])
        peers = groups.get((*key[:3], baseline), group)
        paired = peers is not group and peers.keys() == group.keys()
        summaries.append(
            Summary(
                *key,
                len(values),
                len(set(subjects)),
                float(values.std()),
                float(np.median(values)),
                estimate(values, subjects.tolist()),
                estimate(values[tested], subjects[tested].tolist()) if tested.any() else None,
                estimate(values - [peers[case].value for case in group], subjects.tolist()) if paired else None,
            )
        )
    return summaries


def _grouped(keys: list[tuple[str, str, str, str]]) -> list[tuple[str, str, str, str]]:
    """The keys by cohort, then measure, then condition, each in the order of its first mention."""
    first = {key[:depth]: place for place, key in reversed(list(enumerate(keys))) for depth in (1, 2, 3)}
    return sorted(keys, key=lambda key: [first[key[:depth]] for depth in (1, 2, 3)])


def _written(figure: Estimate | None) -> str:
    return f"{figure.mean:.4f} ({figure.low:.4f} to {figure.high:.4f})" if figure else ""


def as_text(summaries: Sequence[Summary], baseline: str) -> str:
    lines, heading = [], None
    widths = [max(len(getattr(one, name)) for one in summaries) for name in ("condition", "method")]
    for one in summaries:
        if heading != (heading := f"{one.cohort}: {one.measure}"):
            columns = (
                f"{'cases':>{sum(widths) + 11}}  {'mean (95% interval)':30}{f'fold {TEST_FOLD}':30}less {baseline}"
            )
            lines += ["", heading, columns]
        figures = "".join(f"{_written(figure):29} " for figure in (one.overall, one.test_fold, one.difference))
        lines.append(f"  {one.condition:{widths[0]}}  {one.method:{widths[1]}}  {one.n_cases:5}  {figures}".rstrip())
    return "\n".join(lines[1:])
