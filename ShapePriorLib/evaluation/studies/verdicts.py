"""Is the verdict right?"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_gradient_magnitude

from ...errors import ShapePriorError
from ...fitting.segment import segment
from ...geometry.arrays import apply_affine, unit
from ...geometry.procrustes import random_rotation
from ...geometry.volume import Volume
from ...prior import Prior
from ...training.trials import Trial


def verdict_study(
    prior: Prior, trial: Trial, method: str, rng: np.random.Generator, foreign: Volume | None = None
) -> dict[str, float]:
    """The share of sound fits that are trusted, and of spoiled ones that are flagged or refused.

    Other tissue and other modalities are simulated from the case's own scan. With a `foreign` scan, of another
    organ, the clicks are also placed somewhere in the middle of that.
    """
    volume, frame = trial.volume, trial.specimen.frame
    assert volume is not None
    values, points = volume.array.astype(np.float32), frame.to_model(np.array(list(trial.clicks.values())))
    low, high = np.quantile(values, [0.01, 0.99])
    edges = gaussian_gradient_magnitude(values, 1.0)
    centre, shift = points.mean(axis=0), 0.6 * prior.atlas.size_mm * unit(rng.standard_normal(prior.dimension))
    turn = random_rotation(prior.dimension, 5.0, rng)
    while np.trace(turn) > prior.dimension - 2:
        turn = random_rotation(prior.dimension, 5.0, rng)
    images = {
        "clicks in the air": low + 0.02 * (high - low) * np.abs(rng.standard_normal(values.shape, np.float32)),
        "another modality (edges only)": low + edges / np.quantile(edges, 0.99) * (high - low),
    }
    if prior.dimension == 3:
        images["another modality (reversed contrast)"] = low + high - values
    spoiled = {name: replace(trial, volume=replace(volume, array=array)) for name, array in images.items()}
    for name, wrong in {
        "clicks on other tissue": (points - centre) @ turn.T + centre + shift,
        "landmark names shuffled": np.roll(points, rng.integers(1, len(points)), axis=0),
    }.items():
        spoiled[name] = replace(trial, clicks=dict(zip(trial.clicks, frame.to_ras(wrong), strict=True)))
    if foreign is not None:
        middle = apply_affine(foreign.ijk_to_ras, (np.array(foreign.array.shape) - 1) * rng.uniform(0.35, 0.65, 3))
        clicks = {name: point + middle - frame.to_ras(centre) for name, point in trial.clicks.items()}
        spoiled["a real scan of another organ"] = replace(trial, volume=foreign, clicks=clicks)

    def trusted(one: Trial) -> bool:
        try:
            fit = segment(one.volume, one.clicks, prior, method)
            # Another kind of scan is caught if the fit says so, and the general network then finds the organ.
            handed_over = prior.boundary is not None and fit.calibration is not prior.boundary.calibration
            return fit.verdict.supported and not (one is not trial and handed_over and trial.dice(fit) > 0.8)
        except ShapePriorError:
            return False

    return {"Sound fit is trusted": float(trusted(trial))} | {
        f"Flagged: {name}": float(not trusted(one)) for name, one in spoiled.items()
    }
