"""Options that several commands share."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

PRIOR_HELP = "a .shapeprior file, or a shipped prior, such as any, liver, hippocampus or subcortical"


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    """A command's parser, with one sentence both in the list of commands and atop its own help."""
    return commands.add_parser(name, help=summary, description=summary)


def add_fitting_options(parser: argparse.ArgumentParser, sides: tuple[str, ...] = ("left", "right")) -> None:
    parser.add_argument("--prior", required=True, metavar="NAME_OR_FILE", help=PRIOR_HELP)
    parser.add_argument("--method", type=str.lower, help="ssc (the default), shapeforest or pca")
    parser.add_argument(
        "--side", type=str.lower, choices=sides, help="the side of a paired organ (default: work it out)"
    )
    parser.add_argument("--no-refine", dest="refine", action="store_false", help="fit to the landmarks alone")
    parser.add_argument(
        "--image-weight",
        type=share,
        default=0.5,
        metavar="W",
        help="from 0, which keeps to the prior's shapes, to 1, which follows the image (default: %(default)s)",
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="report progress to another program, as 'train' does")


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return value


def count(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return value
