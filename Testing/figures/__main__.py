"""Measure the manual's accuracy tables and the shipped priors' model cards, and rewrite them in place."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from figures.measuring import Measurer
from figures.tables import PARTS, regenerate
from ShapePriorLib.cli.options import count
from ShapePriorLib.cli.parallel import add_parallel_options, parallelism
from ShapePriorLib.errors import ShapePriorError

parser = argparse.ArgumentParser(prog="python Testing/figures", description=__doc__)
add = parser.add_argument
add("data", type=Path, metavar="DATA", help="the folder of the public cohorts")
add("work", type=Path, metavar="WORK", help="holds the cohorts lung-left and lung-right; keeps folds and measurements")
add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=f"any of: {', '.join(PARTS)}")
add("--aorta", type=Path, metavar="DIR", help="the real CT and labels that docs/results.md names, for tubes")
add("--trial", type=count, metavar="N", help="measure N cases of each fold, print the tables and rewrite nothing")
add_parallel_options(parser)
options = parser.parse_args()

measurer, failures = Measurer(options.data.resolve(), options.work.resolve(), options.aorta, options.trial), []
with parallelism(options):
    for part in options.only:
        print(f"\n{part}", flush=True)
        try:
            regenerate(part, measurer)
        except ShapePriorError as error:
            failures.append(f"{part} was not regenerated. {error}")
sys.exit("\n".join(failures) or None)
