"""How fine a prior needs to be, from its cohort's size and spacing alone."""

import numpy as np

from ..cohort.specimens import Specimen


def _surface_size(specimens: list[Specimen]) -> float:
    return float(np.median([one.surface.bare().vertex_areas.sum() for one in specimens[:: len(specimens) // 40 + 1]]))


def detail_mm(specimens: list[Specimen]) -> float:
    """The finest step worth taking in an image: its voxel, unless the organ is hundreds of voxels across."""
    spacings = [s.image.spacing_mm for s in specimens if s.image] or [s.spacing_mm for s in specimens]
    size = _surface_size(specimens)
    return max(float(np.median(spacings)), size / 500 if specimens[0].surface.dimension == 2 else np.sqrt(size) / 170)


def vertex_count(specimens: list[Specimen]) -> int:
    """About a vertex per voxel of a small organ's surface, and ever fewer for larger ones."""
    dimension = specimens[0].surface.dimension
    voxels = _surface_size(specimens) / detail_mm(specimens) ** (dimension - 1)
    return int(np.clip(voxels / 2, 64, 256) if dimension == 2 else np.clip(1000 * (voxels / 1700) ** 0.4, 500, 3000))
