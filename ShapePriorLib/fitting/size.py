"""How big the fitted organ is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, apply_affine
from ..geometry.mesh import Mesh
from ..geometry.rasterise import rasterise_box
from ..geometry.volume import Volume

# A size below a tenth of its unit is shown in a smaller one, of which the unit holds so many.
_SMALLER_UNITS = {"mL": ("mm³", 1000), "cm²": ("mm²", 100)}


@dataclass(frozen=True)
class Size:
    """A volume in mL, an area in cm², or pixels where there is no spacing; `partial` if the scan cuts the organ off."""

    value: float
    unit: str
    partial: bool = False

    def __str__(self) -> str:
        value, unit = self.value, self.unit
        if 0 < value < 0.1 and unit in _SMALLER_UNITS:
            unit, factor = _SMALLER_UNITS[unit]
            value *= factor
        decimals = 0 if value >= 100 else 1 if value >= 10 else 2
        number = f"{value:.2g}" if 0 < value < 0.1 else f"{value:.{decimals}f}"
        return f"{number} {unit}" + " (partial: the scan cuts the organ off)" * self.partial


def size_of(
    mesh: Mesh, surface: Mesh, volume: Volume | None, landmarks: Mapping[str, Array], outliers: Collection[str]
) -> Size:
    """The size of a fit's RAS `mesh`, which is `surface` in its own frame, counting only what is in the scan.

    An organ that reaches the scan's outermost voxels may go on beyond them, even if the fit closes there.
    """
    if volume is None:
        return _in_units(surface.enclosed(), mesh.dimension, None, False)
    clicks = np.array([point for name, point in landmarks.items() if name not in outliers]).reshape(-1, 3)
    partial = _reaches_border(mesh.points, volume, 0.0) or _reaches_border(clicks, volume, 0.5)
    enclosed = surface.enclosed()
    if np.mean(~volume.contains(mesh.points)) > 0.005:
        enclosed = np.count_nonzero(rasterise_box(mesh, volume)[1]) * _voxel_size(volume)
    return _in_units(enclosed, mesh.dimension, volume, partial)


def size_of_mask(mask: Volume) -> Size:
    """The size of a mask's voxels that are not zero."""
    partial = any(mask.array.take([0, -1], axis).any() for axis in mask.axes)
    return _in_units(np.count_nonzero(mask.array) * _voxel_size(mask), mask.dimension, mask, partial)


def _reaches_border(points: Array, volume: Volume, within_voxels: float) -> bool:
    """Whether a point lies near or beyond the centres of the outermost voxels."""
    ijk = apply_affine(volume.ras_to_ijk, points)
    return bool((np.minimum(ijk, np.array(volume.array.shape) - 1 - ijk)[:, volume.axes] <= within_voxels).any())


def _voxel_size(volume: Volume) -> float:
    edges = volume.ijk_to_ras[:3, volume.axes]
    return float(np.sqrt(np.linalg.det(edges.T @ edges)))


def _in_units(enclosed: float, dimension: int, volume: Volume | None, partial: bool) -> Size:
    if volume is not None and not volume.has_spacing:
        return Size(float(enclosed / volume.spacing_mm[volume.axes].prod()), "pixels", partial)
    return Size(float(enclosed / 10**dimension), "mL" if dimension == 3 else "cm²", partial)
