"""The whole of training: from a list of cases to a validated prior on disk."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from joblib import effective_n_jobs

from ..errors import require
from ..io.atomic import require_replaceable
from ..io.cohort import Case, read_cohort
from ..io.paths import PathLike, quoted, require_suffix
from ..io.prior_file import SUFFIX, save_prior
from ..prior import Prior, Protocol
from ..progress import Progress, part_of, silent
from .calibration import with_own_fits, with_support_limit
from .cohort.folds import cohort_folds
from .correspondence.carrying import MeanLandmarks
from .correspondence.shown_means import keep_mean
from .learn import Settings, learn_prior
from .preparation import Prepared, prepare, without
from .review import LEFT_OUT, Review, save_review
from .scoring import calibrated, with_card
from .validation import Fold, load_folds, training_folds
from .workspace import Workspace, work_folder_of

DEFAULT_NAME = "organ"
_FOLD_EFFORTS = {"quick": 0.25, "full": 1.0, "none": 0.0}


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
    fold_effort = 0.0 if folds else _FOLD_EFFORTS[validation] * settings.effort
    kept = without(cases, exclude)
    preparing, learning, waiting, scoring = _stages(kept, settings.effort, fold_effort, validation != "none", progress)
    if validation != "none":
        cohort_folds(kept)  # Refuses a subject in two folds now, not after the learning.

    prepared = _prepared(cases, protocol, settings, workspace, exclude, mean_landmarks, preparing)
    reviewed(prepared.review)
    if fold_effort:
        # The card's figures start from clicks, so the folds need no detector.
        quick = validation == "quick"
        lighter = replace(settings, effort=fold_effort, detector=False, thorough=settings.thorough and not quick)
        with training_folds(prepared, lighter, workspace) as wait:
            prior = learn_prior(prepared.cases, prepared.protocol, settings, learning)
            trained = wait(waiting)
        prior = assessed(prior, prepared, trained, quick, scoring)
    else:
        given = load_folds(prepared, folds) if folds else "it was turned off."
        prior = learn_prior(prepared.cases, prepared.protocol, settings, learning)
        prior = assessed(prior, prepared, given, False, scoring)
    if output is not None:
        progress("Saving", 1.0)
        save_prior(prior, output)
    return Training(prior, prepared.review)


def assessed(prior: Prior, prepared: Prepared, folds: list[Fold] | str, quick: bool, progress: Progress) -> Prior:
    """The prior calibrated on the folds and with their accuracy on its card or, given a reason instead, with that."""
    if isinstance(folds, str):
        return replace(prior, card=replace(prior.card, validation=f"Not cross-validated: {folds}"))
    notes = ["Each fold's prior was trained with a quarter of this one's effort."] * (quick and bool(prior.boundary))
    if count := len(prepared.review.with_status(LEFT_OUT)):
        notes.append(f"Cases that were left out ({count}) are not counted.")
    tuned, folds = calibrated(prior, folds, part_of(progress, 0, 0.6), quick)
    prior = tuned or prior
    if quick:
        prior = with_own_fits(prior, [case.specimen for case in prepared.cases])
        # Else the folds' weak support would send each fit through trials that the prior itself is spared.
        folds = [replace(fold, prior=with_support_limit(fold.prior, 0.0)) for fold in folds]
    return with_card(prior, folds, " ".join(notes), part_of(progress, 0.6, 1))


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
    return Workspace(None if work is None else Path(work).absolute())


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
        keep_mean(prepared.review, workspace.folder)
        save_review(prepared.review, workspace.folder)
    return prepared


def _stages(cases: list[Case], effort: float, fold_effort: float, scored: bool, progress: Progress) -> list[Progress]:
    """The progress of preparing, learning, waiting for the folds and scoring, each as long as it usually takes."""
    count, n_images = len(cases), sum(case.image is not None for case in cases)

    def matching(share: float) -> float:
        return share * count + min(share * count, 24)

    def learning(share: float, effort: float) -> float:
        return 5 + effort * (110 + 40 * np.sqrt(min(share * n_images, 400))) * bool(n_images)

    folds = 3 * (matching(2 / 3) + learning(2 / 3, fold_effort))
    # Given a second core, the folds are trained while the prior is.
    waiting = max(folds * bool(fold_effort) - 0.6 * learning(1, effort) * (effective_n_jobs(None) > 1), 0)
    preparing = 40 + matching(1) + 0.4 * count  # Starting the workers takes as long as matching 20 cases.
    ends = np.cumsum([0, preparing, learning(1, effort), waiting, (n_images or count / 4) * scored])
    return [part_of(progress, start, stop) for start, stop in pairwise(ends / ends[-1])]
