"""Refinement: one loop that serves preview, cancelling, undo and batch alike."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.mesh import Mesh
from ..geometry.procrustes import align
from ..geometry.tangles import untangle
from .correct import corrected
from .evidence import evidence_for
from .fit import Fit
from .initialise import SIDE_MARGIN, fit_of
from .start import Start
from .step import N_STEPS, advance
from .strays import better_start, stray_landmarks

# A further round on a finished fit leaves out the coarsest steps.
_RESUME_STEP = 2


def refine(fit: Fit, image_weight: float = 0.5) -> Iterator[Fit]:
    """Yield a fit for each step, continuing from `fit.step`. The last one is `finished`.

    `image_weight` runs from 0, which keeps to the shapes that the method allows, to 1, which follows the image.
    """
    require(0 <= image_weight <= 1, f"The image weight must be from 0 to 1, not {image_weight}.")
    yield from _rounds(replace(fit, step=_RESUME_STEP, finished=False) if fit.finished else fit, image_weight, 2)


def _rounds(fit: Fit, image_weight: float, restarts: int) -> Iterator[Fit]:
    if fit.rival is not None and fit.step == 0 and fit.prior.boundary is not None:
        yield (fit := _side_by_image(fit, fit.rival, image_weight))
    steps = _steps(fit, image_weight)
    while (fit := next(steps)).step < N_STEPS:
        yield fit

    strays = stray_landmarks(fit)
    if restarts and (start := better_start(fit, strays)) is not None:
        yield from _rounds(_restarted(fit, start, fit.rival), image_weight, restarts - 1)
    else:
        yield replace(fit, finished=True, outliers=strays)


def _steps(fit: Fit, image_weight: float) -> Iterator[Fit]:
    if fit.volume is None:
        raise ShapePriorError("Refinement needs a volume. Pass one, or pass refine=False for the landmarks alone.")
    start = fit.start
    evidence, marks = evidence_for(start, fit.volume), fit.prior.atlas.click_model.marks(start.clicks)
    # The image starts from the corrected surface, and may find a better edge there. It is not shown the corrections
    # again, as it would only fight them: they are put back on top of each step's result.
    surface = fit.surface
    for step in range(fit.step, N_STEPS):
        votes = evidence(surface, marks)
        surface, shape = advance(surface, votes, start.inference.regularise, step, image_weight, start.unit_mm)
        if step == N_STEPS - 1:
            surface = _untangled(surface, fit.prior.atlas.mesh_of(shape), fit.prior.atlas.mean_mesh)
        fit = replace(
            fit, surface=surface, shape=shape, errors_mm=votes.errors_mm, support=votes.support, step=step + 1
        )
        if len(fit.corrections):
            fit = replace(fit, surface=corrected(surface, fit.pins, fit.image_band_mm, step == N_STEPS - 1))
        yield fit


def _untangled(surface: Mesh, shape: Mesh, mean: Mesh) -> Mesh:
    """Where smoothing does not help, the surface gives way to the method's shape, or else to the mean; never wholly."""
    for safe in (shape, mean.moved_to(align(mean.points, surface.points)(mean.points))):
        if (mended := untangle(surface, safe)) is not safe:
            return mended
    return untangle(surface)


def _side_by_image(fit: Fit, rival: Start, image_weight: float) -> Fit:
    """Take two steps on each side, and keep the side that landmarks and image together favour."""
    trials = []
    for trial in (fit, _restarted(fit, rival, fit.start)):
        steps = _steps(trial, image_weight)
        next(steps)
        trials.append(next(steps))
    costs = np.array([trial.start.screening.cost - 2 * (trial.support or 0.0) for trial in trials])
    best = trials[costs.argmin()]
    return replace(best, rival=None) if np.ptp(costs) >= SIDE_MARGIN else best


def _restarted(fit: Fit, start: Start, rival: Start | None) -> Fit:
    return replace(fit_of(start, fit.volume, fit.method, fit.landmarks, rival), corrections=fit.corrections)
