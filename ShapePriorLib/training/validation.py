"""Cross-validation by subject. Everything is refitted in each fold, the template included."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import ShapePriorError, require
from ..fitting.initialise import initialise
from ..fitting.methods import DEFAULT_METHOD, METHODS
from ..fitting.segment import segment
from ..geometry.arrays import Array
from ..io.atomic import write_text
from ..io.paths import PathLike, quoted
from ..io.prior_file import SUFFIX, load_prior, save_prior
from ..prior import Prior
from ..progress import Progress, counted, part_of, silent
from .cohort.folds import cohort_folds
from .cohort.specimens import Cohort, Specimen
from .correspondence.corresponded import correspond
from .learn import Settings, learn_prior
from .trials import Trial

_HELD_OUT = "held-out.json"


@dataclass(frozen=True, eq=False)
class Fold:
    """A prior, and the cases that were kept from it."""

    number: int
    prior: Prior
    held_out: list[Specimen]

    def trials(self, imaged_only: bool = False) -> Iterator[Trial]:
        return (Trial.of(one, self.prior) for one in self.held_out if one.image or not imaged_only)


@dataclass(frozen=True, eq=False)
class Score:
    """One case under one method. Without an image the result is the start. A refused case scores Dice 0."""

    case: str
    subject: str
    fold: int
    method: str
    refined: bool
    start_dice: float = 0.0
    dice: float = 0.0
    distance_mm: float = np.nan
    supported: bool = False
    outliers: tuple[str, ...] = ()
    band_ratios: Array | None = None


def split(cohort: Cohort) -> dict[int, tuple[list[Specimen], list[Specimen]]]:
    """For each fold's number, the cases to train on and the cases to hold out."""
    numbers = cohort_folds([specimen.case for specimen in cohort.specimens])
    pairs = list(zip(cohort.specimens, numbers.tolist(), strict=True))
    return {
        fold: ([one for one, number in pairs if number != fold], [one for one, number in pairs if number == fold])
        for fold in sorted(set(numbers.tolist()))
    }


def train_folds(cohort: Cohort, settings: Settings, progress: Progress = silent) -> list[Fold]:
    parts, folds = split(cohort), []
    for done, (number, (kept, held_out)) in enumerate(parts.items()):
        report = part_of(progress, done / len(parts), (done + 1) / len(parts), f"Fold {number}: ")
        cases = correspond(kept, np.random.default_rng(settings.seed), settings.n_points, part_of(report, 0, 0.3))
        folds.append(Fold(number, learn_prior(cases, cohort.protocol, settings, part_of(report, 0.3, 1)), held_out))
    return folds


def save_folds(folds: Sequence[Fold], folder: PathLike) -> None:
    """Keep the folds' priors, and a list of the cases that each one held out."""
    for fold in folds:
        save_prior(fold.prior, Path(folder) / f"fold{fold.number}{SUFFIX}")
    held_out = {str(fold.number): [one.case.name for one in fold.held_out] for fold in folds}
    write_text(json.dumps(held_out, indent=1), Path(folder) / _HELD_OUT)


def load_folds(cohort: Cohort, folder: PathLike) -> list[Fold]:
    """Saved folds, provided that they held out just the cases that this cohort's folds do."""
    parts = {number: held_out for number, (_, held_out) in split(cohort).items()}
    try:
        saved = json.loads((Path(folder) / _HELD_OUT).read_bytes())
    except (OSError, ValueError):
        raise ShapePriorError(f"{quoted(folder)} holds no saved folds. Make them with --save-folds.") from None
    require(
        saved == {str(number): [one.case.name for one in held_out] for number, held_out in parts.items()},
        f"The folds in {quoted(folder)} were made from another cohort or split. Train them again.",
    )
    return [Fold(number, load_prior(Path(folder) / f"fold{number}{SUFFIX}"), cases) for number, cases in parts.items()]


def score_folds(
    folds: Sequence[Fold], methods: Sequence[str], imaged_only: bool = False, progress: Progress = silent
) -> list[Score]:
    trials = ((fold, trial) for fold in folds for trial in fold.trials(imaged_only))
    total = sum(bool(one.image) or not imaged_only for fold in folds for one in fold.held_out)
    return [
        _score(fold, trial, method) for fold, trial in counted(trials, total, "Scoring", progress) for method in methods
    ]


def band_factor(scores: Sequence[Score]) -> float:
    """What to multiply the scored priors' bands by, so that they hold 90% of the refined cases' true surfaces."""
    ratios = [score.band_ratios for score in scores if score.refined and score.band_ratios is not None]
    return float(np.clip(np.quantile(np.concatenate(ratios), 0.9), 0.05, 20)) if ratios else 1.0


def with_validation(prior: Prior, folds: Sequence[Fold], method_note: str, progress: Progress = silent) -> Prior:
    """The prior with the folds' accuracy on its card, and its uncertainty calibrated on them."""
    imaged = prior.boundary is not None
    scores = score_folds(folds, [DEFAULT_METHOD], imaged, progress)
    accuracy = {"Dice from landmarks alone": np.mean([score.start_dice for score in scores])}
    if imaged:
        accuracy["Dice after refinement"] = np.mean([score.dice for score in scores])
    accuracy["Dice of the worst case"] = np.min([score.dice for score in scores])
    if distances := [score.distance_mm for score in scores if np.isfinite(score.distance_mm)]:
        accuracy["Mean surface distance (mm)"] = np.mean(distances)
    own_clicks = all(one.clicks is not None for fold in folds for one in fold.held_out)
    clicks = "the cohort's clicks" if own_clicks else "simulated clicks"
    validation = (
        f"{len(scores)} cases in {len(folds)} folds by subject, with {METHODS[DEFAULT_METHOD].label}, from {clicks}. "
        f"{method_note}"
    ).strip()
    card = replace(prior.card, validation=validation, accuracy={k: round(float(v), 4) for k, v in accuracy.items()})
    return replace(prior, card=card, band_scale=band_factor(scores))


def _score(fold: Fold, trial: Trial, method: str) -> Score:
    case, refined = trial.specimen.case, trial.volume is not None
    score = Score(case.name, case.subject, fold.number, method, refined)
    try:
        start = initialise(trial.clicks, fold.prior, trial.volume, method)
        fit = segment(trial.volume, trial.clicks, fold.prior, method) if refined else start
    except ShapePriorError:
        return score
    return replace(
        score,
        start_dice=trial.dice(start),
        dice=trial.dice(fit),
        distance_mm=trial.distance_mm(fit),
        supported=fit.verdict.supported,
        outliers=fit.outliers,
        band_ratios=trial.band_ratios(fit),
    )
