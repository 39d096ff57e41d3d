"""`shapeprior dataset`: write a cohort that the experiments use."""

import argparse
from pathlib import Path

from .options import Commands, add_command
from .progress import progress_bar


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "dataset", "Write a cohort for training and for the experiments.")
    datasets = parser.add_subparsers(title="datasets", metavar="NAME", dest="dataset", required=True)
    lungs = add_command(datasets, "montgomery", "One lung, from your 512 × 512 copy of the Montgomery radiographs.")
    lungs.add_argument("source", type=Path, help="the folder that holds cxr/MCUCXR_*.png and masks/MCUCXR_*.png")
    lungs.add_argument("--side", type=str.lower, choices=("left", "right"), required=True)
    lungs.add_argument("--outlines", type=Path, metavar="COHORT.csv", help="add this cohort of the same lung")
    lungs.add_argument("--output", "-o", type=Path, required=True, metavar="DIR")
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation.datasets.montgomery import write_montgomery
    from ..io.cohort import read_cohort

    with progress_bar() as progress:
        outlines = read_cohort(arguments.outlines) if arguments.outlines else []
        print(write_montgomery(arguments.source, arguments.side, arguments.output, outlines, progress))
