"""An existing segmentation as evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.spatial import KDTree

from ..boundary.calibration import Weights
from ..boundary.votes import Votes
from ..geometry.arrays import Array, dot, radius
from ..geometry.mesh import Mesh
from ..geometry.volume import Volume


@dataclass(frozen=True, eq=False)
class GivenMask:
    """A mask, and points spread evenly over its boundary with their normals, in the frame of the fit.

    `damaged` marks the vertices at which the mask is like no training shape.
    """

    WEIGHTS: ClassVar[Weights] = Weights(n_votes=300, broad=3, fine=1, knee=6, hidden=1, sideways=1)

    mask: Volume
    points: Array
    normals: Array
    damaged: Array

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._with_normals(self.points, self.normals))

    def _with_normals(self, points: Array, normals: Array) -> Array:
        """So that the far wall of a thin part is not the nearest."""
        return np.hstack([points, 0.12 * radius(self.points) * normals])

    def votes(self, mesh: Mesh, image: Votes | None) -> Votes:
        """Each vertex is drawn to its closest boundary point, and by those that it is closest to.

        Where the mask is damaged, the `image`, if there is one, has its say instead.
        """
        count, size_mm, here = len(mesh.points), radius(self.points), self._with_normals(mesh.points, mesh.normals)
        sample = np.arange(count) * len(self.points) // count
        nearest = self._tree.query(here, eps=0.2)[1]
        vertex = np.r_[np.arange(count), KDTree(here).query(self._tree.data[sample], eps=0.5)[1]]
        partner = np.r_[nearest, sample]
        gaps, normals = self.points[partner] - mesh.points[vertex], self.normals[partner]
        # Within the points' own spacing a sideways gap is noise, so only its height pulls.
        along = normals * dot(gaps, normals)[:, None]
        sideways = dot(gaps - along, gaps - along)[:, None]
        gaps = along + (gaps - along) * sideways / (sideways + 2 * mesh.edge_mm**2)
        shares = np.r_[np.ones(count), np.full(count, 0.5)]
        moves = (
            np.column_stack([np.bincount(vertex, shares * gap) for gap in gaps.T])
            / np.bincount(vertex, shares)[:, None]
        )
        askew = 1 - dot(mesh.normals, self.normals[nearest])
        errors_mm = 0.01 * size_mm + 0.1 * size_mm * askew
        seen, damaged = np.ones(count, bool), self.damaged[mesh.topology.rings].any(axis=1)
        if image is None:
            return Votes(moves, errors_mm, seen, damaged.astype(float))
        shown = damaged & image.seen
        moves[shown], errors_mm[shown] = image.moves[shown], image.errors_mm[shown]
        return Votes(moves, errors_mm, seen, np.where(shown, image.hidden, damaged), image.support)
