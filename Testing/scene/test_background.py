"""What happens when the user acts while the worker is still busy."""

import gc
import threading

import numpy as np
import pytest
from scene.stage import Stage, voxel_centres
from scene.test_correcting import UP, heights, stretch
from vtkmodules.util.numpy_support import vtk_to_numpy

import ShapePriorLib as sp
from ShapePriorLib.geometry.polydata import from_polydata
from ShapePriorScene import derived, results, starting, step
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.correcting import add_stroke
from ShapePriorScene.nodes import CORRECTIONS, LANDMARKS, OUTLINE
from ShapePriorScene.surfaces import SURFACE
from ShapePriorScene.worker import Worker


@pytest.fixture
def clicked(refined, left):
    """A click on the edge that the outline has yet to meet."""
    refined.before, refined.click = refined.outline(), stretch(refined, left, 2.5, [0])
    add_stroke(refined.session, "surface", refined.click, UP)
    assert refined.session.job and heights(refined, refined.click) > 1
    return refined


def is_met(stage, points):
    return np.abs(heights(stage, points)).max() < 0.4


def test_the_worker_gives_way_in_mid_step_and_drops_the_result_of_abandoned_steps():
    gate, worker, seen = threading.Event(), Worker(), []

    def slow():
        gate.wait()
        seen.append((threading.current_thread(), gc.isenabled()))
        yield 0.1

    assert worker.advance(slow(), 0.001) is None
    gate.set()
    assert worker.advance(share for share in [0.7]) == 0.7
    worker.close()
    assert seen[0][0] is not threading.current_thread() and not seen[0][1] and gc.isenabled()


def test_the_worker_leaves_a_result_that_it_waited_for_to_the_next_call():
    worker, gate = Worker(), threading.Event()

    def slow():
        yield 0.5
        gate.wait()
        return "result"

    threading.Timer(0.2, gate.set).start()
    worker.advance(steps := slow(), 60)
    assert gate.is_set()
    with pytest.raises(StopIteration, match="result"):
        worker.advance(steps, 60)
    worker.close()


@pytest.mark.parametrize("then", ["draw", "save", "accept", "undo and redo", "correct"])
def test_work_whose_outline_is_not_drawn_yet_is_whole(refined, left, then, tmp_path):
    stage, session, outline = refined, refined.session, refined.outline()
    results.accept(session)
    stage.tick()
    starting.open_segment(session, segment := accepted_on(session.step.scan)[0])
    assert session.outlines.unfinished and stage.stale and session.nodes.find(OUTLINE) is None
    if then == "save":
        stage = stage.reopened(tmp_path / "work.mrb")
    elif then == "accept":
        assert results.accept(session) == (segment.node, segment.segment_id)
        starting.open_segment(session, accepted_on(session.step.scan)[0])
    elif then == "undo and redo":
        session.undo()
        session.redo()
    elif then == "correct":
        stage.correct(click := stretch(stage, left, 2.5, [0]))
        assert is_met(stage, click)
        session.undo()
    stage.tick()
    assert not stage.session.outlines.unfinished
    np.testing.assert_allclose(stage.outline(), outline, atol=1e-3)


def test_a_click_before_the_last_is_met_loses_neither_and_each_is_one_step_to_undo(clicked, left):
    clicked.correct(second := stretch(clicked, left, 2, [8]))
    assert is_met(clicked, np.vstack([clicked.click, second]))
    clicked.session.undo()
    assert clicked.session.job is None and is_met(clicked, clicked.click)
    clicked.session.undo()
    np.testing.assert_array_equal(clicked.outline(), clicked.before)


@pytest.mark.parametrize("then", ["cancel", "undo and redo", "save", "accept"])
def test_a_correction_that_is_under_way_is_never_lost(clicked, then, tmp_path):
    stage, session = clicked, clicked.session
    if then == "cancel":
        session.cancel()
    elif then == "undo and redo":
        session.undo()
        assert session.job is None and not session.step.points.strokes
        session.redo()
    elif then == "save":
        stage = clicked.reopened(tmp_path / "work.mrb")
    else:
        results.accept(session)
        starting.open_segment(session, accepted_on(session.step.scan)[0])
    stage.finish_job()
    assert stage.session.step.is_refined and is_met(stage, clicked.click)


