"""The cross-validation behind a new prior's model card."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from joblib import Parallel, delayed

from ..errors import require
from ..io.paths import PathLike, quoted
from ..prior import Prior, Protocol
from ..progress import Progress, counted, silent
from .cohort.failures import FAILURES, described
from .cohort.specimens import Specimen
from .learn import FEWEST_CASES, FEWEST_IMAGES, Settings, learn_prior
from .preparation import Prepared, matched_in
from .review import EXCLUDED
from .validation import Fold, load_folds, split, with_validation
from .workspace import Workspace

_QUICK_NOTE = "Each fold's prior was trained with a quarter of this one's effort."


@contextmanager
def training_folds(
    prepared: Prepared, settings: Settings, workspace: Workspace
) -> Iterator[Callable[[Progress], list[Fold] | str]]:
    """Train the folds in joblib's workers while the block runs. Yields a function that waits for them.

    That function returns the folds, or why there are none.
    """
    used = {case.specimen.case.name: case.specimen for case in prepared.cases}
    parts = split(prepared.opened)

    def among(specimens: list[Specimen]) -> list[Specimen]:
        return [used[one.case.name] for one in specimens if one.case.name in used]

    if not all(_is_enough(among(kept), list(used.values())) for kept, _ in parts.values()):
        yield lambda progress: "a fold would have had too few cases or images."
        return
    jobs = Parallel(return_as="generator", pre_dispatch="all", batch_size=1)(
        delayed(_fold_prior)(f"fold{number}", kept, among(kept), prepared.key, prepared.protocol, settings, workspace)
        for number, (kept, _) in parts.items()
    )

    def wait(progress: Progress) -> list[Fold] | str:
        folds, priors = [], list(counted(jobs, len(parts), "Training the folds", progress))
        for (number, (_, held_out)), prior in zip(parts.items(), priors, strict=True):
            if isinstance(prior, str):
                return f"a fold could not be trained. {prior}"
            folds.append(Fold(number, prior, among(held_out)))
        return folds

    try:
        yield wait
    finally:
        # joblib warns of the jobs that an interruption leaves undone.
        with warnings.catch_warnings(action="ignore"):
            jobs.close()


def saved_folds(prepared: Prepared, folder: PathLike) -> list[Fold]:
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


def assessed(prior: Prior, prepared: Prepared, folds: list[Fold] | str, quick: bool, progress: Progress) -> Prior:
    """The prior with the folds' accuracy on its card or, given a reason in their place, with that."""
    if isinstance(folds, str):
        return replace(prior, card=replace(prior.card, validation=f"Not cross-validated: {folds}"))
    notes = [_QUICK_NOTE] * (quick and prior.boundary is not None)
    if count := len(prepared.review.cases) - sum(len(fold.held_out) for fold in folds):
        notes.append(f"Cases that were excluded or left out ({count}) are not counted.")
    return with_validation(prior, folds, " ".join(notes), progress)


def _is_enough(taught: list[Specimen], whole: list[Specimen]) -> bool:
    """A fold must be able to learn whatever the whole cohort does."""
    taught_images, whole_images = (sum(one.image is not None for one in some) for some in (taught, whole))
    enough_shapes = len(taught) >= FEWEST_CASES and len({one.case.subject for one in taught}) >= 3
    return enough_shapes and (taught_images >= FEWEST_IMAGES or whole_images < FEWEST_IMAGES)


def _fold_prior(
    name: str,
    kept: list[Specimen],
    taught: list[Specimen],
    key: str,
    protocol: Protocol,
    settings: Settings,
    workspace: Workspace,
) -> Prior | str:
    """A fold matches a template of its own to the `kept` cases, and learns from those of them that are `taught`."""
    named = {one.case.name: one for one in taught}
    try:
        matched, _ = matched_in(workspace, name, key, kept, settings, silent)
        cases = [
            replace(one, specimen=named[one.specimen.case.name]) for one in matched if one.specimen.case.name in named
        ]
        return learn_prior(cases, protocol, settings)
    except FAILURES as error:
        return described(error)
