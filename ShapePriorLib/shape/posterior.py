"""A Gaussian shape model and its pose, conditioned on clicks.

With modes U and mean μ at the clicked landmarks, click noise Σ and a similarity T, the clicks are

    y = T(μ + Uα + ε),  α ~ N(0, I),  ε ~ N(0, Σ).

So r = T⁻¹y − μ has covariance C = UUᵀ + Σ. The pose minimises rᵀC⁻¹r − 2 log p(T), and then E[α] = UᵀC⁻¹r.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, radius
from ..geometry.procrustes import Similarity, align, nearest_rotation, rotation_generators
from .clicks import ClickModel, Clicks
from .gaussian import GaussianModel

# The pose prior is a Student t: patients mostly lie straight, but a scan may be in any orientation.
_POSE_FREEDOM = 4.0


@dataclass(frozen=True, eq=False)
class Posterior:
    """The most probable pose (atlas to working frame) and mode coefficients.

    `cost` is twice the negative log probability of the clicks, and `misfit` the chi-square that shape and click noise
    alone account for. `precision` is the inverse covariance of the `offsets` of the clicks from the mean, in the
    atlas's frame, with the pose marginalised.
    """

    pose: Similarity
    coefficients: Array
    cost: float
    misfit: float
    offsets: Array
    precision: Array

    def mahalanobis(self) -> Array:
        """For each click, the squared Mahalanobis distance from where the others predict it."""
        count, dimension = self.offsets.shape
        pulls = (self.precision @ self.offsets.ravel()).reshape(count, dimension, 1)
        blocks = self.precision.reshape(count, dimension, count, dimension)[np.arange(count), :, np.arange(count)]
        return (pulls * np.linalg.solve(blocks, pulls)).sum(axis=(1, 2))


def condition(model: GaussianModel, clicks: Clicks, click_model: ClickModel, rounds: int = 4) -> Posterior:
    """Gauss–Newton on the pose, with the shape marginalised. The model's last points are the landmarks."""
    count, dimension = clicks.points.shape
    rows = clicks.indices - len(click_model.noise)
    mean, modes = model.mean[rows], model.modes[:, rows].reshape(len(model.modes), count * dimension).astype(float)
    covariance = modes.T @ modes + noise_covariance(model, clicks, click_model)
    whitening = np.linalg.inv(covariance)

    generators = rotation_generators(dimension)
    n_angles = len(generators)
    spreads = np.r_[np.full(n_angles, click_model.rotation_spread), click_model.scale_spread]
    spreads[-1] = spreads[-1] if clicks.has_scale else 100.0
    freedom = _POSE_FREEDOM + np.append(np.full(n_angles, n_angles), 1)
    state, stiffness = np.zeros((2, n_angles + 1 + dimension))  # Angles, log scale, and a shift that is left free.
    held = slice(n_angles + 1)
    pose = align(mean, clicks.points)
    for _ in range(rounds):
        local = pose.inverse()(clicks.points)
        # Linearising half way between the mean and the clicks keeps noise from shrinking or swelling the shape.
        middle = (local + mean) / 2
        motions = [*(middle @ generators.swapaxes(1, 2)), middle, *(np.eye(dimension)[:, None] + 0 * middle)]
        jacobian = np.reshape(motions, (len(motions), -1)).T
        state[:n_angles], state[n_angles] = _angles(pose.rotation, generators), np.log(pose.scale)
        excess = (state[held] / spreads) ** 2
        excess[:-1] = excess[:-1].sum()
        stiffness[held] = freedom / (_POSE_FREEDOM + excess) / spreads**2
        weighted = whitening @ jacobian
        hessian = jacobian.T @ weighted + np.diag(stiffness)
        pull = weighted.T @ (local - mean).ravel() - stiffness * state
        step = np.linalg.solve(hessian, pull)
        turn = nearest_rotation(np.eye(dimension) + np.einsum("a,aij", step[:n_angles], generators))
        scale = pose.scale * np.exp(np.clip(step[n_angles], -1, 1))
        pose = Similarity(pose.rotation @ turn, float(scale), pose(step[n_angles + 1 :]))

    residual = (pose.inverse()(clicks.points) - mean).ravel()
    misfit = float(residual @ whitening @ residual)
    pose_cost = (freedom * np.log1p(excess / _POSE_FREEDOM))[-2:].sum()
    cost = misfit + pose_cost + np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(hessian)[1]
    offsets = residual + jacobian @ state
    precision = whitening - weighted @ np.linalg.solve(hessian, weighted.T)
    return Posterior(pose, modes @ (whitening @ residual), float(cost), misfit, offsets.reshape(count, -1), precision)


def noise_covariance(model: GaussianModel, clicks: Clicks, click_model: ClickModel) -> Array:
    """The `(c·d, c·d)` covariance of the clicks' errors, plus the variation that few modes are likely to miss."""
    count, dimension = clicks.points.shape
    modes = model.modes[:, clicks.indices - len(click_model.noise)]
    unseen = float(np.vdot(modes, modes)) / clicks.points.size * 3 / (len(modes) + 1) + 1e-6 * radius(model.mean) ** 2
    blocks = np.einsum("ab,aij->aibj", np.eye(count), click_model.noise[clicks.indices])
    return blocks.reshape(count * dimension, -1) + unseen * np.eye(count * dimension)


def _angles(rotation: Array, generators: Array) -> Array:
    """The rotation vector, in the basis of `generators`."""
    sines = np.einsum("aij,ij", generators, rotation) / 2
    sine, cosine = np.linalg.norm(sines), (np.trace(rotation) - len(rotation) + 2) / 2
    return sines * np.arctan2(sine, cosine) / max(sine, 1e-12)
