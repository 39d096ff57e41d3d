"""Rewrite a page's table in place, between `<!-- table: NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def write_table(page: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = page.read_text(encoding="utf-8")
    marked = rf"<!-- table: {re.escape(name)} -->\n((?:(?!<!-- table: ).)*?)<!-- end -->"
    places = list(re.finditer(marked, text, re.DOTALL))
    if len(places) != 1:
        raise ValueError(f"{page} needs '<!-- table: {name} -->' once, and '<!-- end -->' after it.")
    lines = [_line(header), "|---" * len(header) + "|", *map(_line, rows)]
    start, end = places[0].span(1)
    page.write_text(text[:start] + "\n" + "\n".join(lines) + "\n\n" + text[end:], encoding="utf-8", newline="\n")


def _line(cells: Sequence[object]) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"
