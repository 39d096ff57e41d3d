"""Finding an organ from one click inside it, by refining from several places around the click."""

from dataclasses import replace

import numpy as np

from ..detection.blob import blob_around
from ..errors import ShapePriorError, SideInDoubt
from ..geometry.arrays import Array, length
from ..geometry.frame import Frame
from ..geometry.nearest import signed_distances
from ..geometry.volume import Volume
from ..prior import Prior
from ..steps import Steps
from .evidence import evidence_for
from .fit import Fit
from .initialise import SIDE_MARGIN, fit_of
from .methods import METHODS
from .refine import image_cost
from .start import Start
from .step import advance

# In each round: how many starts of each side are kept, and how many more steps they take.
_ROUNDS = ((14, 1), (6, 2), (4, 3), (3, 4), (2, 5))
_TOLERANCES = (0.25, 0.45)
# What a start pays, in twice the log odds, for each tenth of a radius by which it misses the click.
_MISS_COST = 10.0


def around(point: Array, volume: Volume, prior: Prior, frames: list[Frame]) -> Steps[dict[str, Array]]:
    """The RAS landmarks of the organ that holds a RAS point."""
    # These fits only choose a start, so they need no detail.
    best, nowhere = [], np.zeros(prior.atlas.n_vertices, bool)
    for done, frame in enumerate(frames):
        click = frame.to_model(point)
        fits = _starts(click, volume, prior, frame)
        for number, (n_kept, n_steps) in enumerate(_ROUNDS):
            fits = sorted(fits, key=lambda fit: _cost(fit, click))[:n_kept] if number else fits
            for index in np.repeat(range(len(fits)), n_steps):
                fits[index] = advance(fits[index], detailed=nowhere)
                yield (done + (number + index / len(fits)) / len(_ROUNDS)) / len(frames)
        fit = min(fits, key=lambda fit: _cost(fit, click))
        best.append((_cost(fit, click), fit))
    (least, fit), (other, _) = sorted(best, key=lambda pair: pair[0])[0], max(best, key=lambda pair: pair[0])
    name = prior.protocol.name
    if not replace(fit, finished=True).verdict.quality or _miss(fit, fit.start.frame.to_model(point)) > 0.1:
        raise ShapePriorError(f"No {name} was found at this point. Click nearer to its middle, or place the landmarks.")
    if len(best) > 1 and other - least <= SIDE_MARGIN / 2:
        raise SideInDoubt(f"The {name} at this point may be of either side. Give the side.")
    points = fit.start.frame.to_ras(prior.atlas.carry_landmarks(fit.shape, fit.surface))
    return dict(zip(prior.protocol.landmark_names, points, strict=True))


def _starts(click: Array, volume: Volume, prior: Prior, frame: Frame) -> list[Fit]:
    """The mean shape on the even region around the click and, as an organ may not stand out, with the click at each of
    some places in its core."""
    atlas, mean = prior.atlas, prior.atlas.mean_mesh
    shapes = [click + atlas.mean - one for one in _core(prior, _ROUNDS[0][0] - 2 * len(_TOLERANCES))]
    landmarks = dict(zip(prior.protocol.landmark_names, frame.to_ras(shapes[0][atlas.n_vertices :]), strict=True))
    start = replace(Start.of(prior, METHODS["pca"], frame, landmarks, volume), is_placed_by_hand=False, slack=1.0)
    centred = atlas.mean - np.average(mean.points, axis=0, weights=mean.vertex_areas)
    ball_mm = (abs(mean.enclosed()) * atlas.dimension / (2 * np.pi * (atlas.dimension - 1))) ** (1 / atlas.dimension)
    for tolerance in _TOLERANCES:
        centre, radius_mm = blob_around(
            evidence_for(start, volume, False).grids[1], click, 2 * atlas.size_mm, tolerance
        )
        # The rays stop short of the boundary, in its blur.
        shapes += [centre + scale * centred for scale in (1, np.clip(1.1 * radius_mm / ball_mm, 0.6, 1.5))]
    fit = fit_of(start, volume, "pca", landmarks, None)
    return [replace(fit, surface=atlas.mesh_of(shape), shape=shape) for shape in shapes]


def _core(prior: Prior, count: int) -> Array:
    """Points well within the mean shape: the deepest, and then each the furthest from those before."""
    mean, rng = prior.atlas.mean_mesh, np.random.default_rng(0)
    first, second = rng.choice(mean.points, (2, 400))
    points = first + rng.random((400, 1)) * (second - first)
    depths = -signed_distances(mean, points)[0]
    found, points = [points[depths.argmax()]], points[depths >= min(0.4 * depths.max(), depths.max())]
    while len(found) < count:
        found.append(points[length(points[:, None] - found).min(axis=1).argmax()])
    return np.array(found)


def _miss(fit: Fit, click: Array) -> float:
    return max(float(signed_distances(fit.surface, click[None])[0][0]) / fit.prior.atlas.size_mm, 0.0)


def _cost(fit: Fit, click: Array) -> float:
    """A small blob has small errors, so they are taken as a share of its size, and an unusual size costs too."""
    atlas = fit.prior.atlas
    size = np.log(abs(fit.surface.enclosed() / atlas.mean_mesh.enclosed())) / atlas.dimension
    unusual = (size / (1.5 * atlas.click_model.scale_spread)) ** 2
    return float(image_cost(fit) - 20 * size + unusual + 10 * _MISS_COST * _miss(fit, click))
