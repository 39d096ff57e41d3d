"""Practice fits. The network learns from the meshes that its own votes lead to, so training matches use."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..boundary.features import Viewer
from ..boundary.model import LearnedEvidence
from ..boundary.network import Network
from ..boundary.training.augment import degraded, random_stretch, spoil
from ..boundary.training.optimiser import gradients
from ..boundary.training.warp import Warp, WarpedGrid
from ..fitting.step import N_STEPS, advance
from ..geometry.arrays import Array, dot, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.procrustes import random_rotation
from ..geometry.sampling import Grid, pyramid
from ..geometry.volume import Volume
from ..shape.clicks import ClickModel, Clicks
from ..shape.gaussian import GaussianModel
from ..shape.posterior import condition
from .atlas import simulate_clicks
from .correspondence.corresponded import Corresponded

_DECOY_SHARE = 0.12


@dataclass(frozen=True, eq=False)
class Lesson:
    """A case, its scan as bytes that span `span`, and a shape model that has not seen its subject.

    `inside` says how much of each voxel is the organ, from 0 to 255.
    """

    case: Corresponded
    scan: Volume
    inside: Array
    span: tuple[float, float]
    model: GaussianModel


def practise(
    lesson: Lesson,
    network: Network,
    viewer: Viewer,
    click_model: ClickModel,
    paired: bool,
    dropout: float,
    rng: np.random.Generator,
) -> Iterator[list[Array]]:
    """Refine one disturbed copy of a case from simulated clicks, yielding the loss's gradients at each step.

    Now and then the copy is a decoy, with the organ elsewhere or another kind of contrast, which teaches only support.
    """
    truth, dimension = lesson.case.mesh, lesson.case.mesh.dimension
    clicks = _clicks(lesson.case, click_model, rng)
    centre, stretch = truth.points.mean(axis=0), random_stretch(dimension, rng)
    warp = Warp.random(radius(truth.points), dimension, rng)
    truth = truth.moved_to(warp.undone((truth.points - centre) @ stretch.T))
    clicks = replace(clicks, points=warp.undone((clicks.points - centre) @ stretch.T))
    to_case = np.eye(dimension + 1)
    to_case[:-1] = np.column_stack([np.linalg.inv(stretch), centre])

    frame = lesson.case.specimen.frame
    organ = frame.mesh_to_ras(lesson.case.mesh)
    scan = degraded(lesson.scan, organ, viewer.spacings_mm[0], bool(viewer.window), rng, lesson.inside)
    is_decoy = rng.random() < _DECOY_SHARE
    if is_decoy:
        to_case = to_case @ _decoy(scan.array, radius(truth.points), dimension, paired, rng)
    if viewer.window:
        np.clip(scan.array, 0, 1, out=scan.array)
        np.add(np.multiply(scan.array, lesson.span[1] - lesson.span[0], out=scan.array), lesson.span[0], out=scan.array)
    grids: list[Grid] = [
        WarpedGrid(grid.array, grid.model_to_index @ to_case, warp) for grid in pyramid(scan, frame, viewer.spacings_mm)
    ]

    posterior = condition(lesson.model, clicks, click_model)
    coefficients = posterior.coefficients + rng.uniform(0, 0.55) * rng.standard_normal(len(posterior.coefficients))
    mesh = truth.moved_to(posterior.pose(lesson.model.shape(coefficients))[: len(truth.points)])
    evidence, marks = LearnedEvidence(network, viewer, grids), click_model.marks(clicks)
    for step in range(rng.integers(2, N_STEPS + 1) if is_decoy else N_STEPS - 1):
        features, axes = viewer(grids, mesh, marks)
        # Features are hidden from all vertices at once, or neighbours would make up for them.
        features *= (rng.random(features.shape[1]) > dropout) / np.float32(1 - dropout)
        tape: list[Array] = []
        outputs = network(features, viewer.contexts, tape)
        votes = evidence.votes(mesh, outputs, axes)
        wanted = None if is_decoy else wanted_moves(mesh, axes, truth) / viewer.spacings_mm[1]
        yield gradients(network, features, viewer.contexts, tape, _slope(outputs, wanted, votes.seen))
        mesh = advance(mesh, votes, lesson.model.regularise, step)[0]
        if step >= 1 and not is_decoy:
            # The network comes to know its own cases; a nudge keeps it meeting the errors that it makes on new ones.
            bumps = mesh.topology.smooth(rng.standard_normal(len(mesh.points)), 8)
            nudge = bumps / bumps.std() * np.median(votes.errors_mm) * rng.uniform(0, 1.5)
            mesh = mesh.moved_to(mesh.points + nudge[:, None] * mesh.normals)


def wanted_moves(mesh: Mesh, axes: Array, truth: Mesh) -> Array:
    """In each vertex's axes: the height of the true surface, then the sideways way to the vertex's counterpart.

    The true surface is searched by walking from the counterpart, so a thin part's far wall is not mistaken for it.
    """
    rings, nearest = truth.topology.rings, np.arange(len(mesh.points))
    points, true_points = mesh.points.astype(np.float32), truth.points.astype(np.float32)
    walking = nearest.copy()
    for _ in range(5 if mesh.dimension == 3 else 20):
        candidates = rings.take(nearest[walking], axis=0)
        gaps = true_points.take(candidates, axis=0) - points[walking, None]
        best = candidates[np.arange(len(walking)), dot(gaps, gaps).argmin(axis=1)]
        moved = best != nearest[walking]
        nearest[walking], walking = best, walking[moved]
    moves = np.einsum("nad,nd->na", axes, truth.points - mesh.points)
    # The mean of the two normals makes the height exact on a sphere, where either alone would be biased.
    between = unit(axes[:, 0] + truth.normals[nearest])
    heights = dot(truth.points[nearest] - mesh.points, between) / np.maximum(dot(between, axes[:, 0]), 0.7)
    moves[:, 0] = np.where(dot(axes[:, 0], truth.normals[nearest]) > 0.2, heights, moves[:, 0])
    return moves


def _slope(outputs: Array, wanted: Array | None, seen: Array) -> Array:
    """The gradient of a smooth L1 loss on the move, a Laplace one on its error and a logistic one on support."""
    slope = np.zeros_like(outputs)
    belief = (1 + np.tanh(outputs[:, -1] / 2)) / 2
    slope[:, -1] = 0.3 * (belief - 0.002) if wanted is None else 0.05 * (belief - 0.998)
    if wanted is not None:
        misses = outputs[:, :-2] - wanted
        slope[:, 0] = np.clip(misses[:, 0] / 0.15, -1, 1)
        slope[:, 1:-2] = 0.25 * np.clip(misses[:, 1:], -1, 1)
        slope[:, -2] = 0.1 * np.maximum(1 - np.abs(misses[:, 0]) * np.exp(-outputs[:, -2].clip(-5, 3)), -6)
    return slope * (seen / np.float32(len(seen)))[:, None].astype(np.float32)


def _clicks(case: Corresponded, click_model: ClickModel, rng: np.random.Generator) -> Clicks:
    """Mostly careful clicks; at times sloppy ones, a stray one, or only some."""
    count, style = len(click_model.noise), rng.random()
    points = simulate_clicks(case, click_model, rng)
    if style < 0.2:
        points = click_model.jitter(case.specimen.landmarks, rng, rng.uniform(1, 2.2))
    elif style < 0.27:
        points[rng.integers(count)] += 0.3 * radius(case.mesh.points) * rng.standard_normal(points.shape[1])
    kept = rng.integers(3, count + 1) if rng.random() < 0.35 else count
    return Clicks(np.arange(count), points).subset(rng.permutation(count)[:kept])


def _decoy(array: Array, size_mm: float, dimension: int, paired: bool, rng: np.random.Generator) -> Array:
    """A homogeneous matrix that moves the scan out from under the clicks; or none, with `array` spoiled in place."""
    matrix, kind = np.eye(dimension + 1), rng.random()
    if kind < 0.3:
        spoil(array, rng)
    elif kind < 0.52 and paired:
        matrix[0, 0] = -1
    else:
        matrix[:-1, :-1] = random_rotation(dimension, rng.choice([0.2, 5.0]), rng) * np.exp(0.3 * rng.standard_normal())
        matrix[:-1, -1] = unit(rng.standard_normal(dimension)) * size_mm * rng.uniform(0.9, 1.6)
    return matrix
