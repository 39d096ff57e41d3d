import numpy as np
import pytest
import slicer

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import length
from ShapePriorScene import actions
from ShapePriorScene.nodes import CORRECTIONS, LANDMARKS, OUTLINE, VOLUME


def outside(stage, vertex, distance_mm=2.5):
    mesh = stage.session.step.fit.mesh
    return mesh.points[vertex] + distance_mm * mesh.normals[vertex]


def begin_refining(stage):
    actions.start_refining(stage.session, 0.5)
    stage.session.advance()


def test_refinement_ends_as_the_librarys(fitted, brain, left):
    start = fitted.outline()
    begin_refining(fitted)
    np.testing.assert_array_equal(fitted.outline(), start)
    fitted.finish_job()
    assert np.abs(fitted.outline() - start).max() > 0.1
    np.testing.assert_allclose(
        fitted.outline(), sp.segment(brain, left, fitted.session.step.prior).mesh.points, atol=1e-3
    )
    fitted.session.undo()
    np.testing.assert_array_equal(fitted.outline(), start)


def test_single_steps_end_where_one_run_does(refined):
    whole = refined.outline()
    refined.session.undo()
    while not refined.session.step.fit.finished:
        actions.start_refining(refined.session, 0.5, n_steps=1)
        refined.finish_job()
    np.testing.assert_allclose(refined.outline(), whole, atol=1e-6)


def test_cancel_goes_back_and_leaves_no_step(fitted):
    start = fitted.outline()
    begin_refining(fitted)
    fitted.session.cancel()
    np.testing.assert_array_equal(fitted.outline(), start)
    fitted.session.undo()
    assert len(fitted.session.step.points.landmarks) == 5


def test_moving_a_landmark_stops_the_refinement(fitted, left):
    begin_refining(fitted)
    fitted.node(LANDMARKS).SetNthControlPointPosition(0, *(left["head_tip"] + 1))
    fitted.session.advance()
    assert fitted.session.job is None
    assert fitted.session.step.fit.step == 0


def test_a_correction_holds_through_refinement_and_a_landmark_edit(refined, left):
    point = outside(refined, 100)
    refined.correct(point)
    assert length(refined.outline() - point).min() < 1
    refined.refine()
    assert length(refined.outline() - point).min() < 1
    refined.place({"head_tip": left["head_tip"] + 1})
    assert length(refined.outline() - point).min() < 1


def test_a_moved_or_deleted_correction_leaves_no_dent(refined):
    before, first, second = refined.outline(), outside(refined, 100), outside(refined, 400)
    expected = sp.correct(refined.session.step.fit, second).mesh.points
    refined.correct(first)
    refined.node(CORRECTIONS).SetNthControlPointPosition(0, *second)
    refined.tick()
    np.testing.assert_allclose(refined.outline(), expected, atol=1e-6)
    refined.node(CORRECTIONS).RemoveNthControlPoint(0)
    refined.tick()
    np.testing.assert_array_equal(refined.outline(), before)


def test_a_stray_click_far_from_the_organ_is_refused_with_a_reason(refined):
    before = refined.outline()
    refined.correct(before.mean(axis=0) + np.array([60, 0, 0]))
    assert "too far" in refined.session.step.problem
    assert refined.session.step.points.strokes == ()
    np.testing.assert_array_equal(refined.outline(), before)


def test_uncertainty_is_coloured_with_a_legend_that_covers_it(refined):
    refined.session.show_uncertainty(True)
    model, values = refined.node(OUTLINE), refined.session.step.fit.uncertainty_mm
    display, legend = model.GetDisplayNode(), slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(model)
    np.testing.assert_allclose(slicer.util.arrayFromModelPointData(model, display.GetActiveScalarName()), values, 1e-6)
    assert display.GetScalarVisibility() and legend.GetVisibility()
    assert values.max() <= display.GetScalarRange()[1] <= 2 * values.max()
    assert legend.GetTitleText() == "Uncertainty (mm)"
    refined.session.show_uncertainty(False)
    assert not display.GetScalarVisibility() and not legend.GetVisibility()


def test_a_deleted_outline_comes_back_and_the_refinement_ends(fitted):
    begin_refining(fitted)
    fitted.scene.RemoveNode(fitted.node(OUTLINE))
    fitted.finish_job()
    assert fitted.session.step.fit.finished
    np.testing.assert_allclose(fitted.outline(), fitted.session.step.fit.mesh.points, atol=1e-6)


def test_deleted_landmarks_stop_the_refinement_and_undo_restores_them(fitted):
    points = fitted.landmarks()
    begin_refining(fitted)
    fitted.scene.RemoveNode(fitted.node(LANDMARKS))
    fitted.session.advance()
    assert fitted.session.job is None and fitted.node(OUTLINE) is None
    fitted.session.undo()
    np.testing.assert_allclose(fitted.landmarks(), points)


def test_a_deleted_volume_stops_the_refinement_and_the_landmarks_serve_the_next(fitted, brain):
    start = fitted.outline()
    begin_refining(fitted)
    fitted.scene.RemoveNode(fitted.node(VOLUME))
    fitted.session.advance()
    assert fitted.session.job is None and fitted.session.step.scan is None
    actions.choose_volume(fitted.session, fitted.add_volume(brain))
    np.testing.assert_allclose(fitted.outline(), start, atol=1e-6)


def test_undo_does_not_bring_back_work_on_a_deleted_volume(refined, brain):
    actions.choose_volume(refined.session, refined.add_volume(brain))
    refined.scene.RemoveNode(refined.volume)
    refined.session.undo()
    assert refined.session.step.scan is None and refined.session.step.fit is None
    refined.session.redo()
    assert refined.session.step.fit is not None


def test_closing_the_scene_stops_the_refinement_and_leaves_nothing(fitted, brain, left):
    begin_refining(fitted)
    fitted.scene.Clear(False)
    fitted.session.advance()
    assert fitted.session.job is None and not fitted.session.can_undo
    assert fitted.scene.GetNumberOfNodesByClass("vtkMRMLDisplayableNode") == 0
    fitted.begin(brain, "hippocampus")
    fitted.place(left)
    assert fitted.session.step.fit is not None


def test_the_scan_is_not_copied(stage):
    assert np.shares_memory(stage.session.step.scan.volume.array, slicer.util.arrayFromVolume(stage.volume))


def test_new_voxel_values_are_the_ones_refined_against(fitted):
    slicer.util.updateVolumeFromArray(fitted.volume, slicer.util.arrayFromVolume(fitted.volume) * 2.0)
    fitted.tick()
    assert np.shares_memory(fitted.session.step.fit.volume.array, slicer.util.arrayFromVolume(fitted.volume))


def test_a_volume_of_several_channels_is_refused(stage, brain):
    with pytest.raises(sp.ShapePriorError, match="3 values per voxel"):
        actions.choose_volume(stage.session, stage.add_volume(brain, channels=3))
