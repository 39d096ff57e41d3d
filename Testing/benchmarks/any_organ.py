"""The prior `any` on T2 MRI, beside Grow from seeds and Segment Anything, by Dice and by CPU time."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from grow_cut import grown, scribbles
from scipy import ndimage
from scipy.spatial import Delaunay
from timing import beside, cpu_timed

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation

ORGANS = ("kidney", "spleen", "liver")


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


def rows(peer, scores):
    """For each organ, the peer at the setting that turned out best for it."""
    for organ, cases in scores.items():
        setting = max(cases[0], key=lambda name: sum(case[name][3] for case in cases))
        table = np.array([case[setting] for case in cases])
        ours, theirs, our_dice, their_dice = table.mean(axis=0)
        ahead = f"ahead in {np.sum(table[:, 2] > table[:, 3])} of {len(table)}"
        notes = f" (Dice {our_dice:.3f}, {ahead})", f" (Dice {their_dice:.3f})"
        yield beside(f"`any`, {organ}", ours, f"{peer}, {setting}", theirs, None, *notes)


def beside_grow_cut(data, prior):
    scores = {"seeds from the clicks": defaultdict(list), "scribbles from the reference": defaultdict(list)}
    for tasks in tasks_by_scan(data):
        for task in tasks:
            masks = {
                name: cpu_timed(lambda t=task, s=seeds: grown(t.volume, s))
                for name, seeds in zip(scores, (seeds_from_clicks(task), scribbles(task.truth)), strict=True)
            }
            found = score(task, prior, masks)
            for name, organs in scores.items():
                organs[task.organ].append({key: value for key, value in found.items() if key.startswith(name)})
    for organs in scores.values():
        yield from rows("Grow from seeds", organs)


def beside_sam(data, prior, subjects):
    import segment_anything as sam

    model, scores = sam.load(), defaultdict(list)
    for tasks in tasks_by_scan(data, subjects):
        slices = sam.Slices(model, tasks[0].volume)
        for task in tasks:
            masks = {name: slices.segment(task.clicks, **setting) for name, setting in sam.SETTINGS.items()}
            scores[task.organ].append(score(task, prior, masks))
    yield from rows("Segment Anything", scores)


def run(options, folder):
    prior, first = sp.load_prior("any"), next(tasks_by_scan(options.data))[0]
    sp.segment(first.volume, first.clicks, prior).mask()  # Builds the prior's tables.
    yield from beside_grow_cut(options.data, prior)
    if options.sam:
        yield from beside_sam(options.data, prior, options.sam)
