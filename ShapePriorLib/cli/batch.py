"""`shapeprior batch`: every scan of a cohort."""

import argparse
import sys
from pathlib import Path

from .options import Commands, add_command, add_fitting_options, count
from .parallel import add_parallel_options, parallelism
from .progress import progress_bar

_SOME_FAILED = 3
_MOST_LISTED = 20


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "batch", "Segment every scan of a cohort. Run it again to resume.")
    parser.add_argument(
        "cohort", type=Path, metavar="COHORT.csv", help="a table with the columns 'image' and 'landmarks' or 'clicks'"
    )
    add_fitting_options(parser)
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
    add_parallel_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> int:
    from ..evaluation.batch import KEPT_TABLES, TABLE, segment_cohort
    from ..evaluation.batch_case import Options
    from ..io.cohort import read_cohort
    from ..io.outputs import check_output
    from ..io.paths import listed, quoted

    table, suffixes = arguments.output / TABLE, tuple(arguments.format or Options.suffixes)
    cases = read_cohort(arguments.cohort, required=("image",))
    check_output(table, [arguments.cohort, *(case.clicks or case.landmarks for case in cases)])
    options = Options(
        arguments.method, arguments.refine, arguments.side, arguments.image_weight, arguments.detect, suffixes
    )
    kept = set(arguments.output.glob(KEPT_TABLES))
    with parallelism(arguments), progress_bar() as progress:
        outcomes = segment_cohort(cases, arguments.prior, arguments.output, options, arguments.modes, progress)

    failed = [outcome for outcome in outcomes if outcome.error]
    for outcome in failed[:_MOST_LISTED]:
        print(f"shapeprior: case {quoted(outcome.case.name)} failed: {outcome.error}", file=sys.stderr)
    resumed = sum(outcome.resumed for outcome in outcomes)
    earlier = f", {resumed} of them in an earlier run" if resumed else ""
    print(f"Segmented {len(outcomes) - len(failed)} of {len(outcomes)} cases{earlier}.")
    if doubtful := [outcome.case.name for outcome in outcomes if outcome.doubtful]:
        print(f"Look at the overlays of the doubtful ones first: {listed(doubtful, _MOST_LISTED)}.")
    for path in set(arguments.output.glob(KEPT_TABLES)) - kept:
        print(f"The earlier table had been edited, and is kept as {path}")
    print(f"Wrote {table}" + (f", whose 'message' column says why {len(failed)} failed." if failed else ""))
    return _SOME_FAILED if failed else 0
