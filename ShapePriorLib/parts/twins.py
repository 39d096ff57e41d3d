"""Comparing the tissue in the two sides of a paired structure.

A network sees intensities relative to the organ's own, so it can take a cavity of the right shape for the organ.
"""

import numpy as np

from ..fitting.fit import Fit
from ..geometry.arrays import Array, apply_affine

# In interquartile ranges. The coil's shading and noise seldom part two sound sides by more than one.
_MOST_DIFFERENCE = 3.0


def tissues_differ(one: Fit, other: Fit) -> bool:
    samples = _tissue(one), _tissue(other)
    if not all(map(len, samples)):
        return False
    low, middle, high = np.transpose([np.quantile(sample, [0.25, 0.5, 0.75]) for sample in samples])
    return bool(np.ptp(middle) > _MOST_DIFFERENCE * np.mean(high - low))


def _tissue(fit: Fit) -> Array:
    """The scan's values at about the organ's mean depth behind each vertex."""
    assert fit.volume is not None
    surface, volume = fit.surface, fit.volume
    depth_mm = 0.75 * abs(surface.enclosed()) / surface.vertex_areas.sum()
    points = fit.start.frame.to_ras(surface.points - depth_mm * surface.normals)
    voxels = np.rint(apply_affine(volume.ras_to_ijk, points)).astype(int)
    values = volume.array[tuple(voxels[((voxels >= 0) & (voxels < volume.array.shape)).all(axis=1)].T)]
    return values[np.isfinite(values)].astype(float)
