"""The table that lists a study's cases."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from ..errors import ShapePriorError, require
from .case_names import side_of, without_sides, words_of
from .paths import PathLike, quoted, stem_of
from .space import SPACES
from .subjects import people_in
from .tables import parse_number, plain, read_table, write_table

FILE_COLUMNS = ("segmentation", "image", "landmarks", "clicks")
_NAMES = ("case", "subject")
_COLUMNS = (*_NAMES, *FILE_COLUMNS, "fold", "side", "label", "withhold", "mesh_space")
_SIDES = {"": None, "left": "left", "l": "left", "right": "right", "r": "right"}
_YES, _NO = ("yes", "y", "true", "1", "x"), ("", "no", "n", "false", "0")
_NO_VALUE = ("na", "n/a", "#n/a", "nan", "none", "-")
_SUMMARIES = ("total", "sum", "mean", "average", "count")
_LONGEST_CELL = 2000


@dataclass(frozen=True)
class Case:
    """One row of a cohort. Its files are not looked at until they are opened, so one bad case spoils no other.

    A case to `withhold` teaches what the organ looks like in a scan, but its shape is not stored in the prior.
    `space`, `RAS` or `LPS`, is that of a mesh whose file does not say.
    """

    name: str
    subject: str
    segmentation: Path | None = None
    image: Path | None = None
    landmarks: Path | None = None
    clicks: Path | None = None
    fold: int | None = None
    side: str | None = None
    label: str | None = None
    withhold: bool = False
    space: str | None = None
    own_columns: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    """The row's headings and cells that mean nothing to ShapePrior, such as an age or a group."""

    def file(self, column: str) -> Path:
        """The path in one of `FILE_COLUMNS`, for work that cannot do without it."""
        path: Path | None = getattr(self, column)
        if path is None:
            raise ShapePriorError(f"The case {quoted(self.name)} has no file under '{column}'. Add one to the table.")
        return path


def read_cohort(path: PathLike, required: Sequence[str] = ("segmentation",), infer_subjects: bool = True) -> list[Case]:
    """The cases of a table that has the `required` columns. A cell left empty in one of them is None.

    With `infer_subjects`, a column such as 'patient_id' or a BIDS name stands in for an empty 'subject'. A study
    leaves that to its analysis, which knows which columns are its variables.
    """
    table = read_table(path, _COLUMNS)
    for column in required:
        require(
            column in table.columns,
            f"The table {quoted(path)} has no column '{column}'. Its header must name {', '.join(required)}.",
        )
    rows = {line: row for line, row in table.rows.items() if not _is_summary(row)}
    require(rows, f"The table {quoted(path)} lists no cases. Add one row for each below the header.")
    folder = Path(path).absolute().parent
    cases = _named([_case(row, folder, f"Line {line} of {quoted(path)}") for line, row in rows.items()])
    cases = [replace(case, own_columns=table.others[line]) for line, case in zip(rows, cases, strict=True)]

    first_lines: dict[str, int] = {}
    for line, case in zip(rows, cases, strict=True):
        first = first_lines.setdefault(case.name.casefold(), line)
        require(
            first == line,
            f"Lines {first} and {line} of {quoted(path)} are both the case {quoted(case.name)}. "
            "Remove one, or give each its own name in a 'case' column.",
        )
    # One subject typed in two ways must not end up on both sides of a split.
    spellings: dict[str, str] = {}
    people = people_in({case.name: case.own_columns for case in cases}) if infer_subjects else {}
    subjects = _subjects(cases, people)
    return [
        replace(case, subject=spellings.setdefault(subject.casefold(), subject))
        for case, subject in zip(cases, subjects, strict=True)
    ]


def write_cohort(cases: Sequence[Case], path: PathLike) -> None:
    """Write the columns that any case fills. Files within the table's folder get relative paths."""
    folder = Path(path).absolute().parent
    rows = [
        {"case": case.name, "subject": case.subject}
        | {column: _path_text(getattr(case, column), folder) for column in FILE_COLUMNS}
        | {"fold": case.fold, "side": case.side, "label": case.label, "withhold": "yes" if case.withhold else None}
        | {"mesh_space": case.space}
        for case in cases
    ]
    filled = [column for column in _COLUMNS if any(row[column] is not None for row in rows)]
    write_table([{column: row[column] for column in filled} for row in rows], path)


