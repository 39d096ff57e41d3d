"""Time ShapePrior beside its peers and against its budgets: `python Testing/benchmarks --help`."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("solver", "forest", "correspondence", "grow_cut", "library", "commands", "training", "growth", "desktop")
ON_REQUEST = ("any_organ",)

parser = argparse.ArgumentParser(prog="python Testing/benchmarks", description=__doc__.split(":")[0])
parser.add_argument("--only", nargs="+", choices=PARTS + ON_REQUEST, default=PARTS, help="the last runs only if named")
parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
parser.add_argument("--slicer", type=Path, help="desktop Slicer's launcher; without it, that part is left out")
parser.add_argument("--liver-folds", type=Path, help="saved by 'shapeprior evaluate'; without them they are trained")
parser.add_argument("--sam", nargs="+", metavar="SUBJECT", help="of abdomen_mr, for Segment Anything: 3 minutes each")
options = parser.parse_args()

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print("| Work | ShapePrior | Beside | Ratio | Target |\n|---|---|---|---|---|", flush=True)
for part in options.only:
    with tempfile.TemporaryDirectory() as folder:
        for row in import_module(part).run(options, Path(folder)):
            print(row, flush=True)
