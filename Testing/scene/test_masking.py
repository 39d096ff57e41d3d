"""Accept under Segment Editor's masking settings. The desktop self-test compares it with Slicer's own effects."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from scene.stage import mask_of, voxel_centres
from scene.test_parts import PUTAMEN, deep, found  # noqa: F401

import ShapePriorLib as sp
from ShapePriorScene import actions, results, starting
from ShapePriorScene.accepted import Accepted, accepted_on
from ShapePriorScene.masking import Masking, WouldErase
from ShapePriorScene.nodes import SEGMENTATION
from ShapePriorScene.patches import LABELMAP, Patch

NODE = slicer.vtkMRMLSegmentationNode


def editing(stage, **masks):
    """The editor's settings, for a new segmentation that Accept goes into. Its segments share one layer."""
    node, volume = stage.scene.AddNewNodeByClass("vtkMRMLSegmentationNode"), stage.session.step.scan.volume
    node.SetReferenceImageGeometryParameterFromVolumeNode(stage.volume)
    for name, mask in masks.items():
        segment = slicer.vtkSegment()
        segment.SetName(name)
        segment.AddRepresentation(LABELMAP, Patch(mask, np.zeros(3, int), volume.ijk_to_ras).to_labelmap())
        node.GetSegmentation().AddSegment(segment, name)
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    stage.session.nodes.remember(SEGMENTATION, node)
    editor = stage.scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    editor.SetAndObserveSegmentationNode(node)
    editor.SetAndObserveSourceVolumeNode(stage.volume)
    return editor, node


def test_by_default_neighbours_give_way_but_a_covered_segment_only_if_asked(refined, brain, left):
    whole, changes = refined.session.step.fit.mask().array > 0, []
    front, back = (brain.ball(left[name], 7) for name in ("head_tip", "tail_tip"))
    lesion = whole & brain.ball(left["body_lateral"], 4)
    editor, node = editing(refined, front=front, lesion=lesion, back=back)
    masking = Masking(editor, lambda: changes.append(1))
    with pytest.raises(WouldErase, match="most of lesion"):
        results.accept(refined.session, masking=masking)
    assert not changes and node.GetSegmentation().GetNumberOfSegments() == 3
    _, own = results.accept(refined.session, masking=replace(masking, erases=False))
    assert changes == [1] and node.GetSegmentation().GetNumberOfLayers() == 2
    for name, expected in {own: whole, "front": front & ~whole, "lesion": lesion, "back": back & ~whole}.items():
        np.testing.assert_array_equal(mask_of(voxel_centres(node, name), brain), expected)


def test_an_intensity_range_cuts_the_segment_and_its_work_still_opens_after_saving(refined, brain, tmp_path):
    whole, outline = refined.session.step.fit.mask().array > 0, refined.outline()
    editor, node = editing(refined)
    editor.SetSourceVolumeIntensityMask(True)
    editor.SetSourceVolumeIntensityMaskRange(-9, -8)
    with pytest.raises(sp.ShapePriorError, match="wholly outside"):
        results.accept(refined.session, masking=Masking(editor))
    editor.SetSourceVolumeIntensityMaskRange(0, top := np.median(brain.array[whole]) + 1e-3)
    _, own = results.accept(refined.session, masking=Masking(editor))
    np.testing.assert_array_equal(mask_of(voxel_centres(node, own), brain), whole & (brain.array <= top))

    again = refined.reopened(tmp_path / "work.mrb")
    starting.start_from_segment(again.session, segment := accepted_on(again.session.step.scan)[0])
    assert again.session.job is None
    np.testing.assert_allclose(again.outline(), outline, atol=1e-3)
    assert results.would_meet_edits(again.session)
    settings = again.scene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
    settings.SetAndObserveSegmentationNode(segment.node)
    settings.SetAndObserveSourceVolumeNode(again.volume)
    settings.SetSourceVolumeIntensityMask(True)
    settings.SetSourceVolumeIntensityMaskRange(0, top)
    assert not results.would_meet_edits(again.session, Masking(settings))


def test_an_overwritten_neighbour_still_opens_and_its_loss_is_not_undone_unasked(refined, left):
    editor, node = editing(refined)
    first = Accepted(*results.accept(refined.session))
    before = len(voxel_centres(node, first.segment_id))
    refined.place({name: point + np.array([0, 0, 8]) for name, point in left.items()})
    actions.choose_side(refined.session, "left")
    results.accept(refined.session, masking=Masking(editor))
    assert 0.5 * before < len(voxel_centres(node, first.segment_id)) < before
    starting.start_from_segment(refined.session, first)
    assert refined.session.job is None and refined.session.step.is_refined
    assert results.would_meet_edits(refined.session, Masking(editor))


def test_parts_keep_out_of_other_segments_but_not_out_of_each_others_old_voxels(found, deep):  # noqa: F811
    ball = deep.volume.ball(deep.parts[PUTAMEN].mesh.points.mean(axis=0), 5)
    editor, node = editing(found, ball=ball)
    editor.SetMaskMode(NODE.EditAllowedOutsideAllSegments)
    for _ in range(2):
        step = found.session.step
        expected = step.group.labelmap(deep.volume).array * ~ball
        results.accept(found.session, unsupported=True, masking=Masking(editor))
        for part in deep.prior.parts:
            held = mask_of(voxel_centres(node, step.id_of(part)), deep.volume)
            np.testing.assert_array_equal(held, expected == part.value)
        starting.open_segment(found.session, accepted_on(step.scan)[0])
        actions.choose_part(found.session, PUTAMEN)
        points = found.outline()
        found.correct(points[points[:, 0].argmax()] + [3, 0, 0])
    np.testing.assert_array_equal(mask_of(voxel_centres(node, "ball"), deep.volume), ball)


@pytest.mark.parametrize("n_others", [1, 3])
def test_accept_makes_the_surfaces_of_other_segments_only_if_that_is_quick(refined, brain, n_others):
    masks = {f"other {n}": np.zeros(brain.array.shape, bool) for n in range(n_others)}
    for n, mask in enumerate(masks.values()):
        mask[n, 0, 0] = mask[-1 - n, -1, -1] = True
    _, node = editing(refined, **masks)
    _, own = results.accept(refined.session)
    shown = [bool(node.GetSegmentation().GetSegment(one).GetRepresentation("Closed surface")) for one in (own, *masks)]
    assert shown == [n_others == 1] * (n_others + 1)
