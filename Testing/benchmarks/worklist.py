"""How many of a batch's bad fits the worst fifth of its worklist holds, when every sixth scan is spoiled.

python Testing/benchmarks/worklist.py COHORT.csv PRIOR [COUNT]

A fit is bad if its Dice is 0.08 or more below the median of the unspoiled scans'.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, shift

import ShapePriorLib as sp
from ShapePriorLib.evaluation.batch import segment_cohort
from ShapePriorLib.evaluation.worklist import Worklist
from ShapePriorLib.geometry.arrays import radius
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorLib.io.volumes import write_volume

KINDS = ("void", "noise", "moved", "erased", "blur", "ghost")


def spoiled(volume, clicks, kind, rng):
    values, size_mm = volume.array.astype(np.float32), radius(clicks)
    around, voxels = values[volume.box_around(clicks)], size_mm / volume.spacing_mm
    if kind in ("void", "erased"):
        ball = volume.ball(rng.choice(clicks), 0.8 * size_mm)
        values[ball] = around.min() if kind == "void" else np.median(values[ball])
    elif kind == "noise":
        values += rng.normal(0, 3 * around.std(), values.shape).astype(np.float32)
    elif kind == "blur":
        values = gaussian_filter(values, 0.2 * voxels)
    else:
        other = shift(values, 0.5 * voxels * [1, 0, 1], order=0, mode="nearest")
        values = other if kind == "moved" else (values + other) / 2
    return replace(volume, array=values)


def main(table, prior, count=None):
    cases, rng = read_cohort(table)[: count and int(count)], np.random.default_rng(0)
    kinds = {case.name: KINDS[number % len(KINDS)] for number, case in enumerate(cases[2::6])}
    with tempfile.TemporaryDirectory() as folder:
        for number, case in enumerate(cases):
            if case.name in kinds:
                clicks, path = np.array([*sp.read_landmarks(case.clicks).values()]), Path(folder, f"{number}.nrrd")
                volume = sp.read_volume(case.image)
                volume = volume.cropped(volume.box_around(clicks, 2 * radius(clicks)))
                write_volume(spoiled(volume, clicks, kinds[case.name], rng), path)
                cases[number] = replace(case, image=path)
        segment_cohort(cases, prior, Path(folder, "results"))
        worklist, named, dice = Worklist(Path(folder, "results")), {case.name: case for case in cases}, {}
        for entry in worklist.entries():
            case = named[entry.case.name]
            fit = worklist.fit_of(case, sp.read_volume(case.image))
            dice[case.name] = overlap(fit.mesh, read_segmentation(case.segmentation, case.label)).dice if fit else 0
    limit = np.median([value for name, value in dice.items() if name not in kinds]) - 0.08
    for place, (name, value) in enumerate(dice.items(), 1):
        if name in kinds or value <= limit:
            print(f"{place:3}  {name}  {kinds.get(name, 'unspoiled')}  Dice {value:.3f}{' bad' * bool(value <= limit)}")
    bad, fifth = np.array([*dice.values()]) <= limit, round(len(dice) / 5)
    print(f"The worst {fifth} of {len(dice)} hold {bad[:fifth].sum()} of the {bad.sum()} bad fits.")


if __name__ == "__main__":
    main(*sys.argv[1:])
