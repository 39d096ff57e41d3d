"""Simulated fits. The network learns from the meshes that its own votes lead to, so training matches use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ...fitting.constraints import from_votes
from ...fitting.deformation import Deformed, ShapeTerm, deform
from ...geometry.arrays import Array, radius, unit
from ...geometry.mesh import Mesh
from ...geometry.procrustes import random_rotation
from ...geometry.sampling import Grid, pyramid
from ...shape.clicks import Clicks
from ...shape.posterior import condition
from ..calibration import Weights
from ..features import FeatureExtractor
from ..model import LearnedEvidence
from ..network import Network
from ..votes import Hints
from .examples import Family, plain_frame
from .gradients import Sample, back_propagate, samples_of
from .simulation import Simulation
from .targets import loss_gradient, simulate_corrections, true_moves
from .warp import Warp, WarpedGrid

_N_STEPS, _N_CORRECTED_STEPS = 4, 2

Step: TypeAlias = tuple[list[Array], bool]
"""The loss's gradients, and whether the roll-out ends with them."""


@dataclass(frozen=True, eq=False)
class Episode:
    """A simulated scan, and how to fit it.

    `stretch` maps the centred scan to the frame of the fit. `redraw` puts the true surface, in that frame, on
    the family's template, and gives the old vertex nearest to each new one. `landmarks_of` finds landmarks on it, where
    the example's own would not survive a change of pose. If `sampled`, gradients are taken at a sample of the vertices.
    """

    simulation: Simulation
    family: Family
    extractor: FeatureExtractor
    landmarks: Array
    stretch: Array
    redraw: Callable[[Mesh], tuple[Mesh, Array]] | None = None
    landmarks_of: Callable[[Mesh], Array] | None = None
    paired: bool = False
    dropout: float = 0.0
    sampled: bool = False


def random_stretch(dimension: int, rng: np.random.Generator) -> Array:
    """A `(d, d)` linear map near the identity."""
    return np.eye(dimension) * np.exp(0.06 * rng.standard_normal()) + 0.05 * rng.standard_normal((dimension,) * 2)


def roll_out(episode: Episode, network: Network, rng: np.random.Generator) -> Iterator[Step]:
    """Refine from simulated clicks and maybe correct, yielding the loss's gradients at each step.

    Now and then the clicks are not on the organ, which teaches only support.
    """
    simulation, family, extractor = episode.simulation, episode.family, episode.extractor
    truth, hidden, dimension = simulation.truth, simulation.hidden, simulation.truth.dimension
    centre, size_mm = truth.points.mean(axis=0), radius(truth.points)
    warp = Warp.random(size_mm, dimension, rng)
    truth = truth.moved_to(warp.undone((truth.points - centre) @ episode.stretch.T))
    if episode.redraw:
        truth, nearest = episode.redraw(truth)
        hidden = hidden[nearest]
    landmarks = warp.undone((episode.landmarks - centre) @ episode.stretch.T)
    landmarks = episode.landmarks_of(truth) if episode.landmarks_of else landmarks
    to_scan = np.eye(dimension + 1)
    to_scan[:-1] = np.column_stack([np.linalg.inv(episode.stretch), centre])

    vertices = np.arange(len(truth.points)) if family.vertices is None else family.vertices
    mesh, hints = _start(truth, landmarks, family, episode.redraw is None, rng)
    astray = simulation.empty or simulation.foreign or hidden.mean() > 0.8
    if not astray and rng.random() < (0.05 if extractor.unit_mm is None else 0.13):
        to_scan, astray = to_scan @ _elsewhere(size_mm, dimension, episode.paired, extractor.unit_mm is None, rng), True
    grids: list[Grid] = [
        WarpedGrid(grid.array, grid.model_to_index @ to_scan, warp)
        for grid in pyramid(simulation.scan, plain_frame(dimension), extractor.spacings_mm)
    ]
    hints = hints if extractor.takes_bounds else replace(hints, bounds=None)
    evidence, contexts = LearnedEvidence(network, extractor, grids), extractor.layout.contexts
    term = ShapeTerm(family.model.regularise, family.atlas.residual_mm[vertices], family.atlas.size_mm)
    state = Deformed(mesh, mesh.points, np.zeros(len(mesh.points)))
    n_steps = _N_STEPS + _N_CORRECTED_STEPS * (rng.random() < 0.4)
    if astray:
        # A foreign scan is handed over within two steps, while a fit to an empty one goes on to whatever it likes best.
        n_steps = int(rng.integers(*(1, 3) if simulation.foreign else (1, 4) if simulation.empty else (2, 6)))
    samples = samples_of(extractor.layout) if episode.sampled else [Sample.whole(contexts)]
    for step in range(n_steps):
        if step == _N_STEPS and not astray:
            heights = true_moves(mesh, mesh.normals[:, None], truth, vertices)[0][:, 0]
            corrections = simulate_corrections(mesh, heights, 0.2 * extractor.spacings_mm[0], rng)
            hints = replace(hints, corrections=corrections, uncorrected=mesh.points)
        features, axes = extractor(grids, mesh, hints)
        if episode.dropout:
            # Features are hidden from all vertices at once, or neighbours would make up for them.
            features *= (rng.random(features.shape[1]) > episode.dropout) / np.float32(1 - episode.dropout)
        tape: list[Array] = []
        outputs = network(features, contexts, tape)
        votes = evidence.votes(mesh, outputs, axes)
        moves, nearest = true_moves(mesh, axes, truth, vertices)
        wanted = None if astray else moves / extractor.spacings_mm[1]
        gradient = loss_gradient(outputs, wanted, hidden[nearest], simulation.foreign, votes.seen)
        gradients = back_propagate(network, features, samples[rng.integers(len(samples))], tape, gradient)
        # Many roll-outs wait here at once, and the activations are by far the most that one holds.
        del features, tape
        yield gradients, step + 1 == n_steps
        del gradients
        if step + 1 == n_steps:
            return
        state = deform(replace(state, surface=mesh), from_votes(mesh, votes, Weights()), term, Weights())
        mesh = state.surface
        if 1 <= step < _N_STEPS and extractor.unit_mm is not None:
            # The network comes to know its own cases; a nudge keeps it meeting the errors that it makes on new ones.
            bumps = mesh.topology.smooth(rng.standard_normal(len(mesh.points)), 8)
            nudge = bumps / bumps.std() * np.median(votes.errors_mm) * rng.uniform(0, 1.5)
            mesh = mesh.moved_to(mesh.points + nudge[:, None] * mesh.normals)


