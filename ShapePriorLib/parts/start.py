"""From landmarks on any parts, or from nothing, to a first shape of every part."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..blas import one_blas_thread
from ..errors import ShapePriorError, require
from ..fitting.checks import check_volume
from ..fitting.fit import Fit
from ..fitting.initialise import fit_of, initialise
from ..fitting.methods import DEFAULT_METHOD, method_named
from ..fitting.naming import as_point, simplified
from ..fitting.start import Start
from ..geometry.arrays import Array, length, radius
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..io.paths import listed, quoted
from ..steps import Steps
from .detect import Sighting, reversed_contrast, sighting
from .fit import GroupFit
from .joint import expectation, frame_of, shape_at
from .prior import GroupPrior, Piece
from .verdict import LEFT_OUT

# A piece with this many landmarks of its own starts from those, as it would alone.
_ENOUGH = 3
# A detection serves if the landmarks lie within this many of the group's radii of where it puts them.
_AGREEMENT = 0.3
# A piece that nobody placed may lie this many of its radii from where it starts.
SLACK = 0.3


def initialise_parts(
    landmarks: Mapping[str, Any],
    prior: GroupPrior,
    volume: Volume | None = None,
    method: str | None = None,
    absent: Collection[str] = (),
) -> GroupFit:
    """Every part's shape from three or more named RAS points, on any of them. The volume's voxels are not read."""
    first = initialise(landmarks, prior.joint, volume, method)
    return _group(prior, volume, first.method, first.landmarks, first.start, first.shape, absent)


def starting(
    volume: Volume | None,
    landmarks: Mapping[str, Any] | None,
    prior: GroupPrior,
    method: str | None = None,
    absent: Collection[str] = (),
    near: Any = None,
) -> Steps[GroupFit]:
    """`initialise_parts` with the detector's help. Without landmarks it finds the group, `near` any RAS point."""
    if volume is None:
        raise ShapePriorError("Finding the parts needs a scan. Open one with read_volume.")
    check_volume(volume, prior.joint)
    if landmarks is not None:
        return (yield from _helped(initialise_parts(landmarks, prior, volume, method, absent), volume))
    name, method, atlas = prior.protocol.name, method or DEFAULT_METHOD, prior.joint.atlas
    method_named(method)
    frame, searched = Frame.of_volume(volume), volume
    require(prior.joint.detector, f"The {name} prior has no landmark detector. Place landmarks on any of its parts.")
    require(
        volume.has_orientation,
        "The scan's file gives no orientation, so the parts and their sides cannot be found. Convert the scan again "
        "from DICOM, or place landmarks by hand.",
    )
    if near is not None:
        point = as_point(near, "The click")[None]
        require(
            volume.contains(point)[0], f"The point {point[0].round(1).tolist()} lies outside the scan. It must be RAS."
        )
        searched = volume.cropped(volume.box_around(point, 4 * atlas.size_mm)) if volume.has_spacing else volume
    if (seen := (yield from sighting(searched, prior, frame))) is None:
        raise not_found(prior)
    joint = joint_start(prior, method, frame, seen.shape, volume)
    return _group(prior, volume, method, {}, joint, seen.shape, absent, seen.is_reversed)


