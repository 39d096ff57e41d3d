"""What must not change a result, and what must."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.evaluation.studies.storage import embedded, reordered
from ShapePriorLib.fitting.state import from_json, to_json
from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.shape.ssc import _atoms, compose_landmarks

MIRROR = np.array([-1, 1, 1])


def gap(first, second):
    return length(first.mesh.points - second.mesh.points).mean()


def mirrored(case):
    volume = replace(case.volume, ijk_to_ras=np.diag([*MIRROR, 1]) @ case.volume.ijk_to_ras)
    return volume, {name: point * MIRROR for name, point in case.landmarks.items()}


@pytest.mark.parametrize(
    "stored",
    [
        reordered,
        lambda volume: replace(volume, array=volume.array * 1e4),
        lambda volume: replace(volume, array=np.ascontiguousarray(volume.array, float)),
        lambda volume: embedded(volume, None),
    ],
    ids=["axis order", "scaled values", "memory order", "larger field"],
)
def test_how_a_scan_is_stored_does_not_matter(prior, stored):
    case = phantom(100, prior.dimension)
    plain, other = (sp.segment(volume, case.landmarks, prior) for volume in (case.volume, stored(case.volume)))
    assert abs(overlap(plain.mesh, case.mask).dice - overlap(other.mesh, case.mask).dice) < 0.005


def test_the_order_of_the_landmarks_does_not_matter(prior):
    case = phantom(100, prior.dimension)
    backward = dict(reversed(case.landmarks.items()))
    assert gap(sp.segment(case.volume, case.landmarks, prior), sp.segment(case.volume, backward, prior)) == 0


def test_mirroring_the_patient_mirrors_a_paired_fit_and_swaps_its_side(phantom_prior):
    case = phantom(100)
    left, right = sp.segment(case.volume, case.landmarks, phantom_prior), sp.segment(*mirrored(case), phantom_prior)
    assert (left.side, right.side) == ("left", "right") and not right.side_doubtful
    np.testing.assert_allclose(right.mesh.points * MIRROR, left.mesh.points, atol=0.01)
    assert right.mesh.enclosed() > 0


def test_the_side_does_not_follow_the_sign_of_x_and_can_be_forced(phantom_prior):
    for shift in (-300, 300):
        landmarks = {name: point + np.r_[shift, 0, 0] for name, point in phantom(100).landmarks.items()}
        assert sp.initialise(landmarks, phantom_prior).side == "left"
        assert sp.initialise(landmarks, phantom_prior, side="right").side == "right"


def test_three_landmarks_in_the_midplane_leave_the_side_in_doubt(phantom_prior):
    landmarks = {name: phantom(100).landmarks[name] for name in ("top", "bottom", "front")}
    assert sp.initialise(landmarks, phantom_prior).side_doubtful
    assert not sp.initialise(landmarks, phantom_prior, side="left").side_doubtful


def test_an_unpaired_prior_is_never_mirrored(phantom_prior):
    single = replace(phantom_prior, protocol=replace(phantom_prior.protocol, paired=False))
    volume, landmarks = mirrored(phantom(100))
    assert not sp.segment(volume, landmarks, single).start.frame.is_mirrored
    with pytest.raises(sp.ShapePriorError, match="not paired"):
        sp.segment(volume, landmarks, single, side="right")


@pytest.mark.parametrize("method", ["shapeforest", "ssc"])
def test_the_chosen_method_acts_at_the_start_and_in_every_step(phantom_prior, method):
    case = phantom(100)
    chosen, plain = (sp.initialise(case.landmarks, phantom_prior, case.volume, name) for name in (method, "pca"))
    assert gap(chosen, plain) > 0.01
    # From one and the same surface, only the regularisation differs.
    for step in sp.refine(plain):
        if not step.finished:
            ours = next(sp.refine(replace(chosen, surface=step.surface, step=step.step), 0.3))
            assert gap(ours, next(sp.refine(step, 0.3))) > 1e-3


def test_no_weight_on_the_image_keeps_to_the_methods_shape(prior):
    case = phantom(101, prior.dimension)
    stiff, free = (sp.segment(case.volume, case.landmarks, prior, image_weight=weight) for weight in (0, 1))
    stiff_gap, free_gap = (length(f.surface.points - f.shape[: len(f.surface.points)]).mean() for f in (stiff, free))
    assert stiff_gap < 0.01 < free_gap


def test_a_saved_fit_comes_back_as_it_was(prior):
    case = phantom(100, prior.dimension)
    fit = sp.segment(case.volume, case.landmarks, prior, corrections=[case.mesh.points[7]])
    again = from_json(to_json(fit), prior, case.volume)
    assert gap(fit, again) < 1e-3 and (again.side, again.finished, again.verdict) == (fit.side, True, fit.verdict)
    np.testing.assert_allclose(again.uncertainty_mm, fit.uncertainty_mm, atol=2e-3)


@pytest.mark.parametrize(("scale", "plausible"), [(0.45, True), (0.85, True), (1.2, True), (2.5, False)])
def test_a_giant_organ_is_flagged_and_a_childs_only_noted(phantom_prior, scale, plausible):
    fit = sp.initialise({name: scale * point for name, point in phantom(100).landmarks.items()}, phantom_prior)
    assert fit.verdict.state == ("not checked" if plausible else "not supported")
    assert ("times the size" in str(fit.verdict)) == (not 0.8 < scale < 1.25)


def test_ssc_composes_a_large_cohort_from_a_sample_of_it(phantom_prior, monkeypatch):
    monkeypatch.setattr("ShapePriorLib.shape.ssc._MOST_ATOMS", 11)
    case, atlas = phantom(100), phantom_prior.atlas
    fit = sp.segment(case.volume, case.landmarks, phantom_prior, "ssc")
    weights = compose_landmarks(atlas, fit.start.clicks).weights
    assert len(weights) == len(atlas.shapes) and len(_atoms(atlas)) == 11 and weights[:11].any() and not weights[11]
    assert overlap(fit.mesh, case.mask).dice > 0.94


def test_without_an_orientation_the_outline_is_found_and_the_side_is_asked_for(phantom_prior):
    case = phantom(100)
    for volume, landmarks in ((case.volume, case.landmarks), mirrored(case)):
        unknown = replace(volume, has_orientation=False)
        assert sp.segment(unknown, landmarks, phantom_prior).side_doubtful
        told = sp.segment(unknown, landmarks, phantom_prior, side="left")
        assert (told.side, told.side_doubtful) == ("left", False)
        assert overlap(told.mesh, replace(case.mask, ijk_to_ras=volume.ijk_to_ras)).dice > 0.94
    with pytest.raises(sp.ShapePriorError, match="no orientation"):
        sp.detect_landmarks(unknown, phantom_prior, "left")


def test_any_three_landmarks_alone_leave_the_side_in_doubt(phantom_prior):
    landmarks = {name: phantom(100).landmarks[name] for name in ("inner", "top", "front")}
    assert sp.initialise(landmarks, phantom_prior).side_doubtful


@pytest.mark.parametrize("scale", [0.28, 0.5])
def test_a_childs_organ_is_fitted_as_well_as_an_adults(prior, scale):
    case, shrunk = phantom(100, prior.dimension), np.diag([scale] * 3 + [1])
    volume, mask = (replace(one, ijk_to_ras=shrunk @ one.ijk_to_ras) for one in (case.volume, case.mask))
    fit = sp.segment(volume, {name: scale * point for name, point in case.landmarks.items()}, prior)
    assert fit.verdict.supported and overlap(fit.mesh, mask).dice > 0.94
