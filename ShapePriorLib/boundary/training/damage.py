"""Disease and misleading images: lesions, atrophy, and parts of the organ that a scan hides or no longer holds.

Each function overwrites a scan from about 0 to 1 that lies on its example's grid.
"""

import numpy as np

from ...geometry.arrays import Array, apply_affine, length, radius, unit
from ...geometry.mesh import Mesh
from ...geometry.procrustes import random_rotation
from ...geometry.volume import Volume
from .examples import Example, plain_frame
from .noise import log_uniform, random_field


def add_lesions(array: Array, example: Example, rng: np.random.Generator) -> None:
    """Darken or brighten a few balls that touch the organ's surface, from inside or from outside."""
    truth = example.truth
    for _ in range(rng.integers(1, 5)):
        vertex, reach_mm = rng.integers(len(truth.points)), radius(truth.points) * rng.uniform(0.04, 0.22)
        centre = truth.points[vertex] + truth.normals[vertex] * reach_mm * rng.uniform(0.8, 1.6) * rng.choice(
            [-1, -1, 1]
        )
        box, offsets = _around(example.depth, centre, reach_mm)
        array[box] += rng.normal(-0.1, 0.15) * np.clip(4 * (1 - (length(offsets) / reach_mm) ** 2), 0, 1)


def atrophy(array: Array, example: Example, rng: np.random.Generator) -> Mesh:
    """Fluid takes the place of the organ's outer layer. Returns the surface that is left."""
    truth = example.truth
    thickness_mm = rng.uniform(0.05, 0.45) * truth.enclosed() / truth.vertex_areas.sum()
    wave, phase = rng.normal(0, 1.2 / radius(truth.points), truth.dimension).astype(np.float32), rng.uniform(0, 7)
    centre, unevenness = truth.points.mean(axis=0), rng.uniform(0, 0.8)
    box, offsets = _around(example.depth, centre, length(truth.points - centre).max())
    voxels, vertices = (
        thickness_mm * (1 + unevenness * np.sin(at @ wave + phase)) for at in (offsets, truth.points - centre)
    )
    depth, step_mm = example.depth.array[box].astype(np.float32), example.depth.spacing_mm[example.depth.axes].min()
    share = np.clip(0.5 + (depth + voxels) / step_mm, 0, 1) - np.clip(0.5 + depth / step_mm, 0, 1)
    array[box] += share * (_dark(array, example, rng) - array[box])
    return truth.moved_to(truth.points - vertices[:, None] * unit(truth.topology.smooth(truth.normals, 1)))


def hide(array: Array, example: Example, knows_organ: bool, rng: np.random.Generator) -> Array:
    """Cover a part of the boundary, and return how hidden each true vertex is, from 0 to 1.

    To a network that does not know the organ, anything but an erased part would look like a true edge.
    """
    truth, size_mm = example.truth, radius(example.truth.points)
    vertex, kind = rng.integers(len(truth.points)), rng.random()
    radii = size_mm * log_uniform(0.25, 1.0 if knows_organ else 0.7, rng) * np.exp(rng.normal(0, 0.2, truth.dimension))
    if knows_organ and rng.random() < 0.2:
        # A slab or a rod, as missing slices or a shadow make.
        radii = size_mm * np.where(
            np.arange(truth.dimension) < rng.integers(1, truth.dimension), rng.uniform(0.1, 0.3), 2
        )
    centre = truth.points[vertex] + rng.normal(0, 0.2) * radii.min() * truth.normals[vertex]
    only_organ = knows_organ and rng.random() < 0.35
    if only_organ and kind > 0.5:
        # So large a ball cuts like a plane, and at times takes the whole organ.
        radii = np.full(truth.dimension, 2.5 * size_mm)
        centre = centre + unit(centre - truth.points.mean(axis=0)) * size_mm * (2.5 - log_uniform(0.25, 3, rng))
    to_ball = random_rotation(truth.dimension, 5.0, rng) / radii
    box, offsets = _around(example.depth, centre, radii.max())
    part, step_mm = array[box], float(example.depth.spacing_mm[example.depth.axes].min())
    if min(part.shape[axis] for axis in example.depth.axes) < 2:
        return np.zeros(len(truth.points))
    share = np.clip(
        0.5 + (1 - length(offsets @ to_ball.astype(np.float32))) * radii.min() / step_mm / rng.choice([0.3, 1, 2]), 0, 1
    )
    if only_organ:
        share *= np.clip(0.5 - (example.depth.array[box] - size_mm * rng.uniform(0, 0.12)) / step_mm, 0, 1)
    if not share.any():
        return np.zeros(len(truth.points))
    part += share * (_filling(array, part[share > 0], box, example, knows_organ, only_organ, rng) - part)
    within = (1 - length((truth.points - centre) @ to_ball)) * radii.min()
    return np.clip(0.5 + within / (0.08 * size_mm), 0, 1)


def _filling(
    array: Array,
    covered: Array,
    box: tuple[slice, ...],
    example: Example,
    knows_organ: bool,
    only_organ: bool,
    rng: np.random.Generator,
) -> Array:
    shape, kind = array[box].shape, rng.random()
    if knows_organ and kind < 0.17:
        shifts = [rng.integers(size // 4, size // 2 + 1) for size in array.shape]
        return np.roll(np.flip(array), shifts, (0, 1, 2))[box]
    if knows_organ and kind < 0.36:
        strength = rng.choice([covered.std(), 0.3]) * rng.uniform(0.5, 1.5)
        return covered.mean() + strength * random_field(shape, rng.choice([0, 0, 1, 2, 4]), rng)
    if not knows_organ or (kind < 0.62 and not only_organ):
        level = float(np.median(covered)) + rng.normal(0, 0.02)
    else:
        level = _dark(array, example, rng)
    return level + random_field(shape, rng.choice([0, 0.7, 2]), rng) * np.float32(rng.choice([0, rng.uniform(0, 0.06)]))


def _dark(array: Array, example: Example, rng: np.random.Generator) -> float:
    """Mostly the intensity of fluid or fat, and at times that of something bright."""
    organ = float(np.median(array[::2, ::2, ::2][example.depth.array[::2, ::2, ::2] < 0]))
    return organ * rng.uniform(-0.1, 0.65) if rng.random() < 0.8 else min(organ + rng.uniform(0.15, 0.6), 1.2)


def _around(grid: Volume, centre: Array, reach_mm: float) -> tuple[tuple[slice, ...], Array]:
    """The box of voxels within reach of a point, and their `(i, j, k, d)` offsets from it."""
    point = plain_frame(len(centre)).to_ras(centre)
    box = grid.box_around(point[None], reach_mm)
    steps = [
        (index - at).astype(np.float32)
        for index, at in zip(np.ogrid[box], apply_affine(grid.ras_to_ijk, point), strict=True)
    ]
    edges = grid.ijk_to_ras[: len(centre), :3].T.astype(np.float32)
    return box, steps[0][..., None] * edges[0] + steps[1][..., None] * edges[1] + steps[2][..., None] * edges[2]
