"""Asking the boundary model whether a candidate is the organ."""

from dataclasses import replace

from ..detection.candidates import Candidate
from ..detection.lattice import shrink
from ..geometry.arrays import Array
from ..geometry.volume import Volume
from ..prior import Prior
from ..steps import Steps, spanning
from .initialise import fit_of
from .methods import METHODS
from .start import Start
from .step import advance

_N_STEPS = 5
# In log odds below the least support of a sound fit.
_HOPELESS = 3.0
# Half of an organ may be hidden, and it is still found.
_MOST_GUESSED = 0.5


def verify(candidate: Candidate, volume: Volume, prior: Prior) -> Steps[dict[str, Array]]:
    """The candidate's RAS landmarks after some refinement, or none if the boundary model does not know the organ."""
    assert prior.boundary is not None and prior.boundary.organ is not None
    atlas, frame, names = prior.atlas, candidate.view.frame, prior.protocol.landmark_names
    points, least = frame.to_ras(candidate.shape), prior.boundary.calibration.limits.support
    landmarks = dict(zip(names, points[atlas.n_vertices :], strict=True))
    start = replace(Start.of(prior, METHODS["pca"], frame, landmarks, volume), is_placed_by_hand=False)
    fine_mm, coarse_mm = prior.boundary.organ.spacings_mm[[0, -1]] * start.unit_mm
    # Shrinking first keeps each pause short, however fine the scan is.
    crop = volume.cropped(volume.box_around(points, 7 * coarse_mm))
    crop = yield from spanning(shrink(crop, fine_mm, prior.boundary.window), 0, 0.2)
    fit = replace(fit_of(start, crop, "pca", landmarks, None), surface=atlas.mesh_of(candidate.shape))
    while fit.step < _N_STEPS:
        yield 0.2 + 0.8 * fit.step / _N_STEPS
        fit = advance(fit)
        assert fit.findings is not None
        support = fit.findings.support or 0.0
        # The general network would take any blob for the organ.
        if fit.findings.general or (fit.step > 1 and support < least - _HOPELESS):
            return {}
    points = frame.to_ras(atlas.carry_landmarks(fit.shape, fit.surface))
    sound = support >= least and fit.guessed.mean() < _MOST_GUESSED and volume.contains(points).mean() >= 0.5
    return dict(zip(names, points, strict=True)) if sound else {}
