"""`shapeprior experiment`: repeat an experiment of the ShapeForest or the SSC paper."""

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import require
from ..progress import Progress, part_of
from .options import Commands, add_command, count
from .parallel import add_parallel_options, parallelism
from .progress import progress_bar

if TYPE_CHECKING:
    from ..papers.experiments.summary import Result

NAMES = {
    "reconstruction": "ShapeForest's Table 1 and Figure 6: reconstruction error and specificity.",
    "segmentation": "ShapeForest's Table 2: the error before and after refinement.",
    "forest": "ShapeForest's Figure 5: five parameters of the forest.",
    "wrong-landmarks": "SSC's Figure 4: overlap from clean, missing and grossly wrong landmarks.",
    "low-dose": "SSC against shape model search, on simulated low-dose copies of CTs.",
    "landmarks": "The error against the number of landmarks.",
    "cases": "The error against the number of training cases.",
    "clicks": "The error when clicks are exact, twice as far off, or not on the surface.",
}


def add_parser(commands: Commands) -> argparse.ArgumentParser:
    parser = add_command(commands, "experiment", "Repeat an experiment of the papers, cross-validated by subject.")
    experiments = parser.add_subparsers(title="experiments", metavar="NAME", dest="experiment", required=True)
    for name, summary in NAMES.items():
        one = add_command(experiments, name, summary)
        add = one.add_argument
        add("cohorts", nargs="+", type=Path, metavar="COHORT.csv")
        add("--output", "-o", type=Path, required=True, metavar="DIR", help="for NAME.csv, NAME-cases.csv and NAME.png")
        add("--twenty", type=Path, metavar="COHORT.csv", help="run this cohort with 20 landmarks too")
        add("--folds", type=Path, metavar="DIR", help="saved folds, in a folder for each cohort; made if absent")
        add("--effort", type=float, default=1.0, help="scales the time that new folds spend on the images (default: 1)")
        add("--scans", type=count, metavar="N", help="refine on at most this many scans of each fold")
        add_parallel_options(one)
    return parser


def run(arguments: argparse.Namespace) -> None:
    require(find_spec("matplotlib"), "Experiments need Matplotlib. Install it with: pip install matplotlib")
    from ..io.cohort import read_cohort
    from ..io.outputs import check_outputs
    from ..io.paths import quoted
    from ..io.tables import write_table
    from ..papers.experiments.catalogue import EXPERIMENTS
    from ..papers.experiments.parts import label_of
    from ..papers.experiments.plots import save_plot
    from ..papers.experiments.summary import as_text, summarise

    name, experiment = arguments.experiment, EXPERIMENTS[arguments.experiment]
    tables = list(dict.fromkeys(table.resolve() for table in [*arguments.cohorts, arguments.twenty] if table))
    labels = [label_of(table) for table in tables]
    for table, label in zip(tables, labels, strict=True):
        require(labels.count(label) == 1, f"Two cohorts are called {quoted(label)}. Rename a table or its folder.")
        has_scans = any(case.image for case in read_cohort(table))
        require(has_scans or name != "low-dose", f"{quoted(table)} lists no images, and this experiment needs CTs.")
    outputs = [arguments.output / f"{name}{ending}" for ending in (".csv", "-cases.csv", ".png")]
    check_outputs(outputs, tables)

    results = []
    with parallelism(arguments), progress_bar() as progress:
        for done, (table, label) in enumerate(zip(tables, labels, strict=True)):
            share = part_of(progress, done / len(tables), (done + 1) / len(tables), f"{label}: ")
            results += _measure(arguments, table, label, share)
    require(results, "No case has a usable image, and this experiment needs some.")
    summaries = summarise(results, experiment.baseline)
    write_table([summary.row() for summary in summaries], outputs[0])
    write_table([vars(result) for result in results], outputs[1])
    save_plot(summaries, experiment.title, experiment.axis or "", experiment.axis is not None, outputs[2])
    print(as_text(summaries, experiment.baseline))
    print(f"\nWrote {', '.join(map(str, outputs))}")


def _measure(arguments: argparse.Namespace, table: Path, label: str, progress: Progress) -> "list[Result]":
    from ..papers.experiments.catalogue import EXPERIMENTS, run_experiment
    from ..papers.experiments.more_landmarks import PAPER_COUNT, with_more_landmarks
    from ..papers.experiments.parts import open_parts
    from ..training.learn import Settings

    experiment, folder = EXPERIMENTS[arguments.experiment], arguments.folds
    if folder and not (len(arguments.cohorts) == 1 and any(folder.glob("fold*.shapeprior"))):
        folder = folder / label
    settings = Settings(effort=arguments.effort, detector=False)
    parts = open_parts(table, settings, experiment.uses_images, folder, part_of(progress, 0, 0.5))
    variants = {label: parts} if table in [one.resolve() for one in arguments.cohorts] else {}
    if arguments.twenty and table == arguments.twenty.resolve():
        variants[f"{label}, {PAPER_COUNT} landmarks"] = [with_more_landmarks(part) for part in parts]
    results = []
    for done, (name, variant) in enumerate(variants.items()):
        share = part_of(progress, 0.5 + done / len(variants) / 2, 0.5 + (done + 1) / len(variants) / 2)
        results += run_experiment(experiment, name, variant, arguments.scans, share)
    return results
