import numpy as np
import pytest
from scene.stage import affine

from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.geometry.nearest import signed_distances
from ShapePriorScene import results, starting
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.correcting import Grip, add_stroke
from ShapePriorScene.guidance import next_to_look_at
from ShapePriorScene.nodes import CORRECTIONS, STROKE_KINDS

UP = np.array([0.0, 0, 1])


def stretch(stage, left, out_mm, back_mm=(-4, 0, 3)):
    """A path in an axial slice, beside the body's lateral edge."""
    places = left["body_lateral"] - np.outer(back_mm, [0, 1, 0])
    return np.array([Grip.near(stage.session.step, place, UP).point for place in places]) - [out_mm, 0, 0]


def heights(stage, points):
    step = stage.session.step
    return signed_distances(step.scan.mesh_to_node(step.fit.mesh, None), points)[0]


def nudge(stage, role=CORRECTIONS):
    node = stage.node(role)
    node.SetNthControlPointPosition(0, *np.add(tuple(node.GetNthControlPointPositionVector(0)), [0.1, 0, 0]))
    stage.tick()


@pytest.mark.parametrize(("role", "out_mm"), [(CORRECTIONS, 2), ("Inside", 2), ("Outside", -1.5)])
def test_a_stroke_is_met_saved_moved_and_deleted_as_one_and_keeps_the_refinement(refined, left, role, out_mm, tmp_path):
    before, path = refined.outline(), stretch(refined, left, out_mm)
    refined.correct(path, STROKE_KINDS[role])
    (stroke,) = refined.session.step.points.strokes
    above, corrected = heights(refined, stroke.points), refined.outline()
    assert len(above) > 2 and (np.abs(above) < 0.3 if role == CORRECTIONS else above * out_mm < 0).all()
    results.accept(refined.session)

    again = refined.reopened(tmp_path / "work.mrb")
    starting.open_segment(again.session, accepted_on(again.session.step.scan)[0])
    nudge(again, role)
    np.testing.assert_allclose(again.session.step.points.strokes[0].points, stroke.points + np.array([0.1, 0, 0]))
    assert again.session.step.fit.finished and 0 < np.abs(heights(again, corrected)).mean() < 0.05
    again.node(role).RemoveNthControlPoint(1)
    again.tick()
    assert again.node(role).GetNumberOfControlPoints() == 0
    np.testing.assert_allclose(again.outline(), before, atol=1e-3)
    again.session.undo()
    assert again.node(role).GetNumberOfControlPoints() == len(above)


@pytest.mark.parametrize("then", ["reopen", "refine"])
def test_nudging_a_correction_keeps_the_refinement(refined, left, then, tmp_path):
    refined.correct(stretch(refined, left, 2)[0])
    if then == "refine":
        refined.refine()
    before = refined.outline()
    stage = refined.reopened(tmp_path / "work.mrb") if then == "reopen" else refined
    nudge(stage)
    assert stage.session.step.fit.finished
    assert 0 < length(stage.outline() - before).max() < 0.3


def test_drawing_a_stretch_again_replaces_the_first_attempt(refined, left):
    first, second = stretch(refined, left, 3), stretch(refined, left, 0.5, (-6, -3, 0, 4))
    refined.correct(first)
    refined.correct(second)
    assert refined.session.step.fit.n_unmet == 0
    assert np.abs(heights(refined, second)).max() < 0.4


def test_dragging_the_outline_by_an_earlier_click_takes_that_click_along(refined, left):
    (first,), (second,) = stretch(refined, left, 2, [0]), stretch(refined, left, 5, [2])
    refined.correct(first)
    add_stroke(refined.session, "surface", second[None], UP, grabbed=first)
    refined.tick()
    np.testing.assert_allclose(refined.session.step.points.corrections, [second])


def test_a_click_in_a_slice_that_grazes_the_organ_widens_the_outline_there_and_makes_no_island(refined):
    before = refined.outline()
    top = before[before[:, 2].argmin()] + 0.7 * UP
    refined.correct(click := Grip.near(refined.session.step, top - [20, 0, 0], UP).point - [4, 0, 0])
    assert [stroke.kind for stroke in refined.session.step.points.strokes] == ["surface", "inside"]
    assert (heights(refined, np.linspace(top, click, 12)[:-2]) < 0).all()
    refined.node(CORRECTIONS).RemoveNthControlPoint(0)
    refined.tick()
    np.testing.assert_array_equal(refined.outline(), before)


def test_a_stroke_lands_where_it_is_seen_on_a_moved_volume(refined, left):
    path = stretch(refined, left, 2) + np.array([30, 0, 0])
    refined.volume.SetAndObserveTransformNodeID(refined.add_transform(affine(shift=(30, 0, 0))).GetID())
    refined.tick()
    refined.correct(path)
    assert np.abs(heights(refined, path)).max() < 0.4


def test_where_to_look_next_moves_on_and_in_the_end_begins_again(refined):
    seen = []
    places = [tuple(next_to_look_at(refined.session.step, seen)) for _ in range(13)]
    assert len(set(places[:5])) == 5 and places[0] in places[5:]
