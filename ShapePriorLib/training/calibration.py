"""Choosing a prior's weights, band and limits from fits to subjects that its folds had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from ..boundary.calibration import Calibration, Limits, Weights
from ..errors import ShapePriorError
from ..fitting.deformation import Deformed, ShapeTerm, deform
from ..fitting.evidence import evidence_for
from ..fitting.fit import Fit
from ..fitting.initialise import initialise
from ..fitting.refine import refine
from ..fitting.regions import expected_error
from ..fitting.step import advance, constraints_of
from ..fitting.verdict import AMPLE_SUPPORT
from ..geometry.arrays import Array, dot, radius
from ..geometry.nearest import signed_distances
from ..prior import Prior
from .cohort.specimens import Specimen
from .trials import Trial

# Each weight is tried at these multiples of its default, with the others at theirs.
_CHOICES = [
    (name, factor) for name in ("n_votes", "broad", "fine", "knee", "hidden", "landmarks") for factor in (0.35, 3.0)
]
_LEAST_GAIN = 0.002
# How much a scan with a hidden part counts beside a clean one.
_HIDDEN_SHARE = 0.3
# Other sites' scans have less support than the cohort's own, however much that is.
_MOST_SUPPORT_LIMIT = 1.5
_N_OWN_CASES, _N_JOBS = 16, 4
# An unseen case needs a wider band than a network's own cases do: by this share, over the root of their number.
_UNSEEN_EXCESS = 0.8


@dataclass(frozen=True, eq=False)
class Observation:
    """One clean fit's figures. `shortfall` is how far it lies within the true surface, as a share of its predicted
    error. `losses` are the errors of its last step under the default weights and then under each of the choices."""

    band_ratios: Array
    support: float
    guessed: float
    error: float
    shortfall: float
    losses: Array | None


def observe(prior: Prior, trial: Trial, with_weights: bool, weights: Weights | None = None) -> Observation | None:
    """None if the fit is refused, or is not one of the prior's own network."""
    assert prior.boundary is not None and trial.volume is not None
    # These clicks are sound, so weak support is no reason to try the fit without each of them.
    plain = Calibration(weights or Weights(), Limits(support=-10))
    prior = replace(prior, boundary=replace(prior.boundary, calibration=plain))
    try:
        *_, fit = refine(initialise(trial.clicks, prior, trial.volume))
    except ShapePriorError:
        return None
    found = fit.findings
    if found is None or found.support is None or found.general != prior.is_general:
        return None
    losses = None
    if with_weights:
        rng = trial.rng("calibration")
        spoiled = trial.with_hidden_ball(rng.uniform(0.4, 0.8), rng.choice(["median", "dark"]), rng)
        misled = initialise(trial.clicks, prior, spoiled, "pca")
        while misled.step < fit.step:
            misled = advance(misled)
        losses = _losses(fit, trial) + _HIDDEN_SHARE * _losses(misled, trial)
    # The mask's own voxels, since a smooth surface through coarse ones encloses too little.
    true_size = np.count_nonzero(trial.reference.array) * trial.reference.spacing_mm[trial.reference.axes].prod()
    missing = (true_size - fit.surface.enclosed()) / (fit.surface.vertex_areas @ found.errors_mm)
    guessed = sum(region.share for region in fit.verdict.regions)
    return Observation(
        trial.band_ratios(fit), found.support, guessed, expected_error(fit.surface, found.errors_mm), missing, losses
    )


