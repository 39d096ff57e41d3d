import subprocess
import sys

import numpy as np
import pytest
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.fitting.methods import METHODS
from ShapePriorLib.geometry.arrays import length, radius
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.geometry.procrustes import Similarity, align, procrustes_distances, random_rotation
from ShapePriorLib.io.prior_file import save_prior
from ShapePriorLib.papers.baselines.mixture import clusters
from ShapePriorLib.shape.clicks import Clicks
from ShapePriorLib.shape.ssc import compose_landmarks


@pytest.fixture(params=["outline_prior", "phantom_prior"])
def prior(request):
    return request.getfixturevalue(request.param)


def clicks_on(atlas, shape):
    return Clicks(np.arange(atlas.n_landmarks), np.array(shape[atlas.n_vertices :], float))


def gap(first, second):
    return length(first - second).mean() / radius(second)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_an_unseen_organ_and_refinement_improves_it(prior, method):
    case = phantom(100, prior.dimension)
    start = sp.segment(None, case.landmarks, prior, method, refine=False, side=prior.protocol.side)
    fit = sp.segment(case.volume, case.landmarks, prior, method, side=prior.protocol.side)
    assert overlap(start.mesh, case.mask).dice > 0.8
    assert overlap(fit.mesh, case.mask).dice > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_three_landmarks_are_enough_and_the_shape_follows_them(prior, method):
    atlas = prior.atlas
    clicks = clicks_on(atlas, atlas.shapes[3]).subset(np.arange(3))
    shape = METHODS[method].infer(atlas, clicks).shape
    shifted = METHODS[method].infer(atlas, Clicks(clicks.indices, clicks.points + 40)).shape
    assert gap(shape, atlas.shapes[3]) < 0.25
    assert gap(shifted - 40, shape) < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_regularising_keeps_the_pose_and_removes_noise(prior, method):
    atlas, rng = prior.atlas, np.random.default_rng(0)
    pose = Similarity(random_rotation(atlas.dimension, 1.0, rng), 1.3, np.full(atlas.dimension, 25.0))
    truth = pose(atlas.shapes[2])
    noisy = truth[: atlas.n_vertices] + 0.1 * radius(truth) * rng.standard_normal((atlas.n_vertices, atlas.dimension))
    shape = METHODS[method].infer(atlas, clicks_on(atlas, atlas.shapes[2])).regularise(noisy, np.ones(len(noisy)))
    assert gap(shape, truth) < gap(noisy, truth[: atlas.n_vertices])


def test_the_nearest_neighbour_of_a_training_shape_is_itself(prior):
    atlas = prior.atlas
    shape = 2 * atlas.shapes[5] + 7
    assert gap(METHODS["nearest"].infer(atlas, clicks_on(atlas, shape)).shape, shape) < 1e-4


def test_splines_pass_through_the_clicks(prior):
    clicks = clicks_on(prior.atlas, prior.atlas.shapes[1])
    shape = METHODS["tps"].infer(prior.atlas, clicks).shape
    np.testing.assert_allclose(shape[prior.atlas.n_vertices :], clicks.points, atol=1e-6)


def test_powell_fits_the_clicks_better_than_the_mean_shape(prior):
    atlas = prior.atlas
    clicks = clicks_on(atlas, atlas.shapes[1])
    powell, mean = (METHODS[name].infer(atlas, clicks).shape[atlas.n_vertices :] for name in ("powell", "procrustes"))
    assert gap(powell, clicks.points) < 0.6 * gap(mean, clicks.points)


@pytest.mark.parametrize(("robust", "plain"), [("ransac", "sms"), ("ssc", "ssc-no-errors")])
def test_a_gross_error_misleads_the_robust_method_less(prior, robust, plain):
    case = phantom(100, prior.dimension)
    wrong = case.landmarks | {"inner": case.landmarks["inner"] + [20, 10, 0]}
    fits = [sp.segment(None, wrong, prior, name, refine=False, side=prior.protocol.side) for name in (robust, plain)]
    errors = [1 - overlap(fit.mesh, case.mask).dice for fit in fits]
    assert errors[0] < 0.6 * errors[1]


def test_ssc_puts_a_gross_error_in_its_error_term_and_uses_fewer_shapes_when_sparser(prior):
    atlas = prior.atlas
    clicks = clicks_on(atlas, atlas.shapes[4])
    dense, sparse = (compose_landmarks(atlas, clicks, sparsity=value) for value in (0.1, 8))
    assert np.count_nonzero(sparse.weights) < np.count_nonzero(dense.weights)
    assert not dense.errors.any()
    clicks.points[2] += atlas.size_mm
    assert length(compose_landmarks(atlas, clicks).errors).argmax() == 2


@pytest.mark.parametrize("count", [2, 5, 10])
def test_mixture_clusters_share_out_the_shapes(phantom_prior, count):
    groups = clusters(phantom_prior.atlas, count)
    assert 2 <= len(groups) <= count
    assert sorted(np.concatenate(groups)) == list(range(12))


@pytest.mark.parametrize("dimension", [2, 3])
def test_procrustes_distances_agree_with_aligning_one_by_one(dimension):
    target, *shapes = np.random.default_rng(0).standard_normal((9, 6, dimension))
    expected = [np.sqrt(np.mean(length(align(one, target)(one) - target) ** 2)) / radius(target) for one in shapes]
    np.testing.assert_allclose(procrustes_distances(np.array(shapes), target), expected)


def test_every_method_works_from_a_stored_prior_without_scikit_learn(outline_prior, tmp_path):
    save_prior(outline_prior, tmp_path / "leaf.shapeprior")
    script = f"""
import sys
sys.modules["sklearn"] = sys.modules["joblib"] = None
import ShapePriorLib as sp
landmarks = { ({name: point.tolist() for name, point in phantom(100, 2).landmarks.items()}) }
for method in {list(METHODS)}:
    print(sp.segment(None, landmarks, sp.load_prior(sys.argv[1]), method, refine=False).method)
"""
    result = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "leaf.shapeprior"], capture_output=True, text=True
    )
    assert result.stdout.split() == list(METHODS), result.stderr
