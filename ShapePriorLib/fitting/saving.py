"""Whether a fit may be saved, and what its file says of it."""

from typing import TYPE_CHECKING

from ..geometry.volume import Volume
from ..io.outputs import save_result
from ..io.paths import PathLike

if TYPE_CHECKING:
    from .fit import Fit


def refusal(fit: "Fit", to_give_side: str, to_insist: str) -> str:
    """Why a fit is not written unless asked for, if so. The remedies are in the words of the caller's interface."""
    if fit.verdict.reasons:
        return (
            f"The fit is not supported, so it is not saved. {' '.join(fit.verdict.reasons)} "
            f"Check the landmarks, the scan and the prior, or {to_insist} to save it anyway."
        )
    if fit.side_doubtful:
        return (
            "The fit's side is in doubt, so it is not saved: left and right fit nearly as well. "
            f"Add a landmark or {to_give_side}, or {to_insist} to save it without a side."
        )
    return ""


def name_of(fit: "Fit") -> str:
    """The segment's name, without a side that is in doubt."""
    return f"{fit.prior.protocol.name.capitalize()} (side in doubt)" if fit.side_doubtful else fit.segment_name


def save_fit(fit: "Fit", path: PathLike, like: Volume | None) -> None:
    """Write a fit whatever its verdict, which a Slicer segmentation records."""
    name = name_of(fit) + " (not supported)" * bool(fit.verdict.reasons)
    tags = {"ShapePrior.Verdict": fit.verdict.state, "ShapePrior.Reasons": " ".join(fit.verdict.reasons)}
    if fit.verdict.reasons or fit.side_doubtful:
        tags["Segmentation.Status"] = "flagged"
    side = None if fit.side_doubtful else fit.side
    save_result(path, fit.mesh, like, fit.prior.protocol, name, side, {"Uncertainty": fit.uncertainty_mm}, tags)
