"""The panel in desktop Slicer, which `in_slicer.py` drives."""

import json
import subprocess
from pathlib import Path

from timing import row, within

HERE = Path(__file__).resolve().parent


def run(options, folder):
    if options.slicer is None:
        yield row("Desktop Slicer", "not run: pass `--slicer`")
        return
    modules, results = HERE.parents[1] / "ShapePrior", folder / "results.json"
    arguments = ["--no-splash", "--additional-module-paths", modules, "--python-script", HERE / "in_slicer.py"]
    subprocess.run([options.slicer, *arguments, results, options.data], check=True, capture_output=True)
    for one in json.loads(results.read_text())["results"]:
        yield within(f"Slicer: {one['name']}", one["ms"] / 1000, one["budget_ms"] and one["budget_ms"] / 1000)
