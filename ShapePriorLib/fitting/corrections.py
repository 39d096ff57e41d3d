"""What the user says of a fit, as hard constraints: points on the surface, inside it and outside it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..boundary.votes import Hints, Votes
from ..geometry.arrays import Array, dot, length, radius, unit
from ..geometry.flow import bump, flow_through
from ..geometry.mesh import Mesh
from ..geometry.nearest import ClosestPoints, closest_points, signed_distances
from ..geometry.tangles import untangle
from .constraints import Constraints
from .findings import Findings
from .fit import Fit
from .step import advance
from .uncertainty import LAPLACE_90

_N_STEPS = 2
# A correction changes all that lies within the first of these many radii beyond its own length, and nothing past both.
_REACH, _FADE = 0.45, 0.45


@dataclass(frozen=True, eq=False)
class Demands:
    """`(k, d)` points, and for each a sign: 0 on the surface, 1 inside it by `margin_mm`, −1 outside it by as much."""

    points: Array
    signs: Array
    margin_mm: float

    def shortfalls(self, mesh: Mesh) -> tuple[Array, Array]:
        """How far the surface is from meeting each, negative if it has room to spare; and where it should then pass."""
        above, normals = signed_distances(mesh, self.points)
        gaps = np.where(self.signs, self.signs * above + self.margin_mm, np.abs(above))
        return gaps, self.points + (self.signs * self.margin_mm)[:, None] * normals

    def add_to(self, mesh: Mesh, soft: Constraints) -> Constraints:
        """The votes give way around each demand that they contradict, and the demands are added as hard constraints."""
        count = len(mesh.points)
        voted = mesh.moved_to(soft.targets[:count])
        gaps, targets = self.shortfalls(voted)
        targets, gaps = targets[active := (gaps > 0) | (self.signs == 0)], gaps[active]
        if not len(gaps):
            return soft
        places = _anchors(voted, targets, np.sqrt(soft.variances[:count]))
        reach = 2 * mesh.edge_mm + 2.5 * gaps
        doubt = (bump(cdist(voted.points, places.of(voted.points)), reach) * 4 * gaps).max(axis=1)
        soft = replace(soft, variances=soft.variances + (soft.places @ doubt) ** 2)
        variances = np.full(len(gaps), 1e-4 * min(soft.variances.min(), mesh.edge_mm**2))
        return soft + Constraints.at(mesh, places, targets, variances, robust=False)


def apply_corrections(base: Fit, points: tuple[Array, ...]) -> Fit:
    """`base`, which has no corrections, changed near these RAS points to meet them, whatever their order."""
    if not sum(map(len, points)):
        return base
    first, frame = base.surface, base.start.frame
    local = tuple(_thinned(frame.to_model(some), 0.6 * first.edge_mm) for some in points)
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

    hints = replace(base.start.hints, corrections=local, uncorrected=first.points)
    looks = base.finished and (base.volume is not None or base.given_mask is not None)
    state = replace(base, image_weight=max(base.image_weight, 0.2))
    for _ in range(_N_STEPS if looks else 1):
        state = advance(state, hints, demands.add_to, None if looks else _Staying(_errors_mm(base)))
        state = replace(state, surface=first.moved_to(_blend(first.points, state.surface.points, window)))
    surface, n_unmet = _met(state.surface, first, demands)
    findings = base.findings
    if findings is not None and state.findings is not None and looks:
        findings = _blended(findings, state.findings, window, surface, demands.points[wanted])
    return replace(fit, surface=surface, shape=state.shape, findings=findings, n_unmet=n_unmet)


@dataclass(frozen=True, eq=False)
class _Staying:
    """The evidence where there is no image to ask: each vertex is about right where it is."""

    errors_mm: Array

    def __call__(self, mesh: Mesh, hints: Hints) -> Votes:
        count = len(mesh.points)
        return Votes(np.zeros_like(mesh.points), self.errors_mm / 2, np.ones(count, bool), np.zeros(count))


def _errors_mm(fit: Fit) -> Array:
    return fit.uncertainty_mm / LAPLACE_90 if fit.findings is None else fit.findings.errors_mm


def _anchors(mesh: Mesh, targets: Array, errors_mm: Array) -> ClosestPoints:
    """The place that each target is meant for. That is the closest, but for a target within a thin rim that is much
    more doubtful than its walls: then it is the rim that has overshot."""
    places = closest_points(mesh, targets)
    offsets = mesh.points - targets[:, None]
    # On a sharp rim, a vertex's own normal swings with the least change of the mesh.
    gaps, normals = length(offsets), unit(mesh.topology.smooth(mesh.normals, 3))
    costs = np.where((dot(offsets, normals) > 0.7 * gaps) & (gaps < 3 * mesh.edge_mm), gaps**2 / errors_mm, np.inf)
    closest = places.of(mesh.points) - targets
    within = dot(closest, places.of(mesh.normals)) > 0
    rim = within & (costs.min(axis=1) < 0.5 * dot(closest, closest) / places.of(errors_mm))
    rings = mesh.topology.incidence[costs.argmin(axis=1)[rim]]
    places.vertices[rim] = mesh.cells[rings.indices[rings.indptr[:-1]]]
    places.weights[rim] = places.vertices[rim] == costs.argmin(axis=1)[rim, None]
    return places


def _met(mesh: Mesh, safe: Mesh, demands: Demands) -> tuple[Mesh, int]:
    """The mesh without crossings and, wherever mending those has cost a demand, carried back to it by a flow."""
    mesh, tolerance = untangle(mesh, safe), np.where(demands.signs, 0.6 * demands.margin_mm, 0.05 * mesh.edge_mm)
    for attempt in range(5):
        gaps, targets = demands.shortfalls(mesh)
        if attempt == 4 or not (unmet := gaps > tolerance).any():
            break
        reach_mm = (2 + attempt) * mesh.edge_mm + gaps[unmet].max()
        held = (KDTree(targets[unmet]).query(targets)[0] < 2 * reach_mm) & (gaps > -0.5 * demands.margin_mm)
        mesh = untangle(flow_through(mesh, targets[held], (2 + attempt) * mesh.edge_mm), mesh)
    return mesh, int(np.count_nonzero(gaps > np.where(demands.signs, demands.margin_mm, 0.25 * mesh.edge_mm)))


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


def _thinned(points: Array, spacing_mm: float) -> Array:
    """A contour or a scribble with no more points than the mesh can follow, whatever their order."""
    points = points[np.lexsort(points.T)]
    kept = np.ones(len(points), bool)
    for first, second in sorted(KDTree(points).query_pairs(spacing_mm)) if len(points) > 1 else ():
        kept[second] &= not kept[first]
    return points[kept]
