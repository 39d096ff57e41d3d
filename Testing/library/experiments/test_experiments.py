import csv
from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom

from ShapePriorLib.cli.experiment import NAMES
from ShapePriorLib.cli.main import main
from ShapePriorLib.evaluation.intervals import estimate
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.papers.datasets.low_dose import low_dose
from ShapePriorLib.papers.experiments.catalogue import EXPERIMENTS, run_experiment
from ShapePriorLib.papers.experiments.more_landmarks import with_more_landmarks
from ShapePriorLib.papers.experiments.parts import open_parts
from ShapePriorLib.papers.experiments.summary import Result, summarise
from ShapePriorLib.training.learn import Settings

SETTINGS = Settings(effort=0.1, intensities="absolute", detector=False)


@pytest.fixture(scope="module")
def folds_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("folds")


@pytest.fixture(scope="module")
def parts(outline_cohort, folds_folder):
    return open_parts(outline_cohort, SETTINGS, True, folds_folder)


def means(name, parts):
    summaries = summarise(run_experiment(EXPERIMENTS[name], "leaves", parts[2:], most_scans=2), "pca")
    assert all(np.isfinite(one.overall.mean) for one in summaries)
    return {(one.measure, one.condition, one.method): one.overall.mean for one in summaries}


def test_the_command_offers_every_experiment():
    assert list(NAMES) == list(EXPERIMENTS)


def test_each_subject_is_held_out_once_and_never_trained_on(parts):
    for part in parts:
        assert not {one.case.subject for one in part.kept} & {one.case.subject for one in part.held_out}
        assert len(part.prior.atlas.shapes) == len(part.kept)
    assert len({one.case.name for part in parts for one in part.held_out}) == 12


@pytest.mark.parametrize(
    ("name", "measure", "lower", "higher"),
    [
        ("reconstruction", "Reconstruction error (mm)", ("99%", "pca"), ("80%", "pca")),
        ("segmentation", "Surface error (mm)", ("refined freely", "shapeforest"), ("Powell start", "mixture10")),
        ("forest", "Reconstruction (mm) by share selected", ("1", "shapeforest"), ("0.05", "shapeforest")),
        ("wrong-landmarks", "Dice", ("1 wrong", "tps"), ("clean", "tps")),
        ("low-dose", "Start (mm)", ("clean", "procrustes"), ("1 wrong", "procrustes")),
        ("landmarks", "Surface error (mm)", ("20", "ssc"), ("3", "ssc")),
        ("cases", "Surface error (mm)", ("all", "pca"), ("5", "pca")),
        ("clicks", "Start (mm)", ("exact", "ssc"), ("doubled, not snapped", "ssc")),
    ],
)
def test_each_experiment_ranks_an_easy_condition_above_a_hard_one(parts, name, measure, lower, higher):
    found = means(name, parts)
    assert found[measure, *lower] < found[measure, *higher]


def test_added_landmarks_lie_on_the_case_and_leave_its_own_alone(parts):
    more = with_more_landmarks(parts[0])
    assert more.prior.atlas.n_landmarks == 20
    for before, after in zip(parts[0].held_out, more.held_out, strict=True):
        np.testing.assert_array_equal(after.landmarks[:5], before.landmarks)
        assert distances(before.surface, after.landmarks).max() < 0.5


def test_an_interval_has_the_width_that_theory_gives():
    values = np.random.default_rng(0).normal(3, 2, 400)
    found = estimate(values, np.arange(400))
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * values.std() / 20, rel=0.08)


def test_repeating_a_subjects_case_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(3, 2, 30)
    once, repeated = estimate(values, np.arange(30)), estimate(np.tile(values, 5), np.tile(np.arange(30), 5))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_differences_are_paired_and_the_test_fold_stands_alone():
    base = [Result("c", str(n), str(n), n % 3, "m", "", "pca", 10.0 * (n % 3)) for n in range(9)]
    first, second = summarise(base + [replace(r, method="ssc", value=r.value - 1) for r in base[::-1]], "pca")
    assert (first.overall.mean, first.test_fold.mean, first.difference) == (10, 20, None)
    assert (second.difference.low, second.difference.high) == (-1, -1)


def test_a_low_dose_copy_has_thick_slices_half_the_contrast_and_the_organ_in_place():
    case = phantom(0)
    copy = low_dose(Volume(40 + 400.0 * case.mask.array, case.mask.ijk_to_ras), np.random.default_rng(0))
    bright = np.argwhere(copy.array > 160)
    centre = copy.ijk_to_ras @ np.r_[bright.mean(axis=0), 1]
    assert copy.spacing_mm.max() >= 5
    assert copy.array[:5].std() == pytest.approx(25, rel=0.2)
    assert (copy.array.mean() - 40) / (400 * case.mask.array.mean()) == pytest.approx(0.5, abs=0.1)
    np.testing.assert_allclose(
        centre, case.mask.ijk_to_ras @ np.r_[np.argwhere(case.mask.array).mean(axis=0), 1], atol=1.5
    )


def test_the_command_uses_saved_folds_and_writes_tables_and_a_plot(
    parts, outline_cohort, folds_folder, tmp_path, capsys
):
    arguments = ["experiment", "reconstruction", outline_cohort, "--folds", folds_folder, "-j1", "-o", tmp_path]
    assert main(list(map(str, arguments))) == 0
    with (tmp_path / "reconstruction.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    expected = means("reconstruction", parts)[first["measure"], first["condition"], first["method"]]
    assert float(first["fold2_mean"]) == pytest.approx(expected, abs=1e-4)
    assert f"{expected:.4f}" in capsys.readouterr().out
    assert (tmp_path / "reconstruction.png").read_bytes().startswith(b"\x89PNG")


def test_an_output_never_replaces_the_cohort(tmp_path, capsys):
    table = tmp_path / "cases.csv"
    table.write_text("segmentation\na.nrrd\n")
    assert main(["experiment", "cases", str(table), "-o", str(tmp_path)]) == 1
    assert "cases.csv" in capsys.readouterr().err
    assert table.read_text() == "segmentation\na.nrrd\n"
