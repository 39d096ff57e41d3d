"""Training a prior of several parts: an ordinary training for each surface, and then the model that joins them."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...errors import ShapePriorError, require
from ...geometry.arrays import Array
from ...geometry.frame import Frame
from ...io.cohort import Case, read_cohort
from ...io.group_file import save_prior
from ...io.label_lists import Label
from ...io.paths import PathLike, quoted
from ...io.volumes import read_volume
from ...parts.prior import MOST_PIECES, GroupPrior, Part
from ...prior import Protocol
from ...progress import Progress, counted, part_of, silent
from ..learn import FEWEST_CASES, FEWEST_IMAGES, Settings
from ..pipeline import check_cases, train, workspace_for
from ..preparation import without
from ..review import USED, Review
from .detector import with_group_detector
from .joint import Draft, learn_group
from .labels import list_labels, parts_of
from .pieces import PieceCohort, split_part

DEFAULT_NAME = "structures"


@dataclass(frozen=True, eq=False)
class PieceReview:
    """One surface's review, with the work `folder` that holds its quality table."""

    name: str
    review: Review
    folder: Path


@dataclass(frozen=True, eq=False)
class GroupTraining:
    """A new prior, or None if the cases were only checked; and what became of each case for each surface."""

    prior: GroupPrior | None
    reviews: tuple[PieceReview, ...]


def train_parts(
    cases: Sequence[Case] | PathLike,
    parts: Sequence[Label] | None = None,
    protocol: Protocol | None = None,
    settings: Settings | None = None,
    *,
    output: PathLike | None = None,
    work: PathLike | None = None,
    exclude: Collection[str] = (),
    validation: str = "quick",
    check: bool = False,
    progress: Progress = silent,
    reviewed: Callable[[PieceReview], None] = lambda review: None,
) -> GroupTraining:
    """As `train`, for the labels `parts`, by default all that most cases have. `check` stops at the quality tables.

    The landmarks are each surface's extreme points. A case may lack a part.
    """
    cases = without(
        cases if isinstance(cases, Sequence) and not isinstance(cases, str) else read_cohort(cases), exclude
    )
    protocol, settings = protocol or Protocol(DEFAULT_NAME), settings or Settings()
    require(not protocol.side, "Each part has its own side, so the prior has none. Put it in the parts' names.")
    require(
        len(cases) >= FEWEST_CASES and len({case.subject for case in cases}) >= 3,
        f"A prior of several parts needs at least {FEWEST_CASES} cases from 3 subjects. Add cases.",
    )
    folder = workspace_for(output, work).folder
    found = list_labels(cases, part_of(progress, 0, 0.01))
    chosen = found.common if parts is None else parts
    named = parts_of(chosen, list(found.counts))
    with ExitStack() as stack:
        folder = folder or Path(stack.enter_context(TemporaryDirectory()))
        cohorts = _cohorts(cases, chosen, named, folder, part_of(progress, 0.01, 0.04))
        reviews, drafts = list[PieceReview](), list[Draft]()
        for number, (part, cohort, remarks) in enumerate(cohorts):
            start, stop = 0.04 + 0.88 * np.array([number, number + 1]) / len(cohorts)
            own = Protocol(cohort.name, (), protocol.modality, terminology=part.terminology, colour=part.colour)
            where, told = folder / f"surface-{number + 1}", part_of(progress, start, stop, f"{cohort.name}: ")
            report = partial(_report, cohort.name, where, remarks, reviews, reviewed)
            try:
                if check:
                    report(check_cases(cohort.cases, own, settings, work=where, progress=told))
                    continue
                alone = replace(settings, detector=False)
                done = train(
                    cohort.cases, own, alone, work=where, validation=validation, progress=told, reviewed=report
                )
            except ShapePriorError as error:
                raise ShapePriorError(f"The part {quoted(cohort.name)} cannot be learned. {error}") from None
            drafts.append(Draft(cohort.name, part.name, done.prior, _shapes(done.review), is_cavity=cohort.is_cavity))
    if check:
        return GroupTraining(None, tuple(reviews))
    prior = _joined(drafts, named, cases, protocol, settings, part_of(progress, 0.92, 1))
    if output is not None:
        progress("Saving", 1.0)
        save_prior(prior, output)
    return GroupTraining(prior, tuple(reviews))


def _cohorts(
    cases: list[Case], chosen: Sequence[Label], parts: list[Part], folder: Path, progress: Progress
) -> list[tuple[Part, PieceCohort, list[str]]]:
    found = []
    for label, part in counted(zip(chosen, parts, strict=True), len(parts), "Splitting the parts", progress):
        cohorts, remarks = split_part(cases, label.label, part.name, folder / f"masks-{part.value}")
        found += [(part, cohort, [] if number else remarks) for number, cohort in enumerate(cohorts)]
    require(
        len(found) <= MOST_PIECES,
        f"The parts have {len(found)} surfaces, and a prior may have {MOST_PIECES}. Choose fewer.",
    )
    return found


def _report(
    name: str,
    folder: Path,
    remarks: list[str],
    reviews: list[PieceReview],
    reviewed: Callable[[PieceReview], None],
    review: Review,
) -> None:
    require(
        not any(case.is_mirrored for case in review.cases),
        "The cases are of both sides, and a prior of several parts is never mirrored. Train on one side's cases.",
    )
    reviews.append(PieceReview(name, replace(review, remarks=(*remarks, *review.remarks)), folder))
    reviewed(reviews[-1])


def _shapes(review: Review) -> dict[str, Array]:
    """Each used case's vertices and landmarks, in the frame of its scan."""
    shapes = {
        case.name: np.vstack([case.vertices, case.landmarks])
        for case in review.with_status(USED)
        if case.vertices is not None and case.landmarks is not None
    }
    return {name: Frame.of_points(shape, review.mean.dimension).to_model(shape) for name, shape in shapes.items()}


def _joined(
    drafts: list[Draft],
    parts: list[Part],
    cases: list[Case],
    protocol: Protocol,
    settings: Settings,
    progress: Progress,
) -> GroupPrior:
    progress("Learning how the parts lie together", 0.0)
    rng, subjects = (
        np.random.default_rng(settings.seed),
        {case.name: case.subject for case in cases if not case.withhold},
    )
    group, shapes = learn_group(drafts, parts, protocol, subjects, rng)
    if settings.detector:
        scans = [(case, frame, shapes[case.name]) for case in cases if (frame := _frame_of_scan(case, shapes))]
        group = (
            with_group_detector(group, scans, settings.effort, rng, progress) if len(scans) >= FEWEST_IMAGES else group
        )
    cards = {draft.name: draft.prior.card for draft in drafts}
    accuracy = {
        f"Dice, {name}": card.accuracy.get("Dice after refinement", card.accuracy["Dice from landmarks alone"])
        for name, card in cards.items()
        if card.accuracy
    }
    said = next(iter(cards.values())).validation
    card = replace(
        group.card,
        n_images=max(card.n_images for card in cards.values()),
        validation=f"Each surface on its own. The first: {said}" if accuracy else said,
        accuracy=accuracy,
    )
    return replace(group, joint=replace(group.joint, card=card))


def _frame_of_scan(case: Case, shapes: dict[str, Array]) -> Frame | None:
    """None unless the case has an image that shows its parts."""
    if case.image is None or case.name not in shapes:
        return None
    try:
        volume = read_volume(case.image)
    except ShapePriorError:
        return None
    frame, shape = Frame.of_volume(volume), shapes[case.name]
    return frame if volume.dimension == shape.shape[1] and volume.contains(frame.to_ras(shape)).mean() > 0.5 else None
