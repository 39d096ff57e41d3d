"""Whether a fit deserves to be believed."""

from dataclasses import dataclass
from math import log

from scipy.special import chdtri

from ..prior import Prior
from .start import Start

_LEAST_SUPPORT = 1.0
_MOST_SCALE_SPREADS = 5.0


SUPPORTED, NOT_SUPPORTED, NOT_CHECKED = "supported", "not supported", "not checked"


@dataclass(frozen=True)
class Verdict:
    """The reasons, as sentences, to distrust a fit. `unchecked` says why the image was not judged, if it was not."""

    reasons: tuple[str, ...] = ()
    unchecked: str = ""

    @property
    def state(self) -> str:
        return NOT_SUPPORTED if self.reasons else NOT_CHECKED if self.unchecked else SUPPORTED

    @property
    def supported(self) -> bool:
        return self.state == SUPPORTED

    def __str__(self) -> str:
        return self.state if self.supported else f"{self.state}: {' '.join(self.reasons) or self.unchecked}"


def shape_is_plausible(start: Start) -> bool:
    count, dimension = start.screening.clicks.points.shape
    freedom = max(count * dimension - (dimension * (dimension + 1) // 2 + 1), 1)
    return bool(start.screening.posterior.misfit < 1.5 * chdtri(freedom, 1e-4))


def judge(prior: Prior, start: Start, support: float | None, outliers: tuple[str, ...]) -> Verdict:
    """`support` is the boundary model's log odds for a finished fit, or None if the image has not been heard."""
    protocol, reasons = prior.protocol, []
    if not shape_is_plausible(start) or len(outliers) > max(len(start.placed.indices) / 3, 1):
        reasons.append(f"The landmarks are not arranged like those of any {protocol.name} that the prior knows.")
    scale = start.screening.posterior.pose.scale
    if start.placed.has_scale and abs(log(scale)) > _MOST_SCALE_SPREADS * prior.atlas.click_model.scale_spread:
        reasons.append(f"The landmarks span {scale:.1f} times the size of the usual {protocol.name}.")
    if support is not None and support < _LEAST_SUPPORT:
        modality = f" in {protocol.modality}" if protocol.modality else ""
        reasons.append(f"The image under the outline does not look like the {protocol.name}{modality}.")
    # A scan around the origin holds the landmarks either way, and only its image can vouch for a half turn.
    if (reasons or support is None) and start.screening.posterior.pose.rotation.diagonal()[:2].max() < -0.8:
        reasons.append("The landmarks are turned half way round, as when RAS and LPS are swapped.")
    unchecked = "The outline has not been refined against the image."
    if prior.boundary is None:
        unchecked = "This prior knows shapes only, and cannot judge an image."
    return Verdict(tuple(reasons), unchecked if support is None else "")
