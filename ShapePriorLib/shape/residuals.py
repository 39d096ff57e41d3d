"""How well a cohort's shapes predict one that is not among them."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..blas import one_blas_thread
from ..geometry.arrays import Array, dot, length
from ..geometry.mesh import Mesh
from ..geometry.nearest import closest_points
from .atlas import Atlas
from .clicks import ClickModel, Clicks
from .gaussian import GaussianModel
from .posterior import condition

_MOST_TRIALS = 40
_GAUSSIAN_90 = 1.645
_bands: WeakKeyDictionary[Atlas, dict[bytes, Array]] = WeakKeyDictionary()


@one_blas_thread()
def with_residuals(atlas: Atlas, folds: Array) -> Atlas:
    """The atlas with its `residual_mm` and `start_band_scale` measured. `folds` numbers its shapes by subject."""
    trials, mean = held_out_models(atlas, folds), atlas.mean_mesh
    band = landmark_band_mm(replace(atlas, start_band_scale=1.0), np.arange(atlas.n_landmarks))
    scale = _start_band_scale(trials, mean, atlas.click_model, band)
    return replace(atlas, residual_mm=_residual_mm(trials, mean), start_band_scale=scale)


def landmark_band_mm(atlas: Atlas, indices: Array) -> Array:
    """`(n,)`: the half-width of the 90% band of a fit to some landmarks alone. It is kept, as a drag asks often."""
    known = _bands.setdefault(atlas, {})
    if (key := indices.tobytes()) not in known:
        rng = np.random.default_rng(0)
        shapes = atlas.shapes[np.arange(_MOST_TRIALS) * len(atlas.shapes) // _MOST_TRIALS]
        gaps = np.array([from_clicks(atlas.model, one, indices, atlas.click_model, rng) - one for one in shapes])
        heights = dot(gaps[:, : atlas.n_vertices], atlas.mean_mesh.normals)
        known[key] = atlas.start_band_scale * _GAUSSIAN_90 * np.sqrt(np.mean(heights**2, axis=0))
    return known[key]


def held_out_models(atlas: Atlas, folds: Array) -> list[tuple[GaussianModel, Array]]:
    """Up to forty of the shapes, each with the PCA of the folds that it is not in."""
    shapes = atlas.shapes
    models = {fold: atlas.model_of(np.flatnonzero(folds != fold)) for fold in np.unique(folds)}
    chosen = np.unique(np.arange(_MOST_TRIALS) * len(shapes) // _MOST_TRIALS)
    return [(models[folds[index]], shapes[index].astype(float)) for index in chosen]


def _residual_mm(trials: list[tuple[GaussianModel, Array]], mean: Mesh) -> Array:
    """`(n,)`: the root mean square height of an unseen surface over the model's fit to it."""
    count, heights = len(mean.points), []
    precisions = np.full(count, 120 / count / (0.04**2 * mean.points.var(axis=0).sum()))
    for model, shape in trials:
        fitted = model.regularise(shape[:count], precisions)[:count]
        heights.append(dot(fitted - shape[:count], mean.moved_to(shape[:count]).normals))
    squares = mean.topology.smooth(np.mean(np.square(heights), axis=0), 4)
    # A cohort of ellipses or copies has no residual, and the next case will.
    return np.sqrt((squares + squares.mean()) / 2 + 0.01**2 * mean.points.var(axis=0).sum()).astype(np.float32)


def from_clicks(
    model: GaussianModel, shape: Array, indices: Array, clicks: ClickModel, rng: np.random.Generator
) -> Array:
    """The model's posterior mean, given noisy clicks on some of a shape's landmarks."""
    points = clicks.jitter(shape[-len(clicks.noise) :], rng)[indices]
    posterior = condition(model, Clicks(indices, points), clicks)
    return posterior.pose(model.shape(posterior.coefficients))


def _start_band_scale(trials: list[tuple[GaussianModel, Array]], mean: Mesh, clicks: ClickModel, band: Array) -> float:
    """What widens a `band` that was measured on the training shapes until it holds 90% of an unseen surface."""
    rng, count, ratios = np.random.default_rng(0), len(mean.points), []
    for model, shape in trials * -(-_MOST_TRIALS // len(trials)):
        start = mean.moved_to(from_clicks(model, shape, np.arange(len(clicks.noise)), clicks, rng)[:count])
        points = shape[: min(count, 150)]
        places = closest_points(start, points, 6)
        ratios.append(length(places.of(start.points) - points) / places.of(band))
    return float(np.clip(np.quantile(np.concatenate(ratios), 0.9), 0.1, 10))
