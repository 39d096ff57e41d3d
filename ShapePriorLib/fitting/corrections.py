"""Refining a fit again near its corrections, so that each mends the error that it lies in."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..blas import one_blas_thread
from ..boundary.votes import Hints, Votes
from ..geometry.arrays import Array, length, radius, unit
from ..geometry.flow import bump
from ..geometry.mesh import Mesh
from ..geometry.tangles import untangle
from ..geometry.walls import keep_walls_apart
from .constraints import Constraints
from .demands import Demands, meet
from .findings import Findings
from .fit import Fit
from .spreading import Spread, spread
from .step import advance
from .uncertainty import LAPLACE_90

# A correction that is missed by more than this many radii takes the larger number of steps.
_GROSS, _N_STEPS = 0.2, (2, 4)
# The network learned from up to ten corrections, this many radii apart. Thrice as many outline the organ by themselves.
_APART, _MOST_PLACES = 0.3, 30
# A correction changes all that lies within the first of these many radii beyond its own length, and nothing past both.
_REACH, _FADE = 0.45, 0.45


@one_blas_thread()
def apply_corrections(base: Fit, points: tuple[Array, ...]) -> Fit:
    """`base`, which has no corrections, changed near these RAS points to meet them, whatever their order."""
    if not sum(map(len, points)):
        return base
    first, frame = base.surface, base.start.frame
    spacings_mm = np.multiply([0.6, 0.2, 0.2], first.edge_mm)
    local = tuple(map(_thinned, map(frame.to_model, points), spacings_mm))
    voxel_mm = base.volume.spacing_mm[base.volume.axes].min() if base.volume else first.edge_mm / 2
    signs = np.repeat([0, 1, -1], list(map(len, local)))
    demands = Demands(np.vstack(local), signs, min(0.5 * voxel_mm, 0.25 * first.edge_mm))
    gaps = demands.shortfalls(first)[0]
    fit = replace(base, correction_points=points, uncorrected=base)
    if not (wanted := (gaps > 0) | (signs == 0)).any():
        return fit
    size_mm = radius(first.points)
    beyond = (cdist(first.points, demands.points[wanted]) - 1.5 * gaps[wanted]).min(axis=1) - _REACH * size_mm
    window = bump(beyond.clip(0), _FADE * size_mm)

    gross = bool(gaps.max() > _GROSS * size_mm)
    outlined = not gross and _count_places(demands.points, _APART * size_mm) >= _MOST_PLACES
    hints = base.start.hints if outlined else replace(base.start.hints, corrections=local, uncorrected=first.points)
    looks = base.finished and (base.volume is not None or base.given_mask is not None)
    state, errors_mm = replace(base, image_weight=max(base.image_weight, 0.2)), _errors_mm(base)
    amend = partial(_amended, demands, spread(first, demands, errors_mm), errors_mm) if looks else demands.add_to
    for step in range(_N_STEPS[gross] if looks and not outlined else 1):
        # Where walls have crossed, inside and outside mean nothing.
        state = replace(state, surface=untangle(state.surface)) if gross and step else state
        state = advance(state, hints, amend, None if looks else _Staying(errors_mm), window > 0.02)
        surface = keep_walls_apart(state.surface, first) if looks else state.surface
        state = replace(state, surface=first.moved_to(_blend(first.points, surface.points, window)))
    surface, n_unmet = meet(state.surface, first, demands)
    findings = base.findings
    if findings is not None and state.findings is not None and looks:
        findings = _blended(findings, state.findings, window, surface, demands.points[wanted])
    return replace(fit, surface=surface, shape=state.shape, findings=findings, n_unmet=n_unmet)


def _amended(demands: Demands, first: Spread, errors_mm: Array, mesh: Mesh, soft: Constraints) -> Constraints:
    """The votes, shifted by what they still miss, and the demands. `first` is the spread on the uncorrected surface."""
    count, normals = len(mesh.points), unit(mesh.topology.smooth(mesh.normals, 3))
    voted = mesh.moved_to(soft.targets[:count] + first.bias_mm[:, None] * normals)
    local_mm = spread(voted, demands, errors_mm).local_mm
    targets = soft.targets + soft.places @ ((first.bias_mm + local_mm)[:, None] * normals)
    # Where the user has moved the surface far, it must hold against the shape model, whatever the image shows.
    moves_mm, usual_mm = np.maximum(np.abs(local_mm), np.abs(first.local_mm)), np.median(errors_mm)
    said = np.zeros(len(targets))
    said[:count] = moves_mm**2 / (moves_mm**2 + 4 * usual_mm**2)
    precisions = (1 - said) / soft.variances + said / (usual_mm + 0.1 * (soft.places @ moves_mm)) ** 2
    return demands.add_to(mesh, Constraints(soft.places, targets, 1 / precisions, soft.robust & (said < 0.5)))


@dataclass(frozen=True, eq=False)
class _Staying:
    """The evidence where there is no image to ask: each vertex is about right where it is."""

    errors_mm: Array

    def __call__(self, mesh: Mesh, hints: Hints) -> Votes:
        count = len(mesh.points)
        return Votes(np.zeros_like(mesh.points), self.errors_mm / 2, np.ones(count, bool), np.zeros(count))


def _errors_mm(fit: Fit) -> Array:
    return fit.uncertainty_mm / LAPLACE_90 if fit.findings is None else fit.findings.errors_mm


def _blended(old: Findings, new: Findings, window: Array, surface: Mesh, placed: Array) -> Findings:
    """Where the user has said where the organ is, the surface is no guess."""
    said = bump(KDTree(placed).query(surface.points)[0], 0.4 * radius(surface.points))
    return replace(
        old,
        errors_mm=_blend(old.errors_mm, new.errors_mm, window),
        guessed=np.minimum(old.guessed, _blend(old.guessed, new.guessed, window)) * (1 - said),
        support=None if old.support is None else max(old.support, new.support or 0.0),
    )


def _blend(old: Array, new: Array, window: Array) -> Array:
    return old + (window * (new - old).T).T


def _count_places(points: Array, apart_mm: float) -> int:
    """How many of the points lie well apart, up to `_MOST_PLACES`, whatever their order."""
    points = points[np.lexsort(points.T)]
    for count in range(_MOST_PLACES):
        if not len(points):
            return count
        points = points[length(points - points[0]) > apart_mm]
    return _MOST_PLACES


def _thinned(points: Array, spacing_mm: float) -> Array:
    """A contour or a scribble with no more points than the mesh can follow, whatever their order."""
    points = points[np.lexsort(points.T)]
    kept = np.ones(len(points), bool)
    for first, second in sorted(KDTree(points).query_pairs(spacing_mm)) if len(points) > 1 else ():
        kept[second] &= not kept[first]
    return points[kept]
