"""One state of the user's work, and the states that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from uuid import uuid4

import numpy as np

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.fitting.checks import check_volume
from ShapePriorLib.fitting.correct import require_near, revise
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.initialise import initialise
from ShapePriorLib.fitting.methods import DEFAULT_METHOD
from ShapePriorLib.geometry.arrays import Array, apply_affine
from ShapePriorLib.prior import Prior

from .scan import Scan

FEWEST_LANDMARKS = 3
USUAL_IMAGE_WEIGHT = 0.5


def new_segment_id() -> str:
    """A DICOM UID, as Slicer's own segment IDs are."""
    return f"2.25.{uuid4().int}"


@dataclass(frozen=True, eq=False)
class Points:
    """What the user has placed, in the scan's frame or, while there is no scan, in the world's."""

    landmarks: Mapping[str, Array] = field(default_factory=dict)
    skipped: frozenset[str] = frozenset()
    corrections: Array = field(default_factory=lambda: np.empty((0, 3)))

    def transformed(self, affine: Array) -> "Points":
        landmarks = {name: apply_affine(affine, point) for name, point in self.landmarks.items()}
        return Points(landmarks, self.skipped, apply_affine(affine, self.corrections))

    def without(self, name: str, skip: bool = False) -> "Points":
        landmarks = {other: point for other, point in self.landmarks.items() if other != name}
        return Points(landmarks, self.skipped | {name} if skip else self.skipped - {name}, self.corrections)

    def has_landmarks_of(self, other: "Points") -> bool:
        return self.landmarks.keys() == other.landmarks.keys() and all(
            _same(point, other.landmarks[name]) for name, point in self.landmarks.items()
        )

    def has_corrections_of(self, other: "Points") -> bool:
        return len(self.corrections) == len(other.corrections) and all(map(_same, self.corrections, other.corrections))

    def matches(self, other: "Points") -> bool:
        return self.skipped == other.skipped and self.has_landmarks_of(other) and self.has_corrections_of(other)


@dataclass(frozen=True, eq=False)
class Step:
    """Everything that Undo brings back.

    All steps of the work on one organ share the `segment_id` that Accept gives it. `other` is work with the same scan
    and prior that waits for its turn, such as the second side.

    `source` is the prior's name or path. `side` is the user's choice, if any. `problem` says why there is no fit
    despite enough landmarks, or why a correction was left out.
    """

    scan: Scan | None = None
    source: str = ""
    prior: Prior | None = None
    method: str = DEFAULT_METHOD
    side: str | None = None
    points: Points = field(default_factory=Points)
    image_weight: float = USUAL_IMAGE_WEIGHT
    segment_id: str = field(default_factory=new_segment_id)
    other: "Step | None" = None
    fit: Fit | None = None
    problem: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return self.prior.protocol.landmark_names if self.prior else ()

    @property
    def side_doubtful(self) -> bool:
        return self.side is None and self.fit is not None and self.fit.side_doubtful

    def refitted(self, with_corrections: bool = True) -> "Step":
        """The step with a fresh fit to its landmarks."""
        blank = replace(self, fit=None, problem="")
        if self.scan is None or self.prior is None:
            return blank
        try:
            check_volume(self.scan.volume, self.prior)
            if len(self.points.landmarks) < FEWEST_LANDMARKS:
                return blank
            fit = initialise(self.points.landmarks, self.prior, self.scan.volume, self.method, self.side)
        except ShapePriorError as error:
            return replace(blank, problem=str(error))
        return blank._corrected(fit) if with_corrections else replace(blank, fit=fit)

    def with_points(self, points: Points, quick: bool = False) -> "Step":
        """The step after the user has edited points. `quick` serves a landmark's drag, and leaves corrections out."""
        edited = replace(self, points=points)
        if self.fit is None or not points.has_landmarks_of(self.points):
            return edited.refitted(with_corrections=not quick)
        return edited if points.has_corrections_of(self.points) else edited._corrected(self.fit)

    def with_side(self, side: str | None) -> "Step":
        """The step with the side chosen. Confirming the side that is drawn keeps its refinement."""
        if self.fit is None or self.fit.side != side:
            return replace(self, side=side).refitted()
        return replace(self, side=side)

    def cleared(self) -> "Step":
        """Ready for the next organ or the other side."""
        return Step(self.scan, self.source, self.prior, self.method).refitted()

    def with_other_first(self) -> "Step":
        """The work that waits, with this one waiting in its place."""
        assert self.other
        return replace(self.other, other=replace(self, other=self.other.other))

    def on_other_scan(self, scan: Scan | None) -> "Step":
        """Not yet fitted, and with points that are still those of the earlier scan."""
        return replace(self, scan=scan, segment_id=new_segment_id(), other=None)

    def on_present_scan(self) -> "Step":
        """The step after its volume has moved or has new values on the same grid: points keep their voxels.

        A shift or a turn keeps a refined outline. Otherwise the fit starts again, from the patient's axes as now seen.
        """
        refined = self.fit is not None and self.fit.step > 0
        if self.scan is None or (self.scan.has_same_voxels() and self.scan.is_in_place(but_for_pose=refined)):
            return self
        scan = Scan.of(self.scan.node)
        points = self.points.transformed(scan.volume.ijk_to_ras @ self.scan.volume.ras_to_ijk)
        return replace(self, scan=scan, points=points, other=self.other and self.other.on_present_scan()).refitted()

    def _corrected(self, fit: Fit) -> "Step":
        taken, problem = [], ""
        for point in self.points.corrections:
            try:
                require_near(fit, point[None])
                taken.append(point)
            except ShapePriorError as error:
                problem = str(error)
        fit = revise(fit, taken)
        return replace(self, points=replace(self.points, corrections=fit.corrections), fit=fit, problem=problem)


def _same(a: Array, b: Array) -> bool:
    """Within what inverting a warp or saving a scene may change, and far less than a mouse can."""
    return bool(np.abs(a - b).max() < 5e-3)
