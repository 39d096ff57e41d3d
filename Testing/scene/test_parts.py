"""A prior of several parts in the clinician's module."""

from dataclasses import replace

import numpy as np
import pytest
from scene.stage import Stage, affine, mask_of, voxel_centres

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_volume
from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.geometry.nearest import signed_distances
from ShapePriorScene import actions, results, starting
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.nodes import PARTS
from ShapePriorScene.patches import Patch
from ShapePriorScene.segments import _LOGIC

PUTAMEN = "left putamen"


@pytest.fixture(scope="module")
def deep():
    return sp.segment(demo_volume(), None, sp.load_prior("subcortical"))


@pytest.fixture
def found(deep):
    stage = Stage()
    stage.begin(deep.volume, "subcortical")
    stage.session.apply(lambda step: replace(step, was_found=True).showing(deep))
    return stage


def widen_putamen(stage):
    actions.choose_part(stage.session, PUTAMEN)
    points = stage.outline()
    stage.correct(point := points[points[:, 0].argmin()] - [3, 0, 0])
    return point


def meshes(stage):
    return {name: part.mesh.points for name, part in stage.session.step.group.parts.items()}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=1e-3)


def test_find_gives_what_the_library_gives_and_draws_each_part_in_its_colour(deep):
    stage = Stage()
    stage.begin(deep.volume, "subcortical")
    starting.start_finding(stage.session)
    stage.finish_job()
    assert_same(meshes(stage), {name: part.mesh.points for name, part in deep.parts.items()})
    for role, part in zip(PARTS, deep.prior.parts, strict=False):
        np.testing.assert_allclose(np.multiply(stage.node(role).GetDisplayNode().GetColor(), 255), part.colour)
    stage.session.undo()
    stage.tick()
    assert not stage.scene.GetNodesByClass("vtkMRMLModelNode").GetNumberOfItems()


def test_a_part_is_corrected_or_left_out_alone_and_nothing_is_lost(found, tmp_path):
    before, point = meshes(found), widen_putamen(found)
    corrected = meshes(found)
    assert abs(signed_distances(found.session.step.in_hand.mesh, point[None])[0][0]) < 0.3
    assert np.array_equal(corrected["right putamen"], before["right putamen"])
    actions.mark_part(found.session, PUTAMEN, False)
    assert set(before) - set(meshes(found)) == {PUTAMEN}

    again = found.reopened(tmp_path / "parts.mrb")
    assert_same(meshes(again), meshes(found))
    actions.mark_part(again.session, PUTAMEN, True)
    np.testing.assert_allclose(meshes(again)[PUTAMEN], corrected[PUTAMEN], atol=0.05)
    for expected in corrected, before:
        found.session.undo()
        assert_same(meshes(found), expected)


def test_one_accept_makes_every_segment_and_marks_a_flagged_one(found, deep, tmp_path):
    number = deep.prior.numbers_of(PUTAMEN)[0]
    doubted = replace(deep.pieces[number], findings=replace(deep.pieces[number].findings, support=-50.0))
    group = replace(deep, pieces=(*deep.pieces[:number], doubted, *deep.pieces[number + 1 :]))
    found.session.apply(lambda step: step.showing(group))
    with pytest.raises(ShapePriorError, match=PUTAMEN):
        results.accept(found.session)
    node, _ = results.accept(found.session, unsupported=True)
    segments, labels = accepted_on(found.session.step.scan), group.labelmap().array
    for one, part in zip(segments, group.parts.values(), strict=True):
        assert one.segment.GetName() == part.part.segment_name + " (not supported)" * bool(part.verdict.reasons)
        np.testing.assert_allclose(np.multiply(one.segment.GetColor(), 255), part.part.colour)
        assert part.part.terminology.value in one.segment.GetTerminology()
        assert part.part.side.capitalize() in one.segment.GetTerminology()
        assert np.array_equal(mask_of(voxel_centres(node, one.segment_id), deep.volume), labels == part.part.value)
    starting.start_finding(found.session)
    with pytest.raises(ShapePriorError, match="already accepted"):
        found.finish_job()

    again = found.reopened(tmp_path / "accepted.mrb")
    starting.open_segment(again.session, accepted_on(again.session.step.scan)[3])
    assert again.session.step.part == deep.prior.part_names[3]
    assert_same(meshes(again), {name: part.mesh.points for name, part in deep.parts.items()})


def test_accepting_again_replaces_the_segments_and_gives_painted_voxels_to_one_part(found, deep):
    for name in deep.prior.part_names[3:]:
        actions.mark_part(found.session, name, False)
    node, _ = results.accept(found.session, unsupported=True)
    first, second, _third = accepted_on(found.session.step.scan)
    own, taken = (Patch.of_segment(node, one.segment_id) for one in (first, second))
    taken.inside[:, :, ::2] = False
    painted = own.with_edits(replace(taken, inside=np.zeros_like(taken.inside)), taken)
    _LOGIC.SetBinaryLabelmapToSegment(painted.to_labelmap(), node, first.segment_id)
    found.session.undo()
    actions.mark_part(found.session, deep.prior.part_names[2], False)
    with pytest.raises(ShapePriorError, match="edited"):
        results.accept(found.session, unsupported=True)
    results.accept(found.session, unsupported=True, keep_edits=True)
    assert accepted_on(found.session.step.scan) == [first, second]
    assert not Patch.of_segment(node, first.segment_id).differs_from(painted)
    masks = [mask_of(voxel_centres(node, one.segment_id), deep.volume) for one in (first, second)]
    assert masks[1].any() and not (masks[0] & masks[1]).any()


def test_landmarks_on_any_parts_start_them_all_and_they_follow_the_volume(deep):
    stage = Stage()
    stage.begin(deep.volume, "subcortical")
    stage.place(dict(list(deep.predicted_landmarks.items())[::22]))
    stage.refine()
    before = meshes(stage)
    for name, part in deep.parts.items():
        assert np.linalg.norm(before[name].mean(axis=0) - part.mesh.points.mean(axis=0)) < 1
    outline = stage.outline()
    stage.volume.SetAndObserveTransformNodeID(stage.add_transform(affine(shift=(9, 0, 0))).GetID())
    stage.tick()
    assert_same(meshes(stage), before)
    np.testing.assert_allclose(stage.outline(), outline + np.array([9, 0, 0]), atol=1e-3)
    actions.choose_prior(stage.session, "hippocampus")
    assert stage.node(PARTS[1]) is None
