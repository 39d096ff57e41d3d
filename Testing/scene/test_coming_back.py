"""Accepted segments: their marks, their sizes, and opening them again."""

import numpy as np
import pytest
import slicer
from scene.stage import affine, dice, mask_of, voxel_centres

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks
from ShapePriorScene import actions, results, starting
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.nodes import CORRECTIONS, OUTLINE, SEGMENTATION
from ShapePriorScene.patches import Patch

LOGIC = slicer.vtkSlicerSegmentationsModuleLogic


def accept(stage, **answers):
    _, segment_id = results.accept(stage.session, **answers)
    return next(one for one in accepted_on(stage.session.step.scan) if one.segment_id == segment_id)


def only_segment(stage):
    (segment,) = accepted_on(stage.session.step.scan)
    return segment


def voxels(segment):
    return voxel_centres(segment.node, segment.segment_id)


def paint(segment):
    """Add a block beside the segment and erase its first slices. Returns how many voxels that added and erased."""
    patch = Patch.of_segment(segment.node, segment.segment_id)
    inside = np.pad(patch.inside, [(0, 6), (0, 0), (0, 0)])
    erased = inside[:, :8].sum()
    inside[:, :8], inside[-3:, -3:, -3:] = False, True
    labelmap = Patch(inside, patch.start, patch.ijk_to_local).to_labelmap()
    assert erased and LOGIC.SetBinaryLabelmapToSegment(labelmap, segment.node, segment.segment_id)
    return 27, erased


@pytest.mark.parametrize("n_undone", [1, 3])
def test_accept_undo_accept_leaves_one_segment_and_one_list(refined, n_undone):
    accept(refined)
    for _ in range(n_undone):
        refined.session.undo()
    fit = refined.session.step.fit
    segment = accept(refined)
    assert only_segment(refined) == segment and segment.node.GetSegmentation().GetNumberOfSegments() == 1
    assert (segment.segment.GetName(), len(voxels(segment))) == ("Left hippocampus", fit.mask().array.sum())
    assert refined.scene.GetNumberOfNodesByClass("vtkMRMLMarkupsFiducialNode") == 1


def test_segments_stay_in_3d_each_in_the_colour_that_its_outline_had(refined):
    first = accept(refined)
    refined.place(demo_landmarks("right"))
    drawn = refined.node(OUTLINE).GetDisplayNode().GetColor()
    second = accept(refined)
    np.testing.assert_allclose(second.segment.GetColor(), drawn)
    assert np.linalg.norm(np.subtract(first.segment.GetColor(), drawn)) > 0.25
    display = first.node.GetDisplayNode()
    starting.open_segment(refined.session, first)
    assert not display.GetSegmentVisibility3D(first.segment_id)
    actions.clear_all(refined.session)
    for one in first, second:
        assert one.segment.GetRepresentation("Closed surface").GetNumberOfPolys() > 100
        assert display.GetVisibility3D() and display.GetSegmentVisibility3D(one.segment_id)


def test_an_unsupported_fit_needs_consent_and_is_marked_until_a_supported_one_replaces_it(stage, left, tmp_path):
    stage.place({name: point + np.array([24, 0, 14]) for name, point in left.items()})
    actions.choose_side(stage.session, "left")
    stage.refine()
    with pytest.raises(sp.ShapePriorError, match="not supported"):
        accept(stage)
    assert stage.node(SEGMENTATION) is None
    accept(stage, unsupported=True)
    again = stage.reopened(tmp_path / "work.mrb")
    marked = only_segment(again)
    assert marked.segment.GetName() == "Left hippocampus (not supported)"
    assert "does not look like" in marked.warning and LOGIC.GetSegmentStatus(marked.segment) == LOGIC.Flagged
    starting.open_segment(again.session, marked)
    again.place(left)
    again.refine()
    mended = accept(again)
    assert (mended.segment.GetName(), mended.warning) == ("Left hippocampus", "")
    assert LOGIC.GetSegmentStatus(mended.segment) != LOGIC.Flagged


def test_the_size_is_that_of_the_segment_as_it_is_now(refined, brain):
    segment, scan = accept(refined), refined.session.step.scan
    count, version, voxel_ml = len(voxels(segment)), segment.version(), brain.spacing_mm.prod() / 1000
    assert segment.size(scan).value == pytest.approx(count * voxel_ml)
    added, erased = paint(segment)
    assert segment.version() != version
    assert segment.size(scan).value == pytest.approx((count + added - erased) * voxel_ml)
    LOGIC.ClearSegment(segment.node, segment.segment_id)
    assert segment.size(scan).value == 0 and segment.edits(scan)


@pytest.mark.parametrize("kind", ["plain", "left-handed", "hardened"])
def test_a_segment_opens_from_a_saved_scene_with_its_points_and_its_very_outline(stage, brain, left, kind, tmp_path):
    if kind == "left-handed":
        stage.choose_left_handed(brain)
    stage.place(left)
    stage.refine()
    stage.correct(stage.outline()[50] + 1.5)
    outline, landmarks, segment = stage.outline(), stage.landmarks(), accept(stage)
    shift = np.array([12, -7, 5]) * (kind == "hardened")
    if kind == "hardened":
        transform = stage.add_transform(affine(shift=shift))
        for node in stage.volume, segment.node:
            node.SetAndObserveTransformNodeID(transform.GetID())
            node.HardenTransform()
    actions.choose_prior(stage.session, "liver")
    again = stage.reopened(tmp_path / "work.mrb")
    starting.open_segment(again.session, segment := only_segment(again))
    np.testing.assert_allclose(again.outline(), outline + shift, atol=1e-3)
    np.testing.assert_allclose(again.landmarks(), landmarks + shift, atol=1e-3)
    assert again.node(CORRECTIONS).GetNumberOfControlPoints() == 1
    assert again.session.step.fit.finished and not results.would_meet_edits(again.session)
    assert accept(again) == only_segment(again)


