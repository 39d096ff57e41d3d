"""What the other parts say of a piece: the joint model expects it somewhere, and they leave it only so much room."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..fitting.constraints import Constraints
from ..geometry.arrays import Array, dot, radius, unit
from ..geometry.mesh import Mesh
from .fit import GroupFit

# An expected vertex errs by this many times the joint model's residual.
_SPREAD = 3.0
# Where landmarks say where the piece is, the joint model has less to add.
_PLACED_SPREAD = 2.0
# A limit's variance as a share of the vote's that it holds back: a neighbour's, and a corrected neighbour's.
_LIMIT, _HARD_LIMIT = 1 / 8, 1e-3


@dataclass(frozen=True, eq=False)
class Neighbours:
    """In a piece's frame: its `expected` vertices with their `variance`, and the other parts' surface `points`.

    Their `normals` point out of those parts, and `errors_mm` say how sure each point is. `sign` is −1 for a cavity.
    """

    expected: Array
    variance: float
    points: Array
    normals: Array
    errors_mm: Array
    sign: int

    @classmethod
    def of(cls, group: GroupFit, number: int, expected: Array) -> "Neighbours":
        piece, own = group.prior.pieces[number], group.pieces[number]
        frame, atlas, size_mm = own.start.frame, piece.prior.atlas, radius(own.surface.points)
        low, high = own.surface.points.min(axis=0) - size_mm / 2, own.surface.points.max(axis=0) + size_mm / 2
        rows = [np.empty((0, 2 * atlas.dimension + 1))]
        for other in group.present:
            about, fit = group.prior.pieces[other], group.pieces[other]
            if about.part != piece.part and (fit.findings is not None or fit.uncorrected is not None):
                points = frame.to_model(fit.mesh.points)
                normals = (-1 if about.is_cavity else 1) * fit.surface.normals @ fit.start.frame.axes @ frame.axes.T
                # A corrected surface does not give way.
                errors_mm = fit.findings.errors_mm if fit.findings and not fit.uncorrected else np.zeros(len(points))
                rows.append(np.column_stack([points, normals, errors_mm])[((points > low) & (points < high)).all(1)])
        points, normals, errors_mm = np.split(np.vstack(rows), [atlas.dimension, 2 * atlas.dimension], axis=1)
        # Few cases make a stiff joint model, which then soon counts for nothing beside the piece's own.
        joint_mm, own_mm = group.prior.joint.atlas.residual_mm[piece.rows].mean(), atlas.residual_mm.mean()
        spread_mm = _SPREAD * joint_mm * max(joint_mm / own_mm / 2, 1) * size_mm / atlas.size_mm
        variance = float(spread_mm * (_PLACED_SPREAD if own.start.is_placed_by_hand else 1)) ** 2
        sign = -1 if piece.is_cavity else 1
        return cls(expected[: atlas.n_vertices], variance, points, normals, errors_mm.ravel(), sign)

    def add_to(self, mesh: Mesh, votes: Constraints) -> Constraints:
        """The votes, the expected surface, and a limit for each vote that reaches into another part."""
        count = len(mesh.points)
        result = votes + Constraints.at_vertices(self.expected, np.full(count, self.variance))
        if not len(self.points):
            return result
        voted, variances = votes.targets[:count], votes.variances[:count]
        gaps, nearest = KDTree(self.points).query(voted, distance_upper_bound=radius(mesh.points) / 2)
        nearest = np.where(np.isfinite(gaps), nearest, 0)
        normals = self.normals[nearest]
        depths = dot(self.points[nearest] - voted, normals)
        # Two parts meet face to face. A point that is deep behind the nearest vertex is inside, not beside it.
        inward = -self.sign * unit(mesh.topology.smooth(mesh.normals, 2))
        facing = dot(inward, normals)
        rows = np.flatnonzero((depths > np.maximum(0.5 * (gaps - mesh.edge_mm), 0)) & (facing > 0.3))
        theirs = self.errors_mm[nearest[rows]] ** 2
        shares = variances[rows] / (variances[rows] + theirs)
        # A vertex backs away along its own normal. Along the neighbour's, it would slide off a bump's flanks.
        limits = voted[rows] + (shares * depths[rows] / facing[rows])[:, None] * inward[rows]
        places = Constraints.at_vertices(voted, variances).places[rows]
        return result + Constraints(
            places, limits, variances[rows] * np.where(theirs > 0, _LIMIT, _HARD_LIMIT), theirs > 0
        )
