"""Does the shape prior hold where the image fails, and does the verdict know when it has not?"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, shift

from ...errors import ShapePriorError
from ...fitting.segment import segment
from ...geometry.arrays import Array, apply_affine, unit
from ...geometry.rasterise import rasterise
from ...geometry.volume import Volume
from ...prior import Prior
from ...training.trials import Trial


def misleading_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """A ball of 0.7 radii on the true surface is erased or dark, as in training. The rest is never trained on."""
    volume, radius_mm = trial.volume, trial.radius_mm
    assert volume is not None
    values, centre = volume.array.astype(np.float32), rng.choice(trial.truth.points)
    ball, level = volume.ball(centre, 0.7 * radius_mm), np.median(values[rasterise(trial.truth, volume).array > 0])
    stripes = np.sin(_heights(volume, centre, unit(rng.standard_normal(3))) * np.float32(20 / radius_mm))
    ghost = shift(
        values, np.rint(0.4 * radius_mm * unit(rng.standard_normal(3)) / volume.spacing_mm), order=0, mode="nearest"
    )
    fillings = {
        "a ball blurred": gaussian_filter(values, 0.25 * radius_mm / volume.spacing_mm, truncate=2),
        "a ball of stripes": level + (level - trial.dark) * stripes,
        "a ball of reversed contrast": level + trial.dark - values,
        "a ball with a ghost": (values + ghost) / 2,
    }
    scans = {
        "clean": volume,
        "a ball erased": trial.with_hidden_ball(0.7, "median", rng),
        "a dark ball": trial.with_hidden_ball(0.7, "dark", rng),
    } | {name: replace(volume, array=np.where(ball, filling, values)) for name, filling in fillings.items()}
    fits = {name: segment(scan, trial.clicks, prior, method) for name, scan in scans.items()}
    return {f"Dice, {name}": trial.dice(fit) for name, fit in fits.items()} | {
        f"A guessed region is reported, {name}": float(
            bool(fits[name].verdict.regions) or not fits[name].verdict.supported
        )
        for name in list(scans)[:3]
    }


def hard_cases_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """The share of fits that are wrong and yet supported. Wrong is under Dice 0.8 or, for a CT prior, 0.9."""
    volume, reference, radius_mm = trial.volume, trial.reference, trial.radius_mm
    assert volume is not None
    is_ct, values = bool(prior.boundary and prior.boundary.window), volume.array.astype(np.float32)
    organ, direction = rasterise(trial.truth, volume).array > 0, unit(rng.standard_normal(3))
    cut = direction * np.quantile(trial.truth.points @ direction, rng.uniform(0.5, 0.8))
    level, spread = np.median(values[organ]), np.subtract(*np.quantile(values[organ], [0.75, 0.25]))
    fluid = (5 if is_ct else trial.dark) + 0.4 * spread * rng.standard_normal(values.shape, np.float32)
    remainder = (reference.array != 0) & (_heights(reference, cut, direction) < 0)
    three = [list(trial.clicks)[index] for index in rng.permutation(len(trial.clicks))[:3]]
    hard = {
        "resected": replace(
            _with(trial, np.where(organ & (_heights(volume, cut, direction) > 0), fluid, values)),
            reference=replace(reference, array=remainder),
        ),
        "absent": replace(
            _with(trial, np.where(organ, fluid, values)), reference=replace(reference, array=remainder & False)
        ),
        "streaked": _with(
            trial, values + (level - trial.dark) * _streaks(volume, rng.choice(trial.truth.points), radius_mm, rng)
        ),
        "three clicks, two exchanged": replace(
            trial,
            clicks={
                name: trial.clicks[other] for name, other in zip(three, [three[1], three[0], three[2]], strict=True)
            },
        ),
    }
    if is_ct:
        # Unenhanced liver is about 55 HU, and muscle and vessels about 40.
        slope = min(15 / max(float(level) - 40, 1), 1)
        hard["non-contrast"] = _with(
            trial, np.minimum(values, 40 + slope * (values - 40)) + 8 * rng.standard_normal(values.shape, np.float32)
        )
    results = {"Clean scan raises an alarm": float(not segment(volume, trial.clicks, prior, method).verdict.supported)}
    for name, one in hard.items():
        try:
            fit = segment(one.volume, one.clicks, prior, method)
        except ShapePriorError:
            results[f"Wrong yet supported, {name}"] = 0.0
            continue
        results[f"Wrong yet supported, {name}"] = float(
            fit.verdict.supported and one.dice(fit) < (0.9 if is_ct else 0.8)
        )
        if name in ("streaked", "non-contrast"):
            results[f"Dice, {name}"] = one.dice(fit)
    return results


def _with(trial: Trial, values: Array) -> Trial:
    assert trial.volume is not None
    return replace(trial, volume=replace(trial.volume, array=values))


def _heights(volume: Volume, point: Array, direction: Array) -> Array:
    """Each voxel's signed distance from a plane."""
    slopes = (direction @ volume.ijk_to_ras[:3, :3]).astype(np.float32)
    offsets = zip(np.ogrid[tuple(map(slice, volume.array.shape))], apply_affine(volume.ras_to_ijk, point), strict=True)
    return np.asarray(
        sum(slope * (index - at).astype(np.float32) for slope, (index, at) in zip(slopes, offsets, strict=True))
    )


def _streaks(volume: Volume, source: Array, radius_mm: float, rng: np.random.Generator) -> Array:
    """Rays of about unit strength from a piece of metal, in the axial slices near it."""
    right, front, up = (_heights(volume, source, axis) / radius_mm for axis in np.eye(3))
    angles = np.arctan2(front, right)
    rays = sum(np.sin(rng.integers(8, 30) * angles + rng.uniform(0, 7)) for _ in range(3))
    return np.asarray(rays * np.exp(-((up / 0.4) ** 2)) / (0.6 + 2 * np.hypot(right, front)))
