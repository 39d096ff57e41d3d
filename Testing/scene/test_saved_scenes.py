import json
from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom
from scene.make_fixture import FOLDER, PRIOR, SCENE
from scene.stage import Stage, affine, dice, mask_of, voxel_centres

import ShapePriorLib as sp
from ShapePriorScene import actions, results, starting
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.coordinates import map_points
from ShapePriorScene.nodes import CORRECTIONS, LANDMARKS, SEGMENTATION


@pytest.fixture
def without_prior(stage, left, tmp_path):
    """A scene opened where its prior has another place; that place; and the outline as it was saved."""
    sp.save_prior(stage.session.step.prior, tmp_path / "mine.shapeprior")
    actions.choose_prior(stage.session, str(tmp_path / "mine.shapeprior"))
    stage.place(left)
    stage.refine()
    path = (tmp_path / "mine.shapeprior").rename(tmp_path / "moved.shapeprior")
    return stage.reopened(tmp_path / "work.mrb"), str(path), stage.outline()


def edit_saved_text(stage, change):
    parameters = stage.session.nodes.parameters
    parameters.SetParameter("Work", change(parameters.GetParameter("Work")))


def test_a_reopened_scene_goes_on_where_it_was_saved(stage, left, tmp_path):
    actions.choose_method(stage.session, "pca")
    actions.skip_landmark(stage.session, "head_superior")
    stage.place({name: point for name, point in left.items() if name != "head_superior"})
    stage.refine()
    stage.correct(stage.outline()[50] + 1.5)
    again = stage.reopened(tmp_path / "work.mrb")
    step = again.session.step
    assert (step.method, step.points.skipped, step.fit.finished) == ("pca", {"head_superior"}, True)
    np.testing.assert_allclose(again.outline(), stage.outline(), atol=1e-3)
    for either in (stage, again):
        either.correct(stage.outline()[300] if either is stage else stage.session.step.points.corrections[-1])
    np.testing.assert_allclose(again.outline(), stage.outline(), atol=0.02)


def test_a_correction_from_before_the_save_can_be_deleted(refined, tmp_path):
    mesh = refined.session.step.fit.mesh
    refined.correct(mesh.points[100] + 3 * mesh.normals[100])
    again = refined.reopened(tmp_path / "work.mrb")
    again.node(CORRECTIONS).RemoveNthControlPoint(0)
    again.tick()
    np.testing.assert_allclose(again.outline(), mesh.points, atol=1e-3)


@pytest.mark.parametrize("kind", ["left-handed", "warped", "moved"])
def test_the_segment_is_the_same_before_and_after_reopening(stage, brain, left, kind, tmp_path):
    if kind == "left-handed":
        stage.choose_left_handed(brain)
    if kind == "warped":
        stage.volume.SetAndObserveTransformNodeID(stage.add_warp().GetID())
    stage.place(dict(zip(left, map_points(np.array(list(left.values())), stage.volume, None), strict=True)))
    stage.refine()
    if kind == "moved":
        stage.volume.SetAndObserveTransformNodeID(stage.add_transform(affine((0, 30, 0), (20, 0, 0))).GetID())
        stage.tick()
    again = stage.reopened(tmp_path / "work.mrb")
    masks = [
        mask_of(map_points(voxel_centres(*results.accept(either.session)), None, either.volume), brain)
        for either in (stage, again)
    ]
    assert dice(*masks) > 0.999


def test_without_its_prior_the_work_is_kept_and_resumes_with_the_file(without_prior):
    stage, path, outline = without_prior
    assert stage.session.waiting.source.endswith("mine.shapeprior")
    with pytest.raises(sp.ShapePriorError, match="not the prior 'hippocampus'"):
        actions.choose_prior(stage.session, "liver", must_resume=True)
    np.testing.assert_allclose(stage.outline(), outline, atol=1e-3)
    actions.choose_prior(stage.session, path)
    assert stage.session.waiting is None and stage.session.step.fit.finished
    np.testing.assert_allclose(stage.outline(), outline, atol=1e-3)


@pytest.mark.parametrize("place", ["mine.shapeprior", "priors/mine.shapeprior"])
def test_a_prior_that_has_moved_along_with_the_scene_is_found(stage, left, place, tmp_path):
    study, moved = tmp_path / "study", tmp_path / "moved"
    (study / "priors").mkdir(parents=True)
    sp.save_prior(stage.session.step.prior, study / place)
    actions.choose_prior(stage.session, str(study / place))
    stage.place(left)
    outline = stage.outline()
    results.accept(stage.session)
    assert stage.scene.WriteToMRB(str(study / "work.mrb"))
    again = Stage.opening(study.rename(moved) / "work.mrb")
    assert again.session.step.source == str(moved / place)
    actions.choose_prior(again.session, "liver")
    starting.open_segment(again.session, accepted_on(again.session.step.scan)[0])
    np.testing.assert_allclose(again.outline(), outline, atol=1e-3)


def test_work_that_waits_for_its_prior_survives_another_save(without_prior, tmp_path):
    stage, path, outline = without_prior
    stage.session.undo()
    again = stage.reopened(tmp_path / "again.mrb")
    actions.choose_prior(again.session, path)
    np.testing.assert_allclose(again.outline(), outline, atol=1e-3)


