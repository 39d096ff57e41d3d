"""Refusing input that no fit could be right for."""

from collections.abc import Mapping

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array, length, radius
from ..geometry.volume import Volume
from ..prior import Prior
from .start import Start
from .verdict import shape_is_plausible

_MOST_SCALE = 3.0


def check_volume(volume: Volume | None, prior: Prior) -> None:
    if volume is None:
        return
    require(isinstance(volume, Volume), f"{type(volume).__name__} is not a volume. Open a scan with read_volume.")
    kinds = {2: "a single image, such as a radiograph", 3: "a 3D scan"}
    require(
        volume.dimension == prior.dimension,
        f"The {prior.protocol.name} prior needs {kinds[prior.dimension]}, but this volume is "
        f"{' × '.join(map(str, volume.array.shape))} voxels.",
    )


def check_placement(landmarks: Mapping[str, Array], given: list[str], prior: Prior, volume: Volume | None) -> Array:
    """The `(c, 3)` points, once they are known to be enough, apart, off one line and mostly in the scan."""
    protocol, names = prior.protocol, list(landmarks)
    wanted = ", ".join(protocol.landmark_names)
    if given and not names:
        raise ShapePriorError(
            f"None of the points ({', '.join(map(repr, given[:6]))}) is a landmark of the {protocol.name} prior, which "
            f"has {wanted}. Rename them, or choose the prior for their anatomy."
        )
    require(
        len(names) >= 3,
        f"At least three landmarks are needed, and {len(names)} ({', '.join(names) or 'none'}) of the {protocol.name} "
        f"prior's are placed. It has {wanted}.",
    )
    points = np.array(list(landmarks.values()))
    gaps = length(points[:, None] - points) + np.diag(np.full(len(points), np.inf))
    first, second = np.unravel_index(gaps.argmin(), gaps.shape)
    require(
        gaps.min() > 1e-4 * radius(points),
        f"The landmarks {names[first]!r} and {names[second]!r} are at the same place. Move or clear one of them.",
    )
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    require(spreads[1] > 2e-3 * spreads[0], f"The landmarks {', '.join(names)} lie on one line. Place another off it.")
    if volume is not None and (outside := np.count_nonzero(~volume.contains(points))) > max(len(points) / 2, 2):
        swapped = volume.contains(points * [-1, -1, 1]).mean() > 0.5
        remedy = (
            "Swapping RAS and LPS would put them inside: correct the coordinate system of the landmark file."
            if swapped
            else "Check that they were placed on this scan."
        )
        raise ShapePriorError(f"{outside} of the {len(points)} landmarks lie outside the scan. {remedy}")
    return points


def check_arrangement(start: Start, by_order: bool) -> None:
    protocol, clicks = start.prior.protocol, start.screening.clicks
    scale = radius(clicks.points) / radius(start.prior.atlas.mean_landmarks[clicks.indices])
    # A few close landmarks say little about size, so the limit is looser for them.
    limit = _MOST_SCALE if len(clicks.indices) > 3 else 2 * _MOST_SCALE
    require(
        not clicks.has_scale or 1 / limit < scale < limit,
        f"The landmarks span {scale:.3g} times the usual size for the {protocol.name} prior. Check their units, the "
        "scan's spacing and the choice of prior.",
    )
    require(
        not by_order or (not start.dropped and shape_is_plausible(start)),
        f"The points have no landmark names, and taken in order they do not fit the {protocol.name} prior. Name them "
        f"or place them in this order: {', '.join(protocol.landmark_names)}.",
    )