@pytest.mark.parametrize("keep_edits", [True, False])
def test_painting_is_lost_only_when_the_user_says_so(refined, brain, left, keep_edits, tmp_path):
    segment = accept(refined)
    unpainted = mask_of(voxels(segment), brain)
    paint(segment)
    segment.segment.SetName("Mine")
    painted, again = mask_of(voxels(segment), brain), refined.reopened(tmp_path / "work.mrb")
    starting.open_segment(again.session, segment := only_segment(again))
    again.place({"head_tip": left["head_tip"] + 2})
    outline = again.session.step.fit.mask().array > 0
    with pytest.raises(sp.ShapePriorError, match="has been edited"):
        accept(again)
    np.testing.assert_array_equal(mask_of(voxels(segment), brain), painted)
    segment = accept(again, keep_edits=keep_edits)
    expected = np.where(painted != unpainted, painted, outline) if keep_edits else outline
    assert dice(outline, unpainted) < 0.95
    np.testing.assert_array_equal(mask_of(voxels(segment), brain), expected)
    assert segment.segment.GetName() == "Mine"
    assert (segment.edits(again.session.step.scan) is not None) == keep_edits


def test_replacing_a_segment_that_shares_a_layer_takes_no_voxel_from_its_neighbour(refined, brain):
    first = accept(refined)
    refined.place(demo_landmarks("right"))
    second = accept(refined)
    before, segmentation = voxels(second), first.node.GetSegmentation()
    segmentation.CollapseBinaryLabelmaps(False)
    assert segmentation.GetNumberOfLayers() == 1
    starting.open_segment(refined.session, first)
    refined.place(demo_landmarks("right"))
    outline = refined.session.step.fit.mask().array > 0
    accept(refined)
    np.testing.assert_array_equal(mask_of(voxels(first), brain), outline)
    np.testing.assert_array_equal(voxels(second), before)
    assert segmentation.GetSegmentIDs() == (first.segment_id, second.segment_id)
    assert first.segment.GetRepresentation("Binary labelmap").GetPointData().GetArray("ImageScalars")
    assert first.segment.GetRepresentation("Closed surface").GetBounds()[0] > 0


def test_a_replaced_segment_keeps_its_outline_in_3d_until_its_voxels_change(refined, left):
    segment = accept(refined)
    starting.open_segment(refined.session, segment)
    refined.place({"head_tip": left["head_tip"] + 2})
    outline = refined.outline()
    segment, scan = accept(refined), refined.session.step.scan
    surface = segment.segment.GetRepresentation("Closed surface")
    np.testing.assert_allclose(surface.GetBounds()[1::2], outline.max(axis=0), atol=1e-3)
    assert segment.edits(scan) is None
    labelmap = segment.segment.GetRepresentation("Binary labelmap")
    Patch.of_labels(labelmap).inside[:, :8] = 0
    labelmap.Modified()
    assert segment.edits(scan) and segment.segment.GetRepresentation("Closed surface") is not surface


def test_a_segment_has_the_same_checksum_in_a_layer_that_it_shares(refined):
    first = accept(refined)
    refined.place(demo_landmarks("right"))
    segments = first, accept(refined)
    alone = [one.voxels().checksum for one in segments]
    first.node.GetSegmentation().CollapseBinaryLabelmaps(False)
    layer = Patch.of_labels(first.segment.GetRepresentation("Binary labelmap"))
    assert [layer.checksum_of(one.segment.GetLabelValue()) for one in segments] == alone
    assert alone[0][0] != alone[1][0]


def test_work_in_hand_waits_while_a_segment_is_open(refined):
    first = accept(refined)
    refined.place(demo_landmarks("right"))
    outline = refined.outline()
    starting.open_segment(refined.session, first)
    accept(refined)
    np.testing.assert_array_equal(refined.outline(), outline)


def test_a_segment_whose_prior_has_moved_opens_once_the_file_is_chosen(stage, left, tmp_path):
    sp.save_prior(stage.session.step.prior, tmp_path / "mine.shapeprior")
    actions.choose_prior(stage.session, str(tmp_path / "mine.shapeprior"))
    stage.place(left)
    outline, segment = stage.outline(), accept(stage)
    moved = (tmp_path / "mine.shapeprior").rename(tmp_path / "moved.shapeprior")
    actions.choose_prior(stage.session, "liver")
    with pytest.raises(sp.ShapePriorError, match=r"mine\.shapeprior"):
        starting.open_segment(stage.session, segment)
    actions.choose_prior(stage.session, str(moved))
    starting.open_segment(stage.session, segment)
    np.testing.assert_allclose(stage.outline(), outline, atol=1e-3)


def test_a_mesh_is_not_exported_for_a_segment_that_no_longer_matches_it(refined):
    outline, segment = refined.outline(), accept(refined)
    np.testing.assert_allclose(results.step_to_export(refined.session, segment).fit.mesh.points, outline, atol=1e-3)
    paint(segment)
    with pytest.raises(sp.ShapePriorError, match="has changed"):
        results.step_to_export(refined.session, segment)