def _subjects(cases: list[Case], people: dict[str, dict[str, str]]) -> list[str]:
    """Cases with no subject of their own are of one if they share a person or an image, or differ only in side."""
    first: dict[object, str] = {}
    subjects = []
    for case in cases:
        keys: list[object] = [(by, plain(cells[case.name])) for by, cells in people.items() if case.name in cells]
        keys += [case.image, side_of(case.name) and without_sides(words_of(case.name))]
        subjects.append(case.subject or next((first[key] for key in keys if key in first), case.name))
        for key in filter(None, keys):
            first.setdefault(key, subjects[-1])
    return subjects


def _is_summary(row: dict[str, str]) -> bool:
    """Whether a row without files is a total, or names nobody, as a row of units or a footnote does."""
    if any(row.get(column, "").casefold() not in ("", *_NO_VALUE) for column in FILE_COLUMNS):
        return False
    unnamed = all(row.get(column, "") in ("", "-") for column in _NAMES)
    return unnamed or any(cell.casefold() in _SUMMARIES for cell in row.values())


def _case(row: dict[str, str], folder: Path, where: str) -> Case:
    row = {column: cell for column, cell in row.items() if column in _NAMES or cell.casefold() not in _NO_VALUE}
    side, fold_text = row.get("side", "").casefold(), row.get("fold", "")
    fold = parse_number(fold_text)
    require(side in _SIDES, f"{where} has the side {quoted(side)}. Write left or right, or leave it empty.")
    require(
        not fold_text or (fold is not None and fold >= 0 and fold.is_integer()),
        f"{where} has the fold {quoted(fold_text)}. Write a whole number from 0, or leave it empty.",
    )
    withhold = row.get("withhold", "").casefold()
    require(withhold in _YES + _NO, f"{where} has {quoted(withhold)} under 'withhold'. Write yes or no.")
    space = row.get("mesh_space", "").upper() or None
    require(space in (None, *SPACES), f"{where} has {quoted(space or '')} under 'mesh_space'. Write RAS or LPS.")
    for column, cell in row.items():
        require("\n" not in cell, f"{where} has a line break under '{column}'. Look for a quote that is not closed.")
        require(len(cell) <= _LONGEST_CELL, f"{where} has more than {_LONGEST_CELL:,} characters under '{column}'.")
    segmentation, image, landmarks, clicks = (_resolve(row.get(column, ""), folder) for column in FILE_COLUMNS)
    name, subject = (unicodedata.normalize("NFC", row.get(column, "")) for column in _NAMES)
    number, label = None if fold is None else int(fold), row.get("label") or None
    files = (segmentation, image, landmarks, clicks)
    return Case(name, subject, *files, number, _SIDES[side], label, withhold in _YES, space=space)


def _named(cases: list[Case]) -> list[Case]:
    """Name the cases that have no name after their files, adding folders, labels and sides until the names differ."""
    choices = [_possible_names(case, number) for number, case in enumerate(cases, 1)]
    counts = [Counter(name.casefold() for name in level) for level in zip(*choices, strict=True)]
    unique = [
        next((name for name, count in zip(names, counts, strict=True) if count[name.casefold()] == 1), names[0])
        for names in choices
    ]
    return [replace(case, name=name) for case, name in zip(cases, unique, strict=True)]


def _possible_names(case: Case, number: int) -> list[str]:
    file = case.segmentation or case.image or case.landmarks or case.clicks
    if case.name or file is None:
        return [case.name or f"case {number}"] * 8
    places = ["_".join([*file.parent.parts[1:][-depth:], stem_of(file)]) for depth in (1, 2, 3)]
    parts = [part for part in (case.label, case.side) if part]
    return [name for stem in (stem_of(file), *places) for name in (stem, "_".join([stem, *parts]))]


def _resolve(cell: str, folder: Path) -> Path | None:
    """A path as any system writes it. Windows' "Copy as path" adds quotes, and macOS decomposes accents."""
    text = cell.strip('"').replace("\\", "/")
    if not text:
        return None
    candidates = [folder / os.path.expanduser(text)]
    candidates += [folder / unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    windows = PureWindowsPath(text)
    if windows.drive and os.name != "nt":
        # The study was copied from Windows along with its table, so its files keep their last folders.
        parts = windows.parts[1:][-20:]
        tails = [parts[start:] for start in range(1, len(parts)) if parts[start - 1] == folder.name]
        tails += [parts[start:] for start in range(len(parts) - 1)]
        candidates = [Path(text), *(folder.joinpath(*tail) for tail in tails)]
    return next((candidate for candidate in candidates if os.path.exists(candidate)), candidates[0])


def _path_text(path: Path | None, folder: Path) -> str | None:
    if path is None:
        return None
    path = Path(path).absolute()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
