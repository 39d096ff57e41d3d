"""What the inspection views put in a real MRML scene."""

from dataclasses import replace

import numpy as np
import pytest
import slicer

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.evaluation.explanations import by_methods, forest_selection, sparse_account
from ShapePriorLib.shape import quality
from ShapePriorLib.steps import finish
from ShapePriorTrainerScene import exhibitions, fit_exhibitions
from ShapePriorTrainerScene.gallery import ORIGIN
from ShapePriorTrainerScene.inspector import Inspector


@pytest.fixture(scope="module")
def prior():
    return sp.load_prior("hippocampus")


@pytest.fixture(scope="module")
def fit(prior):
    return sp.segment(demo_volume(), demo_landmarks("right"), prior, "ssc")


@pytest.fixture
def inspector(bench):
    return Inspector(bench.gallery)


def vertices(model):
    return slicer.util.arrayFromModelPoints(model) - ORIGIN


def centred(points):
    return points - points.mean(axis=0)


def plotted(chart, index=0):
    series = chart.GetNthPlotSeriesNode(index)
    return slicer.util.arrayFromTableColumn(series.GetTableNode(), series.GetYColumnName())


def test_a_slider_moves_the_shape_by_standard_deviations(inspector, prior):
    inspector.show(exhibitions.along_modes(prior, [0, -2, 0, 0, 0]))
    shown = vertices(inspector.gallery.models[0])
    np.testing.assert_allclose(prior.atlas.model.coefficients(shown)[:3], [0, -2, 0], atol=0.01)
    assert inspector.gallery.captions() == ["mode 2 at -2.0 SD"]


def test_samples_differ_and_do_not_overlap_on_the_screen(inspector, prior):
    inspector.show(exhibitions.samples(prior, np.random.default_rng(0)))
    gallery = inspector.gallery
    flat = np.array([vertices(model) @ gallery.framing.axes.T for model in gallery.models])
    low, high = flat.min(axis=1), flat.max(axis=1)
    assert ((low[:, None] < high) & (high[:, None] > low)).all(axis=2).sum() == len(flat) == 8
    assert (np.abs(flat).max(axis=(0, 1)) < gallery.framing.size_mm / 2).all()
    assert len({round(float(centred(one).std()), 4) for one in flat}) == 8


def test_variability_is_each_vertex_s_spread(inspector, prior):
    inspector.show(exhibitions.variability(prior))
    values = slicer.util.arrayFromModelPointData(inspector.gallery.models[0], "Variability (mm)")
    spread = np.sqrt(prior.atlas.shapes.var(axis=0, ddof=1).sum(axis=1))
    np.testing.assert_allclose(values, spread[: len(values)], rtol=0.01)


def test_the_curves_are_plots(inspector, prior):
    inspector.show(exhibitions.curves(prior))
    compactness, generalisation, specificity = map(plotted, inspector.chart_nodes)
    np.testing.assert_allclose(compactness, 100 * quality.compactness(prior.atlas))
    np.testing.assert_allclose(generalisation, quality.generalisation(prior.atlas))
    np.testing.assert_allclose(specificity, quality.specificity(prior.atlas))


def test_the_most_voted_shape_is_shown_first_and_the_histogram_holds_every_vote(inspector, fit):
    inspector.show(fit_exhibitions.votes(fit))
    (chart,), votes, atlas = inspector.chart_nodes, forest_selection(fit).votes, fit.prior.atlas
    np.testing.assert_array_equal(sum(plotted(chart, n) for n in range(chart.GetNumberOfPlotSeriesNodes())), votes)
    gaps = np.abs(
        np.array([centred(s[: atlas.n_vertices]) for s in atlas.shapes])
        - centred(vertices(inspector.gallery.models[1]))
    )
    assert votes[gaps.max(axis=(1, 2)).argmin()] == votes.max()


def test_the_constrained_mean_is_that_of_the_selected_shapes(inspector, fit):
    inspector.show(fit_exhibitions.models(fit, mode=1))
    atlas, models = fit.prior.atlas, dict(zip(inspector.gallery.captions(), inspector.gallery.models, strict=True))
    for caption, shapes in (
        ("Constrained mean", atlas.shapes[forest_selection(fit).members]),
        ("Global mean", atlas.shapes),
    ):
        np.testing.assert_allclose(
            centred(vertices(models[caption])), centred(shapes.mean(axis=0)[: atlas.n_vertices]), atol=0.01
        )


def test_the_error_term_lies_where_the_surface_has_a_spike(inspector, fit):
    points = fit.surface.points.copy()
    points[7] += 12 * fit.surface.normals[7]
    inspector.show(fit_exhibitions.composition(replace(fit, surface=fit.surface.moved_to(points))))
    errors = slicer.util.arrayFromModelPointData(inspector.gallery.models[0], "Error (mm)")
    assert errors.argmax() == 7
    assert errors[7] > 6 and np.median(errors) < 0.3
    weights = plotted(inspector.chart_nodes[0])
    assert inspector.gallery.captions()[1].startswith(f"Shape {np.abs(weights).argmax() + 1}:")


def test_before_refinement_the_error_term_lies_at_a_misplaced_landmark(prior):
    clicks = demo_landmarks("left")
    start = sp.initialise({**clicks, "body_lateral": clicks["body_lateral"] - np.array([18, 0, 0])}, prior, side="left")
    errors = sparse_account(start).errors_mm
    worst = start.mesh.points[errors == errors.max()].mean(axis=0)
    assert errors.max() > 2 > sparse_account(sp.initialise(clicks, prior, side="left")).errors_mm.max()
    assert np.linalg.norm(worst - clicks["body_lateral"]) < 8


def test_each_outline_is_its_method_s_own_result_in_the_world(inspector, fit):
    fits = finish(by_methods(fit, ["pca", "ssc"]))
    inspector.show(fit_exhibitions.methods(fits, lambda points: points + 5))
    pca, ssc = (slicer.util.arrayFromModelPoints(node) - 5 for node in inspector.outline_nodes)
    np.testing.assert_allclose(ssc, fit.mesh.points, atol=1e-3)
    alone = sp.segment(fit.volume, fit.landmarks, fit.prior, "pca", side="right")
    np.testing.assert_allclose(pca, alone.mesh.points, atol=1e-3)


def test_every_view_serves_outlines_too_and_leaves_nothing_behind(inspector, outline_prior):
    scene, points = inspector.gallery.scene, np.pad(outline_prior.atlas.landmarks[0], [(0, 0), (0, 1)])
    fit = sp.initialise(dict(zip(outline_prior.protocol.landmark_names, points, strict=True)), outline_prior)
    inspector.show(exhibitions.training_shape(outline_prior, 3))
    inspector.clear()
    before = {node.GetID() for node in scene.GetNodes()}
    views = [view(fit) for view in (fit_exhibitions.votes, fit_exhibitions.models, fit_exhibitions.composition)]
    for view in *views, exhibitions.variability(outline_prior), exhibitions.curves(outline_prior):
        inspector.show(view)
        assert all(np.abs(vertices(model)[:, 2]).max() < 1e-3 for model in inspector.gallery.models)
        assert not [node for node in scene.GetNodes() if node.GetID() not in before and node.GetSaveWithScene()]
    inspector.clear()
    assert {node.GetID() for node in scene.GetNodes()} == before
