"""Wherever the volume is put, the segment lies on the voxels that it would lie on without any transform."""

import numpy as np
import pytest
from scene.stage import affine, dice, mask_of, voxel_centres

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorScene import results
from ShapePriorScene.coordinates import map_points, to_matrix
from ShapePriorScene.nodes import LANDMARKS

RIGID, MIRROR = affine((5, -8, 14), (40, -25, 60)), affine(scale=(-1, 1, 1))


@pytest.fixture(scope="module")
def expected(brain, left):
    return sp.segment(brain, left, sp.load_prior("hippocampus")).mask().array > 0


def put_under(stage, kind):
    transform = stage.add_warp() if kind == "warp" else stage.add_transform(RIGID if kind == "rigid" else MIRROR)
    stage.volume.SetAndObserveTransformNodeID(transform.GetID())
    stage.tick()
    return transform


def seen(stage, landmarks):
    return dict(zip(landmarks, map_points(np.array(list(landmarks.values())), stage.volume, None), strict=True))


def accepted_mask(stage, brain):
    return mask_of(map_points(voxel_centres(*results.accept(stage.session)), None, stage.volume), brain)


@pytest.mark.parametrize(("kind", "side"), [("rigid", "left"), ("warp", "left"), ("mirror", "right")])
def test_a_transformed_volume_is_segmented_as_it_is_seen(stage, brain, left, expected, kind, side, tmp_path):
    put_under(stage, kind)
    stage.place(clicks := seen(stage, left))
    stage.refine()
    assert stage.session.step.fit.side == side
    assert max(length(stage.outline() - point).min() for point in clicks.values()) < 4
    results.export_mesh(stage.session.step, str(tmp_path / "mesh.vtp"))
    mesh = read_mesh(tmp_path / "mesh.vtp")
    np.testing.assert_allclose(mesh.points, stage.outline(), atol=1e-3)
    assert results.size_of(stage.session.step).value == pytest.approx(mesh.enclosed() / 1000, rel=0.01)
    assert dice(accepted_mask(stage, brain), expected) > 0.96


def test_moving_the_volume_carries_the_refined_work_along(refined, brain, left, expected):
    transform = put_under(refined, "rigid")
    transform.SetMatrixTransformToParent(to_matrix(affine((0, 0, 90), (5, 5, 5))))
    refined.tick()
    np.testing.assert_allclose(refined.landmarks(), list(seen(refined, left).values()), atol=1e-6)
    assert dice(accepted_mask(refined, brain), expected) > 0.999


def test_a_scan_that_a_transform_sets_upright_is_fitted_upright(stage, brain, left, expected):
    turn = affine((90, 0, 180))
    stage.volume.SetIJKToRASMatrix(to_matrix(np.linalg.inv(turn) @ brain.ijk_to_ras))
    stage.tick()
    stage.volume.SetAndObserveTransformNodeID(stage.add_transform(turn).GetID())
    stage.tick()
    stage.place(left)
    stage.refine()
    assert dice(mask_of(voxel_centres(*results.accept(stage.session)), brain), expected) > 0.999


def test_mirroring_the_volume_changes_the_side(refined):
    put_under(refined, "mirror")
    assert refined.session.step.fit.side == "right"
    assert refined.outline()[:, 0].min() > 0


@pytest.mark.parametrize("kind", ["rigid", "warp"])
def test_hardening_leaves_everything_where_it_was_seen(stage, left, kind):
    put_under(stage, kind)
    stage.place(seen(stage, left))
    stage.refine()
    landmarks, centre = stage.landmarks(), voxel_centres(*results.accept(stage.session)).mean(axis=0)
    stage.session.undo()
    stage.volume.HardenTransform()
    stage.tick()
    np.testing.assert_allclose(stage.landmarks(), landmarks, atol=0.01)
    assert stage.session.step.fit.finished == (kind == "rigid")
    stage.refine()
    assert length(voxel_centres(*results.accept(stage.session)).mean(axis=0) - centre) < 0.5


def test_deleting_the_transform_keeps_the_work_on_its_anatomy(stage, left):
    transform = put_under(stage, "warp")
    stage.place(seen(stage, left))
    stage.scene.RemoveNode(transform)
    stage.tick()
    np.testing.assert_allclose(stage.landmarks(), list(left.values()), atol=0.01)


def test_a_transform_on_the_landmarks_alone_moves_the_outline(fitted):
    before = fitted.outline()
    fitted.node(LANDMARKS).SetAndObserveTransformNodeID(fitted.add_transform(affine(shift=(0, 3, 0))).GetID())
    fitted.tick()
    np.testing.assert_allclose(fitted.outline(), before + np.array([0, 3, 0]), atol=1e-3)
    assert np.abs(fitted.landmarks() - list(fitted.session.step.fit.landmarks.values())).max() < 1e-6
