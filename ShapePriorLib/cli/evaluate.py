"""`shapeprior evaluate`: cross-validate by subject."""

import argparse
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Commands, add_command, count
from .parallel import add_parallel_options, parallelism
from .progress import progress_bar

if TYPE_CHECKING:
    from ..evaluation.measurements import Measurement, Study
    from ..progress import Progress
    from ..training.validation import Fold

# Each study's module in `evaluation.studies`, and its function.
_STUDIES = {
    "storage": ("storage", "storage_study"),
    "stray": ("clicks", "stray_click_study"),
    "missing": ("clicks", "missing_clicks_study"),
    "corrections": ("corrections", "corrections_study"),
    "band": ("corrections", "band_study"),
    "verdict": ("verdicts", "verdict_study"),
    "misleading": ("misleading", "misleading_study"),
    "hard": ("misleading", "hard_cases_study"),
    "atrophy": ("atrophy", "atrophy_study"),
    "mask": ("masks", "mask_study"),
    "robot": ("robot", "robot_study"),
    "one-click": ("detection", "one_click_study"),
    "detection": ("detection", "detection_study"),
}


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "evaluate", "Train in folds by subject, and score each case from its clicks.")
    add = parser.add_argument
    add("cohort", type=Path, metavar="COHORT.csv", help="as for train; 'clicks' and 'fold' are used if present")
    add("--method", type=str.lower, nargs="+", action="extend", help="(default: shapeforest and ssc)")
    add("--study", choices=_STUDIES, nargs="+", action="extend", default=[], help="run these, not the plain scores")
    add("--stray-mm", type=float, metavar="MM", help="how far the stray study moves a click (default: 0.7 radii)")
    add("--foreign", type=Path, metavar="SCAN", help="a scan of something else, for the verdict study")
    add("--protocol", type=Path, metavar="FILE", help="as for train")
    add("--effort", type=float, default=1.0, help="as for train")
    add("--seed", type=int, default=0, help="as for train")
    saved = parser.add_mutually_exclusive_group().add_argument
    saved("--save-folds", type=Path, metavar="DIR", help="keep the folds' priors here")
    saved("--folds", type=Path, metavar="DIR", help="use the priors that --save-folds kept, and train nothing")
    saved("--prior", metavar="NAME_OR_FILE", help="score this prior, which must not have seen the cases, in every fold")
    add("--fold", type=int, nargs="+", action="extend", default=[], metavar="N", help="hold out these folds only")
    add("--shapes-only", action="store_true", help="learn from the masks alone, and use the scans only to score")
    add("--every", type=count, default=1, metavar="N", help="score only every Nth held-out case")
    add("--output", "-o", type=Path, metavar="SCORES.csv", help="write every case's figures")
    add_parallel_options(parser)
    return parser


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation.measurements import accuracy, studied
    from ..fitting.methods import method_named
    from ..io.outputs import check_output
    from ..io.paths import require_suffix
    from ..io.tables import write_table
    from ..progress import part_of

    methods = list(dict.fromkeys(arguments.method or ["shapeforest", "ssc"]))
    for method in methods:
        method_named(method)
    if arguments.output:
        require_suffix(arguments.output, (".csv",), "write the scores to")
        check_output(arguments.output, [arguments.cohort])
    studies = {name: _study(name, arguments) for name in arguments.study}
    with parallelism(arguments), progress_bar() as progress:
        share = 0.1 if arguments.folds or arguments.prior else 0.85
        left_out, folds = _folds(arguments, part_of(progress, 0, share))
        folds = [
            replace(fold, held_out=fold.held_out[:: arguments.every])
            for fold in folds
            if fold.number in arguments.fold or not arguments.fold
        ]
        scoring = part_of(progress, share, 1)
        found = studied(folds, studies, methods, scoring) if studies else accuracy(folds, methods, scoring)
    _report(left_out, folds, found)
    if arguments.output:
        rows = [{"case": m.case, "subject": m.subject, "fold": m.fold, "method": m.method} | m.values for m in found]
        write_table(rows, arguments.output)


def _study(name: str, arguments: argparse.Namespace) -> "Study":
    from ..io.volumes import read_volume

    module, function = _STUDIES[name]
    study: Study = getattr(import_module(f"..evaluation.studies.{module}", __package__), function)
    if name == "verdict" and arguments.foreign:
        return partial(study, foreign=read_volume(arguments.foreign))  # type: ignore[call-arg]
    return partial(study, stray_mm=arguments.stray_mm) if name == "stray" else study  # type: ignore[call-arg]


def _folds(arguments: argparse.Namespace, progress: "Progress") -> tuple[dict[str, str], list["Fold"]]:
    """Why any case is not scored, and the folds."""
    from ..io.cohort import read_cohort
    from ..io.prior_file import load_prior
    from ..io.protocols import read_protocol
    from ..prior import Protocol
    from ..progress import part_of
    from ..training.cohort.folds import cohort_folds
    from ..training.learn import Settings
    from ..training.pipeline import DEFAULT_NAME
    from ..training.preparation import prepare
    from ..training.review import LEFT_OUT
    from ..training.scoring import calibrated
    from ..training.validation import folds_of_prior, load_folds, save_folds, split, train_folds
    from ..training.workspace import Workspace

    cases, settings = read_cohort(arguments.cohort), Settings(arguments.seed, arguments.effort)
    cohort_folds(cases)  # Refuses a subject in two folds before any work is done.
    if arguments.prior:
        return folds_of_prior(load_prior(arguments.prior), cases, progress)
    protocol = read_protocol(arguments.protocol) if arguments.protocol else Protocol(DEFAULT_NAME)
    workspace = Workspace(arguments.save_folds or arguments.folds)
    prepared = prepare(cases, protocol, settings, workspace, progress=part_of(progress, 0, 0.1))
    print(prepared.review.summary())
    left_out = {case.name: case.notes[0] for case in prepared.review.with_status(LEFT_OUT)}
    if arguments.folds:
        return left_out, load_folds(prepared, arguments.folds)
    taught = prepared
    if arguments.shapes_only:
        taught = replace(
            prepared, cases=[replace(one, specimen=replace(one.specimen, image=None)) for one in prepared.cases]
        )
    folds = train_folds(taught, settings, workspace, arguments.fold, part_of(progress, 0.1, 0.9))
    folds = [replace(fold, held_out=split(prepared)[fold.number][1]) for fold in folds]
    folds = calibrated(None, folds, part_of(progress, 0.9, 1))[1]
    if arguments.save_folds:
        save_folds(folds, arguments.save_folds)
    return left_out, folds


def _report(left_out: dict[str, str], folds: list["Fold"], found: list["Measurement"]) -> None:
    from ..evaluation.measurements import summary
    from ..fitting.methods import METHODS
    from ..io.paths import quoted
    from .columns import aligned

    for name, reason in left_out.items():
        print(f"Not scored, {quoted(name)}: {reason}")
    own = all(one.clicks is not None for fold in folds for one in fold.held_out)
    print(f"{len(folds)} folds by subject, from", "the table's clicks." if own else "simulated clicks.")
    for method in dict.fromkeys(one.method for one in found):
        print("", METHODS[method].label, *aligned(list(summary([m for m in found if m.method == method]))), sep="\n")
