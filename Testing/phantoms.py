"""Synthetic organs with known answers: a bent, lopsided ellipsoid, or its outline, in an oblique scan."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.cohort import Case, write_cohort
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume

DIRECTIONS = {
    3: {
        "front": (0, 1, 0),
        "back": (0, -1, 0),
        "top": (0, 0, 1),
        "bottom": (0, 0, -1),
        "inner": (1, 0, 0),
        "outer": (-1, 0, 0),
    },
    2: {"front": (0, 1), "back": (0, -1), "inner": (1, 0), "outer": (-1, 0), "corner": (0.6, 0.8)},
}


@dataclass(frozen=True)
class Phantom:
    mesh: Mesh
    landmarks: dict
    volume: Volume
    mask: Volume


@cache
def ball(dimension=3, count=600):
    """A unit sphere or circle, wound outward."""
    if dimension == 2:
        angles = np.arange(count) * 2 * np.pi / count
        return Mesh.from_cells(
            np.c_[np.cos(angles), np.sin(angles)], np.c_[np.arange(count), np.roll(np.arange(count), -1)]
        )
    heights, angles = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    points = np.c_[np.sqrt(1 - heights**2)[:, None] * np.c_[np.cos(angles), np.sin(angles)], heights]
    cells = ConvexHull(points).simplices
    inward = np.linalg.det(points[cells]) < 0
    return Mesh.from_cells(points, np.where(inward[:, None], cells[:, ::-1], cells))


def oblique_grid(dimension=3, centre=(0, 0, 0)):
    shape, spacing = ((42, 48, 32), (1.1, 1.2, 1.4)) if dimension == 3 else ((90, 100, 1), (0.6, 0.7, 1.0))
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec([0.2, -0.1, 0.15] if dimension == 3 else [0, 0, 0.2]).as_matrix() * spacing
    affine[:3, 3] = centre - affine[:3, :3] @ (np.array(shape) - 1) / 2
    return Volume(np.zeros(shape, np.uint8), affine)


def phantom(seed, dimension=3):
    rng = np.random.default_rng(seed)
    radii = np.array([8, 16, 6.5])[:dimension] * np.exp(0.08 * rng.standard_normal(dimension))
    bend, taper, ripple, phase = rng.normal([5, 0.25, 0, 0], [1, 0.08, 0.1, 2])
    centre = np.r_[rng.uniform(-40, 40, dimension), 0][:3]

    def place(directions):
        along = directions[:, 1:2]
        points = directions * radii * (1 + (taper * along + ripple * np.sin(4 * along + phase)) * [1, 0, 1][:dimension])
        points[:, 0] += bend * (along[:, 0] ** 2 - 0.4)
        return np.pad(points, [(0, 0), (0, 3 - dimension)]) + centre

    mesh = ball(dimension).moved_to(place(ball(dimension).points))
    landmarks = dict(
        zip(DIRECTIONS[dimension], place(np.array(list(DIRECTIONS[dimension].values()), float)), strict=True)
    )
    mask = rasterise(mesh, oblique_grid(dimension, centre))
    texture = gaussian_filter(rng.standard_normal(mask.array.shape), 1.5)
    image = 100 + 100 * gaussian_filter(mask.array.astype(float), 0.6) + 10 * texture / texture.std()
    return Phantom(mesh, landmarks, Volume(image.astype(np.float32), mask.ijk_to_ras), mask)


def write_phantoms(folder, count=12, dimension=3, first_seed=0):
    """Write images/, masks/, landmarks/ and cohort.csv, and return the table's path."""
    cases = []
    for seed in range(first_seed, first_seed + count):
        one, name = phantom(seed, dimension), f"patient{seed:03}"
        case = Case(
            name,
            name,
            folder / "masks" / f"{name}.nrrd",
            folder / "images" / f"{name}.nrrd",
            folder / "landmarks" / f"{name}.mrk.json",
        )
        write_volume(one.mask, case.segmentation)
        write_volume(one.volume, case.image)
        write_landmarks(one.landmarks, case.landmarks)
        cases.append(case)
    write_cohort(cases, folder / "cohort.csv")
    return folder / "cohort.csv"
