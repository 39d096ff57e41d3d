import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ShapePriorLib as sp
from ShapePriorLib import demo
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.io.prior_file import shipped_priors


def test_the_demo_finds_each_hippocampus_on_its_own_side(shapeprior):
    result = shapeprior("demo", "-o", "out")
    assert result.status == 0 and result.out.count("Verdict:   supported") == 3
    assert "14 of 14 parts" in result.out and len(np.unique(sp.read_volume("out/subcortical.seg.nrrd").array)) == 15
    scan = sp.read_volume("out/t1.nii.gz")
    for side, sign in (("left", -1), ("right", 1)):
        mask = sp.read_volume(f"out/{side}-hippocampus.nii.gz")
        centre = apply_affine(mask.ijk_to_ras, np.argwhere(mask.array).mean(axis=0))
        printed = float(re.search(rf"{side.title()} hippocampus: ([\d.]+) mL", result.out)[1])
        assert np.allclose(mask.ijk_to_ras, scan.ijk_to_ras) and mask.array.shape == scan.array.shape
        assert np.linalg.norm(centre - [26 * sign, -21, -14]) < 5
        assert 3 < printed < 5.5 and mask.array.sum() / 1000 == pytest.approx(printed, rel=0.03)

    # The patient's left is on the right of an axial slice, in the prior's colour.
    axial = np.asarray(Image.open("out/overlay.png"))[:300, :300].astype(int)
    assert np.nonzero(axial[..., 0] - axial[..., 2] > 100)[1].min() > 150
    assert np.nonzero(axial[..., 2] - axial[..., 0] > 100)[1].max() < 150


def test_the_demo_keeps_a_users_own_scan(refused):
    Path("t1.nii.gz").write_bytes(b"a patient")
    assert "not its own" in refused("demo", "-o", ".")


def test_every_shipped_file_has_its_notice():
    notice = (demo.DEMO_IMAGE.parent / "NOTICE.txt").read_text()
    for name in [*(f"{prior}.shapeprior" for prior in shipped_priors()), demo.DEMO_IMAGE.name]:
        assert name in notice


def test_help_imports_nothing_heavy():
    script = "import sys, ShapePriorLib.cli.main as m; m.build_parser().format_help(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "ShapePriorLib.cli.batch" in modules
    assert not {"numpy", "scipy", "vtkmodules", "SimpleITK", "sklearn", "joblib", "tqdm", "PIL"} & set(modules)