def _start(
    truth: Mesh, landmarks: Array, family: Family, has_anatomy: bool, rng: np.random.Generator
) -> tuple[Mesh, Hints]:
    """Mostly from careful clicks; at times from sloppy ones, a stray one, only some, or one inside the organ."""
    model, click_model, count, style = family.model, family.atlas.click_model, len(landmarks), rng.random()
    size_mm, dimension = radius(truth.points), truth.dimension
    scale, template = size_mm / family.atlas.size_mm, family.layout.mean_mesh
    if has_anatomy and style > 0.9:
        shape = model.shape(0.5 * rng.standard_normal(len(model.modes)))[: len(template.points)]
        shape = shape @ random_rotation(dimension, 0.1, rng) * scale * np.exp(rng.normal(0, 0.12))
        return template.moved_to(shape + truth.points.mean(axis=0) + rng.normal(0, 0.13 * size_mm, dimension)), Hints()
    points = click_model.simulate(landmarks, truth, rng, scale * rng.uniform(0.5, 1.2))
    if style < 0.12:
        points = click_model.jitter(landmarks, rng, scale * rng.uniform(0.7, 2))
    elif style < 0.18:
        points[rng.integers(count)] += 0.3 * size_mm * rng.standard_normal(dimension)
    kept = rng.integers(3, count + 1) if rng.random() < (0.3 if has_anatomy else 0.05) else count
    clicks = Clicks(np.arange(count), points, has_anatomy).subset(rng.permutation(count)[:kept])
    posterior = condition(model, clicks, click_model)
    spread = rng.uniform(0, 0.55 if has_anatomy else 0.2)
    coefficients = posterior.coefficients + spread * rng.standard_normal(len(posterior.coefficients))
    mesh = template.moved_to(posterior.pose(model.shape(coefficients))[: len(template.points)])
    return mesh, Hints(click_model.marks(clicks), family.atlas.bounds(clicks))


def _elsewhere(size_mm: float, dimension: int, paired: bool, general: bool, rng: np.random.Generator) -> Array:
    """A homogeneous matrix that mirrors or turns the scan under the clicks, or moves it out from under them."""
    matrix, kind = np.eye(dimension + 1), rng.random()
    if kind < 0.3 and paired:
        matrix[0, 0] = -1
    elif kind < 0.6 and not general:
        # What two exchanged clicks do: the organ is about there, and faces another way.
        while np.trace(turn := random_rotation(dimension, 5.0, rng)) > dimension - 1.5:
            continue
        matrix[:-1, :-1], matrix[:-1, -1] = turn * np.exp(rng.normal(0, 0.2)), rng.normal(0, 0.2 * size_mm, dimension)
    else:
        matrix[:-1, :-1] = random_rotation(dimension, rng.choice([0.2, 5.0]), rng) * np.exp(rng.normal(0, 0.3))
        matrix[:-1, -1] = unit(rng.standard_normal(dimension)) * size_mm * rng.uniform(0.9, 1.6)
    return matrix
