"""Which side a case is of when nothing names it: from the handedness of its shape."""

from dataclasses import replace

import numpy as np

from ...errors import require
from ...geometry.arrays import Array
from ...geometry.volume import Volume
from ...io.paths import listed
from ...io.segmentations import read_segmentation
from ...prior import SIDES
from .extremes import extreme_landmarks, extreme_points
from .handedness import handedness
from .side_names import BOTH_SIDES
from .specimens import Cohort, Specimen

_OTHER = dict(zip(SIDES, SIDES[::-1], strict=True))


def sides_from_shapes(cohort: Cohort) -> tuple[Cohort, list[str]]:
    """A paired cohort with a side for every case, those of the other side mirrored; and remarks."""
    side, specimens = cohort.protocol.side, cohort.specimens
    known = np.array([one.case.side is not None for one in specimens])
    if side is not None and not cohort.protocol.paired:
        return cohort, []
    hands = handedness([one.surface for one in specimens])
    if side is None:
        return _paired_if_mixed(cohort, hands)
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


def _paired_if_mixed(cohort: Cohort, hands: Array) -> tuple[Cohort, list[str]]:
    """Nobody said that the organ is paired, but it is if its two hands lie on the two sides of their volumes."""
    rightward = _rightward_hand(cohort.specimens, hands) if np.count_nonzero(hands < 0) >= 2 else 0
    if not rightward:
        return cohort, []
    side, first = "right" if rightward > 0 else "left", cohort.specimens[0]
    protocol = replace(cohort.protocol, side=side, paired=True)
    if first.case.landmarks is None:
        protocol = replace(protocol, landmarks=extreme_landmarks(first.surface.dimension, side))
    # Sides that were named when the prior was to be unpaired have mirrored nothing yet.
    specimens = [replace(one, case=replace(one.case, side=None)) for one in cohort.specimens]
    cohort, remarks = sides_from_shapes(replace(cohort, protocol=protocol, specimens=specimens))
    return cohort, [BOTH_SIDES, *remarks]


def mirror_images(cohort: Cohort) -> list[str]:
    """The few cases of an unpaired cohort that look like mirror images of the rest. Many of them are refused."""
    specimens = cohort.specimens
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


def _hand_of(side: str, specimens: list[Specimen], hands: Array) -> int:
    """The hand that is `side`: by where the two hands lie in their volumes or, failing that, the much commoner one."""
    if (hands > 0).all():
        return 1
    if rightward := _rightward_hand(specimens, hands):
        return rightward * (1 if side == "right" else -1)
    first = {hand: one.case.name for one, hand in list(zip(specimens, hands, strict=True))[::-1]}
    require(
        np.mean(hands < 0) < 1 / 3,
        f"The cases are of both sides, such as {listed(first.values())}, and nothing tells which is which. "
        "Put 'left' or 'right' in the name of one segmentation, or in a 'side' column.",
    )
    return 1


def _rightward_hand(specimens: list[Specimen], hands: Array) -> int:
    """The hand that lies on the right of its volumes while the other lies on the left, or 0 if neither does."""
    places = np.array([_rightward(one) for one in specimens]) * hands
    sign = int(np.sign(np.median(places)))
    return sign * all(np.mean(places[hands == hand] * sign > 0.5) >= 0.9 for hand in (1, -1))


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
    tilted = specimen.tilted_extremes
    return replace(
        specimen,
        case=replace(specimen.case, side=_OTHER[side]),
        frame=specimen.frame.mirrored(),
        surface=surface,
        landmarks=specimen.landmarks * flip if specimen.case.landmarks else extreme_points(surface),
        tilted_extremes=None if tilted is None else (tilted * flip)[np.r_[1, 0, 2 : len(tilted)]],
        clicks=None if specimen.clicks is None else specimen.clicks * flip,
        notes=(*specimen.notes, f"taken as {_OTHER[side]} from its shape"),
    )
