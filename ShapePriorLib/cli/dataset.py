"""`shapeprior dataset`: write a cohort that the experiments use."""

import argparse
from pathlib import Path

from ..errors import require
from .options import Commands, add_command, count
from .progress import progress_bar


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "dataset", "Write a cohort for training and for the experiments.")
    datasets = parser.add_subparsers(title="datasets", metavar="NAME", dest="dataset", required=True)
    lungs = add_command(datasets, "montgomery", "One lung, from your 512 × 512 copy of the Montgomery radiographs.")
    lungs.add_argument("source", type=Path, help="the folder that holds cxr/MCUCXR_*.png and masks/MCUCXR_*.png")
    lungs.add_argument("--side", type=str.lower, choices=("left", "right"), required=True)
    lungs.add_argument("--outlines", type=Path, metavar="COHORT.csv", help="add this cohort of the same lung")
    for name, summary in (
        ("synthetic-aortic-root", "633 synthetic aortic roots of five types: open meshes with 13 landmarks."),
        ("synthetic-outflow-tract", "283 synthetic outflow tracts of four types: open meshes with 7 landmarks."),
    ):
        add = add_command(datasets, name, summary).add_argument
        add("--cases", type=count, metavar="N", help="write this many cases instead")
        add("--images", type=int, default=45, metavar="N", help="cases with a simulated CT (default: %(default)s)")
        add("--own-meshes", action="store_true", help="mesh each case differently, so that training must match them")
    for dataset in datasets.choices.values():
        dataset.add_argument("--output", "-o", type=Path, required=True, metavar="DIR", help="the cohort's folder")
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..io.cohort import read_cohort
    from ..io.paths import quoted
    from ..papers.datasets.families import FAMILIES
    from ..papers.datasets.montgomery import write_montgomery
    from ..papers.datasets.synthetic import write_synthetic

    folder = arguments.output
    # The table is written last, so an interrupted run can be repeated in the same folder.
    require(
        not (folder / "cohort.csv").exists() and not (folder / "protocol.json").exists(),
        f"{quoted(folder)} holds a cohort already. Choose another folder, or remove that one.",
    )
    with progress_bar() as progress:
        if family := FAMILIES.get(arguments.dataset):
            require(arguments.images >= 0, f"--images must not be negative, but is {arguments.images}.")
            table = write_synthetic(
                family, folder, arguments.cases, arguments.images, not arguments.own_meshes, progress
            )
        else:
            outlines = read_cohort(arguments.outlines) if arguments.outlines else []
            table = write_montgomery(arguments.source, arguments.side, folder, outlines, progress)
    print(table)
