"""A batch's table, which is made from what its folder holds at the time, and never from a run's memory."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import ShapePriorError, require
from ..fitting.fit import Fit
from ..fitting.size import Size
from ..fitting.verdict import NOT_CHECKED
from ..io.atomic import write_together
from ..io.cohort import Case
from ..io.paths import listed
from ..io.tables import write_table
from ..parts.fit import GroupFit
from .batch_edits import edited_results, measure
from .batch_inputs import digest_of
from .batch_ledger import Ledger
from .batch_parts import PART_COLUMNS, SIZE_COLUMNS, measure_parts, part_cells, part_columns, part_facts, size_facts
from .batch_review import ACCEPTED, REJECTED, decision_of

TABLE, UNLISTED_TABLE, KEPT_TABLES = "results.csv", "unlisted.csv", "*-edited-*.csv"
NOT_REACHED = "The run ended before this case. Run the batch again to resume."

_FACT_COLUMNS = ["edited", "review", "quality", "cut_off", "verdict", "reasons", "misplaced", "side", "side_in_doubt"]
_FACT_COLUMNS += ["landmarks_used", "method", "result", "overlay"]


@dataclass(frozen=True)
class Outcome:
    """A case's cells of the table. With an `error` too, they describe the masks of an earlier run.

    `resumed` says that an earlier run had done the work, and `unreachable` that its inputs could not be looked at.
    """

    case: Case
    facts: dict[str, Any] = field(default_factory=dict)
    coefficients: list[float] = field(default_factory=list)
    error: str = ""
    note: str = ""
    resumed: bool = False
    unreachable: bool = False

    @property
    def decision(self) -> str:
        return str(self.facts.get("review", ""))

    @property
    def status(self) -> str:
        if self.decision == REJECTED:
            return REJECTED
        if self.error:
            return "outdated" if self.facts else "failed"
        return "unsupported" if _is_set_apart(self.facts) else "done"

    @property
    def doubtful(self) -> bool:
        is_flagged = bool(self.facts.get("misplaced") or self.facts.get("flagged"))
        return not self.decision and (_is_set_apart(self.facts) or is_flagged)


def facts_of(fit: Fit | GroupFit) -> dict[str, Any]:
    if isinstance(fit, GroupFit):
        return part_facts(fit)
    return _size_facts(fit.size()) | {
        "quality": fit.verdict.quality,
        "verdict": fit.verdict.state,
        "reasons": " ".join(fit.verdict.reasons),
        "misplaced": ", ".join(fit.outliers),
        "side": None if fit.side_doubtful else fit.side,
        "side_in_doubt": "yes" if fit.side_doubtful else "no",
        "landmarks_used": len(fit.landmarks),
        "method": fit.method,
    }


def standing_outcome(case: Case, ledger: Ledger, key: str, error: str | None) -> Outcome:
    """`outcome_of`, in the run of this `key`. Only a mask that a person has vouched for outlasts another key."""
    if ledger.key == key:
        return outcome_of(case, ledger, error or "")
    stands = edited_results(ledger) or decision_of(ledger) == ACCEPTED
    outcome = outcome_of(case, ledger, error or ("" if stands else NOT_REACHED))
    # Its coefficients may be another prior's.
    return replace(outcome, coefficients=[]) if stands else outcome


def outcome_of(case: Case, ledger: Ledger, error: str = "") -> Outcome:
    """What the folder now holds for a case. An edited mask is measured, and what held only for the fit is left out."""
    review = {"review": decision} if (decision := decision_of(ledger)) else {}
    if not (results := ledger.results()):
        error = error or "Its mask was moved or deleted. Run the batch again."
        return Outcome(case, review if decision == REJECTED else {}, error=error)
    facts = ledger.result["facts"] | review
    facts |= {"result": results[0], "edited": "yes" if ledger.result.get("corrected") else "no"}
    if not (edited := edited_results(ledger)):
        return Outcome(case, facts, ledger.result["coefficients"], error)
    facts = {column: value for column, value in facts.items() if column not in SIZE_COLUMNS.values()}
    facts |= {"result": edited[0], "edited": "yes", "verdict": NOT_CHECKED, "reasons": "", "misplaced": ""}
    facts["quality"] = None
    try:
        parts = facts.get("parts")
        paths = [ledger.folder / name for name in edited]
        first, *others = (measure_parts(path, parts)[0] if parts else {"": measure(path).size} for path in paths)
        require(
            all(_agree(first, other) for other in others),
            f"{listed(edited)} were edited in different ways. Move all but the right one away.",
        )
    except ShapePriorError as unreadable:
        return Outcome(case, error=f"The edited result is kept, but cannot be measured. {unreadable}")
    note = f"{listed(edited)} changed after the batch wrote it, and is measured. Move it away to fit the case again."
    return Outcome(
        case, facts | (size_facts(first, parts) if parts else _size_facts(first[""])), error=error, note=note
    )


def _agree(one: dict[str, Size], other: dict[str, Size]) -> bool:
    return one.keys() == other.keys() and all(abs(other[key].value / one[key].value - 1) <= 0.02 for key in one)


def write_outcomes(outcomes: Sequence[Outcome], n_modes: int, table: Path, drafts: Path) -> None:
    """A table that someone has added to, or that was there before, is kept under another name."""
    ledger, files = Ledger.read(table.parent, f".{table.stem}"), {}
    if outcomes:
        write_table(_rows(outcomes, n_modes), draft := drafts / table.name)
        files[table.name] = digest_of(draft)
    if table.exists() and (digest := digest_of(table)) not in (*ledger.digests, *files.values()):
        write_together({table.with_stem(f"{table.stem}-edited-{digest[:8]}"): partial(shutil.copyfile, table)})
    if outcomes:
        saved = replace(ledger, files=files, earlier=ledger.digests)
        write_together({table: partial(shutil.copyfile, draft), ledger.path: saved.save})
    else:
        table.unlink(missing_ok=True)


def is_batch_column(heading: str) -> bool:
    """Whether the batch fills this column of its table, and does not copy it from the cohort."""
    name = heading.casefold()
    sizes = [f"{prefix}{column.casefold()}" for column in SIZE_COLUMNS.values() for prefix in ("", "unsupported_")]
    return name in ("status", "message", *sizes, *_FACT_COLUMNS, *PART_COLUMNS) or bool(re.fullmatch(r"mode_\d+", name))


def _size_facts(size: Size) -> dict[str, Any]:
    return {SIZE_COLUMNS[size.unit]: float(f"{size.value:.6g}"), "cut_off": "yes" if size.partial else "no"}


def _is_set_apart(facts: dict[str, Any]) -> bool:
    """A person who has corrected or reviewed a mask has overruled its verdict."""
    if "review" in facts:
        return bool(facts["review"] == REJECTED)
    return facts.get("edited") == "no" and bool(facts["reasons"] or facts["side_in_doubt"] == "yes")


def _rows(outcomes: Sequence[Outcome], n_modes: int) -> list[dict[str, object]]:
    """The columns are in the same order whichever cases failed. An unsupported fit fills none that is averaged."""
    sizes = [column for column in SIZE_COLUMNS.values() if any(column in outcome.facts for outcome in outcomes)]
    n_modes = min(n_modes, max(len(outcome.coefficients) for outcome in outcomes))
    parts, rows = part_columns([outcome.facts for outcome in outcomes]), []
    for outcome in outcomes:
        case, facts, apart = outcome.case, outcome.facts, _is_set_apart(outcome.facts)
        modes = dict(enumerate([] if apart else outcome.coefficients, 1))
        row: dict[str, object] = {"case": case.name, "subject": case.subject, "status": outcome.status}
        sound, unsupported = part_cells(facts, parts, apart)
        row |= sound | {column: None if apart else facts.get(column) for column in sizes}
        row |= {f"unsupported_{column}": facts.get(column) if apart else None for column in sizes}
        row |= {column: facts.get(column) for column in _FACT_COLUMNS} | {"message": outcome.error or outcome.note}
        row |= {f"mode_{number}": modes.get(number) for number in range(1, n_modes + 1)}
        row |= unsupported
        read = [(column, cell) for column in ("label", "fold") if (cell := getattr(case, column)) is not None]
        for heading, cell in [*case.own_columns, *read]:
            while heading.casefold() in map(str.casefold, row):
                heading = f"cohort_{heading}"
            row[heading] = cell
        rows.append(row)
    return rows