def calibrate(observations: Sequence[Observation]) -> Calibration:
    """The limits lie a little beyond what all but the worst few clean fits reach."""
    if len(observations) < 3:
        return Calibration()
    support, guessed, error, shortfall = np.array(
        [(one.support, one.guessed, one.error, one.shortfall) for one in observations]
    ).T
    losses = np.sum([one.losses for one in observations if one.losses is not None], axis=0)
    factors = dict(_CHOICES[at] for at in np.argsort(-losses[1:]) if losses[1 + at] < (1 - _LEAST_GAIN) * losses[0])
    # Each choice was tried alone, and several may mend the same fault, so together they go only part of the way.
    chosen = {name: getattr(Weights(), name) * factor ** len(factors) ** -0.5 for name, factor in factors.items()}
    chosen["bias"] = float(np.clip(np.median(shortfall) * len(error) / (len(error) + 5), -0.7, 0.7))
    limits = Limits(
        support=float(np.clip(np.quantile(support, 0.02) - 1, 0, _MOST_SUPPORT_LIMIT)),
        guessed=float(np.clip(1.2 * np.quantile(guessed, 0.97), 0.1, 0.25)),
        error=float(max(1.3 * np.quantile(error, 0.97), 1.7 * np.median(error))),
    )
    return Calibration(replace(Weights(), **chosen), limits, _band_scale(observations))


def with_support_limit(prior: Prior, limit: float) -> Prior:
    if prior.boundary is None:
        return prior
    calibration = prior.boundary.calibration
    calibration = replace(calibration, limits=replace(calibration.limits, support=limit))
    return replace(prior, boundary=replace(prior.boundary, calibration=calibration))


def with_own_fits(prior: Prior, specimens: Sequence[Specimen]) -> Prior:
    """The prior with its limit of support and its band raised to what its fits to some of its own cases call for.

    A network grows surer with training, and sooner than it grows better, so folds of less effort set both too low.
    """
    if prior.boundary is None:
        return prior
    imaged, calibration = [one for one in specimens if one.image], prior.boundary.calibration
    some = [imaged[index] for index in np.unique(np.arange(_N_OWN_CASES) * len(imaged) // _N_OWN_CASES)]
    jobs = Parallel()(delayed(_observe_own)(prior, some[start::_N_JOBS]) for start in range(min(_N_JOBS, len(some))))
    if not (found := [one for done in jobs for one in done if one]):
        return prior
    support = min(min(one.support for one in found) - AMPLE_SUPPORT, _MOST_SUPPORT_LIMIT)
    unseen = 1 + _UNSEEN_EXCESS / np.sqrt(len(imaged))
    calibration = replace(calibration, band_scale=max(calibration.band_scale, float(unseen) * _band_scale(found)))
    prior = replace(prior, boundary=replace(prior.boundary, calibration=calibration))
    return with_support_limit(prior, max(calibration.limits.support, support))


def _observe_own(prior: Prior, specimens: Sequence[Specimen]) -> list[Observation | None]:
    assert prior.boundary is not None
    return [observe(prior, Trial.of(one, prior), False, prior.boundary.calibration.weights) for one in specimens]


def _band_scale(observations: Sequence[Observation]) -> float:
    return float(np.clip(np.quantile(np.concatenate([one.band_ratios for one in observations]), 0.9), 0.05, 20))


def _losses(fit: Fit, trial: Trial) -> Array:
    """The mean distance from the true surface after one more step, in radii, under each choice of weights."""
    assert fit.volume is not None and fit.findings is not None
    mesh, atlas, frame = fit.surface, fit.prior.atlas, trial.specimen.frame
    truth = fit.start.frame.mesh_to_model(frame.mesh_to_ras(trial.specimen.surface.bare()))
    votes = evidence_for(fit.start, fit.volume, fit.findings.general)(mesh, fit.start.hints)
    above, normals = signed_distances(truth, mesh.points[:500])
    state, losses = Deformed(mesh, fit.shape, fit.findings.sparse_error_mm), []
    term = ShapeTerm(atlas.leading_model.regularise, atlas.residual_mm, atlas.size_mm)
    for weights in [
        Weights(),
        *(replace(Weights(), **{name: factor * getattr(Weights(), name)}) for name, factor in _CHOICES),
    ]:
        moves = deform(state, constraints_of(fit, votes, weights), term, weights).surface.points - mesh.points
        losses.append(np.abs(above + dot(moves[:500], normals)).mean())
    return np.array(losses) / radius(mesh.points)
