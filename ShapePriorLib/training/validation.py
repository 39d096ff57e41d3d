"""Cross-validation by subject. Everything is refitted in each fold, the template included."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from joblib import delayed

from ..errors import ShapePriorError, require
from ..io.atomic import write_text
from ..io.cohort import Case
from ..io.paths import PathLike, quoted
from ..io.prior_file import SUFFIX, load_prior, save_prior
from ..prior import Prior, Protocol
from ..progress import Progress, counted, silent
from .background import in_background
from .cohort.failures import FAILURES, described
from .cohort.folds import cohort_folds
from .cohort.specimens import Specimen, open_cohort
from .learn import FEWEST_CASES, FEWEST_IMAGES, Settings, learn_prior
from .preparation import Prepared, matched_in
from .workspace import Workspace

_HELD_OUT = "held-out.json"


@dataclass(frozen=True, eq=False)
class Fold:
    """A prior, and the cases that were kept from it."""

    number: int
    prior: Prior
    held_out: list[Specimen]


def split(prepared: Prepared) -> dict[int, tuple[list[Specimen], list[Specimen]]]:
    """For each fold's number, the cases to learn from and the cases to hold out, of those that training uses."""
    opened = prepared.opened.specimens
    numbers = dict(
        zip((one.case.name for one in opened), cohort_folds([one.case for one in opened]).tolist(), strict=True)
    )
    pairs = [(case.specimen, numbers[case.specimen.case.name]) for case in prepared.cases]
    return {
        fold: ([one for one, number in pairs if number != fold], [one for one, number in pairs if number == fold])
        for fold in sorted({number for _, number in pairs})
    }


@contextmanager
def training_folds(
    prepared: Prepared, settings: Settings, workspace: Workspace, numbers: Collection[int] = ()
) -> Iterator[Callable[[Progress], list[Fold] | str]]:
    """Train the folds, or those of these `numbers`, in joblib's workers while the block runs.

    Yields a function that waits for them, and returns them or why there are none.
    """
    parts = {number: part for number, part in split(prepared).items() if number in numbers or not numbers}
    require(len(parts) >= len(set(numbers)), f"The cohort's folds are {', '.join(map(str, split(prepared)))}.")
    if not parts or not all(_is_enough(taught, taught + held_out) for taught, held_out in parts.values()):
        yield lambda progress: "a fold would have had too few cases or images."
        return
    opened = {one.case.name: one for one in prepared.opened.specimens}
    calls = (
        delayed(_fold_prior)(
            f"fold{number}",
            [opened[one.case.name] for one in taught],
            taught,
            prepared.key,
            prepared.protocol,
            settings,
            workspace,
        )
        for number, (taught, _) in parts.items()
    )

    def wait(progress: Progress) -> list[Fold] | str:
        priors = list(counted(jobs, len(parts), "Training the folds", progress))
        if failures := [prior for prior in priors if isinstance(prior, str)]:
            return f"a fold could not be trained. {failures[0]}"
        return [Fold(number, prior, parts[number][1]) for number, prior in zip(parts, priors, strict=True)]

    with in_background(calls) as jobs:
        yield wait


def train_folds(
    prepared: Prepared,
    settings: Settings,
    workspace: Workspace,
    numbers: Collection[int] = (),
    progress: Progress = silent,
) -> list[Fold]:
    with training_folds(prepared, settings, workspace, numbers) as wait:
        if isinstance(folds := wait(progress), str):
            raise ShapePriorError(f"The cohort cannot be cross-validated: {folds}")
    return folds


def folds_of_prior(
    prior: Prior, cases: Sequence[Case], progress: Progress = silent
) -> tuple[dict[str, str], list[Fold]]:
    """For a prior that was learned elsewhere: why any case cannot be scored, and the rest in their folds."""
    own_points = all(case.landmarks and case.clicks for case in cases)
    cohort = open_cohort(cases, Protocol(prior.protocol.name) if own_points else prior.protocol, progress)
    require(
        own_points or prior.is_general or cohort.protocol.landmark_names == prior.protocol.landmark_names,
        f"The table needs 'landmarks' files with the points of the {prior.protocol.name} prior.",
    )
    pairs = list(zip(cohort.specimens, cohort_folds([one.case for one in cohort.specimens]).tolist(), strict=True))
    numbers = sorted({number for _, number in pairs})
    return cohort.left_out, [Fold(fold, prior, [one for one, number in pairs if number == fold]) for fold in numbers]


def save_folds(folds: Sequence[Fold], folder: PathLike) -> None:
    """Keep the folds' priors, and a list of the cases that each one held out."""
    for fold in folds:
        save_prior(fold.prior, Path(folder) / f"fold{fold.number}{SUFFIX}")
    held_out = {str(fold.number): [one.case.name for one in fold.held_out] for fold in folds}
    write_text(json.dumps(held_out, indent=1), Path(folder) / _HELD_OUT)


def load_folds(prepared: Prepared, folder: PathLike) -> list[Fold]:
    """Saved folds, provided that they held out just the cases that this cohort's folds do."""
    parts = {str(number): held_out for number, (_, held_out) in split(prepared).items()}
    try:
        saved = dict(json.loads((Path(folder) / _HELD_OUT).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise ShapePriorError(f"{quoted(folder)} holds no saved folds. Make them with --save-folds.") from None
    require(
        saved and all(names == [one.case.name for one in parts.get(number, ())] for number, names in saved.items()),
        f"The folds in {quoted(folder)} were made from another cohort or split. Train them again.",
    )
    folds = [Fold(int(number), load_prior(Path(folder) / f"fold{number}{SUFFIX}"), parts[number]) for number in saved]
    require(
        all(fold.prior.protocol.landmark_names == prepared.protocol.landmark_names for fold in folds),
        f"The folds in {quoted(folder)} have other landmarks than this prior. Validate without them.",
    )
    return folds


def _is_enough(taught: list[Specimen], whole: list[Specimen]) -> bool:
    """A fold must be able to learn whatever the whole cohort does."""
    taught_images, whole_images = (sum(one.image is not None for one in some) for some in (taught, whole))
    enough_shapes = len(taught) >= FEWEST_CASES and len({one.case.subject for one in taught}) >= 3
    return enough_shapes and (taught_images >= FEWEST_IMAGES or whole_images < FEWEST_IMAGES)


def _fold_prior(
    name: str,
    opened: list[Specimen],
    taught: list[Specimen],
    key: str,
    protocol: Protocol,
    settings: Settings,
    workspace: Workspace,
) -> Prior | str:
    """A fold matches a template of its own to its cases as they were `opened`, before any landmarks were carried."""
    named = {one.case.name: one for one in taught}
    try:
        matched, _ = matched_in(workspace, name, key, opened, settings, silent)
        return learn_prior(
            [replace(one, specimen=named[one.specimen.case.name]) for one in matched], protocol, settings
        )
    except FAILURES as error:
        return described(error)
