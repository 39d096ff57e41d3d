"""The posterior with the pose held still is the textbook one of a linear Gaussian model."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from ShapePriorLib.geometry.procrustes import random_rotation
from ShapePriorLib.shape.clicks import ClickModel, Clicks
from ShapePriorLib.shape.gaussian import GaussianModel
from ShapePriorLib.shape.posterior import condition, noise_covariance


def problem(dimension, spread):
    rng = np.random.default_rng(dimension)
    model = GaussianModel(20 * rng.standard_normal((9, dimension)), 0.3 * rng.standard_normal((5, 9, dimension)))
    noise = np.array([np.diag(rng.uniform(0.05, 0.3, dimension)) for _ in range(6)])
    click_model = ClickModel(noise, noise, np.zeros(6), np.ones(6), spread, spread)
    indices = np.array([0, 2, 3, 5])
    return model, click_model, Clicks(indices, click_model.jitter(model.sample(rng)[3:], rng)[indices] + 7)


@pytest.mark.parametrize("dimension", [2, 3])
def test_it_agrees_with_conditioning_a_plain_gaussian(dimension):
    model, click_model, clicks = problem(dimension, 1e-7)
    modes = model.modes.reshape(5, -1)
    # The joint Gaussian of the whole shape, with a shift that is all but free.
    joint = modes.T @ modes + 1e8 * np.kron(np.ones((9, 9)), np.eye(dimension))
    seen = ((3 + clicks.indices)[:, None] * dimension + np.arange(dimension)).ravel()
    noise = noise_covariance(model, clicks, click_model)
    assert (np.diag(noise) >= np.diag(block_diag(*click_model.noise[clicks.indices]))).all()
    gain = joint[:, seen] @ np.linalg.inv(joint[np.ix_(seen, seen)] + noise)
    plain = model.mean.ravel() + gain @ (clicks.points.ravel() - model.mean.ravel()[seen])

    posterior = condition(model, clicks, click_model, rounds=30)
    np.testing.assert_allclose(posterior.pose(model.shape(posterior.coefficients)).ravel(), plain, atol=2e-3)


@pytest.mark.parametrize("dimension", [2, 3])
def test_with_the_pose_free_it_follows_the_clicks_turn_and_size(dimension):
    model, click_model, clicks = problem(dimension, 1e3)
    turn = 1.7 * random_rotation(dimension, 0.5, np.random.default_rng(0))
    plain, turned = (
        condition(model, Clicks(clicks.indices, p), click_model) for p in (clicks.points, clicks.points @ turn)
    )
    np.testing.assert_allclose(turned.coefficients, plain.coefficients, atol=1e-4)
    np.testing.assert_allclose(turned.pose(model.mean), plain.pose(model.mean) @ turn, atol=1e-3)
