"""Which side a case is of when nothing names it: from the handedness of its shape."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from ..errors import require
from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..geometry.volume import Volume
from ..io.paths import listed
from ..io.segmentations import read_segmentation
from ..prior import SIDES
from .extremes import extreme_points
from .specimens import Cohort, Specimen

_OTHER = dict(zip(SIDES, SIDES[::-1], strict=True))
# A cohort has a handedness if its shapes are this lopsided, and this many deviations from being symmetric.
_LEAST_LOPSIDEDNESS, _LEAST_DEVIATIONS = 0.05, 3.0


def sides_from_shapes(cohort: Cohort) -> tuple[Cohort, list[str]]:
    """A paired cohort with a side for every case, those of the other side mirrored; and remarks."""
    side, specimens = cohort.protocol.side, cohort.specimens
    known = np.array([one.case.side is not None for one in specimens])
    if not cohort.protocol.paired or side is None:
        return cohort, []
    hands = handedness([one.surface for one in specimens])
    if hands.any():
        hands = hands * (np.sign(hands[known].sum()) or _hand_of(side, specimens, hands))
    sided = [_with_side(one, side, hand) for one, hand in zip(specimens, hands, strict=True)]
    count, mirrored = np.count_nonzero(~known), np.count_nonzero(~known & (hands < 0))
    if mirrored:
        remark = (
            f"By the handedness of their shapes, {count - mirrored} cases are {side} and {mirrored} {_OTHER[side]}."
        )
    else:
        remark = f"{count} cases name no side and none is a mirror image of the rest, so they were taken as {side}."
    return replace(cohort, specimens=sided), [remark] if count else []


def mirror_images(cohort: Cohort, excluded: Collection[str]) -> list[str]:
    """The few cases of an unpaired cohort that look like mirror images of the rest. Many of them are refused."""
    specimens = [one for one in cohort.specimens if one.case.name not in excluded]
    if cohort.protocol.paired or len(specimens) < 2:
        return []
    hands = handedness([one.surface for one in specimens])
    names = [one.case.name for one, hand in zip(specimens, hands, strict=True) if hand < 0]
    require(
        len(names) < max(3, 0.15 * len(specimens)),
        f"{len(names)} of the {len(specimens)} cases are mirror images of the others: {listed(names, 4)}. "
        "Train a paired prior if the organ has two sides; otherwise mend their orientation or exclude them.",
    )
    return names


def handedness(surfaces: Sequence[Mesh]) -> Array:
    """1 for the shapes of the commoner hand and -1 for their mirror images; all 0 if the organ has no clear hand."""
    blurred = np.array([_blurred(surface) for surface in surfaces])
    lopsided = (blurred - blurred[:, ::-1]).reshape(len(surfaces), -1) / 2
    scores = lopsided @ np.linalg.svd(lopsided, full_matrices=False)[2][0]
    sizes = np.abs(scores)
    if sizes.mean() < max(_LEAST_LOPSIDEDNESS, _LEAST_DEVIATIONS * sizes.std()):
        return np.zeros(len(surfaces))
    return np.sign(scores) * (np.sign(np.sign(scores).sum()) or np.sign(scores[0]))


def _blurred(surface: Mesh) -> Array:
    """The centred, scaled surface's density on a coarse grid whose first axis runs from left to right."""
    shares = surface.vertex_areas / surface.vertex_areas.sum()
    points = surface.points - shares @ surface.points
    points /= np.sqrt(shares @ (points**2).sum(axis=1))
    grid = np.array(list(product(np.linspace(-1.5, 1.5, 7), repeat=surface.dimension)))
    step = len(points) // 5000 + 1
    density = np.exp(-cdist(grid, points[::step], "sqeuclidean") / (2 * 0.3**2)) @ shares[::step]
    return (density / np.linalg.norm(density)).reshape(7, -1)


def _hand_of(side: str, specimens: list[Specimen], hands: Array) -> int:
    """The hand that is `side`: by where the two hands lie in their volumes or, failing that, the much commoner one."""
    if (hands > 0).all():
        return 1
    places = np.array([_rightward(one) for one in specimens]) * hands
    if np.mean(places * np.sign(np.median(places)) > 0.5) >= 0.9:
        return int(np.sign(np.median(places))) * (1 if side == "right" else -1)
    first = {hand: one.case.name for one, hand in list(zip(specimens, hands, strict=True))[::-1]}
    require(
        np.mean(hands < 0) < 1 / 3,
        f"The cases are of both sides, such as {listed(first.values())}, and nothing tells which is which. "
        "Put 'left' or 'right' in the name of one segmentation, or in a 'side' column.",
    )
    return 1


def _rightward(specimen: Specimen) -> float:
    """How far the organ lies to the right of its volume's centre, in its own widths."""
    source = read_segmentation(specimen.case.file("segmentation"), specimen.case.label)
    across = specimen.frame.to_ras(specimen.surface.points)[:, 0]
    return float(across.mean() - source.corners()[:, 0].mean()) / np.ptp(across) if isinstance(source, Volume) else 0.0


def _with_side(specimen: Specimen, side: str, hand: float) -> Specimen:
    if specimen.case.side is not None:
        doubt = [f"it is named {specimen.case.side}, but its shape looks {_OTHER[specimen.case.side]}"] * bool(hand < 0)
        return replace(specimen, notes=(*specimen.notes, *doubt))
    if hand >= 0:
        return replace(specimen, case=replace(specimen.case, side=side))
    flip = np.r_[-1, np.ones(specimen.surface.dimension - 1)]
    surface = specimen.surface.flipped().moved_to(specimen.surface.points * flip)
    return replace(
        specimen,
        case=replace(specimen.case, side=_OTHER[side]),
        frame=specimen.frame.mirrored(),
        surface=surface,
        landmarks=specimen.landmarks * flip if specimen.case.landmarks else extreme_points(surface),
        clicks=None if specimen.clicks is None else specimen.clicks * flip,
        notes=(*specimen.notes, f"taken as {_OTHER[side]} from its shape"),
    )
