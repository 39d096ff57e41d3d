import shutil
from pathlib import Path

import numpy as np
import pytest
from batches import rows, stamps
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume


def test_a_row_and_a_mask_are_those_of_segmenting_the_case_alone(shapeprior, bean, bean_file, phantom_prior):
    Path("cohort.csv").write_text("image,landmarks,clicks\nscan.nrrd,absent.json,clicks.mrk.json\n")
    assert shapeprior("batch", "cohort.csv", "--prior", bean_file, "-o", "out", "-j", 1, "--modes", 3).status == 0
    fit, [row] = sp.segment(bean.volume, bean.landmarks, phantom_prior), rows()
    assert (row["case"], row["status"], row["side"]) == ("scan", "done", "left")
    assert row["verdict"] == str(fit.verdict) and float(row["volume_mL"]) == pytest.approx(fit.size().value, rel=1e-4)
    modes = [float(row[column]) for column in row if column.startswith("mode_")]
    np.testing.assert_allclose(modes, fit.coefficients()[:3], atol=1e-2)
    assert np.array_equal(sp.read_volume(f"out/{row['result']}").array, fit.mask().array)
    assert Path("out", row["overlay"]).read_bytes().startswith(b"\x89PNG")


def test_a_table_that_a_spreadsheet_saved_gives_the_same_results(batch):
    batch()
    expected, lines = rows(), Path("cohort.csv").read_text("utf-8-sig").replace('"', "").splitlines()
    shutil.rmtree("out")
    shutil.move("images", "Röntgen images")
    text = "\r\n".join(["\ufeffOur study;;", "", lines[0].title(), *lines[1:], ";;;;"]).replace(",", ";")
    Path("cohort.csv").write_bytes(text.replace("images/", "Röntgen images/").replace("/", "\\").encode())
    assert batch().status == 0 and rows() == expected


def test_bad_cases_spoil_no_other_and_are_tried_again(batch):
    whole = Path("images/patient100.nrrd").read_bytes()
    Path("images/patient100.nrrd").write_bytes(whole[:900])
    write_landmarks({"front": [0, 0, 0]}, "landmarks/patient101.mrk.json")
    result = batch()
    assert result.status == 3 and result.err.count("\n") == 2 and "Segmented 1 of 3" in result.out
    assert [row["status"] for row in rows()] == ["failed", "failed", "done"]
    assert "cut short" in rows()[0]["message"] and "three landmarks" in rows()[1]["message"] and len(stamps()) == 2
    Path("images/patient100.nrrd").write_bytes(whole)
    assert "Segmented 2 of 3 cases, 1 of them in an earlier run" in batch().out


def test_only_what_has_changed_is_done_again(batch):
    batch()
    before, table = stamps(), rows()
    assert "3 of them in an earlier run" in batch().out and (stamps(), rows()) == (before, table)
    write_landmarks({k: p + 0.5 for k, p in phantom(100, 2).landmarks.items()}, "landmarks/patient100.mrk.json")
    Path("out/masks/patient101.nii.gz").unlink()
    assert "1 of them in an earlier run" in batch().out
    assert [path for path, stamp in stamps().items() if stamp == before[path] and "102" not in path] == []
    assert "earlier run" not in batch("--method", "pca").out and rows()[2]["method"] == "pca"


def test_notes_that_someone_added_to_the_table_are_kept(batch):
    batch()
    assert "kept" not in batch("--modes", 2).out
    Path("out/results.csv").write_bytes(noted := Path("out/results.csv").read_bytes() + b"patient100 moved\n")
    assert "is kept as" in batch().out and len(rows()) == 3
    assert [path.read_bytes() for path in Path("out").glob("results-*")] == [noted]


def test_a_full_disk_leaves_the_earlier_results_whole(batch, refused, leaf_file, disk_with_room_for):
    batch()
    with disk_with_room_for(400):
        assert "Cannot write" in refused("batch", "cohort.csv", "--prior", leaf_file, "-o", "out", "-j1", "--no-refine")


def test_inputs_are_never_replaced(batch, refused, leaf_file):
    truth = Path("masks/patient100.nrrd").read_bytes()
    assert "would overwrite the input" in batch("-o", ".", "--format", "nrrd").err
    assert Path("masks/patient100.nrrd").read_bytes() == truth
    shutil.copy("cohort.csv", "results.csv")
    assert "would overwrite the input" in refused("batch", "results.csv", "--prior", leaf_file, "-o", ".")


def test_names_stay_text_in_paths_and_in_the_table(batch):
    names = ["=1+1", "../../escape", "a/b", "a:b"]
    lines = [f"{name},images/patient100.nrrd,landmarks/patient100.mrk.json" for name in names]
    Path("cohort.csv").write_text("\n".join(["case,image,landmarks", *lines]))
    assert batch("--format", "vtp").status == 0
    assert [row["case"] for row in rows()] == ["'=1+1", *names[1:]]
    assert {Path("out", row["result"]) for row in rows()} == set(Path("out/meshes").iterdir())
    assert len(stamps()) == 8


def test_detection_needs_only_images(batch, refused, leaf_file):
    Path("cohort.csv").write_text("image\nimages/patient100.nrrd\n")
    assert "--detect" in refused("batch", "cohort.csv", "--prior", leaf_file, "-o", "out")
    assert batch("--detect").status == 0 and len(sp.read_landmarks("out/detected/patient100.mrk.json")) == 5
    assert np.mean(sp.read_volume("out/masks/patient100.nii.gz").array != phantom(100, 2).mask.array) < 0.02


def test_a_tilted_gantrys_mask_is_saved_as_nrrd(shapeprior, bean, bean_file):
    sheared = bean.volume.ijk_to_ras.copy()
    sheared[:3, 2] += 0.05 * sheared[:3, 1]
    write_volume(sp.Volume(bean.volume.array, sheared), "scan.nrrd")
    Path("cohort.csv").write_text("image,landmarks\nscan.nrrd,clicks.mrk.json\n")
    assert shapeprior("batch", "cohort.csv", "--prior", bean_file, "-o", "out", "-j", 1).status == 0
    np.testing.assert_allclose(sp.read_volume("out/masks/scan.nrrd").ijk_to_ras, sheared, atol=1e-5)
