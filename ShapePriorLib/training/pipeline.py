"""The whole of training: from a list of cases to a validated prior on disk."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import ShapePriorError, require
from ..io.atomic import require_replaceable
from ..io.cohort import Case, read_cohort
from ..io.paths import PathLike, quoted, require_suffix
from ..io.prior_file import SUFFIX, save_prior
from ..prior import Prior, Protocol
from ..progress import Progress, part_of, silent
from .carrying import MeanLandmarks
from .folds import cohort_folds
from .learn import FEWEST_CASES, FEWEST_IMAGES, Settings, learn_prior
from .preparation import Prepared, matched_in, prepare
from .review import EXCLUDED, Review, save_review
from .validation import Fold, load_folds, split, with_validation
from .workspace import Workspace, work_folder_of

DEFAULT_NAME = "organ"
_FOLD_EFFORTS = {"quick": 0.25, "full": 1.0, "none": 0.0}
_QUICK_NOTE = "Each fold's prior was trained with a quarter of this one's effort."


@dataclass(frozen=True, eq=False)
class Training:
    """A new prior, and what became of each case. Only the review holds case names."""

    prior: Prior
    review: Review


def train(
    cases: Sequence[Case] | PathLike,
    protocol: Protocol | None = None,
    settings: Settings | None = None,
    *,
    output: PathLike | None = None,
    work: PathLike | None = None,
    exclude: Collection[str] = (),
    mean_landmarks: MeanLandmarks | None = None,
    validation: str = "quick",
    folds: PathLike | None = None,
    progress: Progress = silent,
    reviewed: Callable[[Review], None] = lambda review: None,
) -> Training:
    """Train on some cases or a cohort table, and save the prior to `output`, if given, once it is complete.

    `work`, by default a folder beside `output`, keeps the quality table, the surfaces and the meshes for the next run.
    `folds` is a folder of fold priors to validate with, instead of training them. `reviewed` is called before learning.
    """
    require(validation in _FOLD_EFFORTS, f"Validation is 'quick', 'full' or 'none', not {quoted(validation)}.")
    require(folds is None or validation != "none", "Saved folds are for validation, which is turned off. Drop one.")
    cases, settings, workspace = _listed(cases), settings or Settings(), workspace_for(output, work)
    fold_effort = _FOLD_EFFORTS[validation] * settings.effort
    stages = _stages(cases, settings.effort, 0 if folds else fold_effort, validation != "none", progress)
    if validation != "none":
        cohort_folds(cases)  # Refuses a subject in two folds now, not after the learning.

    prepared = _prepared(cases, protocol, settings, workspace, exclude, mean_landmarks, stages[0])
    reviewed(prepared.review)
    given = None if folds is None else _saved_folds(prepared, folds)
    prior = learn_prior(prepared.cases, prepared.protocol, settings, stages[1])
    if given is not None:
        prior = with_validation(prior, given, "", stages[3])
    elif validation == "none":
        prior = _unvalidated(prior, "Not cross-validated.")
    elif trained := _trained_folds(prepared, replace(settings, effort=fold_effort), workspace, stages[2]):
        notes = [_QUICK_NOTE] * (validation == "quick" and prior.boundary is not None)
        if count := len(prepared.review.cases) - len(prepared.cases):
            notes.append(f"{count} more cases were excluded or left out, and are not counted.")
        prior = with_validation(prior, trained, " ".join(notes), stages[3])
    else:
        prior = _unvalidated(prior, "Not cross-validated: a fold would have had too few cases or images.")
    if output is not None:
        save_prior(prior, output)
    progress("Done", 1.0)
    return Training(prior, prepared.review)


def check_cases(
    cases: Sequence[Case] | PathLike,
    protocol: Protocol | None = None,
    settings: Settings | None = None,
    *,
    output: PathLike | None = None,
    work: PathLike | None = None,
    exclude: Collection[str] = (),
    mean_landmarks: MeanLandmarks | None = None,
    progress: Progress = silent,
) -> Review:
    """The first part of `train`, up to the quality table and the mean shape. A later `train` starts from there."""
    workspace = workspace_for(output, work)
    return _prepared(
        _listed(cases), protocol, settings or Settings(), workspace, exclude, mean_landmarks, progress
    ).review


def workspace_for(output: PathLike | None, work: PathLike | None) -> Workspace:
    """Where a run keeps its work. An output that cannot be written is refused now, not after the training."""
    if output is not None:
        require_suffix(output, (SUFFIX,), "write a prior to")
        require_replaceable(output)
        work = work or work_folder_of(output)
    return Workspace(None if work is None else Path(work))


def _listed(cases: Sequence[Case] | PathLike) -> list[Case]:
    return list(cases) if isinstance(cases, Sequence) and not isinstance(cases, str) else read_cohort(cases)


def _prepared(
    cases: list[Case],
    protocol: Protocol | None,
    settings: Settings,
    workspace: Workspace,
    exclude: Collection[str],
    placed: MeanLandmarks | None,
    progress: Progress,
) -> Prepared:
    # No file or folder lends the prior its name, since any of them may be a patient's.
    prepared = prepare(cases, protocol or Protocol(DEFAULT_NAME), settings, workspace, exclude, placed, progress)
    if workspace.folder is not None:
        save_review(prepared.review, workspace.folder)
    return prepared


def _stages(cases: list[Case], effort: float, fold_effort: float, scored: bool, progress: Progress) -> list[Progress]:
    """The progress of preparing, learning, training the folds and scoring, each as long as it usually takes."""
    count, n_images = len(cases), sum(case.image is not None for case in cases)

    def matching(share: float) -> float:
        return share * count + min(share * count, 24)

    def learning(share: float, effort: float) -> float:
        return 10 + 30 * effort * np.sqrt(min(share * n_images, 400))

    folds = 3 * (matching(2 / 3) + learning(2 / 3, fold_effort)) * bool(fold_effort)
    ends = np.cumsum([0, matching(1) + 0.4 * count, learning(1, effort), folds, (n_images or count / 4) * scored])
    return [
        part_of(progress, start, stop) for start, stop in zip(ends[:-1] / ends[-1], ends[1:] / ends[-1], strict=True)
    ]


def _trained_folds(prepared: Prepared, settings: Settings, workspace: Workspace, progress: Progress) -> list[Fold]:
    """Each fold gets a template of its own, which is kept like the main one. Empty if the cohort is too small."""
    used = {case.specimen.case.name: case.specimen for case in prepared.cases}
    parts, folds = split(prepared.opened), []
    fewest_images = FEWEST_IMAGES * (sum(one.image is not None for one in used.values()) >= FEWEST_IMAGES)
    for kept, _ in parts.values():
        taught = [used[one.case.name] for one in kept if one.case.name in used]
        if len(taught) < FEWEST_CASES or sum(one.image is not None for one in taught) < fewest_images:
            return []
    for done, (number, (kept, held_out)) in enumerate(parts.items()):
        report = part_of(progress, done / len(parts), (done + 1) / len(parts), f"Fold {done + 1} of {len(parts)}: ")
        try:
            matched, _ = matched_in(workspace, f"fold{number}", prepared.key, kept, settings, part_of(report, 0, 0.5))
            cases = [replace(one, specimen=used[name]) for one in matched if (name := one.specimen.case.name) in used]
            prior = learn_prior(cases, prepared.protocol, settings, part_of(report, 0.5, 1))
        except ShapePriorError:
            return []
        folds.append(Fold(number, prior, [used[one.case.name] for one in held_out if one.case.name in used]))
    return folds


def _saved_folds(prepared: Prepared, folder: PathLike) -> list[Fold]:
    excluded = {case.name for case in prepared.review.with_status(EXCLUDED)}
    specimens = [one for one in prepared.opened.specimens if one.case.name not in excluded]
    folds = load_folds(replace(prepared.opened, specimens=specimens), folder)
    names = prepared.protocol.landmark_names
    require(
        names == prepared.opened.protocol.landmark_names
        and all(fold.prior.protocol.landmark_names == names for fold in folds),
        f"The folds in {quoted(folder)} have other landmarks than this prior. Validate without them.",
    )
    return folds


def _unvalidated(prior: Prior, why: str) -> Prior:
    return replace(prior, card=replace(prior.card, validation=why))
