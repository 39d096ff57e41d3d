"""The whole job in one call."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from ..geometry.volume import Volume
from ..prior import Prior
from . import refine as refinement
from .correct import Points, revise
from .fit import Fit
from .initialise import initialise


def segment(
    volume: Volume | None,
    landmarks: Mapping[str, Any],
    prior: Prior,
    method: str | None = None,
    refine: bool = True,
    side: str | None = None,
    corrections: Points = (),
    image_weight: float = 0.5,
    *,
    inside: Points = (),
    outside: Points = (),
) -> Fit:
    """Fit a prior to named RAS landmarks, refine it against the volume, and meet the corrections.

    The surface passes through `corrections`, and has the points `inside` and `outside` on those sides. With
    `refine=False` only the points are used, and `volume` may be None. `side` forces the side of a paired organ.
    """
    fit = initialise(landmarks, prior, volume, method, side)
    if refine:
        fit = deque(refinement.refine(fit, image_weight), maxlen=1)[0]
    return revise(fit, corrections, inside, outside)
