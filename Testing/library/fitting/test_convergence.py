"""Refinement stops when it has arrived, and a correction mends more than the spot it is on."""

import numpy as np
import pytest
from phantoms import ball, phantom

import ShapePriorLib as sp
from ShapePriorLib.boundary.votes import Votes
from ShapePriorLib.fitting.demands import Demands
from ShapePriorLib.fitting.spreading import spread
from ShapePriorLib.fitting.step import MOST_STEPS
from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.geometry.nearest import signed_distances
from ShapePriorLib.geometry.tangles import crossing_cells
from ShapePriorLib.geometry.walls import keep_walls_apart


def toward(truth, share):
    def evidence(mesh, hints):
        above, normals = signed_distances(truth, mesh.points)
        count = len(above)
        return Votes(-share * above[:, None] * normals, np.full(count, 0.1), np.ones(count, bool), np.zeros(count))

    return evidence


def test_refinement_takes_more_steps_the_slower_the_evidence_leads(phantom_prior):
    case = phantom(100)
    start = sp.initialise(case.landmarks, phantom_prior, case.volume)
    larger = start.surface.moved_to(start.surface.points + 1.5 * start.surface.normals)
    quick, slow = (list(sp.refine(start, evidence=toward(larger, share)))[-1] for share in (1, 0.4))
    assert quick.step < slow.step <= MOST_STEPS
    assert np.abs(signed_distances(larger, slow.surface.points)[0]).mean() < 0.15


@pytest.fixture(scope="module")
def sphere():
    return ball().moved_to(20 * ball().points / length(ball().points)[:, None])


def spread_of(mesh, points, signs):
    return spread(mesh, Demands(np.array(points), np.array(signs), 0.2), np.ones(len(mesh.points)))


def test_a_click_inside_reaches_past_itself_and_around_itself_but_not_the_far_side(sphere):
    moves = spread_of(sphere, [1.2 * sphere.points[0]], [1]).local_mm
    away = length(sphere.points - sphere.points[0])
    assert 5 < moves[0] < 8 and moves[away < 6].min() > 2 and not moves[away > 25].any()


def test_a_point_on_its_own_side_pulls_nothing_back(sphere):
    assert not spread_of(sphere, [0.5 * sphere.points[0], 1.5 * sphere.points[1]], [1, -1]).local_mm.any()


def test_a_scribble_counts_as_one_click(sphere):
    click = 1.2 * sphere.points[0]
    one = spread_of(sphere, [click], [1])
    many = spread_of(sphere, click + np.random.default_rng(0).normal(0, 0.05, (40, 3)), [1] * 40)
    assert np.abs(many.bias_mm).max() < 0.03 and abs(many.local_mm.max() / one.local_mm.max() - 1) < 0.35


def test_only_errors_that_agree_shift_the_whole_boundary(sphere):
    points = 20 * np.vstack([np.eye(3), -np.eye(3)])
    signs = np.array([1, -1] * 3)
    assert spread_of(sphere, 1.1 * points, [1] * 6).bias_mm.min() > 0.2
    assert spread_of(sphere, 0.9 * points, [-1] * 6).bias_mm.max() < -0.2
    assert not spread_of(sphere, points * (1 + 0.1 * signs[:, None]), signs).bias_mm.any()


def test_a_wall_that_is_pushed_through_the_other_is_brought_back(sphere):
    plate = sphere.moved_to(sphere.points * [1, 1, 0.1])
    dent = 4.5 * np.exp(-((length(plate.points[:, :2]) / 10) ** 2)) * (plate.points[:, 2] > 0)
    pierced = plate.moved_to(plate.points - dent[:, None] * [0, 0, 1])
    assert crossing_cells(pierced).any() and not crossing_cells(keep_walls_apart(pierced, plate)).any()
    assert keep_walls_apart(plate, plate) is plate


def test_one_click_on_the_edge_mends_the_error_around_it(prior):
    case = phantom(100, prior.dimension)
    fit = sp.segment(case.volume, case.landmarks, prior)
    surface = fit.surface
    near = length(surface.points - surface.points[5]) < 3
    target = surface.points[5] + 2 * surface.normals[5]
    corrected = sp.correct(fit, fit.start.frame.to_ras(target))
    assert signed_distances(surface, corrected.surface.points[near])[0].mean() > 1


def test_a_click_beside_an_earlier_one_is_heard(prior):
    case = phantom(100, prior.dimension)
    fit = sp.segment(case.volume, case.landmarks, prior)
    surface, frame = fit.surface, fit.start.frame
    points = surface.points[5] + np.array([[0.1], [0.6]]) * surface.edge_mm * surface.normals[5]
    corrected = sp.revise(fit, inside=frame.to_ras(points))
    assert signed_distances(corrected.surface, points)[0].max() < 0
