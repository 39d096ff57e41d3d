"""Reviewing a batch: the table follows each decision, and the decisions outlast the next run."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from batches import cells, contents, erase_half, rows
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.evaluation.analysis.sources import read_study
from ShapePriorLib.evaluation.batch_cohort import cases_in
from ShapePriorLib.evaluation.batch_folder import claimed
from ShapePriorLib.evaluation.worklist import Worklist
from ShapePriorLib.io.volumes import write_volume


def opened(number):
    worklist = Worklist("out")
    case = worklist.outcomes()[number].case
    return worklist, case, worklist.fit_of(case, sp.read_volume(case.image))


def bulged(fit):
    return sp.revise(fit, [fit.mesh.points[0] + 0.25 * (fit.mesh.points[0] - fit.mesh.points.mean(axis=0))])


def blank_second_scan():
    volume = phantom(101, 2).volume
    noise = np.random.default_rng(0).normal(100, 10, volume.array.shape).astype(np.float32)
    write_volume(replace(volume, array=noise), "images/patient101.nrrd")


def test_the_worst_case_comes_first_and_opens_with_the_fit_of_its_mask(batch):
    blank_second_scan()
    batch()
    entries = Worklist("out").entries()
    assert entries[0].case.name == "patient101"
    assert [one.facts["quality"] for one in entries] == sorted(map(float, cells("quality")))
    fit = opened(0)[2]
    np.testing.assert_array_equal(fit.mask().array, sp.read_volume("out/masks/patient100.nii.gz").array)


def test_decisions_reach_the_table_and_the_analysis_and_outlast_other_options(batch):
    batch()
    before, first_mask = rows(), Path("out/masks/patient100.nii.gz").read_bytes()
    worklist, case, fit = opened(0)
    worklist.accept(case, corrected := bulged(fit))
    worklist.accept(opened(1)[1])
    worklist.reject(opened(2)[1])
    assert cells("review") == ["accepted", "accepted", "rejected"] and cells("edited") == ["yes", "no", "no"]
    assert cells("status") == ["done", "done", "rejected"] and cells("area_cm2")[1:] == [before[1]["area_cm2"], ""]
    assert float(cells("area_cm2")[0]) == pytest.approx(corrected.size().value, rel=1e-4)
    assert float(cells("area_cm2")[0]) > float(before[0]["area_cm2"])
    np.testing.assert_array_equal(corrected.mask().array, sp.read_volume("out/masks/patient100.nii.gz").array)
    np.testing.assert_array_equal(opened(0)[2].corrections, corrected.corrections)
    assert first_mask in contents("out/earlier").values()
    assert list(read_study("out").left_out) == ["patient102"]

    table, masks = rows(), contents("out/masks")
    assert batch().status == 0 and rows() == table
    batch("--image-weight", 0)
    assert cells("review") == ["accepted", "accepted", ""] and cells("mode_1")[:2] == ["", ""]
    assert [masks[name] == content for name, content in sorted(contents("out/masks").items())] == [True, True, False]


def test_an_edit_after_a_decision_is_measured_and_must_be_reviewed_again(batch):
    batch()
    worklist, case, _ = opened(0)
    worklist.accept(case)
    area = erase_half()
    worklist.write_table()
    assert [rows()[0][column] for column in ("review", "edited", "quality")] == ["", "yes", ""]
    edited = Path("out/masks/patient100.nii.gz").read_bytes()
    worklist.accept(case)
    assert cells("review")[0] == "accepted" and float(cells("area_cm2")[0]) == pytest.approx(area, rel=1e-4)
    assert Path("out/masks/patient100.nii.gz").read_bytes() == edited


def test_an_accepted_fit_counts_though_it_was_unsupported(batch):
    blank_second_scan()
    batch()
    assert cells("status")[1] == "unsupported"
    worklist, case, _ = opened(1)
    worklist.accept(case)
    assert [rows()[1][column] for column in ("status", "edited", "result")] == ["done", "no", "masks/patient101.nii.gz"]
    assert cells("area_cm2")[1] and batch().status == 0


def test_a_failed_case_is_outlined_by_hand_and_painted(batch):
    Path("landmarks/patient100.mrk.json").write_text("{")
    batch()
    worklist, case, fit = opened(0)
    assert fit is None and worklist.entries()[0].status == "failed"
    with pytest.raises(sp.ShapePriorError, match="no outline"):
        worklist.accept(case)
    one = phantom(100, 2)
    worklist.accept(case, sp.segment(one.volume, one.landmarks, worklist.prior), painted=one.mask)
    assert [rows()[0][column] for column in ("status", "review", "edited")] == ["done", "accepted", "yes"]
    assert float(cells("area_cm2")[0]) == pytest.approx(one.mask.array.sum() * 0.6 * 0.7 / 100, rel=1e-4)
    table = rows()
    assert batch().status == 0 and rows() == table


def test_a_decision_is_kept_while_a_batch_runs_and_when_the_study_moves(batch, tmp_path):
    batch()
    worklist, case, _ = opened(0)
    with claimed(worklist.folder):
        worklist.reject(case)
    assert cells("review")[0] == ""
    for name in "out", "images":
        shutil.move(name, tmp_path / "moved" / name)
    moved = Worklist("moved/out")
    moved.write_table()
    assert cells("review", "moved/out") == ["rejected", "", ""]
    assert [one.case.image.is_file() for one in moved.entries()] == [True] * 3


def test_folders_of_several_scans_are_groups(tmp_path):
    for name in "controls/a", "controls/b", "patients/c":
        write_volume(phantom(0, 2).volume, tmp_path / f"{name}.nrrd")
    assert [dict(case.own_columns)["folder"] for case in cases_in(tmp_path, 2)[0]] == ["controls"] * 2 + ["patients"]
