from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom
from scipy.spatial.distance import pdist

import ShapePriorLib as sp
from ShapePriorLib.boundary.calibration import Calibration
from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.fitting.state import from_json, to_json
from ShapePriorLib.geometry.arrays import length
from ShapePriorLib.geometry.nearest import distances, signed_distances
from ShapePriorLib.geometry.tangles import crossing_cells, folded_cells


@pytest.fixture
def fit(prior):
    case = phantom(100, prior.dimension)
    return sp.segment(case.volume, case.landmarks, prior)


def above(fit, vertex, height_mm):
    return fit.start.frame.to_ras(fit.surface.points[vertex] + height_mm * fit.surface.normals[vertex])


def holds(fit):
    return distances(fit.surface, fit.pins).max() < 0.2 and not (
        folded_cells(fit.surface).any() or crossing_cells(fit.surface).any()
    )


@pytest.mark.parametrize("height_mm", [-2.5, 0.7, 5])
def test_the_surface_passes_through_a_correction_and_far_parts_stay(fit, height_mm):
    point = above(fit, (fit.surface.points[:, :2] @ [1, 1]).argmax(), height_mm)
    corrected = sp.correct(fit, point)
    far = length(fit.mesh.points - point) > 20
    assert holds(corrected) and far.any()
    np.testing.assert_array_equal(corrected.mesh.points[far], fit.mesh.points[far])


@pytest.mark.parametrize("seed", range(4))
def test_many_corrections_all_hold_through_further_refinement(fit, seed):
    rng, first = np.random.default_rng(seed), fit
    for vertex in rng.permutation(len(fit.surface.points))[:12]:
        fit = sp.correct(fit, above(first, vertex, rng.uniform(-1.5, 2.5)))
        assert holds(fit)
    assert holds(list(sp.refine(fit))[-1])


@pytest.mark.parametrize("seed", range(5))
def test_corrections_as_dense_as_the_vertices_raise_no_spike(seed):
    fit = sp.segment(demo_volume(), demo_landmarks("left"), sp.load_prior("hippocampus"))
    mesh, rng = fit.surface, np.random.default_rng(seed)
    heights = mesh.topology.smooth(rng.standard_normal(len(mesh.points)), 20)
    wanted = mesh.points + (mesh.edge_mm * heights / np.abs(heights).max())[:, None] * mesh.normals
    points = np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), 1500), wanted[rng.permutation(mesh.cells)[:1500]])
    corrected = sp.revise(fit, fit.start.frame.to_ras(points))
    assert corrected.n_unmet == 0
    assert distances(mesh.moved_to(wanted), corrected.surface.points).max() < 1.5 * mesh.edge_mm


def test_a_second_click_on_the_same_spot_replaces_the_first(fit):
    twice = sp.correct(sp.correct(fit, above(fit, 5, 2)), above(fit, 5, 3.5))
    np.testing.assert_allclose(twice.corrections, [above(fit, 5, 3.5)])
    assert holds(twice)


def test_a_correction_narrows_the_band_there_and_sends_the_doubt_elsewhere(fit):
    doubtful = fit.most_doubtful_point()
    vertex, corrected = length(fit.mesh.points - doubtful).argmin(), sp.correct(fit, doubtful)
    assert corrected.uncertainty_mm[vertex] < 0.3 * fit.uncertainty_mm[vertex]
    assert length(corrected.most_doubtful_point() - doubtful) > 2 * fit.surface.edge_mm


def test_a_click_far_from_the_organ_is_refused(fit):
    with pytest.raises(sp.ShapePriorError, match="too far"):
        sp.correct(fit, above(fit, 5, 60))


def with_surface(fit, points, errors_mm):
    """The fit with a given surface and doubt, and no scan, so that no trained network has a say in the test."""
    findings = replace(fit.findings, errors_mm=np.broadcast_to(errors_mm, len(points)))
    prior = replace(fit.prior, boundary=replace(fit.prior.boundary, calibration=Calibration()))
    return replace(fit, prior=prior, volume=None, surface=fit.surface.moved_to(points), findings=findings)


