"""The command line, from start to exit."""

from dataclasses import replace

from processes import command
from scans import deepest_point, edge_points, scan_for
from timing import shown

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import read_cohort, write_cohort
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume

HEADER = "`shapeprior …`", "Time"


def time_of(*arguments):
    return shown(command(*arguments)[0])


def on_the_large_ct(data, folder):
    volume, clicks = scan_for("liver", data)
    fit = sp.segment(volume, clicks, sp.load_prior("liver"))
    write_volume(volume, image := folder / "ct.nii")
    write_landmarks(clicks, points := folder / "ct.mrk.json")
    write_landmarks(
        {f"point {n}": one for n, one in enumerate(edge_points(fit, 300))}, edge := folder / "edge.mrk.json"
    )
    fit.save(mask := folder / "mask.nii.gz", allow_unsupported=True)
    for work, start in {
        "`segment`, the large CT": [points],
        "with 300 `--corrections`": [points, "--corrections", edge],
        "with `--detect`": ["--detect"],
        "with `--at`": ["--at", *deepest_point(fit).round(1)],
        "with `--from-mask`": ["--from-mask", mask],
    }.items():
        yield work, time_of("segment", image, *start, "--prior", "liver", "-o", folder / "liver.nii.gz")


def run(options, folder):
    cases, prior = read_cohort(options.data / "hippocampus" / "cohort.csv")[-30:], ("--prior", "hippocampus")
    image, clicks, mask = cases[0].image, cases[0].clicks, cases[0].segmentation
    yield "`segment`, a hippocampus crop", time_of("segment", image, clicks, *prior, "-o", folder / "small.nii.gz")
    yield from on_the_large_ct(options.data, folder)
    write_cohort([replace(case, landmarks=case.clicks) for case in cases], table := folder / "batch.csv")
    yield "`batch`, 30 hippocampi", time_of("batch", table, *prior, "-o", folder / "batch")
    yield "`add`, one hippocampus", time_of("add", "hippocampus", image, mask, "-o", folder / "added.shapeprior")
    write_cohort([replace(case, landmarks=None, clicks=None, fold=None) for case in cases], table)
    seconds, peak = command("train", table, "-o", folder / "thirty.shapeprior")
    yield "`train`, 30 hippocampi", f"{shown(seconds)}, {peak / 1e9:.1f} GB"
