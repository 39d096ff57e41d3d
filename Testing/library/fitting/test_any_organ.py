"""The general network: without an anatomy, under a prior of shapes only, and in place of a prior's own."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.evaluation.studies.robot import robot_study
from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorLib.training.trials import Trial
from ShapePriorLib.training.validation import folds_of_prior


def extremes(case, dimension):
    reach = case.mesh.points[:, :dimension] @ np.kron(np.eye(dimension), [1, -1])
    return case.mesh.points[reach.argmax(axis=0)]


@pytest.mark.parametrize("dimension", [2, 3])
def test_extreme_points_serve_in_any_order_and_under_any_contrast(dimension):
    case, prior = phantom(100, dimension), sp.load_prior("any" if dimension == 3 else "any-2d")
    points = extremes(case, dimension)
    named = sp.segment(case.volume, dict(zip(prior.protocol.landmark_names, points, strict=True)), prior)
    shuffled = {f"F-{number}": point for number, point in enumerate(np.roll(points, 3, axis=0)[::-1])}
    assert length(sp.segment(case.volume, shuffled, prior).mesh.points - named.mesh.points).max() == 0
    reversed_ = sp.segment(replace(case.volume, array=-case.volume.array), shuffled, prior)
    for fit in (named, reversed_):
        assert overlap(fit.mesh, case.mask).dice > 0.95 and fit.verdict.supported


@pytest.mark.parametrize("scale", [0.02, 12])
def test_any_organ_may_be_of_any_size(scale):
    case, grown = phantom(100), np.diag([scale] * 3 + [1])
    volume, mask = (replace(one, ijk_to_ras=grown @ one.ijk_to_ras) for one in (case.volume, case.mask))
    fit = sp.segment(volume, dict(zip("abcdef", scale * extremes(case, 3), strict=True)), sp.load_prior("any"))
    assert overlap(fit.mesh, mask).dice > 0.95 and fit.verdict.supported


def test_noise_is_not_supported_by_a_prior_of_shapes_only(prior):
    case = phantom(100, prior.dimension)
    noise = replace(case.volume, array=np.random.default_rng(0).normal(100, 20, case.volume.array.shape))
    assert sp.segment(noise, case.landmarks, replace(prior, boundary=None)).verdict.state == "not supported"


def test_one_click_finds_an_organ_with_or_without_a_detector(prior):
    case = phantom(100, prior.dimension)
    click, side = case.mesh.points.mean(axis=0) + np.array([0, 4, 0]), prior.protocol.side
    for one in (prior, replace(prior, boundary=None, detector=None)):
        fit = sp.segment(case.volume, sp.detect_landmarks(case.volume, one, side, near=click), one, side=side)
        assert overlap(fit.mesh, case.mask).dice > 0.94
    with pytest.raises(sp.ShapePriorError, match="outside the scan"):
        sp.detect_landmarks(case.volume, prior, near=click + 500)


def scores(table, prior, count):
    cases = [case for case in read_cohort(table) if case.fold == 2][:count]
    fits = [sp.segment(sp.read_volume(case.image), sp.read_landmarks(case.clicks), prior) for case in cases]
    masks = [read_segmentation(case.segmentation, case.label) for case in cases]
    return np.mean([overlap(fit.mesh, mask).dice for fit, mask in zip(fits, masks, strict=True)]), fits


@pytest.mark.parametrize(("table", "least"), [("abdomen_mr/kidney", 0.9), ("brain_t1/thalamus", 0.86)])
def test_any_segments_real_scans_of_a_kind_that_it_has_not_seen(shared_data, table, least):
    assert scores(shared_data / f"{table}.csv", sp.load_prior("any"), 4)[0] > least


def test_the_liver_prior_hands_mri_to_the_general_network_and_says_so(shared_data):
    dice, fits = scores(shared_data / "abdomen_mr/liver.csv", sp.load_prior("liver"), 3)
    assert dice > 0.9 and all("general network" in str(fit.verdict) for fit in fits)


def test_ct_that_is_not_in_hounsfield_units_is_named_and_the_landmarks_are_not_blamed(shared_data):
    case = read_cohort(shared_data / "liver_ct/cohort.csv")[4]
    volume = sp.read_volume(case.image)
    fit = sp.segment(replace(volume, array=volume.array + 1024), sp.read_landmarks(case.clicks), sp.load_prior("liver"))
    assert "Hounsfield" in str(fit.verdict) and not fit.outliers and fit.verdict.supported
    assert overlap(fit.mesh, read_segmentation(case.segmentation)).dice > 0.94


def test_a_flap_that_corrections_have_crumpled_does_not_come_back(shared_data):
    """This caudate leaks out in a thin flap, whose walls cross when clicks outside it push it back."""
    prior, cases = sp.load_prior("any"), read_cohort(shared_data / "brain_t1/caudate.csv")
    (fold,) = folds_of_prior(prior, [case for case in cases if case.name == "brain_1011_left_caudate"])[1]
    scores = robot_study(prior, Trial.of(fold.held_out[0], prior), "ssc", np.random.default_rng(0))
    assert scores["Dice change of the worst click"] > -0.015 and scores["Dice after ten"] > 0.87
    assert not scores["The mesh folds or crosses itself"]
