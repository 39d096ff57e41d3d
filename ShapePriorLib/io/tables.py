"""Text files and CSV tables, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from ..errors import ShapePriorError, require
from .atomic import write_text
from .paths import PathLike, existing_file, quoted, suffix_of

MOST_TEXT_BYTES = 20_000_000
MOST_ROWS = 100_000
_MISSING = re.compile(r"|n[./]?a\.?|n[./]d\.?|<na>|nan|null|unknown|missing|[.?]|[-–—]+|#n/a|#[a-z0/]+[!?]")
_MOST_TITLE_ROWS = 50
_END = "\0"  # No text that `read_text` returns holds it.
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")
# What a spreadsheet would take for the start of a formula, after any apostrophes that already guard it.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Thousands that cannot be decimals: a different mark follows them, or they are set off by spaces or apostrophes.
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,\s'’])[0-9]{3}((?P=mark)[0-9]{3})*(?P<decimals>(?!(?P=mark))[.,][0-9]*)?"
)
_PLAIN_CHARACTERS = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)} | {ord("\N{MINUS SIGN}"): ord("-")}


@dataclass(frozen=True)
class Table:
    """The known columns of a file. `rows` maps each line number to that row's trimmed cells."""

    columns: tuple[str, ...]
    rows: dict[int, dict[str, str]]
    others: dict[int, tuple[tuple[str, str], ...]]
    """For each row, the heading as it was typed and the cell of every named column that is not a known one."""


def read_text(path: PathLike, stray_returns: bool = False) -> str:
    """A UTF-8 file's text, with every line ending as `\\n`.

    With `stray_returns`, a carriage return at the end of a cell is dropped. Slicer leaves one in the last cell of each
    row that it reads with Windows line endings, and writes more cells after it.
    """
    remedy = "Save it again as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
    require(suffix_of(path) not in _WORKBOOK_SUFFIXES, f"{quoted(path)} is a workbook. Save it as 'CSV UTF-8'.")
    try:
        text = existing_file(path, MOST_TEXT_BYTES).read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ShapePriorError(f"{quoted(path)} is not UTF-8 text. {remedy}") from error
    require("\0" not in text, f"{quoted(path)} is not UTF-8 text. {remedy}")
    if stray_returns and "\n" in text:
        text = re.sub(r'(?<!\r)\r+(?="?[,;\t])', "", text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_rows(text: str, delimiter: str, path: PathLike, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """The line number and trimmed cells of each row that is not blank."""
    # An open quote would swallow the rest of the file in silence, and this closing line with it.
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise csv.Error("a quote is not closed")
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
            require(line <= 10 * MOST_ROWS, f"{quoted(path)} has more than {10 * MOST_ROWS:,} lines.")
    except csv.Error as error:
        if strict:
            raise ShapePriorError(f"Line {line} of {quoted(path)} is not valid CSV: {error}.") from error


def read_table(path: PathLike, known: Collection[str]) -> Table:
    """The columns among `known` (lower case) of a table with commas, semicolons or tabs.

    The header is the row that names most of them, which also settles the delimiter; rows above it are a title.
    """
    text = read_text(path)
    candidates = [
        (delimiter, line, [_column_name(cell) for cell in cells])
        for delimiter in ",;\t"
        for line, cells in islice(split_rows(text, delimiter, path, strict=False), _MOST_TITLE_ROWS)
    ]
    require(candidates, f"The table {quoted(path)} is empty.")
    delimiter, header_line, header = max(candidates, key=lambda candidate: len(set(candidate[2]) & set(known)))
    places = {name: header.index(name) for name in known if name in header}
    for name in places:
        require(header.count(name) == 1, f"{quoted(path)} has two columns named '{name}'. Rename or remove one.")

    rows: dict[int, dict[str, str]] = {}
    headings, others = list[str](), {}
    for line, cells in split_rows(text, delimiter, path) if places else ():
        if line == header_line:
            headings = ["" if _column_name(cell) in known else _unguarded(cell) for cell in cells]
        if line <= header_line or [_column_name(cell) for cell in cells] == header:
            continue
        require(len(rows) < MOST_ROWS, f"{quoted(path)} has more than {MOST_ROWS:,} rows, which is the limit.")
        require(
            not any(cells[len(header) :]),
            f"Line {line} of {quoted(path)} has more cells than the header. "
            f"Name every column, and put quotes around any value that holds {delimiter!r}.",
        )
        rows[line] = {name: _unguarded(cells[place]) if place < len(cells) else "" for name, place in places.items()}
        others[line] = tuple((a, _unguarded(b)) for a, b in zip_longest(headings, cells, fillvalue="") if a)
    return Table(tuple(places), rows, others)


def plain(text: str) -> str:
    """Without the differences of case, spacing and character width that nobody means."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(plain(cell)))


def parse_number(cell: str) -> float | None:
    """A finite or overflowing number with a decimal point or comma, or None."""
    text = cell.translate(_PLAIN_CHARACTERS)  # East Asian keyboards type digits and signs at full width.
    if (grouped := _GROUPED.fullmatch(text)) and (grouped["decimals"] or grouped["mark"] not in ".,"):
        text = text.replace(grouped["mark"], "")
    text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def write_table(rows: Sequence[Mapping[str, Any]], path: PathLike) -> None:
    """Write rows as CSV, with every column that any row has. None is an empty cell.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` takes off again.
    """
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    # Quoting all text keeps a cell whole in spreadsheets that split at semicolons too.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text).writerow(map(_guarded, columns))
    writer.writerows([_guarded(row.get(column)) for column in columns] for row in rows)
    write_text(text.getvalue(), path, encoding="utf-8-sig")  # Excel needs the mark to read accents.


def _column_name(cell: str) -> str:
    return cell.lstrip("# ").casefold()


def _guarded(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    if _NUMBER.fullmatch(text):
        return text
    # Such a spreadsheet ignores quotes that do not start its own cell, so a formula after a semicolon is guarded too.
    text = re.sub(r"(?<=[;\t\r\n])(?=['\" ]*[=+\-@])", "'", text)
    return f"'{text}" if _FORMULA.match(text) else text


def _unguarded(cell: str) -> str:
    cell = re.sub(r"(?<=[;\t\r\n])'(?=['\" ]*[=+\-@])", "", cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
