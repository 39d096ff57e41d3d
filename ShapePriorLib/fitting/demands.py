"""What the user says of a fit, as hard constraints: points on the surface, inside it and outside it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..geometry.arrays import Array, dot, length, squared_distances, unit
from ..geometry.flow import bumps, flow_through
from ..geometry.mesh import Mesh
from ..geometry.nearest import ClosestPoints, closest_points, signed_distances
from ..geometry.tangles import untangle
from .constraints import Constraints


@dataclass(frozen=True, eq=False)
class Demands:
    """`(k, d)` points, and for each a sign: 0 on the surface, 1 inside it by `margin_mm`, −1 outside it by as much."""

    points: Array
    signs: Array
    margin_mm: float

    def gaps(self, above: Array) -> Array:
        """How far each is from being met at these signed distances, negative if it has room to spare."""
        return np.where(self.signs, self.signs * above + self.margin_mm, np.abs(above))

    def shortfalls(self, mesh: Mesh) -> tuple[Array, Array]:
        """The `gaps` that a surface leaves, and where it should pass to close them."""
        above, normals = signed_distances(mesh, self.points)
        return self.gaps(above), self.points + (self.signs * self.margin_mm)[:, None] * normals

    def add_to(self, mesh: Mesh, soft: Constraints) -> Constraints:
        """The votes give way around each demand that they contradict, and the demands are added as hard constraints."""
        count = len(mesh.points)
        voted = mesh.moved_to(soft.targets[:count])
        gaps, targets = self.shortfalls(voted)
        targets, gaps = targets[active := (gaps > 0) | (self.signs == 0)], gaps[active]
        if not len(gaps):
            return soft
        places = anchors(voted, targets, np.sqrt(soft.variances[:count]))
        reach = 2 * mesh.edge_mm + 2.5 * gaps
        doubt = (bumps(voted.points, places.of(voted.points), reach) * (4 * gaps).astype(np.float32)).max(axis=1)
        soft = replace(soft, variances=soft.variances + (soft.places @ doubt) ** 2)
        variances = 1e-4 * min(soft.variances.min(), mesh.edge_mm**2) + (0.1 * gaps) ** 2
        variances += _conflicts(places.of(mesh.points), targets, mesh.edge_mm)
        return soft + Constraints.at(mesh, places, targets, variances, robust=False)


def _conflicts(places: Array, targets: Array, edge_mm: float) -> Array:
    """For each demand, the squares of how much further it asks to move from its neighbours than a cell can stretch.

    Held exactly, two places within one cell would lever its corners far out of the organ. `meet` closes what is left.
    """
    first, second = KDTree(places).query_pairs(edge_mm, output_type="ndarray").T
    moves = targets - places
    excess = (length(moves[first] - moves[second]) - length(places[first] - places[second])).clip(0)
    return np.bincount(np.r_[first, second], np.tile(excess**2, 2), len(places))


def anchors(mesh: Mesh, targets: Array, errors_mm: Array) -> ClosestPoints:
    """The place that each target is meant for. That is the closest, but for a target within a thin rim that is much
    more doubtful than its walls: then it is the rim that has overshot."""
    places = closest_points(mesh, targets)
    closest = places.of(mesh.points) - targets
    limits = 0.5 * dot(closest, closest) / places.of(errors_mm)
    within = np.flatnonzero(dot(closest, places.of(mesh.normals)) > 0)
    if not len(within):
        return places
    squares = squared_distances(targets[within], mesh.points)
    rows, near = np.divmod(np.flatnonzero(squares < (3 * mesh.edge_mm) ** 2), len(mesh.points))
    asked = within[rows]
    offsets = mesh.points[near] - targets[asked]
    costs = dot(offsets, offsets) / errors_mm[near]
    # On a sharp rim, a vertex's own normal swings with the least change of the mesh.
    facing = dot(unit(offsets), unit(mesh.topology.smooth(mesh.normals, 3)[near])) > 0.7
    pairs = np.flatnonzero(facing & (costs < limits[asked]))
    pairs = pairs[np.argsort(costs[pairs])]
    rim, cheapest = np.unique(asked[pairs], return_index=True)
    tips, incidence = near[pairs[cheapest]], mesh.topology.incidence
    places.vertices[rim] = mesh.cells[incidence.indices[incidence.indptr[tips]]]
    places.weights[rim] = places.vertices[rim] == tips[:, None]
    return places


def meet(mesh: Mesh, safe: Mesh, demands: Demands) -> tuple[Mesh, int]:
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