def test_a_landmark_moved_while_waiting_counts(without_prior):
    stage, path, outline = without_prior
    stage.node(LANDMARKS).SetNthControlPointPosition(0, *(moved := stage.landmarks()[0] + 2))
    stage.tick()
    actions.choose_prior(stage.session, path)
    np.testing.assert_allclose(stage.session.step.fit.landmarks["head_tip"], moved)
    stage.session.undo()
    np.testing.assert_allclose(stage.outline(), outline, atol=1e-3)


def test_another_anatomy_leaves_the_waiting_work_in_the_scene(without_prior):
    stage, _, outline = without_prior
    actions.choose_prior(stage.session, "liver")
    assert stage.scene.GetFirstNodeByName("Saved landmarks").GetNumberOfDefinedControlPoints() == 6
    assert stage.scene.GetFirstNodeByName("Saved outline").GetPolyData().GetNumberOfPoints() == len(outline)


def test_a_prior_with_as_many_vertices_joined_otherwise_refits_and_keeps_the_earlier_outline(without_prior):
    stage, path, outline = without_prior
    prior = sp.load_prior(path)
    atlas, count = prior.atlas, prior.atlas.n_vertices
    shapes = np.concatenate([atlas.shapes[:, count - 1 :: -1], atlas.landmarks], axis=1)
    sp.save_prior(replace(prior, atlas=replace(atlas, shapes=shapes, cells=count - 1 - atlas.cells)), path)
    actions.choose_prior(stage.session, path)
    assert "prior has changed" in stage.session.notice
    assert len(stage.session.step.points.landmarks) == 6
    assert stage.scene.GetFirstNodeByName("Saved outline").GetPolyData().GetNumberOfPoints() == len(outline)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: json.dumps({**json.loads(text), "frame_to_local": np.zeros((4, 4)).tolist()}), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "format_version": 99}), "newer"),
    ],
)
def test_unreadable_work_gives_a_message_and_keeps_the_points(refined, change, message, tmp_path):
    edit_saved_text(refined, change)
    again = refined.reopened(tmp_path / "work.mrb")
    assert message in again.session.notice
    assert again.scene.GetFirstNodeByName("Saved landmarks").GetNumberOfDefinedControlPoints() == 6


def test_the_scene_of_format_version_1_opens_with_the_outline_that_was_saved():
    stage = Stage.opening(FOLDER / SCENE)
    drawn, segmentation = stage.outline(), stage.node(SEGMENTATION)
    actions.choose_prior(stage.session, str(FOLDER / stage.session.waiting.source), must_resume=True)
    fit = stage.session.step.fit
    assert (stage.session.notice, fit.finished, len(fit.corrections)) == ("", True, 1)
    np.testing.assert_allclose(stage.outline(), drawn, atol=1e-3)
    (saved_id,) = segmentation.GetSegmentation().GetSegmentIDs()
    saved = voxel_centres(segmentation, saved_id)
    np.testing.assert_allclose(voxel_centres(*results.accept(stage.session)), saved, atol=1e-3)


def test_nudging_the_correction_of_format_version_1_keeps_the_refinement():
    stage = Stage.opening(FOLDER / SCENE)
    actions.choose_prior(stage.session, str(FOLDER / stage.session.waiting.source), must_resume=True)
    before, node = stage.session.step.fit, stage.node(CORRECTIONS)
    node.SetNthControlPointPosition(0, *np.add(tuple(node.GetNthControlPointPositionVector(0)), [0.1, 0, 0]))
    stage.tick()
    fit, truth = stage.session.step.fit, phantom(100).mask.array > 0
    assert fit is not before and fit.finished
    assert dice(fit.mask().array > 0, truth) > dice(before.mask().array > 0, truth) - 0.01


def test_the_scene_of_format_version_2_opens_with_every_correction_and_its_segment():
    folder = FOLDER.with_name("format-2")
    stage = Stage.opening(folder / SCENE)
    drawn = stage.outline()
    actions.choose_prior(stage.session, str(folder / PRIOR), must_resume=True)
    np.testing.assert_allclose(stage.outline(), drawn, atol=1e-3)
    (segment,) = accepted_on(stage.session.step.scan)
    saved = voxel_centres(segment.node, segment.segment_id)
    actions.clear_all(stage.session)
    starting.open_segment(stage.session, segment)
    step = stage.session.step
    kinds = {(stroke.kind, len(stroke.points) > 1) for stroke in step.points.strokes}
    assert kinds == {("surface", False), ("surface", True), ("inside", True), ("outside", True)}
    assert (stage.session.notice, step.fit.finished, step.fit.uncorrected.finished) == ("", True, True)
    np.testing.assert_allclose(stage.outline(), drawn, atol=1e-3)
    np.testing.assert_allclose(voxel_centres(*results.accept(stage.session)), saved, atol=1e-3)
    assert len(accepted_on(step.scan)) == 1


@pytest.mark.parametrize("version", [1, 2])
def test_the_prior_of_each_format_version_still_reads_an_image(version):
    case, prior = phantom(100), sp.load_prior(FOLDER.with_name(f"format-{version}") / PRIOR)
    assert prior.boundary is not None and prior.detector is not None
    scores = [
        dice(sp.segment(case.volume, case.landmarks, prior, refine=refine).mask().array > 0, case.mask.array > 0)
        for refine in (False, True)
    ]
    assert scores[1] > max(scores[0], 0.93)
