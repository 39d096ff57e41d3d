"""A family of shapes on a few of its vertices, for training that must be quick.

Neighbouring vertices see much the same and have much the same to learn, while a step costs in proportion to their
number. What a vertex of the coarse mesh is shown, and what it should answer, are kept close to those on the whole one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...errors import ShapePriorError
from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.remesh import remesh
from ...geometry.topology import Topology
from ...shape.gaussian import GaussianModel
from ..features import Layout
from ..network import Context
from .examples import Family

# The coarse meshes, in the order of their use, as shares of the vertices.
_SHARES = (1 / 4, 1 / 4, 1 / 2)
_FEWEST_POINTS, _MOST_POINTS = 250, 1500
# How much of a coarse ring the network pools, beside the vertex itself.
_RING_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class _CoarseTopology(Topology):
    """A ring of neighbours covers more area by 1 / `share`, so the vertex itself stands in for the most of it."""

    share: float

    @cached_property
    def average(self) -> sparse.csr_array:
        ring = Topology(self.cells, self.n_points).average
        return sparse.csr_array(self.share * ring + (1 - self.share) * sparse.eye_array(self.n_points), dtype="f4")


@dataclass(frozen=True, eq=False)
class CoarseLayout(Layout):
    """The `fine` layout at some of its `vertices`."""

    fine: Layout
    vertices: Array

    @classmethod
    def of(cls, fine: Layout, n_points: int, rng: np.random.Generator) -> "CoarseLayout":
        points, even = fine.mean_mesh.points, remesh(fine.mean_mesh, n_points, rng)
        vertices = KDTree(points).query(even.points)[1]
        mesh = Mesh(points[vertices], _CoarseTopology(even.cells, n_points, n_points / len(points)))
        return cls(mesh, fine.regions[:, vertices], fine, vertices)

    @property
    def edge_mm(self) -> float:
        return self.fine.edge_mm

    @cached_property
    def contexts(self) -> list[Context]:
        topology = self.mean_mesh.topology
        result = [Context(_CoarseTopology(topology.cells, topology.n_points, _RING_SHARE).average, None)]
        for context in self.fine.contexts[1:]:
            assert context.spread is not None
            spread = context.spread[self.vertices]
            gather = spread.T / np.maximum(spread.sum(axis=0), 1e-6)[:, None]
            result.append(Context(sparse.csr_array(gather, dtype=np.float32), spread))
        return result

    @cached_property
    def places(self) -> Array:
        return self.fine.places[self.vertices]

    def family(self, whole: Family) -> Family:
        kept = np.r_[self.vertices, np.arange(whole.atlas.n_vertices, len(whole.model.mean))]
        model = GaussianModel(whole.model.mean[kept], whole.model.modes.take(kept, axis=1))
        return replace(whole, layout=self, model=model, vertices=self.vertices)


def coarse_layouts(fine: Layout, rng: np.random.Generator) -> list[CoarseLayout | None]:
    """Ever finer layouts. None stands for one that would save little, or that the organ is too thin for."""
    count = len(fine.mean_mesh.points)

    def layout(size: int) -> CoarseLayout | None:
        try:
            return CoarseLayout.of(fine, size, rng) if fine.mean_mesh.dimension == 3 and size <= count / 2 else None
        except ShapePriorError:
            return None

    return [layout(int(np.clip(share * count, _FEWEST_POINTS, _MOST_POINTS))) for share in _SHARES]
