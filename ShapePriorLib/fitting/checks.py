"""Refusing input that no fit could be right for."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array, length, radius
from ..geometry.volume import Volume
from ..io.paths import listed
from ..io.prior_file import shipped_protocols
from ..io.space import swap_points
from ..prior import Prior, Protocol
from ..shape.outliers import screen
from .naming import are_numbered, simplified
from .start import Start
from .verdict import shape_is_plausible

# Wrong units are out by a factor of ten or more, and a newborn's organs are two fifths the length of an adult's.
_MOST_SCALE, _USUAL_SCALE = 5.0, 1.6
# Another order of unnamed points is believed once it is this much cheaper, in twice the log odds.
_ORDER_MARGIN = 6.0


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
    names, points = list(landmarks), np.array(list(landmarks.values()))
    _check_names(names, [str(label) for label in given], prior.protocol)
    gaps = length(points[:, None] - points) + np.diag(np.full(len(points), np.inf))
    first, second = np.unravel_index(gaps.argmin(), gaps.shape)
    require(
        gaps.min() > 1e-4 * np.median(gaps[np.isfinite(gaps)]),
        f"The landmarks {names[first]!r} and {names[second]!r} are at the same place. Move or clear one of them.",
    )
    inside = np.ones(len(points), bool) if volume is None else volume.contains(points)
    # One point far outside the scan makes any others look like the end of a line.
    judged = points[inside] if inside.sum() >= 3 and not _are_collinear(points[inside]) else points
    require(not _are_collinear(judged), f"The landmarks {', '.join(names)} lie on one line. Place another off it.")
    if volume is not None and (n_outside := np.count_nonzero(~inside)) > max(len(points) / 2, 2):
        outside = f"{n_outside} of the {len(points)} landmarks lie outside the scan."
        require(
            volume.contains(swap_points(points)).mean() <= 0.5,
            f"{outside} Swapping RAS and LPS would put them inside: correct the coordinate system in their file.",
        )
        if volume.has_spacing:
            _check_scale(points, np.array([prior.protocol.landmark_names.index(name) for name in names]), prior)
        raise ShapePriorError(f"{outside} Check that they were placed on this scan.")
    return points


def check_arrangement(start: Start, by_order: bool) -> None:
    protocol, clicks = start.prior.protocol, start.screening.clicks
    if clicks.has_scale:
        _check_scale(clicks.points, clicks.indices, start.prior)
    require(
        not by_order or _order_is_confirmed(start),
        f"The points have no landmark names, and taken in order they do not fit the {protocol.name} prior. Name them "
        f"or number them in this order: {', '.join(protocol.landmark_names)}.",
    )


def is_sound(start: Start, suspects: Collection[str]) -> bool:
    """Whether the trusted landmarks have a usual size and arrangement, and at most one but the suspects was dropped."""
    clicks = start.screening.clicks
    scale = _scale(clicks.points, clicks.indices, start.prior) if clicks.has_scale else 1.0
    n_dropped = len(set(start.dropped) - set(suspects))
    return 1 / _USUAL_SCALE < scale < _USUAL_SCALE and shape_is_plausible(start) and n_dropped <= 1


def _check_names(names: list[str], given: list[str], protocol: Protocol) -> None:
    wanted, labels = ", ".join(protocol.landmark_names), set(map(simplified, given))
    if len(names) < min(len(given), len(protocol.landmarks)):
        # Two lungs share half of their names, and the shared half alone would give a wrong outline.
        for name, other in shipped_protocols().items():
            theirs = labels & set(map(simplified, other.landmark_names))
            require(
                not (len(theirs) >= 3 and theirs > set(map(simplified, names))),
                f"These are landmarks of another anatomy, the {other.name}. Choose the prior {name!r}, or place those "
                f"of the {protocol.name} prior: {wanted}.",
            )
    if given and not names:
        numbered = f"Unnamed points are taken in order only if there are {len(protocol.landmarks)}. "
        raise ShapePriorError(
            f"None of the points ({listed(given)}) is a landmark of the {protocol.name} prior, which has {wanted}. "
            f"{numbered * are_numbered(given)}Rename them, or choose the prior for their anatomy."
        )
    require(
        len(names) >= 3,
        f"At least three landmarks are needed, and {len(names)} ({', '.join(names) or 'none'}) of the {protocol.name} "
        f"prior's are placed. It has {wanted}.",
    )


def _are_collinear(points: Array) -> bool:
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spreads[1] <= 2e-3 * spreads[0])


def _scale(points: Array, indices: Array, prior: Prior) -> float:
    return radius(points) / max(radius(prior.atlas.mean_landmarks[indices]), 1e-12)


def _check_scale(points: Array, indices: Array, prior: Prior) -> None:
    # A few close landmarks say little about size, so the limit is looser for them.
    scale, limit = _scale(points, indices, prior), _MOST_SCALE if len(indices) > 3 else 1.5 * _MOST_SCALE
    limit = max(limit, np.exp(5 * prior.atlas.click_model.scale_spread))
    require(
        1 / limit < scale < limit,
        f"The landmarks span {scale:.3g} times the usual size for the {prior.protocol.name} prior. Check their units, "
        "the scan's spacing and the choice of prior.",
    )


def _order_is_confirmed(start: Start) -> bool:
    """All points but one at most agree, and exchanging one with a near neighbour would not fit clearly better."""
    placed = start.placed
    count = len(placed.indices)
    # Some five of six shuffled points fit at some angle and size, so a point is forgiven only in a usual pose.
    upright = np.diagonal(start.screening.posterior.pose.rotation).min() > 0.8
    if not (count > 5 and upright and is_sound(start, ()) if start.dropped else shape_is_plausible(start)):
        return False
    nearest = length(placed.points[:, None] - placed.points).argsort(axis=1)[:, 1:3]
    for first, second in {tuple(sorted((one, other))) for one in range(count) for other in nearest[one].tolist()}:
        points = placed.points.copy()
        points[[first, second]] = points[[second, first]]
        if screen(start.prior.atlas, replace(placed, points=points)).cost < start.screening.cost - _ORDER_MARGIN:
            return False
    return True
