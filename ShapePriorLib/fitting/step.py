"""One step of refinement: gather what the image, the mask and the user say of the surface, and deform it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..blas import one_blas_thread
from ..boundary.calibration import Weights
from ..boundary.votes import Evidence, Hints, Votes
from ..geometry.arrays import Array, dot, radius
from ..geometry.mesh import Mesh
from .constraints import Constraints, from_votes, with_landmarks
from .deformation import Deformed, ShapeTerm, deform
from .evidence import boundary_of, evidence_for
from .findings import Findings
from .fit import Fit
from .regions import unlike_tissue

MOST_STEPS = 9
# The log odds at which a prior's own network hands the scan to the general one.
_FOREIGN = 1.0


@one_blas_thread()
def advance(
    fit: Fit,
    hints: Hints | None = None,
    amend: Callable[[Mesh, Constraints], Constraints] = lambda mesh, constraints: constraints,
    evidence: Evidence | None = None,
    detailed: Array | None = None,
) -> Fit:
    """The fit after one more step. `amend` adds to the constraints, and `evidence` stands in for the network.

    That is asked at a sample of the vertices and at the `detailed` ones: by default all, except in the long first step.
    """
    mesh, start, atlas = fit.surface, fit.start, fit.prior.atlas
    hints, general = hints or start.hints, fit.findings is not None and fit.findings.general
    votes = evidence(mesh, hints) if evidence else None
    if evidence is None and fit.volume is not None:
        detailed = np.full(len(mesh.points), fit.step > 0) if detailed is None else detailed
        votes, general = _look(fit, hints, general, detailed)
        votes = votes if general else _extrapolated(votes, mesh, fit.findings)
    weights = boundary_of(fit.prior, general).calibration.weights
    if general and len(mesh.topology.rim):
        # The general network knows closed organs only, and would slide a tube's ends along the vessel.
        weights = replace(weights, sideways=0.0)
    if fit.given_mask is not None:
        votes, weights = fit.given_mask.votes(mesh, votes), fit.given_mask.WEIGHTS
    assert votes is not None
    constraints = amend(mesh, constraints_of(fit, votes, weights))
    earlier = np.zeros(len(mesh.points)) if fit.findings is None else fit.findings.sparse_error_mm
    term = ShapeTerm(start.inference.regularise, atlas.residual_mm, atlas.size_mm)
    state = deform(Deformed(mesh, fit.shape, earlier), constraints, term, weights, fit.image_weight)
    findings = _findings(mesh, votes, state, general)
    if fit.given_mask is not None:
        findings = replace(findings, guessed=np.maximum(findings.guessed, fit.given_mask.damaged))
    elif evidence is None and fit.volume is not None:
        unlike = unlike_tissue(start, state.surface, evidence_for(start, fit.volume, general).grids[1])
        findings = replace(findings, guessed=np.maximum(findings.guessed, unlike))
    return replace(fit, surface=state.surface, shape=state.shape, findings=findings, step=fit.step + 1)


def constraints_of(fit: Fit, votes: Votes, weights: Weights) -> Constraints:
    """The votes, and the trusted landmarks that lie on the surface."""
    constraints, model = from_votes(fit.surface, votes, weights), fit.prior.atlas.click_model
    if fit.given_mask is not None:
        return constraints
    clicks, scale = fit.start.clicks, fit.start.screening.posterior.pose.scale
    clicks = clicks.subset(model.on_surface[clicks.indices] & fit.start.is_placed_by_hand)
    heights_mm, spreads_mm = scale * model.height_mm[clicks.indices], scale * model.height_spread_mm[clicks.indices]
    return with_landmarks(constraints, fit.surface, clicks.points, heights_mm, spreads_mm / weights.landmarks**0.5)


def _look(fit: Fit, hints: Hints, general: bool, detailed: Array) -> tuple[Votes, bool]:
    assert fit.volume is not None
    evidence = evidence_for(fit.start, fit.volume, general)
    votes, general = evidence(fit.surface, hints, detailed), evidence.extractor.unit_mm is None
    is_foreign = votes.foreign > _FOREIGN and not general and fit.step < 2
    return _look(fit, hints, True, detailed) if is_foreign else (votes, general)


def _extrapolated(votes: Votes, mesh: Mesh, earlier: Findings | None) -> Votes:
    """Aitken's extrapolation. An organ's own network falls short of a distant boundary: where it asks for a share ρ of
    the last move again, the moves to come add up to 1 / (1 − ρ) times this one."""
    if earlier is None or earlier.moved_mm is None:
        return votes
    last = earlier.moved_mm
    products = np.column_stack([last * dot(votes.moves, mesh.normals), last**2 + (0.3 * votes.errors_mm) ** 2])
    ratio = np.clip(np.divide(*mesh.topology.smooth(products, 3).T), 0, 0.5)
    return replace(votes, moves=votes.moves / (1 - ratio)[:, None])


def _findings(mesh: Mesh, votes: Votes, state: Deformed, general: bool) -> Findings:
    """A vertex is a guess where the boundary is hidden, or where its vote was given up to the sparse error."""
    surface, size_mm = state.surface, radius(mesh.points)
    unmet: Array = np.abs(dot(mesh.points + votes.moves - surface.points, surface.normals)) * votes.seen
    refused = np.clip(np.minimum(unmet, 2 * state.sparse_error_mm) / (votes.errors_mm + 0.06 * size_mm) - 0.5, 0, 1)
    errors_mm = np.hypot(votes.errors_mm, 0.5 * unmet)
    guessed, moved_mm = np.maximum(votes.hidden, refused), dot(surface.points - mesh.points, surface.normals)
    return Findings(errors_mm, guessed, state.sparse_error_mm, votes.support, general, moved_mm)
