"""Adding a case to a prior, and taking it back."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import ShapePriorError, require
from ...io.cohort import Case
from ...io.paths import PathLike, quoted
from ...prior import SIDES, Growth, ModelCard, Prior
from ...progress import Progress, part_of, silent
from ..atlas import learn_atlas
from .newcomer import first_case, next_case, predicted_dice
from .shapes import with_shape
from .tuning import first_boundary, tuned

# However many scans taught a prior, a site's own must be able to move it.
_MOST_EARLIER_SCANS = 3
_N_RECENT = 5


def add_case(
    prior: Prior,
    image: PathLike,
    segmentation: PathLike,
    *,
    label: str | None = None,
    side: str | None = None,
    landmarks: PathLike | None = None,
    space: str | None = None,
    same_subject: bool = False,
    effort: float = 1.0,
    progress: Progress = silent,
) -> Prior:
    """A new prior that has learned one more case. From `any` or `any-2d`, it is a prior of that case's organ.

    `growth.predictions[-1]` of the result is the Dice that `prior` reached on the case, from simulated clicks.
    `same_subject` says that the prior's last case is of this person too, such as the other side.
    """
    require(isinstance(prior, Prior), f"{prior!r} is not a prior of one structure. Open one with load_prior.")
    require(side in (None, *SIDES), f"The side must be 'left' or 'right', not {side!r}.")
    require(0 < effort <= 100, f"The effort must be above 0 and at most 100, not {effort}.")
    require(
        landmarks is None or not prior.is_general,
        "A prior that starts from no anatomy has extreme points for landmarks. For your own, use 'train'.",
    )
    points = None if landmarks is None else Path(landmarks)
    case = Case("", "", Path(segmentation), Path(image), points, side=side, label=label, space=space)
    growth, card = prior.growth or Growth(), ModelCard(0, 0, 0) if prior.is_general else prior.card
    rng = np.random.default_rng(card.n_cases)
    progress("Matching the case", 0.0)
    try:
        one, protocol = first_case(prior, case, rng) if prior.is_general else (next_case(prior, case), prior.protocol)
    except ShapePriorError as error:
        raise ShapePriorError(f"Cannot add {quoted(segmentation)}. {error}") from None
    predictions = (*growth.predictions, predicted_dice(prior, one.specimen))

    progress("Learning the shape", 0.15)
    if prior.is_general:
        atlas = learn_atlas([one], rng)
        n_copies, starts = len(atlas.shapes) - 1, atlas.model
    else:
        (atlas, n_copies), starts = with_shape(prior, one.shape, same_subject, rng), prior.atlas.model
    own = prior.boundary if prior.boundary and not prior.is_general else first_boundary(atlas, one)
    n_learned = min(card.n_images, len(growth.predictions) + _MOST_EARLIER_SCANS)
    learning = part_of(progress, 0.25, 1)
    boundary = tuned(own, atlas, starts.keeping(0.98), one, n_learned, protocol.paired, effort, rng, learning)

    n_subjects = max(card.n_subjects + (not same_subject), 1)
    card = ModelCard(card.n_cases + 1, n_subjects, card.n_images + 1, *_accuracy(predictions))
    earlier = replace(prior, growth=prior.growth and replace(prior.growth, earlier=None))
    return Prior(protocol, card, atlas, boundary, prior.detector, Growth(predictions, n_copies, earlier))


def take_back(prior: Prior) -> Prior:
    """The prior as it was before its last addition, with no trace of that case."""
    growth = prior.growth or Growth()
    require(growth.predictions, f"No case has been added to the {prior.protocol.name} prior.")
    if growth.earlier is None:
        raise ShapePriorError("Only the last addition can be taken back, and that has been done.")
    return growth.earlier


def _accuracy(predictions: tuple[float, ...]) -> tuple[str, dict[str, float]]:
    """What was measured before any addition no longer describes the prior."""
    recent = predictions[-_N_RECENT:]
    validation = f"Each of the last {len(recent)} added cases, from simulated clicks, just before it was learned."
    return validation, {"Dice before learning": round(float(np.mean(recent)), 4)}
