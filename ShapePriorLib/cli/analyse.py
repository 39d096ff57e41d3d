"""`shapeprior analyse`: where an organ's shape differs between two groups, or goes with a variable."""

import argparse
from pathlib import Path

from .options import Commands, add_command, add_json_option, count
from .parallel import add_parallel_options, parallelism
from .progress import progress_bar


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "analyse", "Map where shape differs between two groups, or goes with a variable.")
    parser.add_argument("cohort", metavar="COHORT.csv", help="a table of segmentations, or a batch's folder or table")
    parser.add_argument("--by", required=True, metavar="COLUMN", help="two groups, or a quantity such as age")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="where to write")

    test = parser.add_argument_group("the test").add_argument
    test("--covariates", nargs="+", action="extend", default=[], metavar="COLUMN", help="columns to allow for")
    test("--groups", nargs=2, default=[], metavar=("A", "B"), help="compare these two groups, as B minus A")
    test("--continuous", action="store_true", help="read a column of a few whole numbers as a quantity")
    test("--size", type=str.lower, choices=("keep", "remove"), default="keep", help="(default: %(default)s)")
    test("--subject", metavar="COLUMN", help="the column that tells people apart (default: subject)")
    test(
        "--compare",
        type=str.lower,
        choices=("between", "within"),
        help="subjects with each other, or each with itself (default: where the column varies most)",
    )
    test("--permutations", type=count, default=9999, metavar="N", help="(default: %(default)s)")
    test("--seed", type=int, default=0, help="of the permutations (default: %(default)s)")

    opening = parser.add_argument_group("the segmentations, as for 'train'").add_argument
    opening("--label", help="labelmap values, such as 2 or 1,2, or a segment's name")
    opening("--paired", type=str.lower, choices=("left", "right"), help="mirror the other side's cases onto this one")
    opening("--space", type=str.upper, choices=("RAS", "LPS"), help="of meshes whose files do not say")
    add_json_option(parser)
    add_parallel_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation.analysis.exports import REPORT
    from ..evaluation.analysis.folder import earlier_analyses
    from ..evaluation.analysis.pipeline import analyse
    from ..evaluation.analysis.question import Question
    from ..io.paths import quoted

    question = Question(
        by=arguments.by,
        covariates=tuple(arguments.covariates),
        groups=tuple(arguments.groups),
        continuous=arguments.continuous,
        within=arguments.compare and arguments.compare == "within",
        keep_size=arguments.size == "keep",
        subject=arguments.subject,
        label=arguments.label,
        paired=arguments.paired,
        space=arguments.space,
        n_permutations=arguments.permutations,
        seed=arguments.seed,
    )
    before = earlier_analyses(arguments.output)
    with parallelism(arguments), progress_bar(arguments.json) as progress:
        analysis = analyse(arguments.cohort, question, arguments.output, progress)
    for name, why in analysis.left_out.items():
        print(f"Left out {quoted(name)}: {why}")
    for remark in analysis.remarks:
        print(remark)
    asked = analysis.comparison
    allowed = f", allowing for {', '.join(asked.covariates)}" if asked.covariates else ""
    print(
        f"Analysed {len(analysis.members)} cases {'within' if asked.within else 'between'} {asked.n_subjects} subjects"
        f"{allowed}, with size {'kept' if asked.keep_size else 'removed'}. The difference is {analysis.contrast}."
    )
    print(analysis.summary())
    for folder in set(earlier_analyses(arguments.output)) - set(before):
        print(f"The earlier analysis is now in {folder}")
    print(f"Wrote {arguments.output / REPORT}")
