"""`shapeprior train`, from files to a prior that segments."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from extreme_clicks import extreme_clicks
from glands import gland, write_glands

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.learn import Settings
from ShapePriorLib.training.preparation import prepare
from ShapePriorLib.training.validation import save_folds, train_folds
from ShapePriorLib.training.workspace import Workspace


def test_folders_of_thick_slices_without_landmarks_give_a_prior_for_other_subjects(tmp_path, capsys):
    write_glands(tmp_path, 8, field_mm=90)
    folders = [f"--segmentations={tmp_path / 'labels'}", f"--images={tmp_path / 'images'}"]
    output = tmp_path / "gland.shapeprior"
    assert not main(["train", *folders, "--vertices=400", "--effort=0.3", "--validation=none", "-j1", f"-o{output}"])
    assert "Case03_segmentation.nii.gz  Case03.nii" in capsys.readouterr().out
    prior, rng, scores = sp.load_prior(output), np.random.default_rng(0), []
    for image, labels in (gland(seed, field_mm=90) for seed in range(100, 104)):
        clicks = extreme_clicks(labels, 3.0, rng)
        scores.append([overlap(sp.segment(image, clicks, prior, refine=r).mesh, labels).dice for r in (False, True)])
    before, after = np.mean(scores, axis=0)
    assert after > max(before, 0.88)
    assert not prior.protocol.paired
    document = zipfile.ZipFile(output).read("prior.json").decode()
    assert "Case0" not in document
    assert tmp_path.name not in document


def outlines(table, output, *options):
    return ["train", str(table), "--effort=0.1", f"--output={output}", *options]


def test_the_card_is_cross_validated_and_the_same_in_threads_and_workers(outline_cohort, tmp_path, capsys):
    assert not main(outlines(outline_cohort, tmp_path / "a.shapeprior", "-j1", "--json"))
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [event["event"] for event in events if event["event"] != "progress"] == ["cases", "reviewed", "saved"]
    done = [event["done"] for event in events if event["event"] == "progress"]
    assert (done[0], done[-1]) == (0, 1)
    assert np.diff(done).min() > -0.02
    card = sp.load_prior(tmp_path / "a.shapeprior").card
    assert card.validation.startswith("12 cases in 3 folds by subject")
    assert card.accuracy == events[-1]["accuracy"]
    assert card.accuracy["Dice from landmarks alone"] > 0.85

    assert not main(outlines(outline_cohort, tmp_path / "b.shapeprior", "-j2", "--threads"))
    assert sp.load_prior(tmp_path / "b.shapeprior").card.accuracy == pytest.approx(card.accuracy, abs=2e-3)
    assert not main(outlines(outline_cohort, tmp_path / "c.shapeprior", "-j2"))
    assert (tmp_path / "c.shapeprior").read_bytes() == (tmp_path / "a.shapeprior").read_bytes()


def test_saved_folds_give_the_card_and_must_be_of_the_same_cases(outline_cohort, tmp_path, capsys):
    settings, nowhere = Settings(effort=0.01, detector=False), Workspace(None)
    prepared = prepare(read_cohort(outline_cohort), Protocol("leaf"), settings, nowhere)
    save_folds(train_folds(prepared, settings, nowhere), tmp_path / "folds")
    command = outlines(outline_cohort, tmp_path / "a.shapeprior", "-j1", f"--folds={tmp_path / 'folds'}")
    assert main([*command, "--exclude=patient003"]) == 1
    assert "another cohort" in capsys.readouterr().err
    assert not main(command)
    prior = sp.load_prior(tmp_path / "a.shapeprior")
    assert prior.card.validation.startswith("12 cases in 3 folds")
    assert "quarter" not in prior.card.validation
    assert prior.boundary.calibration.band_scale != 1


@pytest.mark.parametrize("how", ["terminated", "killed", "deserted"])
def test_a_stopped_run_leaves_the_earlier_prior_whole(outline_cohort, tmp_path, how):
    output = tmp_path / "a.shapeprior"
    output.write_bytes(b"the earlier prior")
    command = [
        sys.executable,
        "-m",
        "ShapePriorLib",
        *outlines(outline_cohort, output, "--effort=100", "--threads", "--json"),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert any(b'"reviewed"' in line for line in process.stdout)
            {"terminated": process.terminate, "killed": process.kill, "deserted": process.stdout.close}[how]()
            assert process.wait(60) != 0
        finally:
            process.kill()
    assert output.read_bytes() == b"the earlier prior"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output=prior.zip"], "must end in"),
        (["--effort=0"], "effort"),
        (["--label=7"], "None of the 12 cases"),
        (["--images=."], "either a table or folders"),
        (["--exclude", *(f"patient{n:03}" for n in range(12))], "at least one"),
    ],
)
def test_mistakes_get_one_line_and_no_prior(outline_cohort, tmp_path, capsys, options, message):
    assert main(outlines(outline_cohort, tmp_path / "a.shapeprior", "-j1", *options)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "a.shapeprior").exists()
