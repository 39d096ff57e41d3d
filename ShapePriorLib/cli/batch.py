"""`shapeprior batch`: every scan of a cohort."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import require
from .options import Commands, add_command, add_fitting_options, add_json_option, count
from .parallel import add_parallel_options, parallelism
from .progress import progress_bar

if TYPE_CHECKING:
    from ..evaluation.batch_table import Outcome
    from ..io.cohort import Case

_SOME_NOT_DONE = 3
_MOST_LISTED = 20


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "batch", "Segment every scan of a cohort. Run it again to resume.")
    parser.add_argument(
        "cohort",
        type=Path,
        metavar="COHORT",
        help="a folder of scans, or a table with the columns 'image' and 'landmarks' or 'clicks'",
    )
    add_fitting_options(parser, sides=("left", "right", "both"))
    parser.add_argument("--detect", action="store_true", help="find the landmarks in the scans, and read no files")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument(
        "--format",
        type=lambda text: "." + text.lower().lstrip("."),
        action="append",
        metavar="EXTENSION",
        help="nii.gz (the default), seg.nrrd, vtp or another that 'segment' writes; may be given several times",
    )
    parser.add_argument(
        "--modes", type=count, default=10, metavar="N", help="shape coefficients in the table (default: %(default)s)"
    )
    add_json_option(parser)
    add_parallel_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> int:
    from ..evaluation.batch import segment_cohort
    from ..evaluation.batch_case import Options
    from ..evaluation.batch_ledger import ARCHIVE
    from ..evaluation.batch_table import KEPT_TABLES, TABLE, UNLISTED_TABLE
    from ..io.outputs import check_outputs

    folder, suffixes = arguments.output, tuple(arguments.format or Options.suffixes)
    cases, detect = _cases(arguments)
    inputs = [arguments.cohort, *(case.clicks or case.landmarks for case in cases)]
    check_outputs([folder / TABLE, folder / UNLISTED_TABLE], inputs)
    options = Options(arguments.method, arguments.refine, arguments.side, arguments.image_weight, detect, suffixes)
    tables, archives = set(folder.glob(KEPT_TABLES)), set(folder.glob(f"{ARCHIVE}/*"))
    with parallelism(arguments), progress_bar(arguments.json) as progress:
        outcomes = segment_cohort(cases, arguments.prior, folder, options, arguments.modes, progress)

    _report(outcomes)
    for path in set(folder.glob(KEPT_TABLES)) - tables:
        print(f"The earlier table had been edited, and is kept as {path}")
    for path in set(folder.glob(f"{ARCHIVE}/*")) - archives:
        print(f"The results that this run replaced are kept in {path}")
    if (folder / UNLISTED_TABLE).exists():
        print(f"Cases that the cohort no longer lists keep their masks, and are in {folder / UNLISTED_TABLE}")
    n_failed = sum(bool(outcome.error) for outcome in outcomes)
    print(f"Wrote {folder / TABLE}" + (f", whose 'message' column says why {n_failed} failed." if n_failed else ""))
    return 0 if all(outcome.status in ("done", "rejected") for outcome in outcomes) else _SOME_NOT_DONE


def _cases(arguments: argparse.Namespace) -> tuple[list["Case"], bool]:
    """The cases, and whether to detect their landmarks, as in a folder that holds no landmark files."""
    from ..evaluation.batch_cohort import cases_in
    from ..io.cohort import read_cohort
    from ..io.group_file import load_prior
    from ..io.paths import listed

    if not arguments.cohort.is_dir():
        return read_cohort(arguments.cohort, required=("image",), infer_subjects=False), arguments.detect
    require(
        arguments.cohort.resolve() != arguments.output.resolve(),
        "The results would be taken for scans in the next run. Give them a folder of their own with -o.",
    )
    cases, masks = cases_in(arguments.cohort, load_prior(arguments.prior).dimension)
    if masks:
        print(f"Passed over as masks, by their names: {listed(masks)}.")
    has_landmarks = any(case.landmarks for case in cases)
    if not (has_landmarks or arguments.detect):
        print("No scan has a landmark file of its name beside it, so the landmarks are detected.")
    return cases, arguments.detect or not has_landmarks


def _report(outcomes: Sequence["Outcome"]) -> None:
    from ..evaluation.batch_ledger import UNSUPPORTED
    from ..fitting.verdict import NOT_CHECKED
    from ..io.paths import listed, quoted

    failed = [outcome for outcome in outcomes if outcome.error]
    for outcome in failed[:_MOST_LISTED]:
        kept = " Its earlier result is kept." if outcome.facts else ""
        print(f"shapeprior: case {quoted(outcome.case.name)} failed: {outcome.error}{kept}", file=sys.stderr)
    resumed = sum(outcome.resumed for outcome in outcomes)
    earlier = f", {resumed} of them in an earlier run" if resumed else ""
    print(f"Segmented {len(outcomes) - len(failed)} of {len(outcomes)} cases{earlier}.")
    edited = [one for one in outcomes if one.facts.get("edited") == "yes"]
    unchecked = [one for one in outcomes if one.facts.get("verdict") == NOT_CHECKED and one.facts["edited"] == "no"]
    for remark, group in {
        "Edited, and measured as they now are": edited,
        "Kept as they were, since their inputs cannot be reached": [one for one in outcomes if one.unreachable],
        "Not checked against the image": unchecked,
        f"Not supported or of doubtful side, and kept apart in '{UNSUPPORTED}'": [
            one for one in outcomes if one.status == "unsupported"
        ],
        "Look at the overlays of the doubtful ones first": [one for one in outcomes if one.doubtful],
    }.items():
        if group:
            print(f"{remark}: {listed([one.case.name for one in group], _MOST_LISTED)}.")
