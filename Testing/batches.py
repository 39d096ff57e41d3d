"""Looking into a batch's folder, and editing it as a user would."""

import csv
from pathlib import Path

import numpy as np

import ShapePriorLib as sp
from ShapePriorLib.io.volumes import write_volume


def rows(folder="out", table="results.csv"):
    with open(Path(folder) / table, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def cells(column, folder="out"):
    return [row[column] for row in rows(folder)]


def stamps():
    return {path.as_posix(): path.stat().st_mtime_ns for path in Path("out").glob("[mo]*/[!.]*")}


def contents(folder="out", pattern="**/*"):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file()}


def erase_half(path="out/masks/patient100.nii.gz", saved_as=None):
    """Returns the area that is left of an outline's mask, in cm²."""
    mask = sp.read_volume(path)
    voxels = mask.array.copy()
    voxels[:, :50] = 0
    write_volume(sp.Volume(voxels, mask.ijk_to_ras), saved_as or path)
    return np.count_nonzero(voxels) * 0.6 * 0.7 / 100
