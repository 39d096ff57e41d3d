"""The whole job for several parts, in one call or step by step."""

from collections.abc import Collection, Mapping
from typing import Any

from ..geometry.volume import Volume
from ..steps import Steps, spanning
from .fit import GroupFit
from .prior import GroupPrior
from .refine import refine_parts
from .start import initialise_parts, not_found, starting
from .verdict import NOT_FOUND


def segmenting(
    volume: Volume | None,
    landmarks: Mapping[str, Any] | None,
    prior: GroupPrior,
    method: str | None = None,
    refine: bool = True,
    image_weight: float = 0.5,
    absent: Collection[str] = (),
    near: Any = None,
) -> Steps[GroupFit]:
    """Fit every part, in short steps that each yield the share that is done. With `landmarks` None, find them first."""
    if landmarks is not None and (volume is None or not refine):
        fit = initialise_parts(landmarks, prior, volume, method, absent)
    else:
        fit = yield from spanning(starting(volume, landmarks, prior, method, absent, near), 0, 0.3)
    for fit in refine_parts(fit, image_weight) if refine else ():  # noqa: B020
        yield 0.3 + 0.7 * fit.step / fit.n_steps
    if landmarks is None and sum(why == NOT_FOUND for why in fit.absent.values()) > len(fit.parts):
        raise not_found(prior)
    return fit
