"""Is a damaged mask repaired, and a sound one left alone?"""

from dataclasses import replace

import numpy as np

from ...fitting.from_mask import fit_mask
from ...prior import Prior
from ...training.trials import Trial


def mask_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """One ball of half the organ's radius is bitten out of the mask, and one is added. The side is not given."""
    mask = trial.reference
    bite, lump = (mask.ball(centre, 0.5 * trial.radius_mm) for centre in rng.choice(trial.truth.points, 2))
    damaged = replace(mask, array=((mask.array != 0) & ~bite) | lump)
    both = np.count_nonzero(damaged.array & (mask.array != 0))
    repaired = fit_mask(damaged, prior, method=method)
    return {
        "Dice of the damaged mask": 2 * both / (np.count_nonzero(damaged.array) + np.count_nonzero(mask.array)),
        "Dice, repaired with no image": trial.dice(repaired),
        "Dice, repaired with the image": trial.dice(fit_mask(damaged, prior, trial.volume, method)),
        "Dice, a sound mask": trial.dice(fit_mask(mask, prior, method=method)),
        "The repair is reported": float(bool(repaired.verdict.regions)),
    }
