"""A training study's state: what is asked for, what is known of the cases, and what has been made."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.io.group_file import load_prior
from ShapePriorLib.io.pairing import Pairing
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior
from ShapePriorLib.training.cohort.sources import uses_landmark_files
from ShapePriorLib.training.correspondence.carrying import read_mean_landmarks, write_mean_landmarks
from ShapePriorLib.training.review import EXCLUDED, Review, load_review
from ShapePriorScene.coordinates import Scene
from ShapePriorScene.following import Following

from .case_view import CaseView
from .gallery import Gallery
from .labels import rows_of
from .mean_points import MeanPoints
from .study import Source, Study


class Bench:
    """`step` is the study as it stands. `trained` is the study that gave `prior`, which may since have changed.

    Of several parts, each of the `surfaces` has a review, and `review` is the one on show.
    """

    def __init__(self, scene: Scene) -> None:
        self.step = Study()
        self.pairing = Pairing([], [])
        self.review: Review | None = None
        self.surfaces: dict[str, Review] = {}
        self.run: Following | None = None
        self._running = self.step
        self.trained: Study | None = None
        self.prior: Prior | GroupPrior | None = None
        self.gallery = Gallery(scene)
        self.points = MeanPoints(self.gallery)
        self.case_view = CaseView(scene)

    @property
    def has_landmark_files(self) -> bool:
        return uses_landmark_files(self.pairing.cases)

    def change(self, **values: Any) -> None:
        self.step = replace(self.step, **values)

    def choose_source(self, source: Source) -> None:
        """Pair the files. What was decided about other cases is dropped, though placed landmarks stay in the scene."""
        before, self.pairing, self.review = self.pairing, Pairing([], []), None
        self.surfaces = {}
        self.change(source=source)
        self.pairing = source.pairing()
        if _files(before) != _files(self.pairing):
            self.change(excluded=frozenset(), own_landmarks=False, labels=())

    def take_labels(self, event: dict[str, Any], listed: Pairing) -> None:
        """Offer the labels that were found, unless the cases are others by now. Earlier choices and names stay."""
        if _files(listed) == _files(self.pairing):
            known = {row.label: row for row in self.step.labels}
            self.change(labels=tuple(replace(known.get(row.label, row), n_cases=row.n_cases) for row in rows_of(event)))

    def choose_label(self, index: int, chosen: bool, name: str) -> None:
        rows = list(self.step.labels)
        rows[index] = replace(rows[index], chosen=chosen, name=" ".join(name.split()))
        self.change(labels=tuple(rows))

    def resume(self) -> None:
        """Take up the exclusions and landmarks that an earlier run on these cases left in the work folder."""
        review = load_review(self.step.work_folder) if self.step.output and self.review is None else None
        listed = [(case.name, case.segmentation and str(case.segmentation), case.label) for case in self.pairing.cases]
        if review is None or listed != [(case.name, case.segmentation, case.label) for case in review.cases]:
            return
        self.review = review
        self.change(excluded=self.step.excluded | {case.name for case in review.with_status(EXCLUDED)})
        if self.step.placed_file.is_file() and not self.points.rows():
            self.points.restore(read_mean_landmarks(self.step.placed_file))
            self.points.follow(review, self.step.work_folder)
            self.change(own_landmarks=review.landmark_names == tuple(name for name, _ in self.points.rows()))

    def set_used(self, name: str, used: bool) -> None:
        self.change(excluded=self.step.excluded - {name} if used else self.step.excluded | {name})

    def would_replace(self) -> Path | None:
        """The file that training would replace, unless this study wrote it."""
        path = self.step.prior_file
        own = self.trained is not None and (self.trained.prior_file, self.trained.source) == (path, self.step.source)
        return path if path.exists() and not own else None

    def begin(self, check_only: bool) -> list[str]:
        """The arguments of `shapeprior` for a new run."""
        require(self.pairing.cases, "Choose a folder of segmentations, or a cohort table.")
        if self.step.source.pairing() != self.pairing:
            excluded, own_landmarks, labels = self.step.excluded, self.step.own_landmarks, self.step.labels
            self.choose_source(self.step.source)
            self.change(excluded=excluded & {case.name for case in self.pairing.cases}, own_landmarks=own_landmarks)
            self.change(labels=labels)
            raise ShapePriorError("The files have changed since they were listed. Read the new list, then go on.")
        arguments = self.step.arguments(check_only)
        if self.step.own_landmarks and not (check_only or self.step.parts):
            write_mean_landmarks(self.points.read(), self.step.placed_file)
        self.run, self._running, self.surfaces = Following(), self.step, {}
        return arguments

    def take(self, event: str) -> None:
        """Load what the running process says it has written."""
        if event == "reviewed" and self._running.parts and self.run:
            for one in self.run.events:
                if (
                    "part" in one
                    and one["part"] not in self.surfaces
                    and (review := load_review(Path(one["table"]).parent))
                ):
                    self.surfaces[one["part"]] = review
            if all(review is not self.review for review in self.surfaces.values()):
                self.review = next(iter(self.surfaces.values()), None)
        elif event == "reviewed":
            self.review = load_review(self._running.work_folder)
            if self.review is not None:
                self.points.follow(self.review, self._running.work_folder)
        elif event == "saved":
            self.prior, self.trained = load_prior(self._running.prior_file), self._running


def _files(pairing: Pairing) -> list[Path | None]:
    return [case.segmentation for case in pairing.cases]
