"""Held-out real cases, against a small prior that is trained here on other subjects."""

import numpy as np
import pytest

import ShapePriorLib as sp
from ShapePriorLib.evaluation.studies.clicks import missing_clicks_study, stray_click_study
from ShapePriorLib.evaluation.studies.corrections import band_study, corrections_study
from ShapePriorLib.evaluation.studies.storage import storage_study
from ShapePriorLib.evaluation.studies.verdicts import verdict_study
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.calibration import with_own_fits, with_support_limit
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.trials import Trial


@pytest.fixture(scope="module")
def trained(shared_data):
    cases = read_cohort(shared_data / "hippocampus" / "cohort.csv")
    protocol = Protocol("hippocampus", side="left", paired=True)
    training = sp.train([case for case in cases if case.fold == 0][:30], protocol, validation="none")
    held_out = open_cohort([case for case in cases if case.fold == 1][:12], training.prior.protocol).specimens
    return training, [Trial.of(specimen, training.prior) for specimen in held_out]


def means(study, trained, **options):
    rng = np.random.default_rng(0)
    rows = [study(trained[0].prior, trial, "ssc", rng, **options) for trial in trained[1]]
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def test_the_meshes_match_their_masks_without_folds(trained):
    cases = trained[0].review.cases
    assert np.mean([case.dice for case in cases]) > 0.98 and not any(case.n_folded for case in cases)


@pytest.mark.parametrize("method", ["shapeforest", "ssc"])
def test_thirty_cases_segment_other_subjects(trained, method):
    training, trials = trained
    assert np.mean([one.dice(sp.segment(one.volume, one.clicks, training.prior, method)) for one in trials]) > 0.88


def test_storage_framing_tilt_and_mirroring_do_not_matter(trained):
    changes = means(storage_study, trained)
    assert len(changes) == 7 and max(map(abs, changes.values())) < 0.005, changes


def test_a_gross_click_is_named_and_costs_little(trained):
    found = means(stray_click_study, trained, stray_mm=15)
    assert found["Wrong click is named"] > 0.9 and found["Dice change, one click grossly wrong"] > -0.01


def test_two_missing_clicks_cost_little(trained):
    assert means(missing_clicks_study, trained)["Dice change, two clicks missing"] > -0.01


def test_corrections_help_and_hold(trained):
    found = means(corrections_study, trained)
    assert found["Dice change, ten corrections at the worst point"] > 0.012
    assert found["Corrections within half a voxel"] == 1 and found["Corrected mesh folds or crosses itself"] == 0


def test_the_band_holds_nine_tenths_before_refinement_and_after_corrections(trained):
    found = means(band_study, trained)
    assert 0.85 <= found["Within the band, before refinement"] <= 0.95, found
    assert 0.85 <= found["Within the band, after twenty corrections"] <= 0.95, found


@pytest.fixture(scope="module")
def verdicts(trained):
    return means(verdict_study, trained)


def test_sound_fits_are_trusted_and_spoiled_ones_flagged(verdicts):
    assert verdicts["Sound fit is trusted"] == 1
    assert min(share for name, share in verdicts.items() if "edges only" not in name) > 0.8, verdicts


def test_an_image_of_edges_alone_is_flagged(verdicts):
    (share,) = (share for name, share in verdicts.items() if "edges only" in name)
    assert share > 0.8


def test_a_band_that_weak_folds_set_too_narrow_is_widened_to_hold_nine_tenths(trained, shared_data):
    prior, cases = trained[0].prior, read_cohort(shared_data / "hippocampus" / "cohort.csv")
    taught = open_cohort([case for case in cases if case.fold == 0][:30], prior.protocol).specimens
    widened = with_own_fits(prior, taught)
    held = [one.coverage(sp.segment(one.volume, one.clicks, widened)) for one in trained[1]]
    assert widened.boundary.calibration.band_scale > 1.05 and 0.88 < np.mean(held) < 0.95


def test_a_limit_of_support_that_weak_folds_set_too_low_is_raised_and_a_high_one_kept(trained):
    prior, specimens = trained[0].prior, [trial.specimen for trial in trained[1][:2]]
    low, high = (with_own_fits(with_support_limit(prior, limit), specimens) for limit in (0.0, 2.0))
    assert 0.5 < low.boundary.calibration.limits.support <= 1.5 and high.boundary.calibration.limits.support == 2
