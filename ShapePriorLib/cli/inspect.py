"""`shapeprior inspect`: what a prior has learned, as one web page."""

import argparse
from pathlib import Path

from .options import PRIOR_HELP, Commands, add_command


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "inspect", "Write a prior's model card, pictures and plots as one web page.")
    parser.add_argument("prior", metavar="NAME_OR_FILE", help=PRIOR_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="REPORT.html", help="where to write")
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation.report.page import save_report
    from ..io.group_file import load_prior
    from ..io.outputs import check_output
    from ..io.prior_file import prior_path

    check_output(arguments.output, [prior_path(arguments.prior)])
    save_report(load_prior(arguments.prior), arguments.output)
    print(f"Wrote {arguments.output}")
