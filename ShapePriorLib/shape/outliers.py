"""Which clicks to believe, judged by their arrangement alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, fdtri

from ..geometry.arrays import Array
from .atlas import Atlas
from .clicks import Clicks
from .posterior import Posterior, condition

# The chance that a good click among several is dropped, were the errors Gaussian; real tails are heavier.
_FALSE_ALARM = 0.002


@dataclass(frozen=True, eq=False)
class Screening:
    """The clicks that agree with each other, their posterior, and a cost that charges for each one dropped.

    The `excused` landmarks were dropped, as the model cannot follow them, but pass an F test: its few shapes may be at
    fault, and not the click.
    """

    clicks: Clicks
    posterior: Posterior
    cost: float
    excused: tuple[int, ...]


def screen(atlas: Atlas, clicks: Clicks, trusted: Array | None = None) -> Screening:
    """Drop the least likely click while it fails a χ² test, keeping at least three and more than half.

    Those that are not `trusted` are dropped first, at the same cost.
    """
    chance, excused = _FALSE_ALARM / len(clicks.indices), list[int]()
    limit = float(chdtri(atlas.dimension, chance))
    fewest = max(3, len(clicks.indices) // 2 + 1)
    posterior = condition(atlas.landmark_model, clicks, atlas.click_model)
    cost = posterior.cost
    if trusted is not None and not trusted.all():
        clicks, whole = clicks.subset(trusted), posterior
        posterior = condition(atlas.landmark_model, clicks, atlas.click_model)
        cost += _chi_square(posterior) - _chi_square(whole) + limit * np.count_nonzero(~trusted)
    while len(clicks.indices) > fewest and posterior.mahalanobis().max() > limit / 2:
        # A gross error bends the pose that the distances are linearised about, so the likeliest few are refitted.
        trials = [_without(atlas, clicks, suspect) for suspect in np.argsort(-posterior.mahalanobis())[:3]]
        kept, better = min(trials, key=lambda trial: trial[1].cost)
        gain = _chi_square(posterior) - _chi_square(better)
        if gain < limit:
            break
        if gain < atlas.dimension * fdtri(atlas.dimension, _freedom(atlas), 1 - chance):
            excused += np.setdiff1d(clicks.indices, kept.indices).tolist()
        clicks, posterior, cost = kept, better, cost - gain + limit
    return Screening(clicks, posterior, cost, tuple(excused))


def _freedom(atlas: Atlas) -> float:
    """Satterthwaite's degrees of freedom of a click's variance: only the shapes' part of it is estimated from them."""
    varied = float(np.sum(atlas.landmark_model.modes**2))
    share = varied / (varied + np.einsum("mii", atlas.click_model.noise).sum())
    return float((len(atlas.shapes) - 1) / max(share, 0.01) ** 2)


def _without(atlas: Atlas, clicks: Clicks, position: Array) -> tuple[Clicks, Posterior]:
    kept = clicks.subset(np.arange(len(clicks.indices)) != position)
    return kept, condition(atlas.landmark_model, kept, atlas.click_model)


def _chi_square(posterior: Posterior) -> float:
    return float(posterior.offsets.ravel() @ posterior.precision @ posterior.offsets.ravel())
