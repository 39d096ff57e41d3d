"""Correspondence against a known truth, whatever pose the cases come in."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import ball, phantom
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import length, radius
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.io.cohort import Case
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.cohort.poses import find_poses
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.matching import slips
from ShapePriorLib.training.learn import Settings
from ShapePriorLib.training.pipeline import check_cases
from ShapePriorLib.training.review import LEFT_OUT, UNUSUAL_SLIP, USED

SMALL = Settings(n_points=250)
HALF_TURNS = [np.diag(signs) for signs in ([-1.0, -1, 1], [-1.0, 1, -1], [1.0, -1, -1])]
LANDMARK_VERTICES = range(6)


@pytest.fixture(scope="module")
def hippocampi():
    """Real shapes whose vertices correspond."""
    atlas = sp.load_prior("hippocampus").atlas
    return [atlas.mesh_of(shape) for shape in atlas.shapes[:24:3]]


def turned(meshes, rotations):
    rotations = [*rotations, *[np.eye(3)] * len(meshes)]
    return [mesh.moved_to(mesh.points @ rotation.T) for mesh, rotation in zip(meshes, rotations, strict=False)]


def cases_of(meshes, folder, with_landmarks=False):
    cases = []
    for number, mesh in enumerate(meshes):
        ijk_to_ras = np.eye(4)
        ijk_to_ras[:3, 3] = mesh.points.mean(axis=0) - 32
        write_volume(rasterise(mesh, sp.Volume(np.zeros((64,) * 3, np.uint8), ijk_to_ras)), folder / f"{number}.nrrd")
        write_landmarks({f"point {n}": mesh.points[n] for n in LANDMARK_VERTICES}, folder / f"{number}.mrk.json")
        points = folder / f"{number}.mrk.json" if with_landmarks else None
        cases.append(Case(str(number), str(number), folder / f"{number}.nrrd", landmarks=points))
    return cases


def errors(review, truths):
    """For each case, how far its vertices are from the places that the others give them, in the organ's radii."""
    pairs = zip(review.cases, truths, strict=True)
    places = np.array([truths[0].points[KDTree(truth.points).query(case.vertices)[1]] for case, truth in pairs])
    return length(places - np.median(places, axis=0)).mean(axis=1) / radius(truths[0].points)


def test_specimens_in_any_pose_are_matched_head_to_head(hippocampi, tmp_path):
    truths = turned(hippocampi, Rotation.random(8, random_state=0).as_matrix())
    training = sp.train(cases_of(truths, tmp_path), settings=SMALL, validation="none")
    assert errors(training.review, truths).max() < 0.12
    assert all(case.status == USED and case.slip < 0.15 for case in training.review.cases)
    assert "aligned by shape" in " ".join(training.review.remarks)

    clicks = dict(zip(training.review.landmark_names, training.review.cases[3].landmarks, strict=True))
    fit = sp.segment(None, clicks, training.prior, refine=False)
    assert KDTree(truths[3].points).query(fit.mesh.points)[0].mean() < 1.2
    assert not fit.verdict.reasons


@pytest.mark.parametrize("with_landmarks", [False, True])
def test_half_turned_cases_are_no_mirror_images(hippocampi, tmp_path, with_landmarks):
    truths = turned(hippocampi, HALF_TURNS)
    review = check_cases(cases_of(truths, tmp_path, with_landmarks), settings=SMALL)
    assert errors(review, truths).max() < 0.12
    assert not any("mirror" in note or case.side for case in review.cases for note in case.notes)
    assert [any("turned" in note for note in case.notes) for case in review.cases] == [not with_landmarks] * 3 + [0] * 5


def test_a_mirror_image_is_not_taken_for_a_turned_case(hippocampi, tmp_path):
    meshes = [hippocampi[0].flipped().moved_to(hippocampi[0].points * [-1, 1, 1]), *hippocampi[1:]]
    assert check_cases(cases_of(meshes, tmp_path), settings=SMALL).cases[0].notes[-1:] == (
        "it looks like a mirror image of the others",
    )
    assert not find_poses(meshes).turned.any()


def test_a_tilted_case_keeps_the_patients_extreme_points_and_is_matched_by_shape(hippocampi, tmp_path):
    truths = turned(hippocampi[:6], Rotation.from_euler("zx", [[40, 0], [0, -40]], degrees=True).as_matrix())
    review = check_cases(cases_of(truths, tmp_path), settings=SMALL)
    assert errors(review, truths).max() < 0.12
    for case, truth in zip(review.cases, truths, strict=True):
        np.testing.assert_allclose(case.landmarks[[0, 2, 4], range(3)], truth.points.max(axis=0), atol=1.3)


def test_a_case_whose_landmarks_lie_end_for_end_is_left_out(hippocampi, tmp_path):
    cases, mesh = cases_of(hippocampi[:6], tmp_path, True), hippocampi[0]
    centre = mesh.points.mean(axis=0)
    opposite = KDTree(mesh.points).query((mesh.points[:6] - centre) @ HALF_TURNS[2] + centre)[1]
    write_landmarks({f"point {n}": mesh.points[at] for n, at in enumerate(opposite)}, cases[0].landmarks)
    review = check_cases(cases, settings=SMALL)
    assert [case.status for case in review.cases] == [LEFT_OUT] + [USED] * 5
    assert review.cases[0].dice > 0.9 and "wrong way round" in review.cases[0].notes[0]


def test_slip_sees_vertices_that_slid_over_an_unchanged_surface():
    sphere = ball()
    slid = sphere.points + 0.6 * (np.eye(3)[1] - sphere.points * sphere.points[:, 1:2])
    found = slips([sphere.moved_to(slid / length(slid)[:, None]), *[sphere] * 4])
    assert found[0] > 0.1 and found[1:].max() < 0.01 < UNUSUAL_SLIP


def test_outlines_in_any_pose_are_aligned_but_ovals_are_left_as_they_lie():
    rotations = Rotation.from_rotvec(np.arange(7)[:, None] * [0, 0, 0.9]).as_matrix()[:, :2, :2]
    leaves = [phantom(seed, 2).mesh for seed in range(7)]
    leaves = [leaf.moved_to(leaf.points[:, :2] @ turn.T) for leaf, turn in zip(leaves, rotations, strict=True)]
    undone = find_poses(leaves).rotations @ rotations
    np.testing.assert_allclose(undone, [undone[0]] * 7, atol=0.2)
    ovals = [ball(2).moved_to(ball(2).points * [1.3 + n / 50, 1] @ turn.T) for n, turn in enumerate(rotations)]
    assert not find_poses(ovals).turned.any()


@pytest.mark.parametrize(
    ("cohort", "label"),
    [("prostate", None), ("spleen", None), ("cardiac_mr", None), ("fetal_head", None), ("brain_labels", "22")],
)
def test_real_organs_keep_the_patients_pose(shared_data, cohort, label):
    paths = sorted((shared_data / cohort / "labels").iterdir())[::3][:7]
    template = Case("", "", label=label)
    opened = open_cohort([replace(template, name=path.name, segmentation=path) for path in paths], Protocol(cohort))
    assert not opened.left_out
    assert all(np.isin(one.frame.axes.round(6), (0, 1)).all() and one.has_pose for one in opened.specimens)
