import numpy as np
import pytest
from scene.stage import affine

import ShapePriorLib as sp
from ShapePriorLib.fitting.methods import METHODS
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorScene import actions, starting
from ShapePriorScene.nodes import LANDMARKS, OUTLINE
from ShapePriorScene.points import is_placing, labels_of


def test_the_outline_appears_with_the_third_landmark_and_is_the_librarys(stage, brain, left):
    first = dict(list(left.items())[:3])
    stage.place(dict(list(first.items())[:2]))
    assert stage.node(OUTLINE) is None
    stage.place(first)
    np.testing.assert_allclose(stage.outline(), sp.initialise(first, stage.session.step.prior, brain).mesh.points)


def test_a_point_hovering_under_the_mouse_is_not_a_landmark(stage, left):
    stage.place(dict(list(left.items())[:2]))
    node = stage.node(LANDMARKS)
    node.SetNthControlPointPosition(2, 1, 2, 3, node.PositionPreview)
    stage.tick()
    assert len(stage.session.step.points.landmarks) == 2
    assert actions.next_landmark(stage.session) == stage.session.step.names[2]


def test_landmarks_come_in_turn_and_can_be_chosen_skipped_and_cleared(stage, left):
    session, names = stage.session, stage.session.step.names
    assert actions.next_landmark(session) == names[0]
    actions.skip_landmark(session, names[0])
    assert actions.next_landmark(session) == names[1]
    actions.aim_at(session, names[4])
    assert actions.next_landmark(session) == names[4]
    stage.place({name: left[name] for name in names[2:]})
    assert actions.next_landmark(session) == names[1]
    assert is_placing(stage.node(LANDMARKS))
    actions.skip_landmark(session, names[1])
    assert actions.next_landmark(session) is None
    assert not is_placing(stage.node(LANDMARKS))
    actions.clear_landmark(session, names[3])
    assert actions.next_landmark(session) == names[3]
    assert set(session.step.fit.landmarks) == {names[2], names[4], names[5]}


def test_a_drag_is_followed_live_and_undone_in_one_step(refined):
    node, before, start = refined.node(LANDMARKS), refined.outline(), refined.landmarks()
    node.InvokeEvent(node.PointStartInteractionEvent)
    seen = []
    for distance in (1, 2, 3):
        node.SetNthControlPointPosition(0, *(start[0] + [0, distance, 0]))
        refined.tick()
        seen.append(refined.outline()[:, 1].max())
    node.InvokeEvent(node.PointEndInteractionEvent)
    refined.tick()
    assert seen[0] < seen[1] < seen[2]
    after = refined.outline()
    refined.session.undo()
    np.testing.assert_array_equal(refined.outline(), before)
    np.testing.assert_allclose(refined.landmarks(), start)
    refined.session.redo()
    np.testing.assert_array_equal(refined.outline(), after)


def test_clicking_a_landmark_without_moving_it_keeps_the_refinement(refined):
    node, fit = refined.node(LANDMARKS), refined.session.step.fit
    for event in (node.PointStartInteractionEvent, node.PointModifiedEvent, node.PointEndInteractionEvent):
        node.InvokeEvent(event)
        refined.tick()
    assert refined.session.step.fit is fit


def test_every_method_updates_the_same_model(fitted, brain, left):
    model, prior = fitted.node(OUTLINE), fitted.session.step.prior
    for method in METHODS:
        actions.choose_method(fitted.session, method)
        assert fitted.node(OUTLINE) is model, fitted.session.step.problem
        np.testing.assert_allclose(fitted.outline(), sp.initialise(left, prior, brain, method).mesh.points, atol=1e-3)


def test_only_the_landmark_that_disagrees_changes_colour(stage, left):
    stage.place({**left, "body_lateral": left["body_lateral"] - [20, 0, 0]})
    node = stage.node(LANDMARKS)
    assert [name for n, name in enumerate(labels_of(node)) if not node.GetNthControlPointSelected(n)] == [
        "Body lateral"
    ]
    assert node.GetDisplayNode().GetColor() != node.GetDisplayNode().GetSelectedColor()


def test_landmarks_that_cannot_be_fitted_stay_and_give_a_reason(stage):
    stage.place({name: np.array([-20, 10.0 - 12 * n, -15]) for n, name in enumerate(stage.session.step.names[:3])})
    assert stage.session.step.fit is None
    assert "line" in stage.session.step.problem
    assert stage.node(LANDMARKS).GetNumberOfDefinedControlPoints() == 3


def test_reordering_or_renaming_in_the_markups_module_changes_nothing(refined):
    node, fit = refined.node(LANDMARKS), refined.session.step.fit
    node.SwapControlPoints(0, 1)
    node.SetNthControlPointLabel(3, "mine")
    refined.tick()
    assert refined.session.step.fit is fit


def test_another_anatomy_starts_afresh_and_undo_returns(refined):
    before = refined.outline()
    actions.choose_prior(refined.session, "liver")
    assert "Dome" in labels_of(refined.node(LANDMARKS))
    assert refined.node(LANDMARKS).GetNumberOfDefinedControlPoints() == 0
    assert refined.node(OUTLINE) is None
    refined.session.undo()
    assert refined.session.step.source == "hippocampus"
    np.testing.assert_array_equal(refined.outline(), before)


@pytest.mark.parametrize("labels", ["spaced", "default"])
def test_a_users_list_under_a_transform_is_copied_and_left_alone(stage, left, labels):
    moved = affine((0, 0, 40), (30, 0, 0))
    names = [name.replace("_", " ").upper() if labels == "spaced" else f"F-{n}" for n, name in enumerate(left, 1)]
    local = apply_affine(np.linalg.inv(moved), np.array(list(left.values())))
    own = stage.add_points(zip(names, local, strict=True))
    own.SetAndObserveTransformNodeID(stage.add_transform(moved).GetID())
    actions.use_point_list(stage.session, own)
    np.testing.assert_allclose(stage.landmarks(), list(left.values()), atol=1e-6)
    assert stage.session.step.fit.side == "left"
    assert labels_of(own) == names


@pytest.mark.parametrize(
    ("labels", "message"), [([], "no placed points"), (["apex"], "head_tip"), (["head_tip"] * 2, "two points named")]
)
def test_an_unusable_list_is_refused_and_the_work_kept(fitted, labels, message):
    step = fitted.session.step
    with pytest.raises(sp.ShapePriorError, match=message):
        actions.use_point_list(fitted.session, fitted.add_points((label, (1, 2, 3)) for label in labels))
    assert fitted.session.step is step


def test_finding_draws_nothing_where_there_is_no_organ(stage, brain):
    noise = np.random.default_rng(0).normal(100, 20, brain.array.shape).astype(np.float32)
    actions.choose_volume(stage.session, stage.add_volume(sp.Volume(noise, brain.ijk_to_ras)))
    starting.start_finding(stage.session)
    with pytest.raises(sp.ShapePriorError):
        stage.finish_job()
    assert stage.session.job is None
    assert stage.node(OUTLINE) is None
