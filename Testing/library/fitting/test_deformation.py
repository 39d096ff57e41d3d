"""The solve, on constraints that no network has a part in."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import ball
from scipy import sparse

from ShapePriorLib.boundary.calibration import Weights
from ShapePriorLib.boundary.votes import Votes
from ShapePriorLib.fitting.constraints import Constraints, from_votes
from ShapePriorLib.fitting.deformation import Deformed, ShapeTerm, deform
from ShapePriorLib.geometry.arrays import dot, length
from ShapePriorLib.geometry.nearest import closest_points
from ShapePriorLib.geometry.smoothing import smooth_field
from ShapePriorLib.shape.clicks import Clicks
from ShapePriorLib.shape.shapeforest import select_for_surface
from ShapePriorLib.shape.ssc import infer_with_ssc


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("dimension", [2, 3])
def test_the_banded_solve_agrees_with_a_dense_one(dimension, order):
    rng, mesh = np.random.default_rng(0), ball(dimension, 80)
    points = rng.standard_normal((30, dimension))
    places = Constraints.at(mesh, closest_points(mesh, points), points, np.ones(30), False).places
    values, weights = rng.standard_normal((30, 2)), rng.uniform(0.1, 50, 30)
    laplacian = (sparse.diags_array(mesh.topology.degrees, dtype=float) - mesh.topology.adjacency).toarray()
    penalty = np.linalg.matrix_power(np.eye(80) + (0.4 / mesh.edge_mm) ** 2 / (dimension / 2) * laplacian, order)
    weighted = places.toarray().T * weights
    plain = np.linalg.solve(weighted @ places.toarray() + penalty, weighted @ values)
    np.testing.assert_allclose(smooth_field(mesh, places, values, weights, 0.4, order), plain, atol=1e-9)


def settled(prior, depth_mm, error_mm, hidden, weights):
    """How deep a dent is left in a training shape whose votes ask for one, and the sparse error there and elsewhere."""
    atlas = prior.atlas
    truth = atlas.mesh_of(atlas.shapes[3])
    dent = length(truth.points - truth.points[truth.points[:, 0].argmin()]) < 4
    wanted = truth.points - depth_mm * dent[:, None] * truth.normals
    regularise = infer_with_ssc(
        atlas, Clicks(np.arange(atlas.n_landmarks), atlas.landmarks[3].astype(float))
    ).regularise
    state, count = Deformed(truth, atlas.shapes[3], np.zeros(len(dent))), len(dent)
    for _ in range(4):
        votes = Votes(wanted - state.surface.points, np.full(count, error_mm), np.ones(count, bool), hidden * dent)
        term = ShapeTerm(regularise, np.full(count, 0.15), atlas.size_mm)
        state = deform(state, from_votes(state.surface, votes, weights), term, weights)
    depths = dot(truth.points - state.surface.points, truth.normals)
    return np.median(depths[dent]), state.sparse_error_mm[dent].min(), np.median(state.sparse_error_mm[~dent])


def test_a_dent_within_the_cohorts_variation_is_followed(prior):
    depth, error, _ = settled(prior, 0.6, 0.1, 0.0, Weights())
    assert depth > 0.45 and error == 0


def test_the_sparse_error_takes_up_a_dent_that_no_shape_has(prior):
    depth, error, elsewhere = settled(prior, 4, 0.1, 0.0, Weights())
    assert depth < 1.5 and error > 0.5 and elsewhere == 0
    assert settled(prior, 4, 0.1, 0.0, replace(Weights(), knee=1000))[0] > 3


def test_where_the_boundary_is_hidden_the_shape_model_decides(prior):
    assert settled(prior, 0.6, 0.1, 1.0, Weights())[0] < 0.15


def test_shapeforest_chooses_its_shapes_by_the_surface(phantom_prior):
    atlas = phantom_prior.atlas
    precisions = np.full(atlas.n_vertices, 100.0)
    for index, shape in enumerate(atlas.shapes):
        assert index in select_for_surface(atlas, shape[: atlas.n_vertices].astype(float), precisions).members[:6]
