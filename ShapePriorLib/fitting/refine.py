"""Refinement: one loop that serves preview, cancelling, undo and batch alike."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from ..boundary.votes import Evidence
from ..errors import require
from ..geometry.procrustes import align
from ..geometry.tangles import is_tangled, untangle
from .corrections import apply_corrections
from .fit import Fit
from .initialise import SIDE_MARGIN, fit_of
from .outliers import misplaced_landmarks
from .start import Start
from .step import MOST_STEPS, advance

# Among more landmarks than this, the screening needs no help from the image.
_MOST_SUSPECTS = 8
# A fit with less than this much support to spare, in log odds, may have followed a wrong click.
_SPARE_SUPPORT = 1.5
# How many independent regions a mesh's predicted errors stand for, when two starts are compared.
_N_REGIONS = 10


def refine(fit: Fit, image_weight: float = 0.5, evidence: Evidence | None = None) -> Iterator[Fit]:
    """Yield a fit for each step, continuing from `fit.step`. The last is `finished`; a finished fit begins again.

    `image_weight` runs from 0, which keeps to the shapes that the method allows, to 1, which follows the image.
    """
    require(0 <= image_weight <= 1, f"The image weight must be from 0 to 1, not {image_weight}.")
    require(
        fit.volume is not None or fit.given_mask is not None,
        "Refinement needs a volume. Pass one, or pass refine=False for the landmarks alone.",
    )
    base = replace((fit.uncorrected or fit).without_corrections().with_side_of(fit), image_weight=image_weight)
    base = _restarted(base, base.start, base.rival) if base.finished else base
    for state in _hypotheses(base) if evidence is None else _finishing(base, evidence):
        yield apply_corrections(state, fit.correction_points)


def _finishing(fit: Fit, evidence: Evidence | None = None) -> Iterator[Fit]:
    yield finish_fit((yield from _steps(fit, MOST_STEPS, evidence)))


def _hypotheses(fit: Fit) -> Iterator[Fit]:
    """Refine the likeliest start, and then any other that the result gives a reason to try."""
    rival, fit = None if fit.given_mask else fit.rival, finish_fit((yield from _steps(fit, MOST_STEPS)))
    if rival is not None:
        other = finish_fit((yield from _showing(fit, _steps(_restarted(fit, rival, fit.start), MOST_STEPS))))
        lead = image_cost(other) - image_cost(fit) + fit.start.lead_over(rival)
        fit = fit if lead >= 0 else other
        fit = replace(fit, rival=None) if abs(lead) >= SIDE_MARGIN and fit.start.is_oriented else fit
    trials = []
    for start in _with_fewer_clicks(fit):
        trials.append((yield from _showing(fit, _steps(_restarted(fit, start, fit.rival), 2))))
    if trials:
        other = finish_fit((yield from _showing(fit, _steps(min(trials, key=image_cost), MOST_STEPS))))
        fit = min(fit, other, key=image_cost)
    yield fit


def _steps(fit: Fit, last: int, evidence: Evidence | None = None) -> Generator[Fit, None, Fit]:
    """Step until the surface has converged, or up to step `last`. All but the final fit are yielded."""
    while True:
        fit = advance(fit, evidence=evidence)
        if fit.step >= last or (fit.step > 1 and fit.findings and fit.findings.has_converged):
            return fit
        yield fit


def _showing(fit: Fit, steps: Generator[Fit, None, Fit]) -> Generator[Fit, None, Fit]:
    """Take another start's steps, while `fit` is the one on show."""
    shown = replace(fit, step=MOST_STEPS - 1, finished=False)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
        yield shown


def finish_fit(fit: Fit) -> Fit:
    """Where smoothing cannot part two walls, they give way to the method's shape, or else to the mean."""
    atlas, surface = fit.prior.atlas, untangle(fit.surface)
    if is_tangled(surface, (surface.points != fit.surface.points).any(axis=1)):
        mean = surface.moved_to(align(atlas.mean_mesh.points, surface.points)(atlas.mean_mesh.points))
        mended = (one for safe in (atlas.mesh_of(fit.shape), mean) if (one := untangle(surface, safe)) is not safe)
        surface = next(mended, surface)
    findings = fit.findings and replace(fit.findings, moved_mm=None)
    fit = replace(fit, surface=surface, findings=findings, finished=True)
    return replace(fit, outliers=misplaced_landmarks(fit))


def _with_fewer_clicks(fit: Fit) -> list[Start]:
    start, count = fit.start, len(fit.landmarks)
    if not start.method.screened or fit.given_mask is not None or fit.findings is None:
        return []
    weak = (fit.findings.support or 0.0) < fit.calibration.limits.support + _SPARE_SUPPORT
    suspects: list[tuple[str, ...]] = (
        [(name,) for name in fit.landmarks] if weak and 5 <= count <= _MOST_SUSPECTS else []
    )
    suspects += [fit.outliers] * (0 < len(fit.outliers) <= count - 3)
    return [start.without(names) for names in dict.fromkeys(suspects) if names != start.dropped]


def image_cost(fit: Fit) -> float:
    """About twice the negative log probability of the image, given the surface."""
    assert fit.findings is not None
    return float(2 * _N_REGIONS * np.log(fit.findings.errors_mm).mean() - 2 * (fit.findings.support or 0.0))


def _restarted(fit: Fit, start: Start, rival: Start | None) -> Fit:
    fresh = fit_of(start, fit.volume, fit.method, fit.landmarks, rival)
    if fit.given_mask is not None:
        fresh = replace(fresh, surface=fit.surface, shape=fit.shape, findings=fit.findings)
    return replace(fresh, image_weight=fit.image_weight, named_side=fit.named_side, given_mask=fit.given_mask)
