"""The held-out cases of each cohort, and measurements of them that are kept for as long as they stay true."""

import hashlib
import inspect
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib

from ShapePriorLib.catalogue.build import UNSEEN_FOLDS, Builder
from ShapePriorLib.catalogue.cohorts import MEASURED, Sources
from ShapePriorLib.cli.progress import progress_bar
from ShapePriorLib.errors import require
from ShapePriorLib.evaluation.measurements import Measurement, Study, studied
from ShapePriorLib.fitting.methods import DEFAULT_METHOD
from ShapePriorLib.io.atomic import atomic_path
from ShapePriorLib.io.cohort import Case, read_cohort
from ShapePriorLib.io.group_file import load_prior, save_prior
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior
from ShapePriorLib.training.scoring import Score, card_scores
from ShapePriorLib.training.validation import Fold, folds_of_prior

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
shipped: Callable[[str], Any] = cache(load_prior)


@dataclass(frozen=True)
class Measurer:
    """A `trial` takes only that many cases of each fold."""

    data: Path
    work: Path
    aorta: Path | None = None
    trial: int | None = None

    @property
    def sources(self) -> Sources:
        return Sources(self.data, self.work)

    def cases(self, table: str) -> list[Case]:
        return read_cohort(self.data / f"{table}.csv")

    def fold_priors(self, name: str) -> dict[int, Prior]:
        """Trained as the shipped prior is, unless the work folder has them."""
        builder = Builder(self.sources, ROOT / "Resources" / "Protocols", self.work / "folds")
        paths = {number: builder.work / name / f"fold{number}.shapeprior" for number in UNSEEN_FOLDS}
        if not all(path.exists() for path in paths.values()):
            with progress_bar() as progress:
                builder.build_folds(name, progress)
        return {number: shipped(path) for number, path in paths.items()}

    def cross_validated(self, name: str, table: str | None = None, every: int = 1) -> list[Fold]:
        """The unseen folds of a prior's own cohort, or of a `table` of the same cases, each with its own prior."""
        priors = self.fold_priors(name)
        cases = [case for case in (self.cases(table) if table else self.sources.cases(name)) if case.fold in priors]
        folds = self.folds(priors[UNSEEN_FOLDS[0]], [case for case in cases if case.image] or cases)
        return [Fold(fold.number, priors[fold.number], fold.held_out[::every]) for fold in folds]

    def elsewhere(self, name: str, table: str) -> list[Fold]:
        """A shipped prior, and a table of cases that it has not seen."""
        tables = [one for one, _, _ in MEASURED.get(name, ())]
        cases = self.sources.measured(name)[tables.index(table)][1] if table in tables else self.cases(table)
        return self.folds(shipped(name), cases)

    def folds(self, prior: Prior, cases: Sequence[Case]) -> list[Fold]:
        numbers = dict.fromkeys(case.fold for case in cases)
        chosen = [case for number in numbers for case in [one for one in cases if one.fold == number][: self.trial]]
        return _opened(prior, tuple(chosen))

    def scores(self, folds: Sequence[Fold]) -> list[Score]:
        return self.remembered(lambda: card_scores(folds), "scores", *_identity(folds))

    def study(self, study: Study, folds: Sequence[Fold], method: str = DEFAULT_METHOD) -> list[Measurement]:
        """As `shapeprior evaluate --study`, whose name for a study seeds it."""
        name = study.__name__.replace("one_click", "one-click").partition("_")[0]
        return self.remembered(lambda: studied(folds, {name: study}, [method]), study, method, *_identity(folds))

    def remembered(self, compute: Callable[[], T], *inputs: object) -> T:
        """Computed again when the library or the `inputs` change. A function among them stands for its source."""
        described = repr([_library_digest(), *map(_described, inputs)])
        path = self.work / "measured" / f"{hashlib.sha256(described.encode()).hexdigest()[:24]}.pickle"
        if not path.exists():
            result = compute()
            with atomic_path(path) as temporary:
                joblib.dump(result, temporary)
        found: T = joblib.load(path)
        return found


@cache
def _opened(prior: Prior, cases: tuple[Case, ...]) -> list[Fold]:
    left_out, folds = folds_of_prior(prior, cases)
    require(not left_out, f"Some cases cannot be scored: {left_out}")
    return folds


def _identity(folds: Sequence[Fold]) -> list[object]:
    return [item for fold in folds for item in (fold.number, fold.prior, [one.case for one in fold.held_out])]


def _described(value: object) -> object:
    if isinstance(value, Prior | GroupPrior):
        return _prior_digest(value)
    return inspect.getsource(value) if inspect.isfunction(value) else value


@cache
def _prior_digest(prior: Prior | GroupPrior) -> str:
    """Of all but the card's figures, which are rewritten from the measurements."""
    if isinstance(prior, GroupPrior):
        return "".join(map(_prior_digest, [prior.joint, *(piece.prior for piece in prior.pieces)]))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "prior.shapeprior"
        save_prior(replace(prior, card=replace(prior.card, validation="", accuracy={})), path)
        return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _library_digest() -> str:
    """With the general networks, which any prior may fall back on."""
    files = [path for path in sorted((ROOT / "ShapePriorLib").rglob("*.py")) if path.parent.name != "cli"]
    general = _prior_digest(shipped("any")) + _prior_digest(shipped("any-2d"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files) + general.encode()).hexdigest()
