"""Which clicks disagree with a refined surface."""

import numpy as np
from scipy.special import chdtri

from ..geometry.arrays import Array, axis_directions
from ..geometry.nearest import signed_distances
from ..geometry.procrustes import align
from .fit import Fit

_FALSE_ALARM = 1e-4
_MOST_HEIGHT = 5.0
_PLAINLY = 2.0


def disagreements(fit: Fit) -> tuple[Array, Array]:
    """For each placed click: the chi-square of its offset from where the shape expects it, and its height over the
    surface in standard deviations."""
    atlas, clicks = fit.prior.atlas, fit.start.placed
    model, unit_mm = atlas.click_model, fit.start.unit_mm
    to_atlas = align(fit.surface.points, atlas.mean_mesh.points)
    offsets = (to_atlas(clicks.points) - to_atlas(fit.shape[atlas.n_vertices + clicks.indices]))[..., None]
    chi_squares = (offsets * np.linalg.solve(model.scatter[clicks.indices], offsets)).sum(axis=(1, 2))
    above = signed_distances(fit.surface, clicks.points)[0] / unit_mm - model.height_mm[clicks.indices]
    nearest = ((fit.surface.points[:, None] - clicks.points) ** 2).sum(axis=2).argmin(axis=0)
    spreads = np.hypot(model.height_spread_mm[clicks.indices], fit.uncertainty_mm[nearest] / unit_mm / 1.645)
    return chi_squares, np.abs(above) / spreads


def misplaced_landmarks(fit: Fit) -> tuple[str, ...]:
    """The names of the misplaced landmarks. One that was dropped at the start has to be cleared by a wide margin."""
    chi_squares, above = disagreements(fit)
    ratios = np.maximum(chi_squares / chdtri(fit.prior.dimension, _FALSE_ALARM), (above / _MOST_HEIGHT) ** 2)
    # On a flat side an extreme point may lie anywhere, however seldom the training shapes had it there.
    ratios[np.maximum(above, _shortfalls(fit)) < _PLAINLY] = 0
    return tuple(
        name
        for name, ratio in zip(fit.landmarks, ratios, strict=True)
        if ratio > (0.6 if name in fit.start.dropped else 1)
    )


def _shortfalls(fit: Fit) -> Array:
    """How far each click is from the surface's furthest reach in its own direction, in standard deviations.
    Infinite unless the landmarks are extreme points."""
    atlas, clicks = fit.prior.atlas, fit.start.placed
    if atlas.extremes is None:
        return np.full(len(clicks.indices), np.inf)
    directions = axis_directions(atlas.dimension).T[np.argsort(atlas.extremes)[clicks.indices]]
    gaps = (fit.surface.points @ directions.T).max(axis=0) - (clicks.points * directions).sum(axis=1)
    variances = np.einsum("ci,cij,cj->c", directions, atlas.click_model.noise[clicks.indices], directions)
    return np.abs(gaps) / fit.start.unit_mm / np.sqrt(variances)
