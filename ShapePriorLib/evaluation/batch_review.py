"""What a batch's folder keeps for the person who reviews it, and what that person has decided."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..io.atomic import write_text
from ..io.cohort import Case
from .batch_edits import edited_results, moments_of
from .batch_inputs import Inputs, places_of
from .batch_ledger import RECORDS, Ledger

ACCEPTED, REJECTED = "accepted", "rejected"
_ROSTER = f"{RECORDS}/.roster.json"


def fit_name(stem: str) -> str:
    """The path within the batch's folder of a case's fit, as `fitting.state` writes it."""
    return f"{RECORDS}/fits/{stem}.json"


def decision_of(ledger: Ledger) -> str:
    """`ACCEPTED`, `REJECTED` or nothing. A decision lapses when its mask is fitted again or edited."""
    review = ledger.result.get("review")
    return str(review["decision"]) if review and review["edits"] == _edits(ledger) else ""


def with_decision(ledger: Ledger, decision: str) -> Ledger:
    return replace(ledger, result=ledger.result | {"review": {"decision": decision, "edits": _edits(ledger)}})


def stays_accepted(ledger: Ledger, inputs: Inputs) -> bool:
    """No new prior or version replaces an accepted mask. New inputs do."""
    return decision_of(ledger) == ACCEPTED and bool(ledger.results()) and inputs.fit_alike(ledger.inputs)


def _edits(ledger: Ledger) -> list[list[float]]:
    parts = ledger.result.get("facts", {}).get("parts")
    return [[round(value, 3) for value in moments_of(ledger.folder / name, parts)] for name in edited_results(ledger)]


@dataclass(frozen=True)
class Roster:
    """The latest run: its cohort, its settings and why any of its cases failed. Paths are given as by `places_of`."""

    rows: list[dict[str, Any]]
    prior: list[str]
    organ: str
    key: str
    n_modes: int
    suffixes: list[str]
    errors: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "Roster | None":
        try:
            return cls(**json.loads((folder / _ROSTER).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def save(self, folder: Path) -> None:
        write_text(json.dumps(asdict(self)), folder / _ROSTER)

    def cases(self, folder: Path) -> list[Case]:
        return [
            Case(
                **{**row, "image": found_at(row["image"], folder), "own_columns": tuple(map(tuple, row["own_columns"]))}
            )
            for row in self.rows
        ]


def rows_of(cases: Sequence[Case], folder: Path) -> list[dict[str, Any]]:
    """Of each case, what its row of the table needs, and where its scan is."""
    return [
        {name: getattr(case, name) for name in ("name", "subject", "side", "label", "fold", "own_columns")}
        | {"image": places_of(case.image, folder) if case.image else []}
        for case in cases
    ]


def found_at(places: Sequence[str], folder: Path) -> Path | None:
    """The first of the places that exists, or else the first."""
    paths = [folder / place for place in places]
    return next((path for path in paths if path.exists()), paths[0] if paths else None)
