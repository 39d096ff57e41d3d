"""The options of `shapeprior train` for several structures."""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from ..errors import require
from .columns import aligned

if TYPE_CHECKING:
    from ..io.cohort import Case
    from ..parts.prior import GroupPrior
    from ..prior import Protocol
    from ..training.learn import Settings
    from ..training.parts.pipeline import PieceReview
    from .train_report import JsonReport, TextReport

_FOR_ONE = ("label", "side", "paired", "terminology", "landmarks", "mean_landmarks", "folds")


def add_part_options(parser: argparse.ArgumentParser) -> None:
    add: Callable[..., Any] = (
        parser.add_argument_group("several structures").add_mutually_exclusive_group().add_argument
    )
    add("--list-labels", action="store_true", help="list the labels that the segmentations hold, and stop")
    add(
        "--part",
        action="append",
        metavar="LABEL=NAME",
        help="a structure, such as 1=liver, 2,3=kidneys or 4=spleen=SCT:78961009:Spleen; give one for each",
    )
    add("--all-parts", action="store_true", help="make a part of every label that most cases have")


def wants_parts(arguments: argparse.Namespace) -> bool:
    if wanted := bool(arguments.part or arguments.all_parts):
        for option in _FOR_ONE:
            require(
                not getattr(arguments, option),
                f"--{option.replace('_', '-')} is for a prior of one structure. Leave it out, or give no parts.",
            )
    return wanted


def print_labels(cases: list["Case"], as_json: bool) -> None:
    from ..training.parts.labels import list_labels

    found = list_labels(cases)
    if as_json:
        labels = [asdict(label) | {"cases": count} for label, count in found.counts.items()]
        print(json.dumps({"event": "labels", "labels": labels, "cases": found.n_cases, "unreadable": found.unreadable}))
        return
    lines = aligned([["label", "cases"], *([one.label, f"{n} of {found.n_cases}"] for one, n in found.counts.items())])
    lines += [f"{name} cannot be read: {why}" for name, why in found.unreadable.items()]
    lines.append("Choose and name the structures with --part LABEL=NAME, or take those of most cases with --all-parts.")
    print(*("".join(filter(str.isprintable, line)) for line in lines), sep="\n")


def run_parts(
    arguments: argparse.Namespace,
    cases: list["Case"],
    protocol: "Protocol",
    settings: "Settings",
    report: "TextReport | JsonReport",
    options: dict[str, Any],
) -> "GroupPrior | None":
    from ..training import pipeline
    from ..training.parts.labels import parse_part
    from ..training.parts.pipeline import DEFAULT_NAME, train_parts

    def reviewed(piece: "PieceReview") -> None:
        replace(report, work=piece.folder).review(piece.review, piece.name)

    parts = [parse_part(text) for text in arguments.part] if arguments.part else None
    protocol = replace(protocol, name=DEFAULT_NAME) if protocol.name == pipeline.DEFAULT_NAME else protocol
    options = {name: value for name, value in options.items() if name != "mean_landmarks"}
    options |= {"validation": arguments.validation, "check": arguments.check, "reviewed": reviewed}
    return train_parts(cases, parts, protocol, settings, **options).prior
