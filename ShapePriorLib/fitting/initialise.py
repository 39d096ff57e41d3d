"""From landmarks to a first shape."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

from ..blas import one_blas_thread
from ..errors import require
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..prior import SIDES, Prior
from .checks import check_arrangement, check_placement, check_volume, is_sound
from .extremes import by_direction
from .fit import Fit
from .methods import DEFAULT_METHOD, method_named
from .naming import match_landmarks
from .start import Start

# The side is settled once one is this much cheaper, in twice the log odds.
SIDE_MARGIN = 12.0


@one_blas_thread()
def initialise(
    landmarks: Mapping[str, Any],
    prior: Prior,
    volume: Volume | None = None,
    method: str | None = None,
    side: str | None = None,
) -> Fit:
    """Infer a shape from three or more named RAS points. The volume's voxels are not read."""
    require(isinstance(prior, Prior), f"{prior!r} is not a prior. Open one with load_prior.")
    require(isinstance(landmarks, Mapping), "Landmarks must map names to RAS points. Open a file with read_landmarks.")
    method = DEFAULT_METHOD if method is None else method
    match = match_landmarks(by_direction(landmarks, prior, volume), prior.protocol.landmark_names)
    check_volume(volume, prior)
    points = check_placement(match.points, list(landmarks), prior, volume)
    frame = Frame.of_points(points, prior.dimension) if volume is None else Frame.of_volume(volume)
    frames, chosen = frames_for(frame, prior, side, volume), method_named(method)

    def starts_without(dropped: Collection[str]) -> list[Start]:
        starts = (Start.of(prior, chosen, one, match.points, volume, dropped) for one in frames)
        return sorted(starts, key=lambda start: start.screening.cost)

    starts = starts_without(())
    outside = [] if volume is None else list(compress(match.points, ~volume.contains(points)))
    if 0 < len(outside) <= len(points) - 3 and not is_sound(starts[0], outside):
        # Two wild landmarks hide each other from the screening, but the scan's border gives them away.
        inside = starts_without(outside)
        starts = inside if is_sound(inside[0], outside) else starts
    best, other = starts[0], starts[-1]
    check_arrangement(best, match.by_order)
    unknown = not best.is_oriented and prior.protocol.paired and side is None
    doubtful = best is not other and (unknown or best.lead_over(other) < SIDE_MARGIN)
    fit = fit_of(best, volume, method, match.points, other if doubtful else None)
    return replace(fit, named_side=side)


def fit_of(start: Start, volume: Volume | None, method: str, landmarks: dict[str, Any], rival: Start | None) -> Fit:
    shape = start.inference.shape
    surface = start.prior.atlas.mesh_of(shape)
    return Fit(start.prior, volume, method, landmarks, start, surface, shape, rival, outliers=start.misplaced)


def frames_for(frame: Frame, prior: Prior, side: str | None, volume: Volume | None = None) -> list[Frame]:
    """The frames to try: as stored, and mirrored if the prior is paired or the scan itself may be."""
    protocol = prior.protocol
    require(side in (None, *SIDES), f"The side must be 'left' or 'right', not {side!r}.")
    require(
        protocol.paired or prior.is_general or side in (None, protocol.side),
        f"The {protocol.name} prior is not paired, so it cannot be fitted to the {side} side. Leave the side out.",
    )
    if volume is not None and not volume.has_orientation and not prior.is_general:
        return [frame, frame.mirrored()]
    if not protocol.paired:
        return [frame]
    return [frame, frame.mirrored()] if side is None else [frame if side == protocol.side else frame.mirrored()]
