"""Random fields, cut from a few that are made once, since drawing and blurring a new one costs more than a fit."""

from functools import cache

import numpy as np
from scipy.fft import irfftn, rfftn
from scipy.ndimage import fourier_gaussian

from ...geometry.arrays import Array

_GRAINS = np.array([0, 0.7, 1.3, 2.2, 3.5, 5.5, 8.5, 13])


@cache
def _tile(dimension: int, grain: float) -> Array:
    size = 512 if dimension == 2 else 96
    white = np.random.default_rng(round(10 * grain)).standard_normal((size,) * dimension, np.float32)
    field = irfftn(fourier_gaussian(rfftn(white), grain, size))
    return ((field - field.mean()) / field.std()).astype(np.float32)


def random_field(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> Array:
    """Gaussian noise of unit spread in Fortran order, blurred over about `grain` voxels."""
    sizes = [size for size in shape[::-1] if size > 1]
    field = _tile(len(sizes), float(_GRAINS[np.abs(_GRAINS - grain).argmin()]))
    starts = rng.integers(len(field), size=len(sizes))
    rows = [
        (start + rng.choice([-1, 1]) * np.arange(size)) % len(field) for start, size in zip(starts, sizes, strict=True)
    ]
    return field[np.ix_(*rows[:-1])].take(rows[-1], axis=-1).reshape(shape[::-1]).T


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
