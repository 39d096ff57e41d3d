"""Is a loss of volume measured, or does the prior put it back?"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter, map_coordinates

from ...fitting.segment import segment
from ...geometry.arrays import Array, apply_affine, length
from ...geometry.rasterise import rasterise
from ...prior import Prior
from ...training.trials import Trial


def atrophy_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """The measured loss, in percent. In the first kind fluid takes the place of the outer layer, as in training. In the
    second the organ shrinks and leaves fluid behind, and in the third its neighbours follow it."""
    assert trial.volume is not None
    volume = trial.volume.cropped(trial.volume.box_around(trial.truth.points, trial.radius_mm))
    values, organ = volume.array.astype(np.float32), rasterise(trial.truth, volume).array.astype(np.float32)
    centre, dimension = apply_affine(volume.ijk_to_ras, np.argwhere(organ).mean(axis=0)), prior.dimension
    middle, fluid = apply_affine(volume.ras_to_ijk, centre), np.float32(trial.dark)
    before, results = segment(volume, trial.clicks, prior, method).size().value, {}
    for loss in (0.1, 0.2, 0.3):
        scale = (1 - loss) ** (1 / dimension)
        moved = {name: centre + scale * (point - centre) for name, point in trial.clicks.items()}
        shrunk, core = (
            affine_transform(one, np.full(3, 1 / scale), middle * (1 - 1 / scale), order=1) for one in (values, organ)
        )
        offsets = np.moveaxis(np.indices(values.shape), 0, -1) - middle
        far = length(offsets * volume.spacing_mm) / length(trial.truth.points - centre).max()
        sources = middle + offsets * (1 + (1 / scale - 1) * np.clip(2 - far, 0, 1))[..., None]
        scans = {
            "outer layer lost": (
                values + (organ - _eroded(organ, loss, volume.spacing_mm)) * (fluid - values),
                trial.clicks,
            ),
            "shrunk in fluid": (core * shrunk + (1 - core) * (values + organ * (fluid - values)), moved),
            "shrunk with its neighbours": (
                map_coordinates(values, np.moveaxis(sources, -1, 0), order=1, mode="nearest"),
                moved,
            ),
        }
        for name, (array, clicks) in scans.items():
            after = segment(replace(volume, array=array), clicks, prior, method).size().value
            results[f"Measured loss of {loss:.0%}, {name}"] = 100 * (1 - after / before)
    return results


def _eroded(organ: Array, loss: float, spacing_mm: Array) -> Array:
    """The share of each voxel that is left when the outermost `loss` of a 0/1 mask is gone."""
    depth = gaussian_filter(organ, 1.2 * spacing_mm.max() / spacing_mm)
    low, high = -1.0, 2.0
    for _ in range(20):
        left = organ * np.clip(0.5 + (depth - (level := (low + high) / 2)) / 0.3, 0, 1)
        low, high = (level, high) if left.sum() > (1 - loss) * organ.sum() else (low, level)
    return np.asarray(left)
