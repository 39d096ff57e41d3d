"""One kind of evidence: a vote, a landmark, a correction and a mask each ask a place on the mesh to move."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..boundary.calibration import Weights
from ..boundary.votes import Votes
from ..geometry.arrays import Array, dot, length, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.nearest import ClosestPoints, closest_points

# Neighbouring votes err together, so a point that errs on its own is worth this share of a mesh's vertices.
_POINT_SHARE = 1 / 150


@dataclass(frozen=True, eq=False)
class Constraints:
    """`(k, n)` barycentric `places`, their `(k, d)` `targets`, and the `(k,)` `variances` of those in mm².

    A `robust` constraint may be given up to the sparse error; what the user says never is.
    """

    places: sparse.csr_array
    targets: Array
    variances: Array
    robust: Array

    @classmethod
    def at_vertices(cls, targets: Array, variances: Array) -> "Constraints":
        return cls(sparse.eye_array(len(targets), format="csr"), targets, variances, np.ones(len(targets), bool))

    @classmethod
    def at(cls, mesh: Mesh, places: ClosestPoints, targets: Array, variances: Array, robust: bool) -> "Constraints":
        count, corners = places.vertices.shape
        rows = places.weights.ravel(), places.vertices.ravel(), np.arange(count + 1) * corners
        return cls(sparse.csr_array(rows, (count, len(mesh.points))), targets, variances, np.full(count, robust))

    def __add__(self, other: "Constraints") -> "Constraints":
        return Constraints(
            sparse.vstack([self.places, other.places], format="csr"),
            np.vstack([self.targets, other.targets]),
            np.r_[self.variances, other.variances],
            np.r_[self.robust, other.robust],
        )


def from_votes(mesh: Mesh, votes: Votes, weights: Weights) -> Constraints:
    size_mm = radius(mesh.points)
    heights = (1 - weights.sideways) * dot(votes.moves, mesh.normals) + weights.bias * votes.errors_mm
    moves = weights.sideways * votes.moves + heights[:, None] * mesh.normals
    errors_mm = np.where(votes.seen, votes.errors_mm + weights.hidden * size_mm * votes.hidden**2, 10 * size_mm)
    return Constraints.at_vertices(mesh.points + votes.seen[:, None] * moves, errors_mm**2)


def with_landmarks(votes: Constraints, mesh: Mesh, clicks: Array, heights_mm: Array, spreads_mm: Array) -> Constraints:
    """The votes, and clicks that should lie `heights_mm` outside the surface.

    A click's noise has heavy tails: the further it is from where the votes put the surface, the less it counts.
    """
    if not len(clicks):
        return votes
    places = closest_points(mesh, clicks)
    voted, normals = places.of(votes.targets), unit(places.of(mesh.normals))
    gaps = dot(clicks - voted, normals) - heights_mm
    tails = 1 + length(clicks - places.of(mesh.points)) ** 2 / (4 * (spreads_mm**2 + places.of(votes.variances)))
    variances = spreads_mm**2 * tails**2 / (_POINT_SHARE * len(mesh.points))
    return votes + Constraints.at(mesh, places, voted + gaps[:, None] * normals, variances, robust=True)
