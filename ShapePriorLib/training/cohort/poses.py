"""How each shape of a cohort lies against the others, from the shapes alone.

A shape keeps the pose that its scan gives it unless another is clearly better, since a round organ fits about as
well any way up. A mirror image in the usual pose has not been turned either: it is of the other side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.procrustes import nearest_rotation
from .clouds import Cloud, degrees_of, mirror, spread_rotations
from .turning import CLEARLY, SOMEWHAT, Comparison, Placement, gap_when_turned

_N_PROBES, _N_CANDIDATES = 8, 40
_FAR_BETTER = 0.55
# How badly a shape fits itself when turned: at most the first if symmetric, and the second if an oval outline.
_SYMMETRIC_GAP, _LEAST_FLAT_GAP = 0.045, 0.08


@dataclass(frozen=True, eq=False)
class Poses:
    """The `(k, d, d)` rotations that align the shapes, and for each whether it is more than a patient's tilt.

    If the poses are not `shared`, every shape is turned, so that its principal axes lie along the frame's.
    Those whose numbers are in `doubtful` then fit as well end for end.
    """

    rotations: Array
    turned: Array
    shared: bool = True
    doubtful: tuple[int, ...] = ()


def find_poses(surfaces: Sequence[Mesh]) -> Poses:
    clouds = [Cloud.of(surface) for surface in surfaces]
    probes, central = _some(clouds, _N_PROBES), _most_central(_some(clouds, _N_CANDIDATES))
    against = [Comparison(probe, central) for probe in probes]
    lying_mean = _mean(against, [one.tilted for one in against])
    # No turn can much improve a fit that is well within the gap between the mean's own poses.
    snug = 0.6 * gap_when_turned(lying_mean)
    is_flat = surfaces[0].dimension == 2
    if (
        np.median([Comparison(probe, lying_mean).tilted.gap for probe in probes]) < snug
        and snug > 0.6 * _LEAST_FLAT_GAP * is_flat
    ):
        return _within_shared_pose(clouds, lying_mean, snug, CLEARLY)

    mean = _mean(against, [one.best(SOMEWHAT) for one in against])
    against = [Comparison(probe, mean) for probe in probes]
    usual = float(np.median([one.free.gap for one in against]))
    unaligned = [min(one.tilted.first_gap, one.mirrored.first_gap) for one in against]
    are_scattered = bool(np.quantile(unaligned, 0.4) > 2.5 * usual)
    mean = _mean(against, [one.free for one in against]) if are_scattered else mean
    has_ends = gap_when_turned(mean) > max(1.45 * usual, _LEAST_FLAT_GAP * is_flat)
    if is_flat and not has_ends:
        # A round or oval outline is a cut through the patient, and which way it points is part of its shape.
        return Poses(np.array([np.eye(2)] * len(clouds)), np.zeros(len(clouds), bool))
    # Tilts alone scatter long organs that are much alike.
    if are_scattered and np.mean([one.free.is_turned for one in against]) > 0.3:
        return _by_principal_axes(clouds, against)
    if not has_ends:
        return _within_shared_pose(clouds, lying_mean, 1.15 * usual, _FAR_BETTER)
    poses = _within_shared_pose(clouds, mean, 1.15 * usual, SOMEWHAT)
    return poses if np.mean(poses.turned) < 0.5 else _by_principal_axes(clouds, against)


def aligned(surfaces: Sequence[Mesh]) -> list[Mesh]:
    """The surfaces, each rotated about the origin to lie like the others."""
    rotations = find_poses(surfaces).rotations
    return [one.moved_to(one.points @ rotation.T) for one, rotation in zip(surfaces, rotations, strict=True)]


def _within_shared_pose(clouds: list[Cloud], mean: Cloud, snug: float, share: float) -> Poses:
    """Shapes stay as they lie unless a tilt or a turn leaves less than this share of the gap."""
    comparisons = (Comparison(cloud, mean) for cloud in clouds)
    placed = [one.tilted if one.tilted.gap < snug else one.best(share) for one in comparisons]
    identity = np.eye(mean.points.shape[1])
    rotations = [one.rotation if one.gap < min(share, CLEARLY) * one.first_gap else identity for one in placed]
    return Poses(np.array(rotations), np.array([one.is_turned for one in placed]))


def _by_principal_axes(clouds: list[Cloud], probes: list[Comparison]) -> Poses:
    mean = _mean(probes, [one.free for one in probes])
    turns = spread_rotations(mean.points.shape[1]) @ mean.axes
    mean = mean.turned(turns[degrees_of(turns).argmin()])
    members = {one.shape: one.shape.turned(Comparison(one.shape, mean).free.matrix) for one in probes}
    placed = []
    for cloud in clouds:
        # A shape that is part of the mean would confirm whichever way round it went in.
        others = [member for shape, member in members.items() if shape is not cloud]
        placed.append(Comparison(cloud, mean.mean_with(others) if cloud in members else mean).free)
        if cloud in members:
            members[cloud] = cloud.turned(placed[-1].matrix)
    # Either way round is right for a shape that is itself symmetric.
    ties = [index for index, one in enumerate(placed) if one.gap > 0.92 * one.rival_gap]
    doubtful = tuple(index for index in ties if gap_when_turned(clouds[index]) > _SYMMETRIC_GAP)
    return Poses(np.array([one.rotation for one in placed]), np.ones(len(clouds), bool), False, doubtful)


def _some(clouds: list[Cloud], most: int) -> list[Cloud]:
    return [clouds[index] for index in np.random.default_rng(0).permutation(len(clouds))[:most]]


def _most_central(clouds: list[Cloud]) -> Cloud:
    """The shape that is nearest to the others as they lie, so one that is in the commonest pose."""
    points = np.array([cloud.points[:48] for cloud in clouds])
    gaps = np.array([cloud.tree.query(points, eps=0.3)[0].mean(axis=1) for cloud in clouds])
    return clouds[int((gaps + gaps.T).sum(axis=1).argmin())]


def _mean(comparisons: list[Comparison], placements: list[Placement]) -> Cloud:
    """The mean shape, in the mean pose of those that lie like their reference."""
    pairs, identity = zip(comparisons, placements, strict=True), np.eye(len(placements[0].matrix))
    mean = comparisons[0].reference.mean_with([one.shape.turned(placed.matrix) for one, placed in pairs])
    tilts = [
        one.matrix @ mirror(len(identity), np.linalg.det(one.matrix) < 0) for one in placements if not one.is_turned
    ]
    return mean.turned(nearest_rotation(sum(tilts, 0.01 * identity)).T)
