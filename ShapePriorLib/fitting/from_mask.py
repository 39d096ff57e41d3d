"""Starting from an existing segmentation."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..errors import require
from ..geometry.arrays import Array, length, radius, unit
from ..geometry.frame import Frame
from ..geometry.procrustes import Similarity
from ..geometry.volume import Volume
from ..prior import Prior
from ..shape.registration import Boundary, Registration
from ..steps import Steps, finish
from .checks import check_arrangement, check_volume
from .fit import Fit
from .given_mask import GivenMask
from .initialise import SIDE_MARGIN, fit_of, frames_for
from .methods import DEFAULT_METHOD, method_named
from .refine import refine
from .start import Start
from .step import MOST_STEPS

_N_TRIAL_STEPS, _N_STEPS, _N_SETTLING_STEPS = 4, 18, 4
_N_POINTS = 6000


def fit_mask(
    mask: Volume, prior: Prior, volume: Volume | None = None, method: str | None = None, side: str | None = None
) -> Fit:
    """The prior's mesh on a mask, with whatever no such organ has repaired. A `volume` also judges the result."""
    return finish(fitting_mask(mask, prior, volume, method, side))


def fitting_mask(
    mask: Volume, prior: Prior, volume: Volume | None = None, method: str | None = None, side: str | None = None
) -> Steps[Fit]:
    """`fit_mask` in short steps, each of which yields the share that is done."""
    require(isinstance(prior, Prior), f"{prior!r} is not a prior. Open one with load_prior.")
    require(isinstance(mask, Volume), f"{type(mask).__name__} is not a mask. Open one with read_volume.")
    check_volume(mask, prior)
    check_volume(volume, prior)
    frame = Frame.of_volume(mask)
    points, normals, spacing_mm = _boundary(mask, frame)
    require(
        volume is None or volume.contains(frame.to_ras(points)).mean() > 0.5,
        "Most of the mask lies outside the scan. Give the scan that it was drawn on.",
    )
    frames, trials = frames_for(frame, prior, side, mask), []
    for one in frames:
        flip = one.axes @ frame.axes.T
        boundary = Boundary(KDTree(points @ flip), normals @ flip, spacing_mm)
        poses = _poses(prior, boundary.tree.data)
        tried = [_registered(Registration.of_mean(prior.atlas, pose), boundary, 0, _N_TRIAL_STEPS) for pose in poses]
        best = _registered(min(tried, key=_cost), boundary, _N_TRIAL_STEPS, _N_STEPS)
        trials.append((_cost(best), best, one, boundary))
        yield 0.5 * len(trials) / len(frames)
    (least, registration, frame, boundary), *others = sorted(trials, key=lambda trial: trial[0])
    # A prior of no anatomy cannot say what an organ should not have.
    for _ in range(_N_SETTLING_STEPS):
        damaged = registration.damaged() & (not prior.is_general)
        registration = registration.step(boundary, 1, damaged)

    given = GivenMask(mask, boundary.tree.data, boundary.normals, damaged)
    fit = _placed(registration.shape, prior, frame, given, method or DEFAULT_METHOD)
    check_arrangement(fit.start, by_order=False)
    for fit in refine(replace(fit, volume=volume)):  # noqa: B020
        yield 0.5 + 0.5 * fit.step / MOST_STEPS
    points = frame.to_ras(prior.atlas.carry_landmarks(fit.shape, fit.surface))
    landmarks = dict(zip(prior.protocol.landmark_names, points, strict=True))
    doubtful = others and (others[0][0] - least < SIDE_MARGIN or not mask.has_orientation)
    rival = Start.of(prior, fit.start.method, frame.mirrored(), landmarks, mask) if doubtful else None
    return replace(fit, landmarks=landmarks, rival=rival, named_side=side, outliers=())


def _registered(registration: Registration, boundary: Boundary, first: int, last: int) -> Registration:
    for step in range(first, last):
        registration = registration.step(boundary, step / _N_STEPS)
    return registration


def _cost(registration: Registration) -> float:
    """Most patients lie upright."""
    rotation = registration.pose.rotation
    return registration.cost() + 8 * float(len(rotation) - rotation.trace())


def _boundary(mask: Volume, frame: Frame) -> tuple[Array, Array, float]:
    """Points spread evenly over the boundary of the mask's one organ, their normals and their spacing."""
    from ..geometry.contour import pieces  # VTK is slow to load.
    from ..geometry.mask_boundary import boundary_of
    from ..io.labelmaps import organ_in

    organ = mask if mask.array.dtype == bool else organ_in(mask, "", mask.source or "the mask")[0]
    parts = pieces(boundary_of(organ, frame)[0])
    sizes = np.array([part.enclosed() for part in parts])
    # Damage may have cut the organ in two. Cavities and specks are no part of it.
    parts = [part for part, size in zip(parts, sizes, strict=True) if size > 0.1 * sizes.max()]
    centres = np.array([part.points.mean(axis=0) for part in parts])
    require(
        length(centres[:, None] - centres).max() < 4 * max(radius(part.points) for part in parts),
        "The mask is in pieces that lie far apart, such as both sides of an organ. Give each its own label.",
    )
    areas = np.cumsum(np.concatenate([part.vertex_areas for part in parts]))
    chosen = np.unique(np.searchsorted(areas, (np.arange(_N_POINTS) + 0.5) / _N_POINTS * areas[-1]))
    normals = np.vstack([unit(part.topology.smooth(part.normals, 2)) for part in parts])
    return (
        np.vstack([part.points for part in parts])[chosen],
        normals[chosen],
        (areas[-1] / len(chosen)) ** (1 / (mask.dimension - 1)),
    )


def _poses(prior: Prior, points: Array) -> list[Similarity]:
    """The mean shape at the mask's place and size: upright, and with its principal axes along the mask's."""
    mean, rotations = prior.atlas.mean_mesh.points, [np.eye(prior.dimension)]
    ours, theirs = (np.linalg.eigh(np.cov(one.T))[1] for one in (mean, points))
    for signs in np.ndindex(*[2] * prior.dimension) if not prior.is_general else ():
        if np.linalg.det(turn := theirs * (1 - 2 * np.array(signs)) @ ours.T) > 0:
            rotations.append(turn)
    scale = radius(points) / radius(mean)
    return [Similarity(turn, scale, points.mean(axis=0) - scale * turn @ mean.mean(axis=0)) for turn in rotations]


def _placed(shape: Array, prior: Prior, frame: Frame, given: GivenMask, method: str) -> Fit:
    landmarks = dict(zip(prior.protocol.landmark_names, frame.to_ras(shape[prior.atlas.n_vertices :]), strict=True))
    start = replace(Start.of(prior, method_named(method), frame, landmarks, given.mask), is_placed_by_hand=False)
    return replace(
        fit_of(start, None, method, landmarks, None), surface=prior.atlas.mesh_of(shape), shape=shape, given_mask=given
    )
