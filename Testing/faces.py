"""A one-slice phantom of several structures: a ring around a core, two eyes of one label, and a chin that touches."""

from dataclasses import dataclass

import numpy as np
from phantoms import oblique_grid
from scipy.ndimage import gaussian_filter

from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.cohort import Case, write_cohort
from ShapePriorLib.io.volumes import write_volume

VALUES = {"ring": 1, "core": 2, "eyes": 5, "chin": 300}


@dataclass(frozen=True)
class Face:
    volume: Volume
    labels: Volume
    landmarks: dict


def face(seed, chin=True):
    rng = np.random.default_rng(seed)
    middle, scale = rng.uniform(-30, 30, 2), np.exp(0.05 * rng.standard_normal(2))
    grid = oblique_grid(2, (*middle, 0))
    points = apply_affine(grid.ijk_to_ras, np.moveaxis(np.indices(grid.array.shape), 0, -1))[..., :2]
    ellipses = {
        "chin": (300, (0, -18), (10, 7)),
        "ring": (1, (0, -1), (16, 13)),
        "core": (2, (0, -1), (9, 6.5)),
        "eyes 1": (5, (-11, 20), (6.5, 4.5)),
        "eyes 2": (5, (11, 20), (6.5, 4.5)),
    }
    labels, landmarks = np.zeros(grid.array.shape, np.uint16), {}
    for name, (value, centre, radii) in ellipses.items():
        centre = middle + scale * centre + 0.4 * rng.standard_normal(2)
        radii = scale * radii * np.exp(0.04 * rng.standard_normal(2))
        labels[(((points - centre) / radii) ** 2).sum(axis=-1) < (chin or name != "chin")] = value
        ends = centre + radii * [(1, 0), (-1, 0), (0, 1), (0, -1)]
        names = (f"{name}: {end}" for end in ("right", "left", "superior", "inferior"))
        landmarks |= dict(zip(names, np.pad(ends, [(0, 0), (0, 1)]), strict=True))
    shades = np.select([labels == value for value in VALUES.values()], [200.0, 130.0, 240.0, 110.0], 40.0)
    image = gaussian_filter(shades, 0.6) + 5 * rng.standard_normal(shades.shape)
    landmarks = {name: point for name, point in landmarks.items() if not name.startswith("chin")}
    return Face(grid.with_array(image.astype(np.float32)), grid.with_array(labels), landmarks)


def write_faces(folder, count=8):
    """Label maps alone, of which the last has no chin. Returns the table's path."""
    cases = [Case(f"patient{seed}", f"patient{seed}", folder / f"patient{seed}.nrrd") for seed in range(count)]
    for seed, case in enumerate(cases):
        write_volume(face(seed, chin=seed < count - 1).labels, case.segmentation)
    write_cohort(cases, folder / "cohort.csv")
    return folder / "cohort.csv"


def dice(mask, truth):
    return 2 * np.count_nonzero((mask > 0) & truth) / (np.count_nonzero(mask) + truth.sum())
