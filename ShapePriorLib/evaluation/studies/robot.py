"""Do clicks inside and outside converge?"""

import numpy as np
from scipy.ndimage import distance_transform_edt, find_objects, label

from ...fitting.correct import correct
from ...fitting.fit import Fit
from ...fitting.segment import segment
from ...geometry.arrays import Array, apply_affine
from ...geometry.tangles import crossing_cells, folded_cells
from ...geometry.volume import Volume
from ...prior import Prior
from ...training.trials import Trial

_N_CLICKS = 10


def robot_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """A robot clicks ten times, inside or outside, at the deepest point of the largest error."""
    reference = trial.reference.cropped(trial.reference.box_around(trial.truth.points, 0.5 * trial.radius_mm))
    fit = segment(trial.volume, trial.clicks, prior, method)
    scores = [trial.dice(fit)]
    for _ in range(_N_CLICKS):
        fit = correct(fit, *robot_click(fit, reference))
        scores.append(trial.dice(fit))
    return {
        "Dice before the robot's clicks": scores[0],
        "Dice after one": scores[1],
        "Dice after ten": scores[-1],
        "Dice change of the worst click": float(np.diff(scores).min()),
        "Clicks that cost over 0.005": float(np.mean(np.diff(scores) < -0.005)),
        "Clicks that are not met": fit.n_unmet / _N_CLICKS,
        "The mesh folds or crosses itself": float((folded_cells(fit.surface) | crossing_cells(fit.surface)).any()),
    }


def robot_click(fit: Fit, reference: Volume) -> tuple[Array, str]:
    """The RAS point, and whether it is "inside" or "outside" the organ."""
    found, true, errors = fit.mask(reference).array > 0, reference.array != 0, []
    for kind, wrong in (("inside", true & ~found), ("outside", found & ~true)):
        pieces = label(wrong)[0]
        sizes = np.bincount(pieces[wrong], minlength=1)
        errors.append((sizes.max(), kind, pieces, sizes.argmax()))
    _, kind, pieces, number = max(errors, key=lambda error: error[0])
    box = find_objects(pieces, number)[number - 1]
    margins = [(size > 1,) * 2 for size in true.shape]
    depths = distance_transform_edt(np.pad(pieces[box] == number, np.array(margins, int)), reference.spacing_mm)
    index = np.unravel_index(depths.argmax(), depths.shape) - np.array(margins)[:, 0] + [part.start for part in box]
    return apply_affine(reference.ijk_to_ras, index.astype(float)), kind
