"""Cohorts with a known difference: real hippocampi of which some are dented, and phantoms' meshes."""

import csv
from functools import cache

import numpy as np
from phantoms import ball

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine, length
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.meshes import write_mesh
from ShapePriorLib.io.volumes import write_volume

DENT_MM = 4.0


def save_rows(rows, path, delimiter=","):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


def dented_hippocampi(data, folder, landmark):
    """The table of 33 people, of whom 16 lack a ball around a landmark; and that point on each."""
    cases = list({case.subject: case for case in read_cohort(data / "hippocampus" / "cohort.csv")}.values())
    rows, centres = [], {}
    for number, case in enumerate(cases[:33]):
        mask, centres[case.name] = sp.read_volume(case.segmentation), sp.read_landmarks(case.landmarks)[landmark]
        places = apply_affine(mask.ijk_to_ras, np.moveaxis(np.indices(mask.array.shape), 0, -1))
        kept = (mask.array > 0) & ((length(places - centres[case.name]) > DENT_MM) | (number % 2 == 0))
        write_volume(sp.Volume(kept.astype(np.uint8), mask.ijk_to_ras), folder / f"{case.name}.nrrd")
        group = "dented" if number % 2 else "control"
        rows.append({"case": case.name, "segmentation": f"{case.name}.nrrd", "group": group})
    return save_rows(rows, folder / "cohort.csv"), centres


def nearness(count=200):
    """1 at the top of `bean`, falling to 0 around it."""
    return np.exp(-((length(ball(3, count).points - [0, 0, 1]) / 0.4) ** 2))


@cache
def bean(seed, dent_mm=0.0, scale=1.0, count=200):
    """A lopsided mesh with a dent in its top. All have the same cells, and so need no matching."""
    rng, directions = np.random.default_rng(seed), ball(3, count).points
    points = directions * [8, 16, 6.5] * np.exp(0.02 * rng.standard_normal(3))
    points[:, [0, 2]] *= 1 + 0.25 * directions[:, 1:2]
    points[:, 0] += 5 * directions[:, 1] ** 2
    points[:, 2] += 2 * directions[:, 0] * directions[:, 1] - dent_mm * nearness(count)
    points += 0.05 * rng.standard_normal((count, 1)) * directions
    return ball(3, count).moved_to(scale * points + rng.uniform(-40, 40, 3))


def bean_rows(folder, count=12):
    """Writes the meshes, of which every other one is a patient's and dented by 2 mm."""
    rows = []
    for number in range(count):
        write_mesh(bean(number, 2.0 * (number % 2)), path := folder / f"p{number:02}.vtp")
        row = {"case": path.stem, "segmentation": str(path), "group": "patient" if number % 2 else "control"}
        rows.append(row | {"age": f"{50.5 + number * 7 % 23}"})
    return rows
