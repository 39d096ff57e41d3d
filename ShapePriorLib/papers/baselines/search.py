"""Shape model search, the shape step of an active shape model, and its RANSAC version (Rogers and Graham)."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from math import comb

import numpy as np

from ...geometry.arrays import Array, length, radius
from ...geometry.procrustes import align
from ...shape.atlas import Atlas
from ...shape.clicks import Clicks
from ...shape.gaussian import GaussianModel
from ...shape.inference import Inference
from .warps import warped

_VARIANCE = 0.98
_MOST_DEVIATIONS = 3.0
_ROUNDS = 3
_N_SAMPLES = 20


def search(model: GaussianModel, points: Array, used: Array | None = None) -> Array:
    """Align, project and clamp: the model's shape for its leading points, or for those of them that are `used`."""
    weights = np.ones(len(points)) if used is None else used.astype(float)
    shape = model.mean
    for _ in range(_ROUNDS):
        local = align(points, shape[: len(points)], weights)(points)
        # So high a precision makes this a least-squares fit.
        coefficients = model.coefficients(local, weights * (1e3 / radius(model.mean)) ** 2)
        shape = model.shape(np.clip(coefficients, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))
    return align(shape[: len(points)], points, weights)(shape)


def infer_with_search(atlas: Atlas, clicks: Clicks) -> Inference:
    model = atlas.model.keeping(_VARIANCE)
    return Inference(_from_clicks(model, atlas, clicks), lambda vertices, _: search(model, vertices))


def infer_with_ransac(atlas: Atlas, clicks: Clicks) -> Inference:
    """Shape model search on the points that agree with the best of many small samples."""
    model, rows = atlas.model.keeping(_VARIANCE), atlas.n_vertices + clicks.indices
    noise = np.trace(atlas.click_model.noise[clicks.indices], axis1=1, axis2=2)

    def regularise(vertices: Array, weights: Array) -> Array:
        count = len(vertices)
        size = min(max(count // 10, 2 * len(model.modes)), count)
        typical = np.median(length(search(model, vertices)[:count] - vertices))
        limits = np.full(count, 2.5 * typical + 1e-3 * radius(vertices))
        return _consensus(partial(search, model, vertices), np.arange(count), vertices, size, limits)

    unit_mm = 1.0 if clicks.has_scale else radius(clicks.points) / radius(atlas.mean[rows])
    limits = 2 * unit_mm * np.sqrt(noise + atlas.model.spread_mm[rows] ** 2)
    size = min(max(len(rows) // 3, atlas.dimension + 1), len(rows))
    shape = _consensus(lambda used: _from_clicks(model, atlas, clicks.subset(used)), rows, clicks.points, size, limits)
    return Inference(shape, regularise)


def _from_clicks(model: GaussianModel, atlas: Atlas, clicks: Clicks) -> Array:
    """As in the SSC paper's footnote, the model is fitted to a whole shape interpolated between the landmarks."""
    return search(model, warped(model.mean, atlas.n_vertices + clicks.indices, clicks.points))


def _consensus(fit: Callable[[Array], Array], rows: Array, points: Array, size: int, limits: Array) -> Array:
    """Fit samples of `size` points, and refit to the points that lie within `limits` of the best sample's shape."""
    count, rng = len(points), np.random.default_rng(0)
    every = combinations(range(count), size)
    drawn = (rng.choice(count, size, replace=False) for _ in range(_N_SAMPLES))
    samples = [np.isin(np.arange(count), one) for one in (every if comb(count, size) <= _N_SAMPLES else drawn)]
    misses = np.array([np.minimum(length(fit(used)[rows] - points) / limits, 1) for used in samples])
    best = (misses**2).sum(axis=1).argmin()
    return fit(samples[best] | (misses[best] < 1))
