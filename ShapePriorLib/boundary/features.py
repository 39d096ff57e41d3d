"""What each vertex is shown: image patches in its own frame, its place on the organ, and the nearby clicks."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from ..geometry.arrays import Array, dot, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.procrustes import align
from ..geometry.sampling import Grid
from .network import Context, contexts

N_LEVELS = 3
_DEPTHS = np.arange(-3.0, 4.0)
_PLACE_LEVEL = 1


@cache
def patch_offsets(dimension: int, level: int) -> Array:
    """`(p, d)` offsets along the normal and the tangents, in units of the level's spacing."""
    across: list[tuple[float, ...]]
    if dimension == 2:
        across = [(step,) for step in (0, -3, -1.5, 1.5, 3)]
    elif level == 0:
        across = list(product((0, -1.4, 1.4), repeat=2))
    else:
        arms: list[tuple[float, float]] = [(1.3, 1.3), (-1.3, 1.3)] if level == 1 else [(1.6, 0), (0, 1.6)]
        across = [(0, 0), *arms, *[(-a, -b) for a, b in arms]]
    return np.array([(depth, *place) for depth in _DEPTHS for place in across])


@dataclass(frozen=True, eq=False)
class Viewer:
    """Turns a mesh and an image pyramid into the network's input.

    `spacings_mm` are the patch levels' steps. With a `window`, intensities are absolute and are scaled by its width;
    without one they are scaled by their own spread around the mesh. Either way zero is the organ's own median.
    """

    mean_mesh: Mesh
    regions: Array
    spacings_mm: Array
    window: tuple[float, float] | None

    @cached_property
    def contexts(self) -> list[Context]:
        return contexts(self.mean_mesh.topology, self.regions)

    @cached_property
    def _places(self) -> Array:
        labels = self.regions[_PLACE_LEVEL]
        return 2 * self.mean_mesh.topology.smooth(np.eye(labels.max() + 1, dtype=np.float32)[labels], 4)

    @cached_property
    def _long_axis(self) -> Array:
        axis = np.linalg.eigh(np.cov(self.mean_mesh.points.T))[1][:, -1]
        return axis * np.sign(axis[np.abs(axis).argmax()])

    @property
    def n_features(self) -> int:
        dimension = self.mean_mesh.dimension
        samples = sum(len(patch_offsets(dimension, level)) for level in range(N_LEVELS))
        return int(2 * samples + self.regions[_PLACE_LEVEL].max() + 1 + 2 * dimension + 8)

    def __call__(self, grids: list[Grid], mesh: Mesh, marks: Array) -> tuple[Array, Array]:
        """The `(n, features)` input, and each vertex's `(n, d, d)` axes: its normal, then its tangents."""
        pose = align(self.mean_mesh.points, mesh.points)
        normals = unit(mesh.topology.smooth(mesh.normals, 1))
        axes = self._axes(normals, pose.rotation @ self._long_axis)
        levels = [
            grid.patches(mesh.points, axes, spacing * patch_offsets(mesh.dimension, level))
            for level, (grid, spacing) in enumerate(zip(grids, self.spacings_mm, strict=True))
        ]
        values, brightness = self._normalised(levels)
        fine, coarse = self.spacings_mm[[0, -1]]
        drift = np.einsum("nad,nd->na", axes, mesh.points - pose(self.mean_mesh.points))
        bend = dot(mesh.topology.average @ mesh.points - mesh.points, normals)
        thickness = np.abs(normals @ grids[0].voxel_edges).max(axis=1)
        geometry = np.column_stack(
            [
                np.tanh(drift / (0.2 * radius(self.mean_mesh.points))),
                normals @ pose.rotation,
                np.tanh(4 * bend / self.mean_mesh.edge_mm),
                np.log(np.maximum(thickness / fine, 1)),
                np.full(len(normals), brightness),
                np.ones(len(normals)),
                _mark_features(mesh.points, normals, marks, 1.5 * self.mean_mesh.edge_mm, 2 * fine),
                _mark_features(mesh.points, normals, marks, 4 * self.mean_mesh.edge_mm, 2 * coarse),
            ]
        )
        # Two views of each sample: how much brighter it is than the organ, and how like the organ.
        likeness = 1 / (1 + values * values)
        return np.hstack([values * np.sqrt(likeness), 2 * likeness - 1, self._places, geometry], dtype=np.float32), axes

    @staticmethod
    def _axes(normals: Array, long_axis: Array) -> Array:
        if normals.shape[1] == 2:
            return np.stack([normals, normals[:, ::-1] * [-1, 1]], axis=1)
        along = unit(long_axis - normals * (normals @ long_axis)[:, None])
        return np.stack([normals, along, np.cross(normals, along)], axis=1)

    def _normalised(self, levels: list[Array]) -> tuple[Array, float]:
        middle = levels[1][:: max(len(levels[1]) // 300, 1)]
        centre = float(np.median(middle[:, : middle.shape[1] * 2 // len(_DEPTHS)]))
        if self.window is None:
            gaps = np.abs(middle - centre)
            scale, brightness = max(float(np.quantile(gaps, 0.7)), 0.01 * float(np.quantile(gaps, 0.98)), 1e-30), 0.0
        else:
            scale = (self.window[1] - self.window[0]) / 6
            brightness = (centre - sum(self.window) / 2) / scale / 3
        values = np.hstack(levels)
        values -= centre
        np.clip(values, -50 * scale, 50 * scale, out=values)
        values /= scale
        return values, brightness


def _mark_features(points: Array, normals: Array, marks: Array, reach_mm: float, height_mm: float) -> Array:
    """`(n, 2)`: how near a vertex is to a click, and how far outside the surface that click lies."""
    if not len(marks):
        return np.zeros((len(points), 2))
    squared = dot(points, points)[:, None] - 2 * points @ marks.T + dot(marks, marks)
    foot = squared.argmin(axis=0)
    heights = dot(marks - points[foot], normals[foot])
    nearness = np.exp((squared.min(axis=0) - squared) / (2 * reach_mm**2)) * (normals @ normals[foot].T > -0.3)
    return nearness @ np.column_stack([np.full(len(marks), 2.0), 4 * np.tanh(heights / height_mm)])