def joint_start(prior: GroupPrior, method: str, frame: Frame, shape: Array, volume: Volume | None) -> Start:
    """The joint model's start at a shape that nobody placed. A few of its landmarks say enough."""
    points = dict(zip(prior.protocol.landmark_names, frame.to_ras(shape[prior.joint.atlas.n_vertices :]), strict=True))
    few = dict(list(points.items())[:: len(points) // 12 or 1])
    return replace(Start.of(prior.joint, method_named(method), frame, few, volume), is_placed_by_hand=False)


def not_found(prior: GroupPrior) -> ShapePriorError:
    kind = f"is {prior.protocol.modality} and " if prior.protocol.modality else ""
    return ShapePriorError(
        f"No part of the {prior.protocol.name} prior was found in this scan. Check that the scan {kind}shows them all, "
        "or place landmarks by hand."
    )


def part_named(prior: GroupPrior, name: str) -> str:
    """A part's own name, from that name in any spelling."""
    names = {simplified(own): own for own in prior.part_names}
    require(
        name in prior.part_names or simplified(name) in names,
        f"The {prior.protocol.name} prior has no part {quoted(name)}. It has {listed(prior.part_names, 40)}.",
    )
    return name if name in prior.part_names else names[simplified(name)]


def placed_at(piece: Piece, shape: Array, group: GroupFit) -> Fit:
    """A piece's fit that starts at a shape, whose landmarks say nothing of where the surface is."""
    prior, frame = piece.prior, frame_of(piece, group.joint.frame)
    points = dict(zip(prior.protocol.landmark_names, frame.to_ras(shape[prior.atlas.n_vertices :]), strict=True))
    start = replace(
        Start.of(prior, group.joint.method, frame, points, group.scan), is_placed_by_hand=False, slack=SLACK
    )
    return Fit(prior, group.scan, group.method, points, start, prior.atlas.mesh_of(shape), shape)


def restarted(group: GroupFit) -> GroupFit:
    """The fit before refinement and corrections."""
    absent = [name for name, why in group.absent.items() if why == LEFT_OUT]
    return _group(
        group.prior, group.volume, group.method, group.landmarks, group.joint, group.shape, absent, group.is_reversed
    )


def _helped(group: GroupFit, volume: Volume) -> Steps[GroupFit]:
    """The detector says which way the contrast runs, and where the parts without landmarks are."""
    frame, detector = group.joint.frame, group.prior.joint.detector
    if detector is None or (detector.window and all(fit.start.is_placed_by_hand for fit in group.pieces)):
        return group
    size_mm, clicks = radius(group.shape), group.joint.clicks
    box = volume.box_around(frame.to_ras(group.shape), size_mm)
    seen: Sighting | None = None
    if all(volume.array[box].shape[axis] > 1 for axis in volume.axes):
        seen = yield from _or_nothing(sighting(volume.cropped(box), group.prior, frame))
    rows = group.prior.joint.atlas.n_vertices + clicks.indices
    if seen is None or np.median(length(seen.shape[rows] - clicks.points)) > _AGREEMENT * size_mm:
        return group
    return restarted(replace(group, shape=seen.shape, is_reversed=seen.is_reversed))


def _or_nothing(steps: Steps[Sighting | None]) -> Steps[Sighting | None]:
    """A scan that the detector refuses, such as MR for a prior of CT, is still fitted from its landmarks."""
    try:
        return (yield from steps)
    except ShapePriorError:
        return None


@one_blas_thread()
def _group(
    prior: GroupPrior,
    volume: Volume | None,
    method: str,
    landmarks: dict[str, Array],
    joint: Start,
    shape: Array,
    absent: Collection[str],
    is_reversed: bool = False,
) -> GroupFit:
    left_out = {part_named(prior, name): LEFT_OUT for name in ([absent] if isinstance(absent, str) else absent)}
    require(len(left_out) < len(prior.parts), "Every part is left out. Keep at least one.")
    scan = reversed_contrast(volume) if volume is not None and is_reversed else volume
    group = GroupFit(prior, volume, scan, method, landmarks, joint, shape, (), left_out, is_reversed)
    pieces = [_from_own_landmarks(piece, group) for piece in prior.pieces]

    def others_at(shape_of: Callable[[Piece], Array]) -> GroupFit:
        pairs = zip(prior.pieces, pieces, strict=True)
        return replace(group, pieces=tuple(fit or placed_at(piece, shape_of(piece), group) for piece, fit in pairs))

    group = others_at(lambda piece: shape_at(piece, shape[piece.rows], joint.frame))
    return others_at(expectation(group).shape_of) if any(pieces) and not all(pieces) else group


def _from_own_landmarks(piece: Piece, group: GroupFit) -> Fit | None:
    own = {name: group.landmarks[full] for name, full in piece.landmark_names.items() if full in group.landmarks}
    if len(own) < _ENOUGH:
        return None
    start = Start.of(piece.prior, group.joint.method, frame_of(piece, group.joint.frame), own, group.scan)
    return fit_of(start, group.scan, group.method, own, None)
