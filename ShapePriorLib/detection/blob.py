"""The region of even intensity around a click, as rays from it see it."""

import numpy as np

from ..geometry.arrays import Array, unit
from ..geometry.sampling import Grid

_N_RAYS, _N_SAMPLES, _N_ROUNDS = 200, 60, 3


def blob_around(grid: Grid, click: Array, reach_mm: float, tolerance: float) -> tuple[Array, float]:
    """The region's centroid, and the radius of a ball of its size, in the working frame.

    A ray ends where it differs from the click by `tolerance` times the usual difference within reach. The rays are cast
    again from each better centroid, from which less of the region is out of sight.
    """
    dimension, centre, level, usual = len(click), click, 0.0, 0.0
    rays = unit(np.random.default_rng(0).standard_normal((_N_RAYS, dimension)))
    depths = np.linspace(0, reach_mm, _N_SAMPLES)
    for done in range(_N_ROUNDS):
        values = grid.patches(np.broadcast_to(centre, rays.shape), rays[:, None], depths[:, None])
        if not done:
            level = float(np.median(values[:, :4]))
            usual = float(np.quantile(np.abs(values - level), 0.7))
        lengths = depths[np.cumprod(np.abs(values[:, 1:] - level) < tolerance * usual, axis=1).sum(axis=1)]
        # A few rays leak along vessels.
        lengths = np.minimum(lengths, np.quantile(lengths, 0.97))
        cones = lengths**dimension
        centre = centre + dimension / (dimension + 1) * (cones * lengths) @ rays / max(cones.sum(), 1e-9)
    return centre, float(cones.mean() ** (1 / dimension))
