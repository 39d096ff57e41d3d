"""Sparse Shape Composition (Zhang et al.): a shape as a sparse mix of training shapes, plus sparse gross errors.

The dictionary holds each shape's difference from the mean. With whole shapes as atoms the weights must sum to about
one, so the L1 term could only shrink the organ; about the mean it shrinks toward the mean instead.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..geometry.arrays import Array
from ..geometry.procrustes import align
from .atlas import Atlas
from .clicks import Clicks
from .gaussian import MOST_ROWS
from .inference import Inference
from .posterior import condition, noise_covariance
from .ssc_solver import solve_for_atoms, solve_ssc

# λ2, for rows in units of their noise: an error term takes up whatever lies beyond 2.5 standard deviations.
_ERROR_PENALTY = 5.0
# The L2 term, as a share of the one that would make the weights those of the PCA posterior.
_RIDGE = 0.3
_MESH_SPARSITY = 6.0
_ALTERNATIONS = 2
# The cost grows with the square of the dictionary, so a larger cohort is represented by an even sample.
_MOST_ATOMS = 450


@dataclass(frozen=True, eq=False)
class Composition:
    """The weight of each training shape, the composed `(n + m, d)` shape, and the error term of each input point."""

    weights: Array
    shape: Array
    errors: Array


def compose_landmarks(
    atlas: Atlas,
    clicks: Clicks,
    error_penalty: float = _ERROR_PENALTY,
    sparsity: float | None = None,
    most_pose_steps: int = 3,
) -> Composition:
    """Equation 5 on the rows of the placed landmarks, whitened by their noise.

    The L1 term alone would use fewer shapes than the clicks have coordinates, and bring along each one's quirks far
    from the clicks. Extra rows add a small L2 term, which shares the weight among shapes that agree.
    """
    count, rows = len(_atoms(atlas)), atlas.n_vertices + clicks.indices
    values, vectors = np.linalg.eigh(noise_covariance(atlas.landmark_model, clicks, atlas.click_model))
    whiten, colour = (vectors / np.sqrt(values)) @ vectors.T, (vectors * np.sqrt(values)) @ vectors.T
    atoms = whiten @ atlas.deviations[:, rows][_atoms(atlas)].reshape(count, -1).T
    dictionary = np.vstack([atoms, np.sqrt(_RIDGE * count) * np.eye(count)])
    lambda1 = (sparsity or atlas.sparsity) * np.sqrt(count) / 10
    weights, errors = None, np.zeros_like(clicks.points)
    for _ in range(most_pose_steps):
        # The pose step aligns y − e, and lets the shape vary as it does so: aligning to a fixed Dx converges slowly.
        pose = condition(atlas.landmark_model, replace(clicks, points=clicks.points - errors), atlas.click_model).pose
        offsets = np.r_[whiten @ (pose.inverse()(clicks.points) - atlas.mean[rows]).ravel(), np.zeros(count)]
        weights, excess = solve_ssc(dictionary, offsets, lambda1, error_penalty, start=weights, tolerance=1e-3)
        earlier = errors
        errors = (colour @ excess[: len(atoms)]).reshape(errors.shape) @ (pose.scale * pose.rotation.T)
        if np.abs(errors - earlier).max() < 0.005 * pose.scale * atlas.size_mm:
            break
    assert weights is not None
    return Composition(_for_every_shape(atlas, weights), pose(_composed(atlas, weights)), errors)


def compose_mesh(
    atlas: Atlas,
    vertices: Array,
    precisions: Array,
    error_penalty: float = _ERROR_PENALTY,
    sparsity: float = _MESH_SPARSITY,
) -> Composition:
    """Equation 5 for `(n, d)` vertices in any pose, weighted by their precisions in 1/mm²."""
    count = min(len(vertices), MOST_ROWS)
    root = np.sqrt(precisions[:count] * len(vertices) / count)[:, None]
    atoms = atlas.deviations[_atoms(atlas), :count].reshape(len(_atoms(atlas)), -1)
    atoms *= np.repeat(root, vertices.shape[1]).astype(atoms.dtype)
    lambda1 = sparsity * float(np.linalg.norm(atoms)) / len(atoms)
    shape, cleaned, weights = atlas.mean, vertices, None
    for _ in range(_ALTERNATIONS):
        pose = align(shape[: len(vertices)], cleaned, precisions)
        offsets = (pose.inverse()(vertices[:count]) - atlas.mean[:count]) * root
        # A vertex's precision is shared with its neighbours, so gross errors are measured against the offsets' size.
        knee = error_penalty * np.median(np.abs(offsets)) / 2
        weights, _ = solve_for_atoms(atoms, offsets.ravel(), lambda1, knee, weights, tolerance=1e-2)
        shape = _composed(atlas, weights)
        residuals, limit = (
            vertices - pose(shape[: len(vertices)]),
            knee / 2 / np.sqrt(precisions * len(vertices) / count),
        )
        errors = residuals - np.clip(residuals, -limit[:, None], limit[:, None])
        cleaned = vertices - errors
    assert weights is not None
    return Composition(
        _for_every_shape(atlas, weights), align(shape[: len(vertices)], cleaned, precisions)(shape), errors
    )


def infer_with_ssc(atlas: Atlas, clicks: Clicks, error_penalty: float = _ERROR_PENALTY) -> Inference:
    """SSC; with an infinite `error_penalty`, equation 4."""
    return Inference(compose_landmarks(atlas, clicks, error_penalty).shape, partial(_regularise, atlas, error_penalty))


def _regularise(atlas: Atlas, error_penalty: float, vertices: Array, precisions: Array) -> Array:
    return compose_mesh(atlas, vertices, precisions, error_penalty).shape


def _composed(atlas: Atlas, weights: Array) -> Array:
    used = np.flatnonzero(weights)
    atoms = atlas.deviations[_atoms(atlas)[used]].reshape(len(used), atlas.mean.size)
    return atlas.mean + (weights[used].astype(np.float32) @ atoms).reshape(atlas.mean.shape)


def _atoms(atlas: Atlas) -> Array:
    """The numbers of the shapes that make the dictionary."""
    count = min(len(atlas.shapes), _MOST_ATOMS)
    return np.arange(count) * len(atlas.shapes) // count


def _for_every_shape(atlas: Atlas, weights: Array) -> Array:
    spread = np.zeros(len(atlas.shapes))
    spread[_atoms(atlas)] = weights
    return spread
