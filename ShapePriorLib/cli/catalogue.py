"""`shapeprior catalogue`: rebuild the shipped priors."""

import argparse
from pathlib import Path

from ..errors import require
from .options import Commands, add_command
from .parallel import add_parallel_options, parallelism
from .progress import progress_bar


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "catalogue", "Rebuild the shipped priors from the public cohorts.")
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the folder of the public cohorts")
    add("names", nargs="*", metavar="NAME", help="the priors to build (default: all)")
    add(
        "--work",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the folds; it must hold the cohorts lung-left and lung-right",
    )
    add("--protocols", type=Path, default=Path("Resources/Protocols"), metavar="DIR", help="(default: %(default)s)")
    add("--effort", type=float, default=1.0, help="scales the time spent on the images (default: 1)")
    add(
        "--output",
        "-o",
        type=Path,
        required=True,
        metavar="DIR",
        help="ShapePriorLib/data, to replace the shipped ones",
    )
    add_parallel_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..catalogue.build import RECIPES, Builder
    from ..catalogue.cohorts import Sources
    from ..catalogue.subcortical import NAME, STRUCTURES
    from ..io.group_file import save_prior
    from ..io.paths import listed
    from ..io.prior_file import SUFFIX, load_prior

    names = [*RECIPES, NAME]
    unknown = [name for name in arguments.names if name not in names]
    require(not unknown, f"There is no shipped prior {listed(unknown)}. Choose from: {', '.join(names)}.")
    builder = Builder(
        Sources(arguments.data, arguments.work), arguments.protocols, arguments.work / "folds", arguments.effort
    )
    for name in names:
        if name in arguments.names or not arguments.names:
            with parallelism(arguments), progress_bar() as progress:
                # A group names its parts' priors, so it is built on those that are installed.
                parts = {part: load_prior(part) for part in STRUCTURES} if name == NAME else {}
                prior = builder.build_group(parts, progress) if parts else builder.build(name, progress)
            save_prior(prior, arguments.output / f"{name}{SUFFIX}")
            print(
                name,
                prior.card.validation,
                *(f"  {key}: {value}" for key, value in prior.card.accuracy.items()),
                sep="\n",
                flush=True,
            )
