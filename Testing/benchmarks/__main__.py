"""Time ShapePrior in Slicer, the library and the command line, and beside its peers."""

import argparse
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "Testing"))

from doc_tables import write_table  # noqa: E402

# Each is a table of the page, and the modules that give its rows.
TABLES = {
    "slicer": ["desktop"],
    "library": ["library"],
    "commands": ["commands"],
    "peers": ["grow_cut", "solver", "correspondence", "forest"],
    "growth": ["growth"],
}
ON_REQUEST = {"any": ["any_organ"], "sam": ["segment_anything"]}

parser = argparse.ArgumentParser(prog="python Testing/benchmarks", description=__doc__)
parser.add_argument(
    "--only", nargs="+", choices=TABLES | ON_REQUEST, default=list(TABLES), help="the last two run only if named"
)
parser.add_argument("--write", action="store_true", help="put the tables into docs/performance.md")
parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data", help="the folder of public cohorts")
parser.add_argument("--slicer", type=Path, help="desktop Slicer's launcher; without it, that table is left out")
parser.add_argument("--liver-folds", type=Path, help="saved by 'shapeprior evaluate'; without them they are trained")
options = parser.parse_args()

print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
with tempfile.TemporaryDirectory() as folder:
    for table in options.only:
        if table == "slicer" and options.slicer is None:
            print("\nDesktop Slicer was not timed: pass --slicer.")
            continue
        start, rows, modules = perf_counter(), [], list(map(import_module, (TABLES | ON_REQUEST)[table]))
        print("", " | ".join(modules[0].HEADER), sep="\n", flush=True)
        for module in modules:
            for row in module.run(options, Path(folder)):
                rows.append(row)
                print(" | ".join(row), flush=True)
        print(f"({table}: {perf_counter() - start:.0f} s)")
        if options.write:
            write_table(ROOT / "docs" / "performance.md", table, modules[0].HEADER, rows)