@pytest.mark.parametrize("seed", range(8))
def test_a_click_inside_a_doubtful_tip_brings_the_tip_back(phantom_prior, seed):
    fit = sp.segment(phantom(100).volume, phantom(100).landmarks, phantom_prior)
    mean = phantom_prior.atlas.mean_mesh.points
    points = (mean + np.random.default_rng(seed).normal(0, 0.03, mean.shape)) * [0.3, 1, 1]
    tip = points[:, 1].argmax()
    errors = np.where(np.arange(len(points)) == tip, 3.0, 0.1)
    click = points[tip] - [0, 2.5, 0]
    doubtful, sure = (sp.correct(with_surface(fit, points, one), click) for one in (errors, 0.1))
    assert doubtful.surface.points[tip, 1] < points[tip, 1] - 1.5 < sure.surface.points[tip, 1]


def test_a_wall_in_the_way_of_a_correction_gives_way(outline_prior):
    fit = sp.segment(phantom(100, 2).volume, phantom(100, 2).landmarks, outline_prior)
    points = fit.surface.points - fit.surface.points.mean(axis=0)
    # Bent into a horseshoe whose ends nearly touch.
    angles, radii = points[:, 1] / np.abs(points[:, 1]).max() * 3.05, 12 + points[:, 0] / 3
    bent = with_surface(fit, radii[:, None] * np.c_[np.cos(angles), np.sin(angles)], 0.3)
    for vertex in np.argsort(-angles)[:6]:
        assert holds(sp.correct(bent, above(bent, vertex, 2.5)))


def test_a_correction_outside_is_never_taken_for_a_far_doubtful_place(fit):
    errors = np.where(length(fit.surface.points - fit.surface.points[5]) < 4, 0.05, 20.0)
    corrected = sp.correct(with_surface(fit, fit.surface.points, errors), above(fit, 5, 2))
    assert holds(corrected) and length(corrected.mesh.points - fit.mesh.points).max() < 3.5


def test_points_inside_and_outside_end_up_on_their_side(fit):
    inside, outside = above(fit, 3, 3), above(fit, 4, -2)
    corrected = sp.correct(sp.correct(fit, inside, "inside"), outside, "outside")
    heights = signed_distances(corrected.surface, fit.start.frame.to_model(np.array([inside, outside])))[0]
    assert heights[0] < 0 < heights[1] and corrected.n_unmet == 0
    assert not (folded_cells(corrected.surface).any() or crossing_cells(corrected.surface).any())


def test_a_point_that_is_on_its_side_already_changes_nothing(fit):
    corrected = sp.revise(fit, inside=[above(fit, 3, -2)], outside=[above(fit, 4, 90)])
    np.testing.assert_array_equal(corrected.mesh.points, fit.mesh.points)


def test_a_fit_is_a_function_of_its_corrections(fit):
    points = [above(fit, vertex, 1.5) for vertex in (3, 4, 6)]
    at_once = sp.segment(fit.volume, fit.landmarks, fit.prior, corrections=points[::-1])
    one_by_one = sp.correct(sp.correct(sp.correct(fit, points[0]), points[1]), points[2])
    refined_later = list(sp.refine(sp.segment(fit.volume, fit.landmarks, fit.prior, refine=False, corrections=points)))
    for other in (one_by_one, refined_later[-1]):
        np.testing.assert_allclose(other.mesh.points, at_once.mesh.points, atol=1e-6)
    np.testing.assert_array_equal(sp.revise(at_once).mesh.points, fit.mesh.points)


def test_nudging_a_correction_of_a_reopened_fit_keeps_the_refinement(fit):
    corrected = sp.correct(fit, above(fit, 5, 1.5))
    nudged = sp.revise(from_json(to_json(corrected), fit.prior, fit.volume), [above(fit, 5, 1.6)])
    assert nudged.finished and length(nudged.mesh.points - corrected.mesh.points).max() < 0.3


def test_a_drawn_contour_is_followed(fit):
    line = np.linspace(
        above(fit, 5, 1.5), above(fit, length(fit.surface.points - fit.surface.points[5]).argsort()[6], 1.5), 40
    )
    corrected = sp.correct(fit, line)
    assert len(corrected.corrections) == 40 and distances(corrected.surface, corrected.pins).max() < 0.4


def test_the_doubtful_points_lie_apart(fit):
    assert pdist(fit.doubtful_points(5)).min() > 2
