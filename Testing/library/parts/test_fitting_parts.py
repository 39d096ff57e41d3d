from itertools import islice

import numpy as np
import pytest
from faces import VALUES, dice, face

import ShapePriorLib as sp
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorLib.parts.state import from_json, to_json


def scores(fit, case):
    return {
        name: dice(part.mask(case.volume).array, case.labels.array == VALUES[name]) for name, part in fit.parts.items()
    }


@pytest.mark.parametrize("method", ["ssc", "shapeforest", "pca"])
def test_landmarks_on_one_part_place_them_all(face_prior, unseen, method):
    landmarks = {name: point for name, point in unseen.landmarks.items() if name.startswith("ring:")}
    found = scores(sp.segment(unseen.volume, landmarks, face_prior, method), unseen)
    assert list(found) == list(VALUES) and min(found.values()) > 0.9


def test_one_landmark_on_each_of_three_parts_is_enough(face_prior, unseen):
    landmarks = {name: unseen.landmarks[name] for name in ("eyes 1: left", "eyes 2: right", "core: inferior")}
    assert min(scores(sp.segment(unseen.volume, landmarks, face_prior), unseen).values()) > 0.9


def test_no_voxel_has_two_parts_and_a_cavity_is_empty(face_fit, unseen):
    masks = np.array([part.mask().array for part in face_fit.parts.values()])
    assert np.array_equal(masks.sum(axis=0), face_fit.mask().array)
    assert np.array_equal(np.tensordot(list(VALUES.values()), masks, 1), face_fit.labelmap().array)
    assert face_fit.parts["ring"].size().value == pytest.approx((unseen.labels.array == 1).sum() * 0.0042, rel=0.06)


def test_a_correction_moves_its_part_and_the_neighbour_and_nothing_far(face_fit, unseen):
    point = unseen.landmarks["ring: inferior"] - [0, 3, 0]
    fit = sp.correct(face_fit, point, part="Ring")
    assert distances(fit.pieces[0].surface, fit.joint.frame.to_model(point[None]))[0] < 0.3
    # The chin's own surface has made room, and has not only lost voxels.
    assert fit.parts["chin"].solid.depths_mm(point[None] + [0, 1, 0])[0] < 0
    assert face_fit.parts["chin"].solid.depths_mm(point[None] + [0, 1, 0])[0] > 1
    assert np.array_equal(fit.parts["eyes"].mesh.points, face_fit.parts["eyes"].mesh.points)
    assert sp.revise(fit) is face_fit
    again = sp.revise(face_fit, {"ring": [point]})
    np.testing.assert_allclose(again.mesh.points, fit.mesh.points, atol=1e-6)


def test_inside_a_part_is_outside_its_cavity(face_fit, unseen):
    point = unseen.landmarks["core: right"] - [1.5, 0, 0]
    voxel = tuple(np.rint(unseen.volume.ras_to_ijk @ [*point, 1]).astype(int)[:3])
    fit = sp.correct(face_fit, (unseen.volume.ijk_to_ras @ [*voxel, 1])[:3], "inside", "ring")
    assert (face_fit.labelmap().array[voxel], fit.labelmap().array[voxel]) == (2, 1)


def test_a_part_that_is_not_there_is_absent_or_flagged_alone(face_prior):
    case = face(101, chin=False)
    fit = sp.segment(case.volume, case.landmarks, face_prior)
    assert "chin" in fit.absent or fit.parts["chin"].verdict.reasons
    assert fit.verdict.supported and "chin" in str(fit.verdict) and fit.parts["eyes"].verdict.supported
    fit = sp.segment(case.volume, case.landmarks, face_prior, absent=["Chin"])
    assert list(fit.parts) == ["ring", "core", "eyes"] and 300 not in fit.labelmap().array
    with pytest.raises(sp.ShapePriorError, match="has no part 'nose'"):
        sp.segment(case.volume, case.landmarks, face_prior, absent=["nose"])


def test_every_format_holds_every_part(face_fit, tmp_path):
    for name in ("a.nii.gz", "a.seg.nrrd", "a.vtp"):
        face_fit.save(tmp_path / name)
    assert np.array_equal(sp.read_volume(tmp_path / "a.nii.gz").array, face_fit.labelmap().array)
    for name, part in face_fit.parts.items():
        assert np.array_equal(read_segmentation(tmp_path / "a.seg.nrrd", name).array, part.mask().array)
    assert len(read_segmentation(tmp_path / "a.vtp").points) == len(face_fit.mesh.points)
    face_fit.parts["chin"].save(tmp_path / "chin.nrrd")
    assert np.array_equal(sp.read_volume(tmp_path / "chin.nrrd").array, face_fit.parts["chin"].mask().array)


def test_a_fit_to_a_blank_scan_is_not_saved(face_prior, unseen, tmp_path):
    noise = unseen.volume.with_array(np.random.default_rng(0).random(unseen.volume.array.shape))
    with pytest.raises(sp.ShapePriorError, match="not supported"):
        sp.segment(noise, unseen.landmarks, face_prior).save(tmp_path / "a.nrrd")


def test_text_restores_a_corrected_fit_and_what_it_was(face_fit, face_prior, unseen):
    fit = sp.correct(face_fit, unseen.landmarks["ring: inferior"] - [0, 3, 0], part="ring")
    restored = from_json(to_json(fit), face_prior, unseen.volume)
    np.testing.assert_allclose(restored.mesh.points, fit.mesh.points, atol=1e-3)
    np.testing.assert_allclose(sp.revise(restored).mesh.points, face_fit.mesh.points, atol=1e-3)
    with pytest.raises(sp.ShapePriorError, match="damaged"):
        from_json(to_json(fit)[:-9], face_prior, unseen.volume)


def test_refinement_goes_on_from_where_it_was_stopped(face_fit, face_prior, unseen):
    *_, halfway = islice(sp.refine(sp.initialise(unseen.landmarks, face_prior, unseen.volume)), 7)
    *_, fit = sp.refine(halfway)
    assert fit.finished and not halfway.finished
    np.testing.assert_allclose(fit.mesh.points, face_fit.mesh.points, atol=1e-6)
