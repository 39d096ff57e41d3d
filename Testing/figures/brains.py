"""`subcortical` with no clicks, on whole brains and on altered copies of them."""

import numpy as np
from joblib import Parallel, delayed
from scipy import ndimage

import ShapePriorLib as sp
from ShapePriorLib.catalogue.subcortical import NAME, STRUCTURES, dice_of, measured_brains
from ShapePriorLib.evaluation.measurements import Measurement
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.io.cohort import Case

from .cells import Table, mean, share, values, with_test_fold
from .measuring import Measurer, shipped

ALL = "All"
VENTRICLES, WHITE_MATTER, PUTAMEN = (51, 52), (44, 45), (57, 58)
WIDENING_MM = 5.0


def unaltered(scan: Array, labels: Array) -> tuple[Array, Array]:
    return scan, labels


def like_t2(scan: Array, labels: Array) -> tuple[Array, Array]:
    """Fluid is much the brightest, white matter the darkest, and the background stays blank."""
    fluid, grey, white = (np.median(scan[np.isin(labels, some)]) for some in (VENTRICLES, PUTAMEN, WHITE_MATTER))
    shades = np.interp(scan, [0, fluid, 0.75 * grey, white, 1.3 * white], [1.05, 1, 0.45, 0.27, 0.2])
    noise = 0.015 * np.random.default_rng(0).standard_normal(scan.shape)
    return np.where(scan > 0, shades + noise, 0).astype(np.float32), labels


def with_wide_ventricles(scan: Array, labels: Array) -> tuple[Array, Array]:
    """The lateral ventricles push their surroundings away, as in atrophy. The voxels are of 1 mm."""
    fluid = ndimage.gaussian_filter(np.isin(labels, VENTRICLES).astype(np.float32), 8, truncate=3)
    pull = np.array(np.gradient(fluid))
    places = np.indices(scan.shape, np.float32) + pull * (WIDENING_MM / np.abs(pull).max())
    return ndimage.map_coordinates(scan, places, order=1), ndimage.map_coordinates(labels, places, order=0)


VARIANTS = {"T1": unaltered, "Shaded like T2": like_t2, "Wide ventricles": with_wide_ventricles}


def subcortical(measurer: Measurer) -> Table:
    yield f"{len(measured(measurer))} brains", ALL, *map(str.capitalize, STRUCTURES), "Parts flagged"
    for variant in VARIANTS:
        found = measured(measurer, variant)
        parts = (mean(found, name, ".2f") for name in STRUCTURES)
        yield variant, with_test_fold(found, ALL), *parts, share(found, "flagged")


def measured(measurer: Measurer, variant: str = "T1") -> list[Measurement]:
    cases = measured_brains(measurer.sources)[: measurer.trial]
    jobs = (delayed(_measure)(case, variant) for case in cases)
    return measurer.remembered(lambda: Parallel()(jobs), _measure, VARIANTS[variant], shipped(NAME), cases)


def dice(measurer: Measurer) -> Array:
    """By brain and by structure."""
    return np.transpose([values(measured(measurer), name) for name in STRUCTURES])


def _measure(case: Case, variant: str) -> Measurement:
    volume, prior = sp.read_volume(case.image), shipped(NAME)
    scan, labels = VARIANTS[variant](volume.array, sp.read_volume(case.segmentation).array)
    fit = sp.segment(volume.with_array(scan), None, prior)
    dice, n_flagged = dice_of(fit, labels), sum(bool(part.verdict.reasons) for part in fit.parts.values())
    figures = {ALL: dice.mean(), "flagged": (n_flagged + len(fit.absent)) / len(prior.parts)}
    return Measurement(case.name, case.subject, case.fold, "", figures | dict(zip(STRUCTURES, dice, strict=True)))
