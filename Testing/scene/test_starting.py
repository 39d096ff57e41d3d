"""What happens without the user's asking: refinement, both sides, where to look, and the window."""

import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from scene.stage import affine

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks
from ShapePriorLib.geometry.arrays import length
from ShapePriorScene import actions, results, starting
from ShapePriorScene.guidance import expected_landmark, show_in_ct_window
from ShapePriorScene.nodes import LANDMARKS, OTHER_OUTLINE
from ShapePriorScene.scan import Scan


@pytest.fixture
def eager(stage):
    stage.session.refines_by_itself = True
    return stage


def find(stage):
    starting.start_finding(stage.session)
    stage.finish_job()
    return stage.session.step


def test_a_point_and_its_refinement_are_one_step_to_undo(eager, brain, left):
    session = eager.session
    eager.place(left)
    eager.finish_job()
    whole = eager.outline()
    np.testing.assert_allclose(whole, sp.segment(brain, left, session.step.prior).mesh.points, atol=1e-3)
    node = eager.node(LANDMARKS)
    node.InvokeEvent(node.PointStartInteractionEvent)
    node.SetNthControlPointPosition(0, *(left["head_tip"] + 2))
    eager.tick()
    assert session.job is None
    node.InvokeEvent(node.PointEndInteractionEvent)
    eager.tick()
    eager.finish_job()
    moved = session.step.fit
    assert moved.finished
    session.undo()
    np.testing.assert_array_equal(eager.outline(), whole)
    session.undo()  # The sixth click came before the fifth's refinement had ended.
    eager.finish_job()
    assert len(session.step.fit.landmarks) == 5 and session.step.fit.finished
    session.redo()
    session.redo()
    assert session.step.fit is moved


def test_undo_in_mid_refinement_takes_back_the_point_and_cancel_only_the_refinement(eager, left):
    eager.place(left)
    eager.session.advance()
    eager.session.undo()
    assert len(eager.session.step.points.landmarks) == 5
    eager.session.advance()
    eager.session.cancel()
    eager.session.catch_up()
    assert eager.session.job is None and eager.session.step.fit.step == 0


def test_accept_in_mid_refinement_takes_the_refined_outline(eager, left):
    eager.place(left)
    eager.session.advance()
    results.accept(eager.session)
    eager.session.undo()
    assert eager.session.step.fit.finished


def test_the_image_weight_belongs_to_one_organ(refined, tmp_path):
    actions.choose_image_weight(refined.session, 0.2)
    refined.finish_job()
    assert refined.reopened(tmp_path / "work.mrb").session.step.image_weight == 0.2
    results.accept(refined.session)
    assert refined.session.step.image_weight == 0.5


def test_find_shows_both_sides_refined_and_accept_takes_them_in_turn(stage, tmp_path):
    step = find(stage)
    for one, side in (step, "left"), (step.other, "right"):
        assert (one.fit.side, one.fit.verdict.state) == (side, "supported")
        assert np.median([length(one.fit.landmarks[name] - at) for name, at in demo_landmarks(side).items()]) < 6
    assert stage.node(OTHER_OUTLINE).GetPolyData().GetBounds()[0] > 0
    stage.session.undo()
    assert stage.node(LANDMARKS).GetNumberOfDefinedControlPoints() == 0 and stage.node(OTHER_OUTLINE) is None
    stage.session.redo()
    actions.choose_side(stage.session, "right")
    assert stage.session.step.fit is step.other.fit

    again = stage.reopened(tmp_path / "work.mrb")
    results.accept(again.session)
    np.testing.assert_allclose(again.outline(), step.fit.mesh.points, atol=1e-3)
    actions.clear_all(again.session)
    passed_over = find(again)
    assert (passed_over.fit.side, passed_over.other) == ("left", None)
    node, _ = results.accept(again.session)
    with pytest.raises(sp.ShapePriorError, match="already accepted"):
        find(again)
    again.session.undo()
    find(again)
    results.accept(again.session)
    names = [node.GetSegmentation().GetNthSegment(index).GetName() for index in range(2)]
    assert names == ["Right hippocampus", "Left hippocampus"] and node.GetSegmentation().GetNumberOfSegments() == 2


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("n_placed", [1, 2])
def test_every_landmark_is_expected_near_its_place_from_the_first_click(stage, side, n_placed):
    landmarks = demo_landmarks(side)
    assert expected_landmark(stage.session.step, "tail_tip") is None
    stage.place(dict(list(landmarks.items())[:n_placed]))
    errors = [length(expected_landmark(stage.session.step, name) - point) for name, point in landmarks.items()]
    assert max(errors) < 0.5 * length(landmarks["head_tip"] - landmarks["tail_tip"])


@pytest.mark.parametrize(
    ("prior", "lowest", "windowed"), [("liver", -1000, True), ("liver", 0, False), ("hippocampus", -1000, False)]
)
def test_a_ct_prior_sets_a_window_on_ct_only(stage, prior, lowest, windowed):
    node = stage.add_volume(sp.Volume(np.linspace(lowest, 1500, 512).reshape(8, 8, 8), affine()))
    node.CreateDefaultDisplayNodes()
    actions.choose_volume(stage.session, node)
    actions.choose_prior(stage.session, prior)
    show_in_ct_window(stage.session.step)
    display = node.GetDisplayNode()
    assert display.GetAutoWindowLevel() != windowed
    assert not windowed or (200 <= display.GetWindow() <= 450 and 30 <= display.GetLevel() <= 100)


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("plain.nii.gz", True),
        ("plain.nrrd", True),
        ("plain.mha", True),
        ("no-codes.nii.gz", False),
        ("analyze.hdr", False),
        ("no-space.nrrd", False),
    ],
)
def test_a_volume_has_an_orientation_only_if_its_file_had_one_also_after_saving(stage, name, stated, tmp_path):
    path = tmp_path / name
    sitk.WriteImage(sitk.Image(4, 5, 6, sitk.sitkUInt8), path)
    if name == "no-codes.nii.gz":
        content = bytearray(gzip.decompress(path.read_bytes()))
        struct.pack_into("2h", content, 252, 0, 0)
        path.write_bytes(gzip.compress(content))
    elif name == "analyze.hdr":
        path.write_bytes(path.read_bytes()[:252] + bytes(96))
    elif name == "no-space.nrrd":
        path.write_bytes(b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 4 5 6\nencoding: raw\n\n" + bytes(120))
    node, storage = stage.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"), slicer.vtkMRMLVolumeArchetypeStorageNode()
    storage.SetFileName(str(path))
    node.SetAndObserveStorageNodeID(stage.scene.AddNode(storage).GetID())
    assert storage.ReadData(node)
    stage.scene.RemoveNode(stage.volume)
    actions.choose_volume(stage.session, node)
    assert stage.session.step.scan.volume.has_orientation == stated
    assert Scan.of(stage.reopened(tmp_path / "work.mrb").volume).volume.has_orientation == stated
