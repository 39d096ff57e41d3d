import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapePriorLib.shape.forest import features
from ShapePriorLib.shape.forest_growing import ForestSettings, grow_forest, split_gains
from ShapePriorLib.shape.gaussian import GaussianModel


def plain_gain(rows, goes_left, floor):
    def cost(part):
        return sum(np.log(np.sum((row - part.mean(axis=0)) ** 2) + floor) for row in part)

    return cost(rows) - cost(rows[goes_left]) - cost(rows[~goes_left])


@given(st.integers(0, 10_000), st.integers(4, 30))
def test_the_fast_gain_is_equation_7(seed, count):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((count, 40)) + 3
    splits = np.array([rng.permutation(count) < rng.integers(1, count) for _ in range(6)])
    expected = [plain_gain(rows, split, 0.01) for split in splits]
    np.testing.assert_allclose(split_gains(rows @ rows.T, splits, 0.01), expected, atol=1e-7)


@pytest.fixture(scope="module")
def two_types():
    """Eighty shapes of 30 vertices and 5 landmarks; the odd ones are of another type."""
    rng = np.random.default_rng(0)
    types = 10 * rng.standard_normal((35, 3)) + 3 * rng.standard_normal((2, 35, 3))
    shapes = types[np.arange(80) % 2] + 0.4 * rng.standard_normal((80, 35, 3))
    return types, grow_forest(shapes, 5, ForestSettings(), rng)


@pytest.mark.parametrize("kind", [0, 1])
@pytest.mark.parametrize("climb_above_mm", [None, 0.0])
def test_votes_go_to_shapes_of_the_same_type(two_types, kind, climb_above_mm):
    types, forest = two_types
    votes = forest.votes(forest.aligned(types[kind, -5:]), climb_above_mm)
    assert votes[kind::2].sum() > 0.98 * votes.sum()


def test_the_vote_agrees_with_walking_each_tree_and_climbing_back(two_types):
    types, forest = two_types
    landmarks = forest.aligned(0.7 * types[0, -5:] + 0.3 * types[1, -5:])
    values, expected = features(landmarks, forest.planes), np.zeros(80, int)

    def members(node):
        return forest.members[forest.start[node] : forest.stop[node]]

    def gap(node):
        return np.linalg.norm(forest.landmarks[members(node)].mean(axis=0) - landmarks)

    for root in range(forest.n_trees):
        path = [root]
        while left := forest.left[path[-1]]:
            path.append(left + (values[forest.feature[path[-1]]] > forest.threshold[path[-1]]))
        while len(path) > 1 and gap(path[-1]) >= gap(path[-2]):
            path.pop()
        expected[members(path[-1])] += 1
    np.testing.assert_array_equal(forest.votes(landmarks), expected)
    assert (expected != forest.votes(landmarks, None)).any()


def test_each_of_a_hundred_trees_sees_thirty_percent_of_the_shapes(two_types):
    forest = two_types[1]
    samples = [forest.members[forest.start[root] : forest.stop[root]] for root in range(forest.n_trees)]
    assert len(samples) == 100 and {len(set(sample)) for sample in samples} == {24}


def test_pca_through_the_gram_matrix_has_the_sample_covariance():
    shapes = np.random.default_rng(0).standard_normal((9, 12, 3))
    modes = GaussianModel.from_shapes(shapes).modes.reshape(8, -1)
    np.testing.assert_allclose(modes.T @ modes, np.cov(shapes.reshape(9, -1).T), atol=1e-9)


def test_a_model_that_spans_the_shapes_regularises_as_their_pca_does():
    rng = np.random.default_rng(0)
    shapes = 10 * rng.standard_normal((35, 3)) + rng.standard_normal((12, 35, 3))
    vertices, weights = shapes[0, :30] + rng.standard_normal((30, 3)), rng.uniform(0.1, 1, 30)
    quick, plain = GaussianModel.spanning(shapes), GaussianModel.from_shapes(shapes)
    np.testing.assert_allclose(quick.regularise(vertices, weights), plain.regularise(vertices, weights), atol=1e-9)
