"""Whether a fit deserves to be believed."""

from dataclasses import dataclass, replace
from math import log

from scipy.special import chdtri

from ..boundary.calibration import Limits
from .findings import Findings
from .regions import Region
from .start import Start

SUPPORTED, NOT_SUPPORTED, NOT_CHECKED = "supported", "not supported", "not checked"
_MOST_SCALE_SPREADS = 5.0
# In log odds beyond the least.
AMPLE_SUPPORT = 3.5
# Repairing a mask is what is asked for, until it is no longer that mask.
_MOST_REPAIRED = 0.6


@dataclass(frozen=True)
class Verdict:
    """The `reasons`, as sentences, to distrust a fit, and `notes` on what else a user should know.

    `unchecked` says why the image was not judged, if it was not. `regions` are where the outline is the shape model's
    guess, largest first. `quality` is the Dice that the fit expects of itself, for sorting: 0 if it is off the organ.
    """

    reasons: tuple[str, ...] = ()
    unchecked: str = ""
    notes: tuple[str, ...] = ()
    regions: tuple[Region, ...] = ()
    quality: float | None = None

    @property
    def state(self) -> str:
        return NOT_SUPPORTED if self.reasons else NOT_CHECKED if self.unchecked else SUPPORTED

    @property
    def supported(self) -> bool:
        return self.state == SUPPORTED

    def __str__(self) -> str:
        said = " ".join((*(self.reasons or filter(None, [self.unchecked])), *self.notes))
        return f"{self.state}: {said}" if said else self.state


def shape_is_plausible(start: Start) -> bool:
    count, dimension = start.screening.clicks.points.shape
    freedom = max(count * dimension - (dimension * (dimension + 1) // 2 + 1), 1)
    return bool(start.screening.posterior.misfit < 1.5 * chdtri(freedom, 1e-4))


def judge(
    start: Start,
    findings: Findings | None,
    limits: Limits,
    outliers: tuple[str, ...],
    regions: tuple[Region, ...],
    error: float,
    repairs: bool,
    n_unmet: int,
) -> Verdict:
    """`findings` are those of a finished fit, and `error` the share of its size that it expects to have misplaced."""
    protocol, support = start.prior.protocol, findings.support if findings else None
    reasons, notes = _of_landmarks(start, outliers) if not start.prior.is_general else ([], [])
    guessed = sum(region.share for region in regions)
    if support is not None and support < limits.support:
        modality = f" in {protocol.modality}" if protocol.modality and not (findings and findings.general) else ""
        reasons.append(f"The image under the outline does not look like the {protocol.name}{modality}.")
    elif regions:
        cause = "The mask has what no such organ has" if repairs else "The image does not show the organ everywhere"
        sentence = f"{cause}, so the outline is the shape model's guess for {' and '.join(map(str, regions[:3]))}."
        # Two weak signs add up: the less the rest looks like the organ, the less of it may be guessed.
        allowed = limits.guessed * (1 if support is None else min((support - limits.support) / AMPLE_SUPPORT, 1))
        (reasons if guessed > (_MOST_REPAIRED if repairs else allowed) else notes).append(sentence)
    if support is not None and error > limits.error and not reasons and not repairs:
        reasons.append(f"The edges are too unclear: about {error:.0%} of the outline's size may be misplaced.")
    # A scan around the origin holds the landmarks either way, and only its image can vouch for a half turn.
    turned = start.is_oriented and start.screening.posterior.pose.rotation.diagonal()[:2].max() < -0.8
    if turned and start.is_placed_by_hand and (reasons or support is None or (findings and findings.general)):
        reasons.append("The landmarks are turned half way round, as when RAS and LPS are swapped.")
    if findings and findings.general and start.prior.boundary is not None and not start.prior.is_general:
        kind = "CT in Hounsfield units" if start.prior.boundary.window else protocol.modality or "the kind of scan"
        notes.append(f"The scan is not {kind} as this prior learned it, so the general network found the edges.")
    if n_unmet:
        notes.append(f"{n_unmet} of the corrections cannot be met together with the others. Remove or move them.")
    verdict = Verdict(tuple(reasons), "", tuple(notes), regions)
    if support is None:
        return replace(verdict, unchecked="The outline has not been refined against the image.")
    return replace(verdict, quality=round(max(1 - (error + guessed) / 2, 0.0), 3) * (support >= limits.support))


def _of_landmarks(start: Start, outliers: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Reasons and notes. Organs grow, so one that is smaller than the cohort's is no fault."""
    name, reasons, notes = start.prior.protocol.name, list[str](), list[str]()
    if not shape_is_plausible(start) or len(outliers) > max(len(start.placed.indices) / 3, 1):
        reasons.append(f"The landmarks are not arranged like those of any {name} that the prior knows.")
    scale = start.screening.posterior.pose.scale
    if start.placed.has_scale and abs(log(scale)) > _MOST_SCALE_SPREADS * start.prior.atlas.click_model.scale_spread:
        (reasons if scale > 1 else notes).append(f"The landmarks span {scale:.1f} times the size of the usual {name}.")
    return reasons, notes
