"""Any organ as a deformed sphere or circle, in any pose: the shapes of the priors that know no anatomy."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..geometry.arrays import Array, axis_directions, length, radius
from ..geometry.mesh import Mesh
from ..geometry.nearest import ClosestPoints, closest_points
from ..geometry.procrustes import random_rotation
from ..shape.atlas import Atlas
from ..shape.clicks import ClickModel
from ..shape.forest_growing import ForestSettings, grow_forest
from ..shape.residuals import with_residuals
from ..training.cohort.extremes import extreme_points
from ..training.correspondence.registration import Template
from ..training.correspondence.template import coarse_to_fine

N_VERTICES = {2: 160, 3: 1000}
_SIZE_MM = 30.0
# How clicks scatter along the surface and across it, in radii.
_ALONG, _ACROSS = 0.09, 0.035


@cache
def sphere(dimension: int, count: int) -> Mesh:
    """Evenly meshed, of radius one, and numbered coarse to fine."""
    steps = np.arange(count)
    if dimension == 2:
        angles = 2 * np.pi * steps / count
        return coarse_to_fine(Mesh.from_cells(np.c_[np.cos(angles), np.sin(angles)], np.c_[steps, np.roll(steps, -1)]))
    heights, angles = 1 - (2 * steps + 1) / count, steps * np.pi * (3 - np.sqrt(5))
    points = np.c_[np.sqrt(1 - heights**2)[:, None] * np.c_[np.cos(angles), np.sin(angles)], heights]
    cells = ConvexHull(points).simplices
    return coarse_to_fine(
        Mesh.from_cells(points, np.where(np.linalg.det(points[cells])[:, None] < 0, cells[:, ::-1], cells))
    )


@dataclass(frozen=True, eq=False)
class SphereMap:
    """Where on an organ's template each vertex of a sphere lies."""

    places: ClosestPoints

    @classmethod
    def onto(cls, mean: Mesh) -> "SphereMap":
        ball = sphere(3, 2 * N_VERTICES[3])
        ball, poles = ball.moved_to(ball.points * radius(mean.points)), axis_directions(3).T
        return cls(closest_points(mean, Template(ball, poles).register(mean, poles).points))

    def redraw(self, organ: Mesh, turn: Array) -> tuple[Mesh, Array]:
        """An organ that has been turned, on the sphere's template, and its own vertex nearest to each of those."""
        template = sphere(3, N_VERTICES[3])
        points = closest_points(sphere(3, len(self.places.weights)), template.points @ turn, 4).of(
            self.places.of(organ.points)
        )
        return template.moved_to(points), KDTree(organ.points).query(points)[1]


def redraw_outline(outline: Mesh) -> tuple[Mesh, Array]:
    """An outline on the circle's template, at even steps of its length, and its own vertex nearest to each of those."""
    outline, template = outline.outward(), sphere(2, N_VERTICES[2])
    following, order = dict(outline.cells.tolist()), [int(outline.cells[0, 0])]
    while len(order) <= len(following):
        order.append(following[order[-1]])
    loop = outline.points[order] @ [1, 1j]
    along = np.r_[0, np.cumsum(np.abs(np.diff(loop)))] / np.abs(np.diff(loop)).sum()
    turns = np.angle(template.points @ [1, 1j]) / (2 * np.pi)
    # The phase of the first harmonic says where on the outline the circle begins.
    phase = np.angle(np.mean(np.interp(turns % 1, along, loop) * np.exp(-2j * np.pi * turns))) / (2 * np.pi)
    found = np.interp((turns - phase) % 1, along, loop)
    points = np.c_[found.real, found.imag]
    return template.moved_to(points), KDTree(outline.points).query(points)[1]


def random_pose(dimension: int, rng: np.random.Generator) -> Array:
    """Half of the time about as the patient lay, and otherwise any turn; either may be mirrored."""
    return random_rotation(dimension, rng.choice([0.12, 5.0]), rng) * np.r_[rng.choice([-1, 1]), np.ones(dimension - 1)]


def general_atlas(surfaces: list[Mesh], organs: Array, rng: np.random.Generator) -> Atlas:
    """Surfaces on the sphere's template, brought to one size but not turned. `organs` numbers their anatomies."""
    shapes = np.array([np.vstack([one.points, extreme_points(one)]) - one.points.mean(axis=0) for one in surfaces])
    shapes *= _SIZE_MM / np.array([radius(one.points) for one in surfaces])[:, None, None]
    shapes, dimension = shapes.astype(np.float16).astype(np.float32), surfaces[0].dimension
    across = np.repeat(np.eye(dimension), 2, axis=0)[:, None]
    noise = (_SIZE_MM * (_ALONG + (_ACROSS - _ALONG) * across)) ** 2 * np.eye(dimension)
    slide = np.mean(length(shapes[:, -2 * dimension :] - shapes[:, -2 * dimension :].mean(axis=0)) ** 2) / 4
    heights = np.zeros(2 * dimension), np.full(2 * dimension, _SIZE_MM * _ACROSS)
    clicks = ClickModel(noise, noise + slide * np.eye(dimension), *heights, rotation_spread=0.1, scale_spread=3.0)
    forest = grow_forest(shapes, 2 * dimension, ForestSettings(n_trees=30), rng)
    cells = surfaces[0].cells.astype(np.int32)
    return with_residuals(Atlas(shapes, cells, clicks, forest, 1.0, np.ones(len(surfaces[0].points))), organs % 5)
