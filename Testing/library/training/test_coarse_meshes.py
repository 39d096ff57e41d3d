import numpy as np
import pytest
from phantoms import ball

from ShapePriorLib.boundary.features import Layout, regions_of
from ShapePriorLib.boundary.training.coarse import coarse_layouts
from ShapePriorLib.boundary.training.targets import true_moves
from ShapePriorLib.geometry.arrays import dot, length
from ShapePriorLib.training.correspondence.template import coarse_to_fine


def layouts_of(dimension, count):
    mesh = coarse_to_fine(ball(dimension, count))
    fine = Layout(mesh, regions_of(mesh.topology))
    return fine, coarse_layouts(fine, np.random.default_rng(0))


@pytest.fixture(scope="module")
def layouts():
    return layouts_of(3, 1200)


def test_a_coarse_mesh_bends_and_pools_as_the_whole_one_does(layouts):
    def bend(layout):
        mesh = layout.mean_mesh
        return dot(mesh.topology.average @ mesh.points - mesh.points, mesh.normals).mean() / layout.edge_mm

    fine, coarse = layouts
    assert [len(one.vertices) for one in coarse] == [300, 300, 600]
    for one in coarse:
        assert bend(one) == pytest.approx(bend(fine), rel=0.15)
        mine, whole = (it.contexts[2].spread @ (it.contexts[2].gather @ it.mean_mesh.normals) for it in (one, fine))
        assert length(mine - whole[one.vertices]).mean() < 0.1


def test_a_coarse_mesh_is_measured_against_the_whole_true_surface(layouts):
    fine, (coarse, *_) = layouts
    normals, height = fine.mean_mesh.normals[coarse.vertices], 0.3 * fine.edge_mm
    mesh = coarse.mean_mesh.moved_to(coarse.mean_mesh.points - height * normals)
    moves, nearest = true_moves(mesh, normals[:, None], fine.mean_mesh, coarse.vertices)
    assert np.array_equal(nearest, coarse.vertices)
    np.testing.assert_allclose(moves, height, rtol=1e-4)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_small_mesh_is_not_coarsened(dimension):
    assert not any(layouts_of(dimension, 200)[1])
