"""Do corrections help, and does the uncertainty know where to make them?"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from ...errors import ShapePriorError
from ...fitting.correct import correct
from ...fitting.fit import Fit
from ...fitting.initialise import initialise
from ...fitting.segment import segment
from ...geometry.arrays import Array, length
from ...geometry.nearest import distances
from ...geometry.tangles import crossing_cells, folded_cells
from ...prior import Prior
from ...training.trials import Trial

_N_CORRECTIONS = 10


def corrections_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """A simulated user clicks the true surface: where it is worst, nearest to where the fit doubts, or at random.

    The worst point is the true point furthest from the fit. "Either way" also counts the fit's vertices that are far
    from the truth, and answers them with the nearest true point.
    """
    assert trial.volume is not None
    truth = trial.specimen.frame.to_ras(trial.specimen.surface.points)
    tree, first = KDTree(truth), segment(trial.volume, trial.clicks, prior, method)

    worst = partial(_worst_point, truth)

    def worst_either_way(fit: Fit) -> Array:
        missed, (excess, nearest) = worst(fit), tree.query(fit.mesh.points)
        return missed if distances(fit.mesh, missed[None])[0] > excess.max() else truth[nearest[excess.argmax()]]

    refusals = []

    def corrected(choose: Callable[[Fit], Array], count: int = _N_CORRECTIONS) -> Fit:
        fit = first
        for _ in range(count):
            try:
                fit = correct(fit, choose(fit))
            except ShapePriorError:
                refusals.append(choose)
                break
        return fit

    best = corrected(worst)
    guided = corrected(lambda fit: truth[tree.query(fit.most_doubtful_point())[1]])
    random = corrected(lambda fit: truth[tree.query(rng.choice(fit.mesh.points))[1]])
    half_voxel = trial.volume.spacing_mm[trial.volume.axes].min() / 2
    moved = length(corrected(worst, 1).mesh.points - first.mesh.points)
    return {
        "Dice after ten corrections at the worst point": trial.dice(best),
        "Dice after ten corrections at the worst point, either way": trial.dice(corrected(worst_either_way)),
        "Dice change, ten corrections at the worst point": trial.dice(best) - trial.dice(first),
        "Dice change, ten corrections where most doubtful": trial.dice(guided) - trial.dice(first),
        "Dice change, ten corrections at random": trial.dice(random) - trial.dice(first),
        "A correction at the worst point is refused, which ends the ten": float(worst in refusals),
        "Corrections within half a voxel": float(np.mean(distances(best.surface, best.pins) <= half_voxel)),
        "Vertices that one correction leaves still": float(np.mean(moved == 0)),
        "Corrected mesh folds or crosses itself": float(
            (folded_cells(best.surface) | crossing_cells(best.surface)).any()
        ),
    }


def band_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """How much of the true surface lies within the 90% band, also after corrections at the worst points."""
    start, fit = (
        initialise(trial.clicks, prior, trial.volume, method),
        segment(trial.volume, trial.clicks, prior, method),
    )
    shares = {"before refinement": trial.coverage(start), "refined": trial.coverage(fit)}
    for _ in range(2 * _N_CORRECTIONS):
        fit = correct(fit, _worst_point(trial.truth.points, fit))
    shares["after twenty corrections"] = trial.coverage(fit)
    return {f"Within the band, {when}": share for when, share in shares.items()} | {
        "Dice after twenty corrections": trial.dice(fit)
    }


def _worst_point(truth: Array, fit: Fit) -> Array:
    # Vertex distances shortlist the true points; the exact distance then picks among them.
    far = truth[np.argsort(-KDTree(fit.mesh.points).query(truth)[0])[:300]]
    return far[distances(fit.mesh, far).argmax()]
