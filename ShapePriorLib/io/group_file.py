"""A prior of several parts on disk: the joint prior's file, with one more document that lists the parts."""

import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import require
from ..geometry.arrays import Array
from ..parts.prior import MOST_PIECES, GroupPrior, Part, Piece
from ..prior import Prior
from . import prior_file
from . import prior_limits as limits
from . import prior_schema as schema
from .paths import PathLike, quoted
from .prior_schema import ListOf, Record, Text

_PARTS = ListOf(
    Record(
        Part,
        name=str,
        value=int,
        colour=tuple[int, int, int],
        terminology=schema.PROTOCOL.entries["terminology"],
        side=Text,
    )
)
# `prior` is the number of an entry under `priors`, which is a whole prior or a shipped one's name.
_PIECE = {"name": str, "part": str, "prior": int, "rows": Array, "anchors": Array, "mirrored": bool, "cavity": bool}


def load_prior(name_or_path: PathLike) -> Prior | GroupPrior:
    """Open a shipped prior by name, or a file, whether it is of one structure or of several."""
    return prior_file.load_with(_read, name_or_path)


def save_prior(prior: Prior | GroupPrior, path: PathLike) -> None:
    """Write a prior atomically, if it would open again. The same prior always gives the same bytes."""
    if isinstance(prior, Prior):
        return prior_file.save_prior(prior, path)
    arrays: dict[str, Array] = {}
    sources = list(dict.fromkeys(piece.source or piece.prior for piece in prior.pieces))
    document = {
        "parts": schema.write(_PARTS, prior.parts, arrays, "parts"),
        "priors": [
            one if isinstance(one, str) else schema.write(schema.PRIOR, one, arrays, f"priors.{number}")
            for number, one in enumerate(sources)
        ],
        "pieces": [
            _piece_entry(piece, sources.index(piece.source or piece.prior), arrays, f"pieces.{number}")
            for number, piece in enumerate(prior.pieces)
        ],
    }
    prior_file.write_archive(prior.joint, path, _read, {limits.PARTS_DOCUMENT: document}, arrays)


def _piece_entry(piece: Piece, prior: int, arrays: dict[str, Array], place: str) -> dict[str, Any]:
    values = piece.name, piece.part, prior, piece.rows, piece.anchors, piece.is_mirrored, piece.is_cavity
    entries = zip(_PIECE.items(), values, strict=True)
    return {key: schema.write(kind, value, arrays, f"{place}.{key}") for (key, kind), value in entries}


def _read(path: Path) -> Prior | GroupPrior:
    with limits.open_archive(path) as archive:
        joint = prior_file.read_archive(archive)
        return _group(joint, archive) if limits.PARTS_DOCUMENT in archive.namelist() else joint


def _group(joint: Prior, archive: zipfile.ZipFile) -> GroupPrior:
    limits.within(archive.getinfo(limits.PARTS_DOCUMENT).file_size, limits.MOST_TEXT_BYTES, "bytes of text")
    with archive.open(limits.PARTS_DOCUMENT) as stream:
        document = json.loads(stream.read(limits.MOST_TEXT_BYTES))
    array_named, entries = partial(prior_file.read_array, archive), document["priors"]
    limits.within(max(len(entries), len(document["pieces"])), MOST_PIECES, "surfaces")

    def prior_of(number: int, entry: Any) -> Prior:
        if isinstance(entry, str):
            require(entry in prior_file.shipped_priors(), f"It needs the prior {quoted(entry)}. Update ShapePrior.")
            return prior_file.load_prior(entry)
        prior: Prior = schema.read(schema.PRIOR, entry, array_named, f"priors.{number}")
        limits.check_forest(prior)
        return prior

    priors = {number: prior_of(number, entry) for number, entry in enumerate(entries)}

    def piece_of(name: str, part: str, number: int, rows: Array, anchors: Array, mirrored: bool, cavity: bool) -> Piece:
        source = entries[number] if isinstance(entries[number], str) else None
        return Piece(name, part, priors[number], rows, anchors, mirrored, cavity, source)

    pieces = schema.read(ListOf(Record(piece_of, **_PIECE)), document["pieces"], array_named, "pieces")
    return GroupPrior(joint, schema.read(_PARTS, document["parts"], array_named, "parts"), pieces)
