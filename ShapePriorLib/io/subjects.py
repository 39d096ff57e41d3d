"""What tells that several cases are of one person, where no `subject` column does."""

import re
from collections.abc import Collection, Mapping, Sequence

from .paths import quoted
from .tables import is_missing, plain

_PERSON = re.compile(r"id|ptid|(subject|subj|patient|participant|person|animal)[ _.-]?(id|no|nr|number|code)?")
_BIDS_SUBJECT = re.compile(r"(?<![a-z0-9])sub-[a-z0-9]+", re.IGNORECASE)


def bids_subject(name: str) -> str | None:
    """`sub-01` of `sub-01_ses-2_T1w`."""
    return match[0] if (match := _BIDS_SUBJECT.search(name)) else None


def people_in(
    rows: Mapping[str, Sequence[tuple[str, str]]], variables: Collection[str] = ()
) -> dict[str, dict[str, str]]:
    """Each case's person by each column such as 'patient_id', and then by BIDS names, under words for that source.

    `rows` has each case's headings and cells under its name. Columns that are `variables` name nobody.
    """
    found: dict[str, dict[str, str]] = {}
    for name, row in rows.items():
        for heading, cell in row:
            if _PERSON.fullmatch(plain(heading)) and plain(heading) not in map(plain, variables):
                found.setdefault(f"the column {quoted(heading)}", {}).update({} if is_missing(cell) else {name: cell})
    # Two values, as in a column 'patient' of yes and no, are groups.
    found = {source: cells for source, cells in found.items() if len(set(map(plain, cells.values()))) > 2}
    return found | {"their names": {name: person for name in rows if (person := bids_subject(name))}}
