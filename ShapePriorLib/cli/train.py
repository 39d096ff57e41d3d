"""`shapeprior train`: learn a prior from segmentations."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import require
from .options import count
from .parallel import add_parallel_options, parallelism
from .train_parts import add_part_options, print_labels, run_parts, wants_parts

if TYPE_CHECKING:
    from ..parts.prior import GroupPrior
    from ..prior import Prior, Protocol


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "train",
        help="Learn a prior from your own segmentations.",
        description="Learn a prior from a cohort table, or from folders whose files are paired by name. "
        "A work folder keeps the quality table and the matched meshes, so a second run is quicker.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("cohort", nargs="?", metavar="COHORT.csv", help="a table with a 'segmentation' column")
    source.add_argument("--segmentations", metavar="DIR", help="labelmaps, .seg.nrrd files or meshes")
    parser.add_argument("--images", metavar="DIR", help="the scans of those segmentations")
    parser.add_argument("--landmarks", metavar="DIR", help="their landmark files (default: use extreme points)")
    parser.add_argument("--output", "-o", metavar="PRIOR.shapeprior", help="required, but for --list-labels")

    anatomy = parser.add_argument_group("anatomy").add_argument
    anatomy("--protocol", metavar="FILE", help="JSON with the name, landmark instructions, terminology and credit")
    anatomy("--name", help="what the prior and its segments are called (default: organ)")
    anatomy("--modality", help="the kind of scan, such as 'T2-weighted MRI'")
    anatomy(
        "--label", help="the organ, if there are several: values such as 2 or 1,2, a segment's or file's name, or all"
    )
    anatomy("--space", type=str.upper, choices=("RAS", "LPS"), help="of meshes whose files do not say")
    anatomy("--terminology", metavar="SCHEME:VALUE:MEANING", help="the organ's code, such as SCT:64033007:Kidney")
    side: dict[str, Any] = {"type": str.lower, "choices": ("left", "right"), "metavar": "SIDE"}
    anatomy("--side", **side, help="the side of a prior that serves only one (default: the side that all cases name)")
    anatomy("--paired", **side, help="serve both sides; most cases are of SIDE")
    anatomy("--mean-landmarks", metavar="FILE", help="points placed on the work folder's mean-shape.vtp")
    anatomy("--exclude", nargs="+", action="extend", default=[], metavar="CASE", help="cases not to learn from")

    add_part_options(parser)

    learning = parser.add_argument_group("learning").add_argument
    learning("--effort", type=float, default=1.0, help="scales the time spent on the images (default: 1)")
    learning("--seed", type=int, default=0, help="the same seed gives the same prior (default: 0)")
    learning("--vertices", type=count, metavar="N", help="of the mesh (default: from the organ's size in voxels)")
    learning("--intensities", choices=("absolute", "relative"), help="absolute for CT (default: from the images)")
    learning(
        "--validation",
        choices=("quick", "full", "none"),
        default="quick",
        help="cross-validate with a quarter of the effort (the default), with all of it, or not at all",
    )
    learning("--folds", metavar="DIR", help="validate with the priors that 'evaluate --save-folds' wrote here")

    running = parser.add_argument_group("running").add_argument
    running("--check", action="store_true", help="stop at the quality table and the mean shape")
    running("--work", metavar="DIR", help="the work folder (default: PRIOR.work)")
    running("--json", action="store_true", help="report to another program, as one JSON object on each line")
    add_parallel_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..training.cohort.sources import gather_cases
    from ..training.correspondence.carrying import read_mean_landmarks
    from ..training.learn import Settings
    from ..training.pipeline import check_cases, train, workspace_for
    from .train_report import JsonReport, TextReport

    require(arguments.output or arguments.list_labels, "Give the file to write the prior to, with -o PRIOR.shapeprior.")
    has_parts = wants_parts(arguments)
    settings = Settings(arguments.seed, arguments.effort, arguments.vertices, arguments.intensities)
    pairing = gather_cases(
        arguments.cohort,
        arguments.segmentations,
        arguments.images,
        arguments.landmarks,
        arguments.label,
        arguments.space,
    )
    if arguments.list_labels:
        return print_labels(pairing.cases, arguments.json)
    protocol = _protocol(arguments)
    work = workspace_for(arguments.output, arguments.work).folder
    placed = read_mean_landmarks(arguments.mean_landmarks, protocol.landmarks) if arguments.mean_landmarks else None
    options = {"output": arguments.output, "work": work, "exclude": arguments.exclude, "mean_landmarks": placed}

    assert work is not None
    report = JsonReport(work) if arguments.json else TextReport(work)
    report.pairing(pairing)
    with parallelism(arguments, joining=True), report.progress() as progress:
        options["progress"] = progress
        prior: Prior | GroupPrior | None = None
        if has_parts:
            prior = run_parts(arguments, pairing.cases, protocol, settings, report, options)
        elif arguments.check:
            report.review(check_cases(pairing.cases, protocol, settings, **options))
        else:
            options |= {"validation": arguments.validation, "folds": arguments.folds, "reviewed": report.review}
            prior = train(pairing.cases, protocol, settings, **options).prior
    if prior is not None:
        report.result(prior, arguments.output)


def _protocol(arguments: argparse.Namespace) -> "Protocol":
    from ..io.protocols import parse_code, read_protocol
    from ..prior import Protocol
    from ..training.pipeline import DEFAULT_NAME

    protocol = read_protocol(arguments.protocol) if arguments.protocol else Protocol(DEFAULT_NAME)
    require(not (arguments.side and arguments.paired), "Choose either --side, for one side, or --paired, for both.")
    if arguments.side or arguments.paired:
        protocol = replace(protocol, side=arguments.side or arguments.paired, paired=bool(arguments.paired))
    if arguments.terminology:
        protocol = replace(protocol, terminology=parse_code(arguments.terminology))
    name, modality = (" ".join((text or "").split()) for text in (arguments.name, arguments.modality))
    return replace(protocol, name=name or protocol.name, modality=modality or protocol.modality)
