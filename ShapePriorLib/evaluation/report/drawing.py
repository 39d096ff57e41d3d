"""Pictures of a prior's meshes, drawn without a display or OpenGL."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...geometry.arrays import Array, unit
from ...geometry.mesh import Mesh

_SUPERSAMPLING = 2
_LIGHT = unit(np.array([-0.35, 0.5, 0.8]))
_INSIDE_SHADE = 0.55
_INK, _FAINT = (25, 35, 50), (190, 195, 205)
# Each view's right and up, in the atlas's frame, which is RAS or a radiograph's plane.
_VIEWS: dict[int, dict[str, tuple[tuple[int, ...], ...]]] = {
    3: {
        "From the front": ((-1, 0, 0), (0, 0, 1)),
        "From the right": ((0, 1, 0), (0, 0, 1)),
        "From above": ((1, 0, 0), (0, 1, 0)),
        "From behind": ((1, 0, 0), (0, 0, 1)),
        "From the left": ((0, -1, 0), (0, 0, 1)),
        "From below": ((-1, 0, 0), (0, 1, 0)),
    },
    2: {"": ((-1, 0), (0, 1))},
}


@dataclass(frozen=True, eq=False)
class Camera:
    """An orthographic view of a square `field_mm` wide. `axes` are right, up and, in 3D, toward the viewer."""

    title: str
    axes: Array
    centre: Array
    field_mm: float

    def project(self, points: Array, n_pixels: int) -> Array:
        """`(n, 2)` columns and rows."""
        return ((points - self.centre) @ self.axes[:2].T * [1, -1] / self.field_mm + 0.5) * n_pixels


def cameras_for(points: Array, margin: float) -> list[Camera]:
    """The views along each of the patient's axes, at one scale that shows all `(n, d)` points."""
    centre, field_mm = (points.min(axis=0) + points.max(axis=0)) / 2, margin * float(np.ptp(points, axis=0).max())
    cameras = []
    for title, view in _VIEWS[points.shape[1]].items():
        axes = np.array(view, float)
        cameras.append(
            Camera(title, axes if len(centre) == 2 else np.vstack([axes, np.cross(*axes)]), centre, field_mm)
        )
    return cameras


def broadest_cameras(points: Array, margin: float) -> list[Camera]:
    """A view along each axis. The one that the points fill most is first."""
    cameras = cameras_for(points, margin)[:3]
    return sorted(cameras, key=lambda camera: -np.ptp(points @ camera.axes[:2].T, axis=0).prod())


def draw_mesh(
    mesh: Mesh, colours: Array, camera: Camera, n_pixels: int, marks: Array | None = None, ghost: Mesh | None = None
) -> Image.Image:
    """A mesh with `(n, 3)` RGB vertex colours. `marks` are numbered, and a `ghost` is drawn faintly behind outlines."""
    size = n_pixels * _SUPERSAMPLING
    if mesh.dimension == 2:
        picture, depths = _outline(mesh, colours, camera, size, ghost), np.full((size, size), -np.inf)
    else:
        picture, depths = _surface(mesh, colours, camera, size)
    if marks is not None:
        _number(picture, marks, camera, depths)
    return picture.reduce(_SUPERSAMPLING)


def _outline(mesh: Mesh, colours: Array, camera: Camera, size: int, ghost: Mesh | None) -> Image.Image:
    picture = Image.new("RGB", (size, size), "white")
    draw, width = ImageDraw.Draw(picture), max(size // 70, 2)
    for ends in [] if ghost is None else camera.project(ghost.points, size)[ghost.cells]:
        draw.line(ends.ravel().tolist(), _FAINT, width // 2)
    shades = (0.78 * colours[mesh.cells].mean(axis=1)).astype(int).tolist()
    for ends, shade in zip(camera.project(mesh.points, size)[mesh.cells], shades, strict=True):
        draw.line(ends.ravel().tolist(), tuple(shade), width)
        draw.circle(ends[0].tolist(), (width - 1) / 2, tuple(shade))
    return picture


def _surface(mesh: Mesh, colours: Array, camera: Camera, size: int) -> tuple[Image.Image, Array]:
    """The shaded picture, and each pixel's height toward the viewer. The inside of an open surface is darker."""
    places, heights = camera.project(mesh.points, size), mesh.points @ camera.axes[2]
    # Triangles are small, so painting their numbers from back to front finds the one that each pixel sees.
    numbers = Image.new("I", (size, size), -1)
    draw, corners = ImageDraw.Draw(numbers), places[mesh.cells].reshape(-1, 6).tolist()
    for cell in np.argsort(heights[mesh.cells].sum(axis=1)).tolist():
        draw.polygon(corners[cell], cell)
    seen = np.asarray(numbers)
    rows, columns = np.nonzero(seen >= 0)
    cells = seen[rows, columns]

    offsets = places[mesh.cells[cells]] - (np.column_stack([columns, rows]) + 0.5)[:, None]
    first, second = np.roll(offsets, 1, axis=1), np.roll(offsets, 2, axis=1)
    weights = np.abs(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]) + 1e-9
    values = np.column_stack([colours, mesh.normals @ camera.axes.T, heights])[mesh.cells[cells]]
    blended = np.einsum("pc,pcv->pv", weights / weights.sum(axis=1, keepdims=True), values)
    normals = unit(blended[:, 3:6])
    inside = (mesh.cell_vectors[cells] @ camera.axes[2] < 0) & (normals[:, 2] < 0) & bool(len(mesh.topology.rim))
    lit = np.clip(np.where(inside, -1, 1) * (normals @ _LIGHT), 0, 1)

    pixels, depths = np.full((size, size, 3), 255, np.uint8), np.full((size, size), -np.inf)
    pixels[rows, columns] = blended[:, :3] * ((0.45 + 0.55 * lit) * np.where(inside, _INSIDE_SHADE, 1))[:, None]
    depths[rows, columns] = blended[:, 6]
    return Image.fromarray(pixels), depths


def _number(picture: Image.Image, marks: Array, camera: Camera, depths: Array) -> None:
    """A dark disc for each mark in sight, and a pale one for each that the surface hides."""
    size, radius = picture.width, 9 * _SUPERSAMPLING
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(12 * _SUPERSAMPLING)
    places = camera.project(marks, size)
    heights = marks @ camera.axes[2] if len(camera.axes) == 3 else np.zeros(len(marks))
    columns, rows = places.astype(int).clip(0, size - 1).T
    hidden = depths[rows, columns] > heights + 0.06 * camera.field_mm
    for index in np.argsort(heights):
        fill, ink = ("white", _INK) if hidden[index] else (_INK, "white")
        draw.circle(places[index].tolist(), radius, fill, _FAINT, _SUPERSAMPLING)
        draw.text(places[index].tolist(), str(index + 1), ink, font, "mm")
