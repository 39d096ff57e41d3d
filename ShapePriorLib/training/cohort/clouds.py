"""Turning one shape onto another, by iterated closest points between samples of their surfaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ...geometry.arrays import Array, dot, length, radius, unit
from ...geometry.mesh import Mesh
from ...geometry.procrustes import rotation_generators

_N_POINTS = {2: 300, 3: 1200}
_SIDEWAYS_WEIGHT = 0.1  # A gap along the surface is mostly the sample's own spacing.


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points and normals spread evenly over a centred surface of radius 1. Any number of leading points cover it."""

    points: Array
    normals: Array

    @classmethod
    def of(cls, surface: Mesh) -> "Cloud":
        vectors, count = surface.bare().cell_vectors, _N_POINTS[surface.dimension]
        areas = length(vectors)
        cells = np.searchsorted(np.cumsum(areas), (np.arange(count) * 0.6180339887 % 1) * areas.sum())
        weights = np.random.default_rng(0).dirichlet(np.ones(surface.dimension), count)
        points = np.einsum("pc,pcd->pd", weights, surface.points[surface.cells[cells]])
        return cls((points - points.mean(axis=0)) / radius(points), unit(vectors[cells]))

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    @cached_property
    def axes(self) -> Array:
        """The principal axes as the rows of a rotation."""
        axes = np.linalg.eigh(self.points.T @ self.points)[1].T
        axes[0] *= np.linalg.det(axes)
        return axes

    def turned(self, matrix: Array) -> "Cloud":
        return Cloud(self.points @ matrix.T, self.normals @ matrix.T)

    def mean_with(self, others: Sequence["Cloud"]) -> "Cloud":
        """The mean of some aligned shapes, at this one's points."""
        mean = self
        for _ in range(2):
            nearest = [(one, one.tree.query(mean.points, eps=0.3)[1]) for one in others]
            points = np.mean([one.points[at] for one, at in nearest], axis=0)
            normals = unit(np.sum([one.normals[at] for one, at in nearest], axis=0))
            mean = Cloud((points - points.mean(axis=0)) / radius(points), normals)
        return mean


def descend(source: Cloud, target: Cloud, starts: Array, rounds: int = 6, count: int = 200) -> tuple[Array, Array]:
    """From `(k, d, d)` orthogonal matrices, every step's `(rounds + 1, k, d, d)` matrices and root mean square gaps."""
    generators = rotation_generators(starts.shape[-1])
    own, theirs = source.points[:count], target.points[:count]
    matrices, gaps = [starts], []
    for remaining in range(rounds, -1, -1):
        turns = matrices[-1]
        forth = target.tree.query(own @ turns.swapaxes(1, 2), eps=0.3)[1]
        back = source.tree.query(theirs @ turns, eps=0.3)[1]
        leading = np.broadcast_to(np.arange(count), forth.shape)
        moved, partners = source.points[np.hstack([leading, back])] @ turns.swapaxes(1, 2), np.hstack([forth, leading])
        misses = target.points[partners] - moved
        normals = np.hstack([target.normals[forth], source.normals[back] @ turns.swapaxes(1, 2)])
        heights = dot(misses, normals)
        gaps.append(np.sqrt(np.mean(heights**2 + _SIDEWAYS_WEIGHT * dot(misses, misses), axis=1)))
        if not remaining:
            break
        # A Gauss-Newton step on the rotation.
        swings = np.einsum("gij,kpj->kgpi", generators, moved, optimize=True)
        lifts, swings = dot(swings, normals[:, None]), swings.reshape(*swings.shape[:2], -1)
        hessian = lifts @ lifts.swapaxes(1, 2) + 0.02 * swings @ swings.swapaxes(1, 2)
        gradient = lifts @ heights[..., None] + _SIDEWAYS_WEIGHT * swings @ misses.reshape(len(turns), -1, 1)
        steps = np.linalg.solve(hessian + 1e-6 * np.eye(len(generators)), gradient)[..., 0].clip(-0.4, 0.4)
        left, _, right = np.linalg.svd(np.eye(turns.shape[-1]) + np.tensordot(steps, generators, 1))
        matrices.append(left @ right @ turns)
    return np.array(matrices), np.array(gaps)


def best_turn(source: Cloud, target: Cloud, reflect: bool = False) -> tuple[Array, float, float]:
    """The rotation, or the reflection, that best takes a shape onto another from any pose.

    With it come the gap that it leaves, and that of the best quite different one.
    """
    dimension = source.points.shape[1]
    starts = target.axes.T @ spread_rotations(dimension) @ mirror(dimension, reflect) @ source.axes
    matrices, gaps = descend(source, target, starts, rounds=2, count=48)
    matrices, gaps = descend(source, target, matrices[-1, np.argsort(gaps[-1], kind="stable")[:5]], rounds=4)
    best = matrices.reshape(-1, dimension, dimension)[gaps.argmin()]
    return best, float(gaps.min()), float(gaps[degrees_of(matrices @ best.T) > 90].min(initial=np.inf))


def mirror(dimension: int, reflect: bool = True) -> Array:
    """The matrix that swaps left and right, or the identity."""
    return np.diag(np.r_[-1.0 if reflect else 1.0, np.ones(dimension - 1)])


def degrees_of(rotations: Array) -> Array:
    """The angles of `(..., d, d)` rotations."""
    cosines = (np.trace(rotations, axis1=-2, axis2=-1) - (rotations.shape[-1] - 2)) / 2
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


@cache
def spread_rotations(dimension: int) -> Array:
    """They include every pairing of two shapes' principal axes, whose order is chance where two are alike."""
    if dimension == 3:
        return Rotation.create_group("O").as_matrix()
    return Rotation.from_rotvec(np.arange(8)[:, None] * [0, 0, np.pi / 4]).as_matrix()[:, :2, :2]
