"""The cases to analyse: those of a cohort table, or a batch's results as they are now."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import require
from ...fitting.verdict import NOT_SUPPORTED
from ...io.cohort import Case, read_cohort
from ...io.paths import PathLike, quoted
from ...io.subjects import people_in
from ...io.tables import is_missing, plain
from ..batch_ledger import Ledger, file_stem
from ..batch_review import REJECTED
from ..batch_table import TABLE, is_batch_column, outcome_of
from .columns import Column, headings_of


@dataclass(frozen=True)
class Study:
    """Every case of the `table`, and why each of those that have no shape to analyse is left out."""

    table: Path
    cases: list[Case]
    left_out: dict[str, str]

    @property
    def headings(self) -> list[str]:
        """The columns that can be tested or allowed for."""
        return headings_of(self.cases)


def read_study(source: PathLike) -> Study:
    """`source` is a cohort table, a batch's folder, or a batch's table within its folder."""
    table = Path(source).absolute()
    if table.is_dir():
        table /= TABLE
        require(table.exists(), f"The folder {quoted(source)} has no {TABLE}. Give a batch's folder, or a table.")
    cases = read_cohort(table, required=(), infer_subjects=False)
    if any(case.segmentation for case in cases):
        return Study(table, cases, {case.name: "It has no segmentation." for case in cases if not case.segmentation})
    require(
        {"status", "result"} <= set(map(plain, headings_of(cases))),
        f"The table {quoted(source)} has no files under 'segmentation'. Add that column, or give a batch's folder.",
    )
    fits = [_fit(case, table.parent) for case in cases]
    return Study(table, [case for case, _ in fits], {case.name: why for case, why in fits if why})


def _fit(row: Case, folder: Path) -> tuple[Case, str]:
    """A batch's row as a case, and why it is left out. A mask may have been corrected since the table was written."""
    cells = {plain(heading): cell for heading, cell in row.own_columns}
    status, ledger, image = plain(cells["status"]), Ledger.read(folder, file_stem(row.name)), None
    if ledger.files and status in ("done", "unsupported", REJECTED):
        outcome = outcome_of(row, ledger)
        cells, status = outcome.facts | {"message": outcome.error}, outcome.status
        image = next((path for place in ledger.inputs.scan_places if (path := folder / place).exists()), None)
    elif (
        status == "done"
        and (cells.get("verdict") == NOT_SUPPORTED or cells.get("side_in_doubt") == "yes")
        and cells.get("edited") != "yes"
    ):
        status = "unsupported"
    own = [(_cohort_heading(heading), cell) for heading, cell in row.own_columns if not is_batch_column(heading)]
    if "edited" not in (plain(heading) for heading, _ in own):
        own.append(("edited", cells.get("edited") or ""))
    # The cohort's label is that of its own segmentations, and means nothing in a fit's mask.
    own += [("label", row.label)] if row.label else []
    result = folder / cells["result"] if cells.get("result") else None
    case = replace(row, segmentation=result, image=image, label=None, own_columns=tuple(own))
    if status == REJECTED:
        return case, "It was rejected in review."
    if status == "unsupported":
        return case, f"Its fit is unsupported. {cells.get('reasons') or 'Its side is in doubt.'}"
    return case, "" if status == "done" else f"Its status is {quoted(status)}. {cells.get('message', '')}".strip()


def _cohort_heading(heading: str) -> str:
    """As the cohort had it, before the batch made way for a column of its own."""
    own = heading.removeprefix("cohort_")
    return own if is_batch_column(own) else heading


def with_subjects(cases: Sequence[Case], heading: str | None, variables: Sequence[str]) -> tuple[list[Case], list[str]]:
    """The cases with their subjects, and remarks. Two scans of one person must never pass for two people.

    A table that groups no cases under 'subject' may do so in a column such as 'patient_id', or by BIDS names.
    """
    cases = [replace(case, subject=case.name) if is_missing(case.subject) else case for case in cases]
    if heading is not None and plain(heading) != "subject":
        return _regrouped(cases, Column.of(cases, heading).cells), []
    if heading is None and {case.subject for case in cases} <= {case.name for case in cases} | _sideless(cases):
        for source, cells in people_in({case.name: case.own_columns for case in cases}, variables).items():
            regrouped = _regrouped(cases, cells)
            if _count(regrouped) < _count(cases):
                return regrouped, [f"The cases' subjects were taken from {source}."]
    return cases, []


def _sideless(cases: Sequence[Case]) -> set[str]:
    """A batch of a folder names the subject of `scan_left` and `scan_right` after their scan."""
    return {re.sub("_(left|right)$", "", case.name) for case in cases}


def _regrouped(cases: Sequence[Case], cells: dict[str, str]) -> list[Case]:
    spellings = {plain(cell): cell for cell in sorted(cells.values())}
    return [replace(case, subject=spellings[plain(cells[case.name])]) if case.name in cells else case for case in cases]


def _count(cases: Sequence[Case]) -> int:
    return len({case.subject for case in cases})
