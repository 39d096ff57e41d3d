"""Priors of several parts on the measuring cohorts.

python Testing/benchmarks/parts.py DATA brains [VARIANT ...]
python Testing/benchmarks/parts.py DATA abdomens WORK [FOLD ...]
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.training.learn import Settings

BRAIN_LABELS = 60, 59, 37, 36, 58, 57, 56, 55, 48, 47, 32, 31, 30, 23
ORGANS = {"1": "liver", "2": "right kidney", "3": "left kidney", "4": "spleen"}
VENTRICLES, WHITE_MATTER, PUTAMEN = (51, 52), (44, 45), (57, 58)
WIDENING_MM = 5.0


def dice(ours, theirs):
    return 2 * np.count_nonzero(ours & theirs) / (np.count_nonzero(ours) + np.count_nonzero(theirs))


def like_t2(scan, labels):
    """Fluid is much the brightest, white matter the darkest, and the background stays blank."""
    fluid, grey, white = (np.median(scan[np.isin(labels, some)]) for some in (VENTRICLES, PUTAMEN, WHITE_MATTER))
    shades = np.interp(scan, [0, fluid, 0.75 * grey, white, 1.3 * white], [1.05, 1, 0.45, 0.27, 0.2])
    noise = 0.015 * np.random.default_rng(0).standard_normal(scan.shape)
    return np.where(scan > 0, shades + noise, 0).astype(np.float32), labels


def with_wide_ventricles(scan, labels):
    """The lateral ventricles push their surroundings away, as in atrophy. The voxels are of 1 mm."""
    fluid = ndimage.gaussian_filter(np.isin(labels, VENTRICLES).astype(np.float32), 8, truncate=3)
    pull = np.array(np.gradient(fluid))
    places = np.indices(scan.shape, np.float32) + pull * (WIDENING_MM / np.abs(pull).max())
    return ndimage.map_coordinates(scan, places, order=1), ndimage.map_coordinates(labels, places, order=0)


VARIANTS = {
    "t1": lambda scan, labels: (scan, labels),
    "t2-like": like_t2,
    "reversed": lambda scan, labels: (scan.max() - scan, labels),
    "ventricles": with_wide_ventricles,
}


def brains(data, *variants):
    prior, cases = sp.load_prior("subcortical"), read_cohort(data / "brain_t1" / "thalamus.csv")
    for variant in variants or VARIANTS:
        scores, n_flagged = defaultdict(list), 0
        for case in {case.subject: case for case in cases}.values():
            volume = sp.read_volume(case.image)
            scan, labels = VARIANTS[variant](volume.array, sp.read_volume(case.segmentation).array)
            fit = sp.segment(volume.with_array(scan), None, prior)
            found = fit.labelmap().array
            found, labels = (one[(found > 0) | np.isin(labels, BRAIN_LABELS)] for one in (found, labels))
            pairs = zip(prior.parts, BRAIN_LABELS, strict=True)
            scores[case.fold].append([dice(found == part.value, labels == label) for part, label in pairs])
            n_flagged += sum(bool(part.verdict.reasons) for part in fit.parts.values()) + len(fit.absent)
        every = np.vstack(list(scores.values()))
        print(
            f"{variant}: Dice {every.mean():.4f}, fold 2 {np.mean(scores[2]):.4f},",
            f"worst brain {every.mean(axis=1).min():.3f},",
            f"by structure {every.reshape(-1, 7, 2).mean(axis=(0, 2)).round(3)}, {n_flagged} flagged or absent",
            flush=True,
        )


def abdomens(data, work, *folds):
    """A part's prior is what a separate run trains, so fitting it alone stands for four separate priors."""
    tables = (read_cohort(data / "abdomen_mr" / f"{organ}.csv") for organ in ("liver", "kidney", "spleen"))
    cases, scores = [case for table in tables for case in table], []
    for fold in map(int, folds or "012"):
        if not (path := Path(work) / f"abdomen-{fold}.shapeprior").exists():
            taught = [case for case in cases if case.label == "1" and case.fold != fold]
            parts = [sp.Label(*pair) for pair in ORGANS.items()]
            sp.train_parts(taught, parts, settings=Settings(effort=0.25), output=path, validation="none")
        prior = sp.load_prior(path)
        for subject in dict.fromkeys(case.subject for case in cases if case.fold == fold):
            own = {ORGANS[case.label]: case for case in cases if case.subject == subject}
            volume, truth = sp.read_volume(own["liver"].image), sp.read_volume(own["liver"].segmentation).array
            clicks = {name: by_direction(sp.read_landmarks(case.clicks)) for name, case in own.items()}
            landmarks = {f"{name}: {key}": point for name in own for key, point in clicks[name].items()}
            together = sp.segment(volume, landmarks, prior).labelmap().array
            for part, piece in zip(prior.parts, prior.pieces, strict=True):
                alone = sp.segment(volume, clicks[part.name], piece.prior).mask().array > 0
                scores.append([dice(mask, truth == part.value) for mask in (together == part.value, alone)])
        means = np.reshape(scores, (-1, len(ORGANS), 2)).mean(axis=0)
        print(
            f"{len(scores)} organs: together and alone {means.mean(axis=0).round(4)},",
            means.round(3).tolist(),
            flush=True,
        )


def by_direction(clicks):
    """Six extreme points under an unpaired prior's names."""
    if "medial" not in clicks:
        return clicks
    left, right = sorted((clicks.pop("medial"), clicks.pop("lateral")), key=lambda point: point[0])
    return clicks | {"left": left, "right": right}


if __name__ == "__main__":
    {"brains": brains, "abdomens": abdomens}[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
