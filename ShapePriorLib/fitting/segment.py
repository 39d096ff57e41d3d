"""The whole job in one call."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from ..geometry.volume import Volume
from ..prior import Prior
from . import refine as refinement
from .correct import correct
from .fit import Fit
from .initialise import initialise


def segment(
    volume: Volume | None,
    landmarks: Mapping[str, Any],
    prior: Prior,
    method: str | None = None,
    refine: bool = True,
    side: str | None = None,
    corrections: Iterable[Any] | Mapping[str, Any] = (),
    image_weight: float = 0.5,
) -> Fit:
    """Fit a prior to named RAS landmarks, refine it against the volume, then apply the corrections in order.

    With `refine=False` only the landmarks are used, and `volume` may be None. `side` forces the side of a paired organ.
    """
    fit = initialise(landmarks, prior, volume, method, side)
    if refine:
        fit = deque(refinement.refine(fit, image_weight), maxlen=1)[0]
    for point in corrections.values() if isinstance(corrections, Mapping) else corrections:
        fit = correct(fit, point)
    return fit
