"""The slices that an overlay shows, and where a mesh cuts them."""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array
from ..geometry.frame import Frame
from ..geometry.mesh import Mesh
from ..geometry.volume import Volume

_SLICE_PIXELS, _RADIOGRAPH_PIXELS = 300, 720
_FIELD_PER_EXTENT = 1.5
# Slices cut off these shares of the vertices. With an even number, none falls between two paired organs.
_SLICE_SHARES = (0.15, 0.38, 0.62, 0.85)
_PLANES = (("Axial", 2), ("Coronal", 1), ("Sagittal", 0))


@dataclass(frozen=True, eq=False)
class Panel:
    """A square of a plane in RAS, laid out as Slicer lays out slices: the patient's right, or front, on the left."""

    centre: Array
    normal: Array
    field_mm: float
    n_pixels: int
    title: str = ""
    has_letters: bool = True

    @property
    def axes(self) -> Array:
        """The `(2, 3)` RAS directions of the picture's right and down."""
        return -Frame.of_plane(self.normal, self.centre).axes

    def to_pixels(self, points: Array) -> Array:
        return ((points - self.centre) @ self.axes.T / self.field_mm + 0.5) * self.n_pixels - 0.5

    def pixel_centres(self) -> Array:
        """`(rows, columns, 3)` RAS points."""
        steps = ((np.arange(self.n_pixels) + 0.5) / self.n_pixels - 0.5) * self.field_mm
        right, down = self.axes
        return self.centre + steps[:, None, None] * down + steps[:, None] * right

    def height(self, points: Array) -> Array:
        return (points - self.centre) @ self.normal


def panels_for(volume: Volume, points: Array) -> list[list[Panel]]:
    """The rows of panels that show `(n, 3)` RAS points."""
    centre, extents = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
    if volume.dimension == 2:
        axes, corners = Frame.of_volume(volume).axes, volume.corners()
        normal, whole_mm = np.cross(*axes), float(np.ptp(corners @ axes.T, axis=0).max())
        # A picture file is laid out as an axial slice whatever it shows, so letters on one would mislead.
        is_placed = not np.isclose(abs(normal[2]), 1) or bool(volume.ijk_to_ras[:3, 3].any())
        close_up_mm = 3 * float(extents.max())
        centre, field_mm = (centre, close_up_mm) if close_up_mm < whole_mm else (corners.mean(axis=0), whole_mm)
        return [[Panel(centre, normal, field_mm, _RADIOGRAPH_PIXELS, has_letters=is_placed)]]
    seen = points[volume.contains(points)]
    rows = []
    for name, axis in _PLANES:
        normal, field_mm = np.eye(3)[axis], _FIELD_PER_EXTENT * float(np.delete(extents, axis).max())
        levels = np.quantile((seen if len(seen) else points)[:, axis], _SLICE_SHARES)
        titles = [f"{name}, {'RAS'[axis]} = {level:.1f} mm" for level in levels]
        centres = centre + (levels - centre[axis])[:, None] * normal
        rows.append([Panel(c, normal, field_mm, _SLICE_PIXELS, t) for c, t in zip(centres, titles, strict=True)])
    return rows


def section(mesh: Mesh, heights: Array) -> Array:
    """The `(s, 2, 3)` segments where the vertices' heights pass through zero. An outline is its own section."""
    if mesh.dimension == 2:
        return mesh.points[mesh.cells]
    start, end = mesh.cells.ravel(), np.roll(mesh.cells, -1, axis=1).ravel()
    crosses = (heights[start] > 0) != (heights[end] > 0)
    start, end = start[crosses], end[crosses]
    share = (heights[start] / (heights[start] - heights[end]))[:, None]
    return (mesh.points[start] * (1 - share) + mesh.points[end] * share).reshape(-1, 2, 3)


def letter_of(direction: Array) -> str:
    axis = np.abs(direction).argmax()
    return ("RAS" if direction[axis] > 0 else "LPI")[axis]
