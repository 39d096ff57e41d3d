"""What an analysis writes, and what it leaves alone."""

import base64
import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from batches import contents, erase_half
from batches import rows as table_rows
from dents import bean, save_rows
from phantoms import write_phantoms
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.evaluation.analysis.folder import earlier_analyses
from ShapePriorLib.io.meshes import read_mesh, write_mesh
from ShapePriorLib.io.volumes import write_volume


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch, rows):
    monkeypatch.chdir(tmp_path)
    save_rows(rows, "cohort.csv")


def command(*options, table="cohort.csv", by="group", output="out"):
    return main(["analyse", table, "--by", by, "-o", output, "--jobs", "1", *options])


def visible(folder="out"):
    return {path: data for path, data in contents(folder).items() if path.parts[0][0] != "."}


def test_the_command_writes_the_map_the_scores_and_the_shapes(rows, capsys):
    assert command() == 0
    assert "'patient' minus 'control'" in capsys.readouterr().out
    loaded, fresh = sp.load_analysis("out"), sp.analyse("cohort.csv", "group")
    assert (loaded.members, loaded.comparison, loaded.summary()) == (fresh.members, fresh.comparison, fresh.summary())

    reader = vtkXMLPolyDataReader()
    reader.SetFileName("out/difference.vtp")
    reader.Update()
    arrays = reader.GetOutput().GetPointData()
    difference, p = (vtk_to_numpy(arrays.GetArray(name)) for name in ("difference_mm", "p_corrected"))
    mean, first, second = (read_mesh(f"out/{name}.vtp") for name in ("difference", "mean-first", "mean-second"))
    assert np.array_equal(p, fresh.p_corrected) and p[difference.argmin()] < 0.01
    assert -2 < difference.min() < -1.5 and mean.normals[difference.argmin(), 2] > 0.9
    assert difference == pytest.approx(((second.points - first.points) * mean.normals).sum(axis=1))

    world = np.array([np.loadtxt(f"out/particles/{row['case']}_world.particles") for row in rows]) * [-1, -1, 1]
    assert world[1::2].mean(axis=0) == pytest.approx(second.points, abs=1e-4)
    local, mesh = np.loadtxt("out/particles/p03_local.particles"), read_mesh("out/corresponded/p03.vtp")
    assert local * [-1, -1, 1] == pytest.approx(mesh.points, abs=1e-4)
    assert np.sort(mesh.points, axis=0) == pytest.approx(np.sort(bean(3, 2.0).points, axis=0))

    scores, modes = table_rows("out", "scores.csv"), table_rows("out", "modes.csv")
    assert [(row["case"], row["group"]) for row in scores] == [(row["case"], row["group"]) for row in rows]
    flat = (world - world.mean(axis=0)).reshape(12, -1)
    variances, directions = np.linalg.eigh(flat @ flat.T / 11)
    assert np.abs([float(row["mode_1"]) for row in scores]) == pytest.approx(
        np.abs(directions[:, -1]) * 11**0.5, abs=1e-3
    )
    assert float(modes[0]["sd_mm"]) == pytest.approx(np.sqrt(variances[-1] / 200), abs=1e-4)


def test_size_is_kept_or_removed(analysed, rows, tmp_path):
    for number, row in enumerate(rows):
        row["segmentation"] = tmp_path / f"{number}.vtp"
        write_mesh(bean(number, scale=0.8 if number % 2 else 1.0), row["segmentation"])
    kept, removed = analysed(rows), analysed(rows, keep_size=False)
    assert kept.significant.mean() > 0.9 and kept.difference_mm.max() < 0
    assert not removed.significant.any()
    assert removed.comparison.size_difference == pytest.approx((0.8**3 - 1) * bean(0).enclosed() / 1000, rel=0.1)
    assert removed.comparison.size_p < 0.01


