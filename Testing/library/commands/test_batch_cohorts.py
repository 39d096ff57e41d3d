"""What a batch takes for its cases, and which of them it keeps apart."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from batches import cells, erase_half, rows
from dicom_files import save_series
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib import demo
from ShapePriorLib.evaluation.batch_cohort import cases_in
from ShapePriorLib.io.volumes import write_volume


def test_an_unsupported_fit_is_kept_apart_until_someone_corrects_it(batch):
    batch()
    scan = phantom(100, 2).volume
    noise = np.random.default_rng(0).normal(100, 10, scan.array.shape)
    write_volume(sp.Volume(noise, scan.ijk_to_ras), "images/patient100.nrrd")
    result, row = batch(), rows()[0]
    assert result.status == 3 and "kept apart" in result.out and cells("status") == ["unsupported", "done", "done"]
    assert row["area_cm2"] == row["mode_1"] == "" and float(row["unsupported_area_cm2"]) > 0
    assert row["result"] == "unsupported/patient100.nii.gz" and not Path("out/masks/patient100.nii.gz").exists()
    for place in ("out/masks/patient100.nii.gz", "out/unsupported/patient100.nii.gz"):
        area = erase_half("out/unsupported/patient100.nii.gz", saved_as=place)
        assert batch().status == 0 and (rows()[0]["edited"], rows()[0]["unsupported_area_cm2"]) == ("yes", "")
        assert float(rows()[0]["area_cm2"]) == pytest.approx(area, rel=1e-5) and f"out/{rows()[0]['result']}" == place
        Path(place).unlink()


def test_a_side_in_doubt_is_kept_apart_and_not_named(shapeprior, bean_file, ambiguous_clicks):
    Path("cohort.csv").write_text("image,landmarks\nscan.nrrd,clicks.mrk.json\n")
    command = ["batch", "cohort.csv", "--prior", bean_file, "-o", "out", "-j1", "--no-refine"]
    assert shapeprior(*command).status == 3 and cells("side") == cells("volume_mL") == [""]
    assert "Not checked" in shapeprior(*command, "--side", "left").out and cells("status") == ["done"]
    assert cells("side") == ["left"] and not list(Path("out/unsupported").iterdir())
    assert "the other side" in shapeprior(*command, "--side", "right").err and cells("side") == ["left"]


def test_the_table_keeps_the_cohorts_own_columns(batch):
    files = "images/patient100.nrrd;landmarks/patient100.mrk.json"
    Path("cohort.csv").write_text(f"Âge;Status;image;landmarks;label;note\n071;ill;{files};AD;=1+1\n")
    assert batch().status == 0
    expected = {"Âge": "071", "cohort_Status": "ill", "status": "done", "label": "AD", "note": "'=1+1"}
    assert expected.items() <= rows()[0].items()


def test_a_folder_gives_what_its_table_does(batch, refused, leaf_file):
    batch(), batch("--detect", "-o", "detected")
    assert batch("-o", "images/out", cohort="images").status == 0 and rows("images/out") == rows("detected")
    shutil.copytree("landmarks", "images", dirs_exist_ok=True)
    shutil.copy("masks/patient100.nrrd", "images/patient100_seg.nrrd")
    assert "patient100_seg" in batch("-o", "images/out", cohort="images").out and rows("images/out") == rows()
    assert "folder of their own" in refused("batch", "images", "--prior", leaf_file, "-o", "images")
    assert "holds no scans" in refused("batch", "landmarks", "--prior", leaf_file, "-o", "new")


def test_scans_are_found_below_a_folder(tmp_path):
    save_series(tmp_path / "p1" / "CT", phantom(100).volume)
    names = ["p1/CT.mrk.json", "p2.nii.gz", "p2_L.fcsv", "P2-right.mrk.json", "p3/t1.nrrd", "p3/t1.json", "p3/t1.png"]
    for name in [*names, "labelsTr/p2.nii.gz", "p2.seg.nrrd", "._p2.nii.gz", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    cases, masks = cases_in(tmp_path, 3)
    assert {case.name: (case.subject, case.image.name, case.landmarks and case.landmarks.name) for case in cases} == {
        "p1_CT": ("p1_CT", "CT", "CT.mrk.json"),
        "p2_left": ("p2", "p2.nii.gz", "p2_L.fcsv"),
        "p2_right": ("p2", "p2.nii.gz", "P2-right.mrk.json"),
        "p3_t1": ("p3_t1", "t1.nrrd", None),
    }
    assert masks == [tmp_path / "labelsTr/p2.nii.gz"]
    (tmp_path / "p2.nrrd").touch()
    with pytest.raises(sp.ShapePriorError, match="cases of one name"):
        cases_in(tmp_path, 3)


def test_both_sides_of_a_folder_of_brains(shapeprior):
    Path("brains").mkdir()
    shutil.copy(demo.DEMO_IMAGE, "brains/icbm.nii.gz")
    assert shapeprior("batch", "brains", "--prior", "hippocampus", "--side", "both", "-o", "out", "-j1").status == 0
    assert (cells("case"), cells("subject")) == (["icbm_left", "icbm_right"], ["icbm", "icbm"])
    for row, sign in zip(rows(), (-1, 1), strict=True):
        mask = sp.read_volume(f"out/{row['result']}")
        centre = mask.ijk_to_ras @ [*np.argwhere(mask.array).mean(axis=0), 1]
        assert sign * centre[0] > 15 and 2 < float(row["volume_mL"]) < 6 and row["case"].endswith(row["side"])


def test_both_sides_need_a_paired_organ_and_landmarks_for_each(batch, refused, leaf_file, bean_file):
    command = ["batch", "cohort.csv", "--side", "both", "-o", "out", "--prior"]
    assert "not paired" in refused(*command, leaf_file) and "needs --detect" in refused(*command, bean_file)
