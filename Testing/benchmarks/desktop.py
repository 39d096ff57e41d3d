"""The panel in desktop Slicer, which `in_slicer.py` drives."""

import json
import subprocess
from pathlib import Path

from busy import unlimited
from growth import prior_of
from timing import by_column, ratio, shown

import ShapePriorLib as sp

HERE = Path(__file__).resolve().parent
HEADER = "Action", "Hippocampus", "Liver"


def cell(result):
    if "ratio" in result:
        return ratio(result["ratio"])
    return shown(result["s"]) + (f" ({1000 * result['pause_s']:.0f})" if "pause_s" in result else "")


def run(options, folder):
    modules, results = HERE.parents[1] / "ShapePrior", folder / "results.json"
    sp.save_prior(prior_of(2000, options.data), many := folder / "many.shapeprior")
    arguments = ["--no-splash", "--additional-module-paths", modules, "--python-script", HERE / "in_slicer.py"]
    ended = subprocess.run(
        [options.slicer, *arguments, results, options.data, many], capture_output=True, env=unlimited()
    )
    if ended.returncode:
        raise RuntimeError(f"The benchmark failed in Slicer:\n{(ended.stdout + ended.stderr).decode(errors='replace')}")
    organs = json.loads(results.read_text()).values()
    yield from by_column([{action: cell(result) for action, result in organ.items()} for organ in organs])