def test_a_second_analysis_keeps_the_first_whole_with_its_edits(capsys):
    assert command() == command() == 0 and not earlier_analyses("out")
    Path("out/scores.csv").write_text("my own sums")
    first = visible()
    Path("out/particles/notes.txt").write_text("mine")
    assert command(by="age") == 0
    (archive,) = earlier_analyses("out")
    assert visible(archive) == first and str(archive) in capsys.readouterr().out
    assert [sp.load_analysis(folder).comparison.by for folder in (archive, "out")] == ["group", "age"]
    assert command() == command(by="age") == 0
    assert visible(archive) == first and len(earlier_analyses("out")) == 3
    assert Path("out/particles/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["scores.csv", "report.html", "analysis.npz", "corresponded/p01.vtp", "particles"])
def test_a_users_file_is_never_replaced(name, capsys):
    (path := Path("out", name)).parent.mkdir(parents=True)
    path.write_text("mine")
    assert command() == 1 and name in capsys.readouterr().err
    assert contents() == {Path(name): b"mine"}


def test_an_earlier_analysis_that_is_the_input_stays(rows, capsys):
    assert command() == 0
    before = visible()
    save_rows([row | {"segmentation": f"out/corresponded/{row['case']}.vtp"} for row in rows], "again.csv")
    assert command(table="again.csv") == 1 and "would overwrite the input" in capsys.readouterr().err
    assert visible() == before


def test_a_full_disk_leaves_the_earlier_analysis(disk_with_room_for):
    assert command() == 0
    before = visible()
    with disk_with_room_for(100_000):
        assert command(by="age") == 1
    assert visible() == before


def test_users_text_stays_text_and_the_page_needs_nothing_else(analysed, rows):
    attack = "</script><img src=x onerror=alert(1)>"
    rows = [row | {"group": attack if n % 2 else "=1+1"} for n, row in enumerate(rows)]
    rows[0]["case"], rows[1]["case"] = "../up", attack
    analysed(rows, output="out")
    page = Path("out/report.html").read_text("utf-8")
    assert attack not in page and "&lt;/script&gt;" in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="(.*?)"', page)} == {"data:", "#case"}
    assert set(re.findall(r'href="#(.*?)"', page)) == set(re.findall(r'<tr id="(.*?)"', page))
    (script,) = re.findall("<script>(.*?)</script>", page, re.DOTALL)
    assert base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() in page
    assert set(re.findall(r'element\("(.*?)"\)', script)) <= set(re.findall(r' id="(.*?)"', page))
    assert table_rows("out", "scores.csv")[0]["group"] == "'=1+1"
    assert len(list(Path("out/corresponded").iterdir())) == 12


def test_a_batchs_results_count_as_they_are_now(outline_prior, capsys):
    sp.save_prior(outline_prior, "leaf.shapeprior")
    cohort = table_rows(write_phantoms(Path("study"), 10, 2, first_seed=100).parent, "cohort.csv")
    cohort = [row | {"status": "ab"[n % 2], "label": "7"} for n, row in enumerate(cohort)]
    scan = sp.read_volume("study/images/patient101.nrrd")
    noise = np.random.default_rng(0).normal(150, 10, scan.array.shape).astype(np.float32)
    write_volume(sp.Volume(noise, scan.ijk_to_ras), "study/images/patient101.nrrd")
    Path("study/images/patient102.nrrd").unlink()
    table = str(save_rows(cohort, "study/cohort.csv"))
    assert main(["batch", table, "--prior", "leaf.shapeprior", "-o", "out", "--jobs", "1"]) == 3
    area_cm2, batch = erase_half(), visible()
    capsys.readouterr()

    assert command(table="out", by="status") == 0
    assert "Left out 'patient101': Its fit is unsupported." in capsys.readouterr().out
    found = sp.load_analysis("out")
    assert list(found.left_out) == ["patient101", "patient102"] and "'failed'" in found.left_out["patient102"]
    assert found.members[0].size == pytest.approx(area_cm2, rel=0.03)
    assert found.members[0].cells == {"status": "a", "edited": "yes", "label": "7"}
    assert Path(found.members[0].image).samefile("study/images/patient100.nrrd")
    assert batch.items() <= visible().items()

    shutil.copytree("out", "sent", ignore=shutil.ignore_patterns(".*"))
    assert sp.analyse("sent/results.csv", "status").t == pytest.approx(found.t)
    shutil.copy("out/unsupported/patient101.nii.gz", "out/masks")
    assert "unsupported" not in sp.analyse("out/results.csv", "status").left_out.get("patient101", "")


def test_an_analysis_is_shown_without_the_training_packages():
    assert command() == 0
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "joblib", "threadpoolctl", "tqdm", "filelock"]))
import ShapePriorLib as sp
assert len(sp.load_analysis(sys.argv[1]).regions()) == 1
"""
    subprocess.run([sys.executable, "-c", script, Path("out").absolute()], check=True, cwd=Path(sp.__file__).parents[1])
