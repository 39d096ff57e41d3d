"""How big the fitted organ is."""

from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Mesh
from ..geometry.rasterise import rasterise_box
from ..geometry.volume import Volume


@dataclass(frozen=True)
class Size:
    """A volume in mL, an area in cm², or pixels where there is no spacing; `partial` if the scan cuts the organ off."""

    value: float
    unit: str
    partial: bool = False

    def __str__(self) -> str:
        number = f"{self.value:.0f}" if self.value >= 100 else f"{self.value:.{1 if self.value >= 10 else 2}f}"
        return f"{number} {self.unit}" + " (partial: the scan cuts the organ off)" * self.partial


def size_of(mesh: Mesh, surface: Mesh, volume: Volume | None) -> Size:
    """The size of a fit's RAS `mesh`, which is `surface` in its own frame, counting only what is in the scan."""
    enclosed = surface.enclosed()
    partial = volume is not None and bool(np.mean(~volume.contains(mesh.points)) > 0.005)
    if volume is not None and partial:
        edges = volume.ijk_to_ras[:3, volume.axes]
        enclosed = np.count_nonzero(rasterise_box(mesh, volume)[1]) * np.sqrt(np.linalg.det(edges.T @ edges))
    if volume is not None and not volume.has_spacing:
        return Size(float(enclosed / volume.spacing_mm[volume.axes].prod()), "pixels", partial)
    return Size(float(enclosed / 10**mesh.dimension), "mL" if mesh.dimension == 3 else "cm²", partial)
