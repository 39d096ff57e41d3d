"""Whatever happens between two runs of a batch, no work is lost, and the table describes the masks."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import SimpleITK as sitk
from batches import cells, contents, erase_half, rows, stamps
from dicom_files import save_series
from phantoms import phantom, write_phantoms

import ShapePriorLib as sp
from ShapePriorLib.evaluation import batch as library
from ShapePriorLib.evaluation import batch_case
from ShapePriorLib.evaluation.batch_inputs import code_digest, scan_digest
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.meshes import read_mesh, write_mesh
from ShapePriorLib.io.volumes import write_volume

MASK = Path("out/masks/patient100.nii.gz")


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: [monkeypatch.setattr(module, "code_digest", lambda: "newer") for module in (library, batch_case)]


def test_an_edited_mask_is_measured_and_outlives_new_options_and_new_code(batch, upgrade):
    batch()
    area, edit = erase_half(), MASK.read_bytes()
    assert "3 of them in an earlier run" in batch().out and cells("edited") == ["yes", "no", "no"]
    upgrade()
    assert "3 of 3 cases, 1 of them in an earlier run" in batch().out
    assert batch("--method", "pca").status == 0 and cells("method") == ["ssc", "pca", "pca"]
    assert MASK.read_bytes() == edit and float(rows()[0]["area_cm2"]) == pytest.approx(area, rel=1e-5)
    assert rows()[0]["mode_1"] == "" != rows()[1]["mode_1"]
    MASK.unlink()
    assert batch("--method", "pca").status == 0 and (rows()[0]["method"], rows()[0]["edited"]) == ("pca", "no")


def test_an_edited_mesh_is_measured_and_a_mask_that_was_only_saved_again_is_no_edit(batch):
    batch("--format", "nii.gz", "--format", "vtp")
    before, mesh = rows(), read_mesh("out/meshes/patient101.vtp")
    write_mesh(mesh.moved_to(mesh.points / 2), "out/meshes/patient101.vtp")
    (image := sitk.ReadImage(MASK)).SetMetaData("descrip", "looked at")
    sitk.WriteImage(sitk.Cast(image, sitk.sitkInt16), MASK)
    assert batch().status == 0 and rows()[0] == before[0] and rows()[1]["edited"] == "yes"
    assert float(rows()[1]["area_cm2"]) == pytest.approx(float(before[1]["area_cm2"]) / 4, rel=1e-4)


def test_an_edit_that_cannot_be_read_or_is_of_another_scan_is_kept_and_named(batch):
    batch()
    erase_half(), Path("out/masks/patient101.nii.gz").write_bytes(b"an hour's work")
    before = contents("out/masks")
    shutil.copy("images/patient102.nrrd", "images/patient100.nrrd")
    assert batch().status == 3 and cells("status") == ["outdated", "failed", "done"]
    assert "another scan" in rows()[0]["message"] and "cannot be measured" in rows()[1]["message"]
    assert rows()[1]["area_cm2"] == "" and contents("out/masks") == before


def test_a_mask_that_is_edited_while_its_case_is_fitted_again_is_kept(batch, monkeypatch):
    batch()
    edits, segment = [], batch_case.segment
    monkeypatch.setattr(batch_case, "segment", lambda *a, **k: edits.append(erase_half()) or segment(*a, **k))
    assert batch("--method", "pca").status == 0 and float(rows()[0]["area_cm2"]) == pytest.approx(edits[0], rel=1e-5)


def test_adjusted_landmarks_stay_when_their_case_is_fitted_again(batch):
    batch("--detect")
    write_landmarks(phantom(100, 2).landmarks, path := Path("out/detected/patient100.mrk.json"))
    adjusted = path.read_bytes()
    assert batch("--detect", "--no-refine").status == 0 and path.read_bytes() == adjusted


def test_what_a_run_replaces_is_kept_with_its_table(batch):
    batch()
    before = contents("out", "masks/*") | contents("out", "*.csv")
    assert "are kept in" in batch("--no-refine").out
    assert [contents(folder) for folder in Path("out/earlier").iterdir()] == [before]


def test_another_format_is_added_to_those_that_are_there(batch):
    batch()
    masks = contents("out/masks")
    assert batch("--format", "vtp").status == 0 and len(contents("out/meshes")) == 3
    assert contents("out/masks") == masks and not Path("out/earlier").exists()


@pytest.mark.parametrize("same_names", [False, True])
def test_a_second_cohort_is_refused(batch, refused, leaf_file, tmp_path, same_names):
    batch()
    table = write_phantoms(tmp_path / "site B", count=3, dimension=2, first_seed=200)
    if same_names:
        table.write_text(table.read_text("utf-8-sig").replace('"patient2', '"patient1'))
    assert "another cohort" in refused("batch", table, "--prior", leaf_file, "-o", "out", "-j1")


def test_another_organ_in_the_same_scans_is_refused(batch, refused, leaf_file, outline_prior):
    batch()
    sp.save_prior(replace(outline_prior, protocol=replace(outline_prior.protocol, name="petal")), "petal.shapeprior")
    assert "another organ, 'leaf'" in refused("batch", "cohort.csv", "--prior", "petal.shapeprior", "-o", "out")
    for seed in (100, 101, 102):
        beside = {name: point + 20 for name, point in phantom(seed, 2).landmarks.items()}
        write_landmarks(beside, f"others/patient{seed}.mrk.json")
    Path("others.csv").write_text(Path("cohort.csv").read_text("utf-8-sig").replace("landmarks/", "others/"))
    assert "the other side" in refused("batch", "others.csv", "--prior", leaf_file, "-o", "out")


def test_a_cohort_may_grow_and_shrink(batch, tmp_path):
    batch()
    before = rows()
    write_phantoms(tmp_path, count=3, dimension=2, first_seed=101)
    assert "2 of them in an earlier run" in batch().out and rows()[:2] == before[1:]
    assert rows(table="unlisted.csv") == before[:1] and MASK.exists()
    write_phantoms(tmp_path, count=4, dimension=2, first_seed=100)
    assert "4 of them in an earlier run" in batch().out and not Path("out/unlisted.csv").exists()


@pytest.mark.parametrize("moved", [["images", "landmarks", "cohort.csv", "out"], ["images", "landmarks", "cohort.csv"]])
def test_a_study_that_was_moved_is_not_fitted_again(batch, moved):
    batch(), erase_half(), batch()
    before, out = rows(), "renamed/out" if "out" in moved else "out"
    Path("renamed").mkdir()
    for name in moved:
        shutil.move(name, "renamed")
    result = batch("-o", out, cohort="renamed/cohort.csv")
    assert result.status == 0 and "3 of them in an earlier run" in result.out and rows(out) == before


def test_a_scan_of_several_files_is_known_by_its_content(tmp_path):
    scan = phantom(100).volume
    first, *_ = save_series(tmp_path / "here", scan)
    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copyfile)
    (tmp_path / "there" / "notes.txt").write_text("moved")
    save_series(tmp_path / "other", sp.Volume(scan.array + 1, scan.ijk_to_ras))
    assert scan_digest(first) == scan_digest(tmp_path / "there") != scan_digest(tmp_path / "other")


@pytest.mark.parametrize("away", [["images"], ["images", "landmarks"]])
def test_a_finished_table_outlives_inputs_that_are_out_of_reach(batch, away):
    batch()
    table, areas, before = Path("out/results.csv").read_bytes(), cells("area_cm2"), stamps()
    for name in away:
        shutil.move(name, f"{name} unplugged")
    result = batch()
    assert result.status == 0 and "cannot be reached" in result.out and Path("out/results.csv").read_bytes() == table
    assert batch("--method", "pca").status == 3 and set(cells("status")) == {"outdated"} and cells("area_cm2") == areas
    for name in away:
        shutil.move(f"{name} unplugged", name)
    assert batch().status == 0 and Path("out/results.csv").read_bytes() == table and stamps() == before


def test_the_digest_follows_all_code_and_data_but_not_their_place(tmp_path):
    root = Path(sp.__file__).parent
    copy = shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    digests = [code_digest.__wrapped__(copy)]
    for part in ("fitting", "shape", "boundary", "detection", "evaluation", "data"):
        with max(filter(Path.is_file, (copy / part).iterdir())).open("ab") as file:
            file.write(b"\n")
        digests.append(code_digest.__wrapped__(copy))
    assert digests[0] == code_digest() and len(set(digests)) == len(digests)


def test_a_folder_of_version_0_1_loses_nothing(batch, refused, leaf_file, tmp_path):
    batch("--method", "pca")
    for path in Path("out/.resume").glob("patient*.json"):
        record = json.loads(path.read_text())
        result = {part: record["result"][part] for part in ("facts", "coefficients")}
        path.write_text(json.dumps({"key": "old", "result": result, "files": record["files"], "earlier": []}))
    table = write_phantoms(tmp_path / "site B", count=3, dimension=2, first_seed=200)
    table.write_text(table.read_text("utf-8-sig").replace('"patient2', '"patient1'))
    assert "another cohort" in refused("batch", table, "--prior", leaf_file, "-o", "out", "-j1")
    area, areas = erase_half(), cells("area_cm2")
    before = contents("out", "masks/*") | contents("out", "*.csv")
    assert batch().status == 0 and cells("method") == ["pca", "ssc", "ssc"]
    assert float(rows()[0]["area_cm2"]) == pytest.approx(area, rel=1e-5) and cells("area_cm2")[1:] != areas[1:]
    assert set(before.values()) <= set(contents().values()) and MASK.read_bytes() == before[MASK.relative_to("out")]
    write_volume(phantom(105, 2).volume, "images/patient100.nrrd")
    assert batch().status == 3 and "another scan" in rows()[0]["message"]
