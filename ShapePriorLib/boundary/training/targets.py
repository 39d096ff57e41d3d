"""What the network should have said, the loss that measures it, and the corrections that a user would make."""

import numpy as np
from scipy.special import expit

from ...geometry.arrays import Array, dot, length, radius, unit
from ...geometry.mesh import Mesh
from ..model import ERROR, FOREIGN, HIDDEN, SUPPORT


def true_moves(mesh: Mesh, axes: Array, truth: Mesh, counterparts: Array) -> tuple[Array, Array]:
    """In each vertex's axes: the height of the true surface, then the sideways way to the vertex's counterpart. And
    the true vertex that the height was taken at.

    The true surface is searched by walking from the counterpart, so a thin part's far wall is not mistaken for it.
    """
    rings, nearest = truth.topology.rings, counterparts.copy()
    points, true_points = mesh.points.astype(np.float32), truth.points.astype(np.float32)
    walking = np.arange(len(points))
    for _ in range(8 if mesh.dimension == 3 else 20):
        candidates = rings.take(nearest[walking], axis=0)
        gaps = true_points.take(candidates, axis=0) - points[walking, None]
        best = candidates[np.arange(len(walking)), dot(gaps, gaps).argmin(axis=1)]
        moved = best != nearest[walking]
        nearest[walking], walking = best, walking[moved]
        if not len(walking):
            break
    moves = np.einsum("nad,nd->na", axes, truth.points[counterparts] - mesh.points)
    # The mean of the two normals makes the height exact on a sphere, where either alone would be biased.
    between = unit(axes[:, 0] + truth.normals[nearest])
    heights = dot(truth.points[nearest] - mesh.points, between) / np.maximum(dot(between, axes[:, 0]), 0.7)
    moves[:, 0] = np.where(dot(axes[:, 0], truth.normals[nearest]) > 0.2, heights, moves[:, 0])
    return moves, nearest


def loss_gradient(outputs: Array, moves: Array | None, hidden: Array, foreign: bool, seen: Array) -> Array:
    """The gradient of a smooth L1 loss on the move, a Laplace one on its error, and logistic ones on the rest.

    Without `moves` the mesh is not on the organ. The rarer answer to each question is weighted up to the other.
    """
    gradient, beliefs = np.zeros_like(outputs), expit(outputs)
    gradient[:, FOREIGN] = 0.3 * (beliefs[:, FOREIGN] - 0.998) if foreign else 0.05 * (beliefs[:, FOREIGN] - 0.002)
    if moves is None:
        gradient[:, SUPPORT] = (0.1 if foreign else 0.3) * (beliefs[:, SUPPORT] - 0.002)
    else:
        misses = outputs[:, :ERROR] - moves
        gradient[:, 0] = np.clip(misses[:, 0] / 0.15, -1, 1)
        gradient[:, 1:ERROR] = 0.25 * np.clip(misses[:, 1:], -1, 1)
        gradient[:, :ERROR] *= 1 - 0.5 * hidden[:, None]
        gradient[:, ERROR] = 0.1 * np.maximum(1 - np.abs(misses[:, 0]) * np.exp(-outputs[:, ERROR].clip(-5, 3)), -6)
        gradient[:, SUPPORT] = 0.05 * (beliefs[:, SUPPORT] - 0.998)
        gradient[:, HIDDEN] = 0.5 * (beliefs[:, HIDDEN] - hidden.clip(0.001, 0.998))
    return gradient * (seen / len(seen))[:, None].astype(np.float32)


def simulate_corrections(mesh: Mesh, heights: Array, noise_mm: float, rng: np.random.Generator) -> tuple[Array, ...]:
    """Points on, inside and outside the true surface, at the largest of the errors whose `heights` are given."""
    size_mm, found = radius(mesh.points), [[mesh.points[:0]] for _ in range(3)]
    errors, on_surface = np.abs(mesh.topology.smooth(heights, 1)), rng.choice([0, 0, 0.5, 1])
    for _ in range(rng.integers(1, 11)):
        vertex = (errors * rng.uniform(0.7, 1, len(errors))).argmax()
        away = length(mesh.points - mesh.points[vertex])
        errors = errors * (1 - np.exp(-((away / (0.3 * size_mm)) ** 2)))
        picked = np.array([vertex])
        if rng.random() < 0.15:
            # A stretch of contour, or a scribble, in one slice.
            across = np.abs(mesh.points - mesh.points[vertex])[:, rng.integers(mesh.dimension)] * (mesh.dimension - 2)
            near = (away < size_mm * rng.uniform(0.1, 0.5)) & (heights * heights[vertex] > 0)
            picked = np.flatnonzero((near & (across < 0.4 * mesh.edge_mm)) | (away == 0))
        kind = 0 if rng.random() < on_surface else 1 if heights[vertex] > 0 else 2
        share = rng.uniform(0.3, 0.8) if kind else 1.0
        offsets = share * heights[picked] + (not kind) * noise_mm * rng.standard_normal(len(picked))
        found[kind].append(mesh.points[picked] + offsets[:, None] * mesh.normals[picked])
    return tuple(np.vstack(points) for points in found)
