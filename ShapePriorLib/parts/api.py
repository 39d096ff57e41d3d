"""The package's public calls, which take a prior or a fit of one structure or of several."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..boundary.votes import Evidence
from ..errors import require
from ..fitting import correct as correction
from ..fitting import detect
from ..fitting import initialise as initialisation
from ..fitting import refine as refinement
from ..fitting import segment as segmentation
from ..fitting.correct import Points
from ..fitting.fit import Fit
from ..geometry.arrays import Array
from ..geometry.volume import Volume
from ..prior import Prior
from ..steps import finish
from .correct import correct_parts, revise_parts
from .fit import GroupFit
from .prior import GroupPrior
from .refine import refine_parts
from .segment import segmenting
from .start import initialise_parts


def segment(
    volume: Volume | None,
    landmarks: Mapping[str, Any] | None,
    prior: Prior | GroupPrior,
    method: str | None = None,
    refine: bool = True,
    side: str | None = None,
    corrections: Points = (),
    image_weight: float = 0.5,
    *,
    inside: Points = (),
    outside: Points = (),
    absent: Collection[str] = (),
) -> Fit | GroupFit:
    """Fit a prior to named RAS landmarks, refine it against the volume, and meet the corrections.

    The surface passes through `corrections`, and has the points `inside` and `outside` on those sides. With
    `refine=False` only the points are used, and `volume` may be None. `side` forces the side of a paired organ.
    With `landmarks` None they are detected. `absent` names parts to leave out of a prior of several.
    """
    check_options(prior, side, absent)
    if isinstance(prior, GroupPrior):
        fit = finish(segmenting(volume, landmarks, prior, method, refine, image_weight, absent))
        return revise_parts(fit, corrections, inside, outside)
    if landmarks is None and volume is not None:
        landmarks = detect.detect_landmarks(volume, prior, side)
    points = {} if landmarks is None else landmarks
    return segmentation.segment(
        volume, points, prior, method, refine, side, corrections, image_weight, inside=inside, outside=outside
    )


def detect_landmarks(
    volume: Volume, prior: Prior | GroupPrior, side: str | None = None, near: Any = None
) -> dict[str, Array]:
    """Find the organ, and return all of the prior's landmarks as RAS points. Raises if the organ is not there.

    For a paired prior, `side` picks the side; without it the clearer one is returned. `near` is a RAS point
    inside the organ, with which any prior of an anatomy can find it. Of several parts, those that are found count.
    """
    check_options(prior, side)
    if isinstance(prior, GroupPrior):
        return finish(segmenting(volume, None, prior, near=near)).predicted_landmarks
    return detect.detect_landmarks(volume, prior, side, near)


def initialise(
    landmarks: Mapping[str, Any],
    prior: Prior | GroupPrior,
    volume: Volume | None = None,
    method: str | None = None,
    side: str | None = None,
) -> Fit | GroupFit:
    """Infer a shape from three or more named RAS points. The volume's voxels are not read."""
    check_options(prior, side)
    if isinstance(prior, GroupPrior):
        return initialise_parts(landmarks, prior, volume, method)
    return initialisation.initialise(landmarks, prior, volume, method, side)


def refine(
    fit: Fit | GroupFit, image_weight: float = 0.5, evidence: Evidence | None = None
) -> Iterator[Fit | GroupFit]:
    """Yield a fit for each step, continuing from `fit.step`. The last is `finished`; a finished fit begins again.

    `image_weight` runs from 0, which keeps to the shapes that the method allows, to 1, which follows the image.
    """
    if isinstance(fit, GroupFit):
        require(evidence is None, "Each of several parts is refined by its own network. Leave `evidence` out.")
        return refine_parts(fit, image_weight)
    return refinement.refine(fit, image_weight, evidence)


def correct(fit: Fit | GroupFit, point: Any, kind: str = "surface", part: str | None = None) -> Fit | GroupFit:
    """Add a RAS point, or a list of them, that the surface must pass through or that is "inside" or "outside" it.

    Earlier corrections hold, unless a new one contradicts them. Of several parts, it is for `part`, or the nearest.
    """
    if isinstance(fit, GroupFit):
        return correct_parts(fit, point, kind, part)
    require(part is None, "This fit is of one structure. Leave the part out.")
    return correction.correct(fit, point, kind)


def revise(fit: Fit | GroupFit, corrections: Points = (), inside: Points = (), outside: Points = ()) -> Fit | GroupFit:
    """The fit with these corrections in place of its own. Its refinement is kept."""
    if isinstance(fit, GroupFit):
        return revise_parts(fit, corrections, inside, outside)
    return correction.revise(fit, corrections, inside, outside)


def check_options(prior: Prior | GroupPrior, side: str | None, absent: Collection[str] = ()) -> None:
    """Refuse what only the other kind of prior takes."""
    if isinstance(prior, GroupPrior):
        require(side is None, f"The {prior.protocol.name} prior's parts each have their side. Leave the side out.")
    else:
        require(not absent, "Only a prior of several parts can have one absent.")
