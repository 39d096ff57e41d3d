"""Imports run one way, and fitting needs only what Slicer bundles."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
# A part of the library may import those before it. A subpackage that is listed counts on its own.
LAYERS = [
    "errors",
    "progress",
    "steps",
    "blas",
    "geometry",
    "shape",
    "boundary",
    "papers.baselines",
    "detection",
    "prior",
]
LAYERS += ["parts.prior", "io", "fitting", "parts", "demo", "boundary.training", "training", "evaluation", "papers"]
LAYERS += ["catalogue", "cli"]


def layer_of(name):
    return next((LAYERS.index(part) for part in (".".join(name[1:3]), name[1]) if part in LAYERS), None)


def imports(path):
    package = path.relative_to(ROOT).parent.parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = (*base, *(node.module.split(".") if node.module else ()))
            yield from ((*module, alias.name) for alias in node.names)


def files(pattern):
    found = sorted(ROOT.glob(pattern))
    assert found
    return found


def test_the_library_imports_toward_geometry_only():
    upward = [
        f"{path.relative_to(ROOT)} imports {'.'.join(name)}"
        for path in files("ShapePriorLib/**/*.py")
        if not (module := path.relative_to(ROOT).with_suffix("").parts)[1].startswith("__")
        for name in imports(path)
        if name[0] == "ShapePriorLib" and (layer_of(name) or 0) > layer_of(module)
    ]
    assert not upward


@pytest.mark.parametrize(
    ("pattern", "forbidden"),
    [("ShapePriorLib/**/*.py", ("slicer", "qt", "ctk", "Scene", "Panel")), ("*/*Scene/*.py", ("qt", "ctk", "Panel"))],
)
def test_lower_packages_know_nothing_of_higher_ones(pattern, forbidden):
    assert not [(path.name, name) for path in files(pattern) for name in imports(path) if name[0].endswith(forbidden)]


def test_fitting_detecting_and_saving_work_without_the_training_packages(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "joblib", "threadpoolctl", "tqdm", "matplotlib"]))
import ShapePriorLib as sp
from ShapePriorLib.demo import demo_volume
volume, prior = demo_volume(), sp.load_prior("hippocampus")
landmarks = sp.detect_landmarks(volume, prior, "left")
for method in ("shapeforest", "ssc"):
    fit = sp.segment(volume, landmarks, prior, method)
    fit.save(sys.argv[1] + f"/{method}.seg.nrrd")
    assert fit.verdict.supported and 2 < fit.size().value < 6
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=ROOT)
    assert len(list(tmp_path.iterdir())) == 2
