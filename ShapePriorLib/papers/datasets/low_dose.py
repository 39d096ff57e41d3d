"""Simulated low-dose copies of a CT, like the CT half of a PET-CT."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from ...geometry.blocks import block_means
from ...geometry.volume import Volume

SLICE_MM, CONTRAST, NOISE_HU = 5.0, 0.5, 25.0
_SOFT_TISSUE_HU, _BLUR_MM = 40.0, 1.5


def low_dose(scan: Volume, rng: np.random.Generator) -> Volume:
    """The scan blurred, in slices at least `SLICE_MM` thick, with less contrast about soft tissue, and with noise."""
    is_axial = np.arange(3) == np.abs(scan.ijk_to_ras[2, :3] / scan.spacing_mm).argmax()
    factors = np.where(is_axial, np.ceil(SLICE_MM / scan.spacing_mm - 0.01), 1).astype(int)
    thick = block_means(scan, np.minimum(factors, scan.array.shape))
    widths = np.where(is_axial, 0, _BLUR_MM / thick.spacing_mm)
    noise = gaussian_filter(rng.standard_normal(thick.array.shape, np.float32), widths / 2)
    values = _SOFT_TISSUE_HU + CONTRAST * (gaussian_filter(thick.array.astype(np.float32), widths) - _SOFT_TISSUE_HU)
    return replace(thick, array=values + noise * (NOISE_HU / noise.std()))
