"""The three customary curves of a shape model. Entry `i` of each is for the global PCA's first `i + 1` modes.

Distances are root mean squares over corresponding points, in millimetres, between shapes as the atlas aligns them.
"""

import numpy as np

from ..geometry.arrays import Array
from .atlas import Atlas
from .gaussian import GaussianModel

MOST_MODES = 50
N_FOLDS = 10


def compactness(atlas: Atlas) -> Array:
    """The share of the variance, from 0 to 1, that the modes hold."""
    variances = atlas.model.variances
    return np.cumsum(variances)[: _n_modes(atlas)] / variances.sum()


def generalisation(atlas: Atlas) -> Array:
    """The mean distance from a shape to its projection onto a PCA that was learned without its subject."""
    scores, n_modes, subjects = _scores(atlas), _n_modes(atlas), atlas.subjects
    if subjects is None or not np.ptp(subjects):
        # Runs of consecutive shapes mostly keep unknown subjects together, and a lone subject has to be split.
        subjects = np.arange(len(scores))
    errors, numbers = [], np.unique(subjects)
    for fold in np.array_split(numbers, min(N_FOLDS, len(numbers))):
        left_out = np.isin(subjects, fold)
        model = GaussianModel.from_shapes(np.delete(scores, left_out, axis=0)[..., None])
        directions = model.modes[:n_modes, :, 0] / np.sqrt(model.variances[:n_modes, None])
        offsets = scores[left_out] - model.mean[:, 0]
        # A fold has fewer modes than the whole cohort, and its curve stays level past the last.
        explained = np.pad((offsets @ directions.T) ** 2, [(0, 0), (0, n_modes - len(directions))])
        errors.append((offsets**2).sum(axis=1)[:, None] - explained.cumsum(axis=1))
    return _root_mean_square(np.vstack(errors), atlas).mean(axis=0)


def specificity(atlas: Atlas, n_samples: int = 500, seed: int = 0) -> Array:
    """The mean distance from a random shape of the model to the nearest training shape."""
    scores, n_modes = _scores(atlas), _n_modes(atlas)
    samples = np.random.default_rng(seed).standard_normal((n_modes, n_samples))
    samples *= np.sqrt(atlas.model.variances[:n_modes, None])
    squares = np.tile((scores**2).sum(axis=1), (n_samples, 1))
    curve = np.empty(n_modes)
    for mode, along in enumerate(samples[..., None]):
        squares += along * (along - 2 * scores[:, mode])
        curve[mode] = _root_mean_square(squares.min(axis=1), atlas).mean()
    return curve


def _n_modes(atlas: Atlas) -> int:
    return min(len(atlas.model.modes), MOST_MODES)


def _scores(atlas: Atlas) -> Array:
    """`(k, k)`: each shape's place along each mode, which keeps all distances whatever the number of vertices."""
    values, vectors = np.linalg.eigh(atlas.gram)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]


def _root_mean_square(squares: Array, atlas: Atlas) -> Array:
    return np.sqrt(np.maximum(squares, 0) / atlas.shapes.shape[1])
