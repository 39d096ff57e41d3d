"""The prior `any` on T2 MRI, beside Grow from seeds, by Dice and by CPU time."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from grow_cut import grown, scribbles
from scipy import ndimage
from scipy.spatial import Delaunay
from timing import cpu_timed, ratio

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation

ORGANS = ("kidney", "spleen", "liver")
HEADER = "Peer", *map(str.capitalize, ORGANS)


@dataclass(frozen=True)
class Task:
    organ: str
    volume: sp.Volume
    clicks: dict
    truth: sp.Volume

    def dice(self, found):
        return 2 * np.sum(found & self.truth.array) / (found.sum() + self.truth.array.sum())


def tasks_by_scan(data, subjects=None):
    cases = defaultdict(list)
    for organ in ORGANS:
        for case in read_cohort(data / "abdomen_mr" / f"{organ}.csv"):
            if subjects is None or case.subject in subjects:
                cases[case.image].append((organ, case))
    for image, organs in cases.items():
        volume = sp.read_volume(image)
        yield [
            Task(organ, volume, sp.read_landmarks(case.clicks), read_segmentation(case.segmentation, case.label))
            for organ, case in organs
        ]


def seeds_from_clicks(task):
    """Inside: the clicks' hull at half its size. Outside: a shell around their box, from a tenth to a fifth beyond."""
    points = apply_affine(task.volume.ras_to_ijk, np.array(list(task.clicks.values())))
    voxels, centre = np.moveaxis(np.indices(task.volume.array.shape), 0, -1), points.mean(axis=0)
    half = np.ptp(points, axis=0) / 2
    beyond = np.abs(voxels - points.min(axis=0) - half) - 1.1 * half
    seeds = 2 * ((beyond > 0).any(axis=-1) & (beyond <= np.maximum(0.1 * half, 1)).all(axis=-1)).astype(np.int16)
    within = (beyond <= 0).all(axis=-1)
    seeds[within] = Delaunay((points + centre) / 2).find_simplex(voxels[within]) >= 0
    return seeds


def tidied(mask):
    """The largest part, with the holes in its slices filled."""
    parts, count = ndimage.label(mask)
    largest = parts == 1 + np.bincount(parts.ravel())[1:].argmax() if count else mask
    return ndimage.binary_fill_holes(largest, ndimage.generate_binary_structure(2, 1)[..., None])


def score(task, prior, masks):
    """For each of a peer's settings: our time and its time, then our Dice and its Dice, with and without tidying."""
    ours, mask = cpu_timed(lambda: sp.segment(task.volume, task.clicks, prior).mask())
    dice = task.dice(mask.array != 0)
    return {
        setting + suffix: (ours, theirs, dice, task.dice(result))
        for setting, (theirs, found) in masks.items()
        for suffix, result in (("", found), (", tidied", tidied(found)))
    }


def row(peer, scores):
    """For each organ, our Dice, the peer's at the setting that turned out best for it, and its time over ours."""
    cells = []
    for cases in map(scores.get, ORGANS):
        setting = max(cases[0], key=lambda name: sum(case[name][3] for case in cases))
        ours, theirs, our_dice, their_dice = np.mean([case[setting] for case in cases], axis=0)
        cells.append(f"{our_dice:.3f}/{their_dice:.3f} ({ratio(theirs / ours)})")
    return peer, *cells


def warm_prior(data):
    prior, first = sp.load_prior("any"), next(tasks_by_scan(data))[0]
    sp.segment(first.volume, first.clicks, prior).mask()
    return prior


def run(options, folder):
    prior = warm_prior(options.data)
    for source, seeding in ("the clicks", seeds_from_clicks), ("three slices", lambda task: scribbles(task.truth)):
        scores = defaultdict(list)
        for task in chain.from_iterable(tasks_by_scan(options.data)):
            scores[task.organ].append(score(task, prior, {"": cpu_timed(partial(grown, task.volume, seeding(task)))}))
        yield row(f"Grow from seeds, seeded from {source}", scores)
