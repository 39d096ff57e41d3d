"""What a boundary network is trained on: an organ's true surface, with a real scan or a blank canvas around it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from ...geometry.arrays import Array, apply_affine, dot, radius
from ...geometry.frame import Frame
from ...geometry.mesh import Mesh
from ...geometry.rasterise import rasterise
from ...geometry.volume import Volume
from ...shape.atlas import Atlas
from ...shape.gaussian import GaussianModel
from ..features import Layout


@dataclass(frozen=True, eq=False)
class Family:
    """The shapes that a fit starts from: an atlas, its layout, and a `model` that has not seen the example.

    The layout and the model may have only some of the atlas's `vertices`.
    """

    atlas: Atlas
    layout: Layout
    model: GaussianModel
    vertices: Array | None = None


@dataclass(frozen=True, eq=False)
class Example:
    """An organ in its working frame, which stands in for RAS.

    `depth` holds each voxel's signed distance from the surface, positive outside. `scan` has the same voxels as bytes
    that cover `span`, and `labels` the neighbours' labels; either may be unknown.
    """

    family: Family
    truth: Mesh
    landmarks: Array
    depth: Volume
    scan: Array | None = None
    span: tuple[float, float] = (0.0, 1.0)
    labels: Array | None = None

    @property
    def n_bytes(self) -> int:
        return 3 * self.depth.array.size


def plain_frame(dimension: int) -> Frame:
    return Frame(np.eye(3)[:dimension], np.zeros(3))


def in_frame(volume: Volume, frame: Frame) -> Volume:
    """The volume with the working frame's coordinates in place of RAS."""
    axes = frame.axes if len(frame.axes) == 3 else np.vstack([frame.axes, np.cross(*frame.axes)])
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([axes, -axes @ frame.origin])
    return replace(volume, ijk_to_ras=matrix @ volume.ijk_to_ras)


def with_scan(
    family: Family, truth: Mesh, landmarks: Array, scan: Volume, window: tuple[float, float] | None
) -> Example:
    """An example from a scan that is cropped to the organ and `in_frame`."""
    low, high = window or np.quantile(scan.array[::2, ::2, ::2], [0.0005, 0.9995]).tolist()
    levels = np.rint((scan.array - low) * (255 / max(high - low, 1e-30))).clip(0, 255).astype(np.uint8, order="F")
    return Example(family, truth, landmarks, depth_of(truth, scan), levels, (low, high))


def on_canvas(family: Family, truth: Mesh, landmarks: Array, step_mm: float, labels: Volume | None = None) -> Example:
    """An example to be painted. `labels` is a label map that is `in_frame`."""
    margin_mm, extra = 0.5 * radius(truth.points), 3 - truth.dimension
    shape = np.ceil((np.ptp(truth.points, axis=0) + 2 * margin_mm) / step_mm).astype(int)
    ijk_to_ras = np.diag([step_mm] * 3 + [1.0])
    ijk_to_ras[: truth.dimension, 3] = truth.points.min(axis=0) - margin_mm
    canvas = Volume(np.zeros((*shape, *[1] * extra), np.uint8), ijk_to_ras)
    around = None
    if labels is not None:
        index = apply_affine(labels.ras_to_ijk @ ijk_to_ras, np.moveaxis(np.indices(canvas.array.shape), 0, -1))
        index = np.rint(index).astype(int).clip(0, np.array(labels.array.shape) - 1)
        around = np.asfortranarray(labels.array[tuple(np.moveaxis(index, -1, 0))], np.uint8)
    return Example(family, truth, landmarks, depth_of(truth, canvas), labels=around)


def depth_of(truth: Mesh, like: Volume) -> Volume:
    """Signed distances on a grid: exact beside the surface, to a voxel nearby, and level from half a radius on."""
    frame, spacing, most_mm = plain_frame(truth.dimension), like.spacing_mm, radius(truth.points) / 2
    surface, depth = frame.mesh_to_ras(truth), np.full(like.array.shape, most_mm, np.float16, order="F")
    part = like.cropped(box := like.box_around(surface.points, 0.3 * most_mm + 2 * spacing[like.axes].max()))
    inside = rasterise(surface, part).array > 0
    rough = distance_transform_edt(~inside, spacing) - distance_transform_edt(inside, spacing)
    near = np.abs(rough) <= 1.5 * spacing[like.axes].max()
    points = frame.to_model(apply_affine(part.ijk_to_ras, np.argwhere(near)))
    nearest = KDTree(truth.points).query(points)[1]
    heights = np.abs(dot(points - truth.points[nearest], truth.normals[nearest]))
    rough[near] = np.copysign(heights, rough[near])
    depth[box] = rough.clip(-4 * most_mm, most_mm)
    return Volume(depth, like.ijk_to_ras)
