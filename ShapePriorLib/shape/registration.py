"""Fitting the global PCA and its pose to a boundary, parts of which may be damaged.

Gauss–Newton minimises Σ w·h²/σ² + ‖α‖² − 2 log p(pose), where h is a vertex's height over the boundary and σ its usual
residual. The weights w = 1 / (1 + (z/k)⁴) fall with the local mean z of |h|/σ, and the knee k is lowered step by step.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..blas import one_blas_thread
from ..geometry.arrays import Array, dot
from ..geometry.mesh import Mesh
from ..geometry.procrustes import Similarity, nearest_rotation, rotation_generators
from .atlas import Atlas

_MOST_MODES, _MOST_VERTICES = 50, 1200
_N_VOTES = 70
_FIRST_KNEE, _LAST_KNEE = 3.5, 1.3
# Damage is a patch beyond the first of these, in usual residuals, that somewhere goes beyond the second.
_RIM, _CORE = 1.5, 4.0


@dataclass(frozen=True, eq=False)
class Boundary:
    """Points spread evenly over a surface, in a tree, with their normals and their spacing."""

    tree: KDTree
    normals: Array
    spacing_mm: float

    def heights(self, points: Array) -> Array:
        """How far outward the boundary lies from each point."""
        gaps, nearest = self.tree.query(points, eps=0.1)
        heights = dot(self.tree.data[nearest] - points, self.normals[nearest])
        return np.copysign(np.maximum(np.abs(heights), gaps - self.spacing_mm), heights)


@dataclass(frozen=True, eq=False)
class Registration:
    """A pose and coefficients, and each vertex's `misfit` z before the step that led to them."""

    atlas: Atlas
    pose: Similarity
    coefficients: Array
    misfit: Array | None = None

    @classmethod
    def of_mean(cls, atlas: Atlas, pose: Similarity) -> "Registration":
        return cls(atlas, pose, np.zeros(min(len(atlas.model.modes), _MOST_MODES)))

    @property
    def shape(self) -> Array:
        return self.pose(self.atlas.model.shape(self.coefficients))

    def cost(self) -> float:
        """About twice the negative log probability of the boundary."""
        assert self.misfit is not None
        return float(
            _N_VOTES * np.log1p(np.minimum(self.misfit, _CORE) ** 2).mean() + self.coefficients @ self.coefficients
        )

    def damaged(self) -> Array:
        """Which vertices lie where the boundary is like no training shape."""
        assert self.misfit is not None
        topology, suspects = self.atlas.topology, np.flatnonzero(self.misfit > _RIM)
        patches = connected_components(topology.adjacency[suspects][:, suspects], directed=False)[1]
        damaged = np.zeros(topology.n_points, bool)
        damaged[suspects] = np.isin(patches, patches[self.misfit[suspects] > _CORE])
        return damaged

    @one_blas_thread()
    def step(self, boundary: Boundary, done: float, ignored: Array | None = None) -> "Registration":
        """One step, when the share `done` are over. Given the vertices to be `ignored`, all others count fully."""
        atlas, pose, count = self.atlas, self.pose, min(self.atlas.n_vertices, _MOST_VERTICES)
        local: Mesh = atlas.mesh_of(atlas.model.shape(self.coefficients))
        heights = boundary.heights(pose(local.points)) / pose.scale
        misfit = np.sqrt(atlas.topology.smooth((heights / atlas.residual_mm) ** 2, 3))
        knee = _LAST_KNEE * (_FIRST_KNEE / _LAST_KNEE) ** max(1 - done / 0.8, 0)
        weights = 1 / (1 + (misfit / knee) ** 4) if ignored is None else 2.0 * ~ignored
        weights = (weights / atlas.residual_mm**2)[:count] * _N_VOTES / count

        points, normals, generators = local.points[:count], local.normals[:count], rotation_generators(atlas.dimension)
        modes, clicks = atlas.model.modes[: len(self.coefficients), :count], atlas.click_model
        motions = [*(dot(points @ one.T, normals) for one in generators), dot(points, normals), *normals.T]
        jacobian = np.vstack([np.einsum("rnd,nd->rn", modes, normals.astype(modes.dtype)), motions])
        # The pose is held only loosely, since a child's organ is small and a specimen may lie any way.
        state = np.r_[self.coefficients, np.zeros(len(generators)), np.log(pose.scale), np.zeros(atlas.dimension)]
        size = 1 / (clicks.scale_spread**2 + np.log(pose.scale) ** 2 / 4)
        stiffness = np.r_[np.ones(len(modes)), np.full(len(generators), 50.0), size, np.full(atlas.dimension, 1e-6)]
        weighted = jacobian * weights
        step = np.linalg.solve(
            weighted @ jacobian.T + np.diag(stiffness), weighted @ heights[:count] - stiffness * state
        )
        change, angles, growth, shift = np.split(step, np.cumsum([len(modes), len(generators), 1]))
        turn = nearest_rotation(np.eye(atlas.dimension) + np.tensordot(angles, generators, 1))
        pose = Similarity(pose.rotation @ turn, pose.scale * float(np.exp(growth.clip(-0.2, 0.2))[0]), pose(shift))
        return Registration(atlas, pose, self.coefficients + change, misfit)