def test_a_correction_that_fails_is_taken_back(clicked, monkeypatch):
    def fail(*_):
        raise sp.ShapePriorError("Too many points.")

    monkeypatch.setattr(step, "revise", fail)
    with pytest.raises(sp.ShapePriorError, match="Too many"):
        clicked.finish_job()
    assert clicked.session.job is None and clicked.node(CORRECTIONS).GetNumberOfControlPoints() == 0
    np.testing.assert_array_equal(clicked.outline(), clicked.before)


def test_a_landmark_let_go_among_corrections_gives_the_librarys_outline(clicked, brain, left):
    session, node, moved = clicked.session, clicked.node(LANDMARKS), left | {"head_tip": left["head_tip"] + 1}
    session.refines_by_itself = True
    node.InvokeEvent(node.PointStartInteractionEvent)
    node.SetNthControlPointPosition(0, *moved["head_tip"])
    clicked.tick()
    node.InvokeEvent(node.PointEndInteractionEvent)
    while session.job or session.step is not session.settled:
        session.advance(0.002)
    expected = sp.segment(brain, moved, session.step.prior, corrections=clicked.click)
    np.testing.assert_allclose(clicked.outline(), expected.mesh.points, atol=1e-3)


def test_a_dragged_correction_pulls_the_outline_and_is_solved_when_let_go(clicked):
    clicked.finish_job()
    node, fit, target = clicked.node(CORRECTIONS), clicked.session.step.fit, clicked.click - [2, 0, 0]
    node.InvokeEvent(node.PointStartInteractionEvent)
    node.SetNthControlPointPosition(0, *target[0])
    clicked.tick()
    assert clicked.session.step.fit is fit and np.abs(clicked.outline() - fit.mesh.points).max() > 1.5
    node.InvokeEvent(node.PointEndInteractionEvent)
    clicked.tick()
    assert is_met(clicked, target)
    np.testing.assert_allclose(clicked.outline(), clicked.session.step.fit.mesh.points, atol=1e-6)


def test_accept_takes_the_mask_that_was_prepared(refined, monkeypatch):
    expected = refined.session.step.fit.mask().array.sum()
    while refined.session.prepare(0.002):
        pass
    monkeypatch.delattr(derived, "rasterise_box")
    assert len(voxel_centres(*results.accept(refined.session))) == expected


def test_one_painted_voxel_is_noticed_and_does_not_reach_the_prepared_mask(refined):
    session, expected = refined.session, refined.session.step.fit.mask().array.sum()
    while session.prepare(0.002):
        pass
    node, segment_id = results.accept(session)
    session.undo()
    assert not results.would_meet_edits(session)
    voxels = vtk_to_numpy(node.GetBinaryLabelmapInternalRepresentation(segment_id).GetPointData().GetScalars())
    voxels[np.flatnonzero(voxels)[expected // 2]] = 0
    assert results.would_meet_edits(session)
    assert len(voxel_centres(*results.accept(session, keep_edits=False))) == expected


@pytest.mark.parametrize("first_row", [0, 30])
def test_a_segments_surface_encloses_its_voxels_also_when_cut_off_or_accepted_again(brain, left, first_row):
    stage = Stage()
    stage.begin(brain.cropped((slice(0, 110), slice(first_row, 80), slice(0, 56))), "hippocampus")
    stage.place({name: point for name, point in left.items() if name != "tail_tip"})
    for _ in range(2):
        node, segment_id = results.accept(stage.session, unsupported=True)
        (one,) = accepted_on(stage.session.step.scan)
        size, surface = one.size(stage.session.step.scan), from_polydata(one.segment.GetRepresentation(SURFACE))
        assert size.partial == bool(first_row)
        assert surface.enclosed() / 1000 == pytest.approx(size.value, rel=0.02)
        np.testing.assert_allclose(np.ptp(surface.points, 0), np.ptp(voxel_centres(node, segment_id), 0), atol=2.5)
        starting.open_segment(stage.session, one)
        stage.correct(stretch(stage, left, 3))
