"""One state of the user's work, and the states that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from uuid import uuid4

import numpy as np

from ShapePriorLib.boundary.votes import KINDS
from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.fitting.checks import check_volume
from ShapePriorLib.fitting.correct import require_near, revise
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.initialise import initialise
from ShapePriorLib.fitting.methods import DEFAULT_METHOD
from ShapePriorLib.geometry.arrays import Array, apply_affine
from ShapePriorLib.parts.fit import PartFit
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior

from .colours import own_colour
from .coordinates import Node
from .patches import Patch
from .scan import Scan
from .strokes import EDGE, OUTSIDE, SAME_MM, Stroke, joined, keeping, points_of, with_sound_bridges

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
    strokes: tuple[Stroke, ...] = ()

    @property
    def corrections(self) -> Array:
        return points_of(self.strokes, EDGE)

    def transformed(self, affine: Array) -> "Points":
        landmarks = {name: apply_affine(affine, point) for name, point in self.landmarks.items()}
        return Points(landmarks, self.skipped, tuple(stroke.transformed(affine) for stroke in self.strokes))

    def without(self, name: str, skip: bool = False) -> "Points":
        landmarks = {other: point for other, point in self.landmarks.items() if other != name}
        return Points(landmarks, self.skipped | {name} if skip else self.skipped - {name}, self.strokes)

    def has_landmarks_of(self, other: "Points") -> bool:
        return self.landmarks.keys() == other.landmarks.keys() and all(
            _same(point, other.landmarks[name]) for name, point in self.landmarks.items()
        )

    def has_corrections_of(self, other: "Points") -> bool:
        return all(_same(points_of(self.strokes, kind), points_of(other.strokes, kind)) for kind in KINDS)

    def matches(self, other: "Points") -> bool:
        if self is other:
            return True
        return self.skipped == other.skipped and self.has_landmarks_of(other) and self.has_corrections_of(other)


@dataclass(frozen=True)
class Naming:
    """What the user calls an organ whose prior knows no anatomy. `terminology` is an entry as Slicer writes it."""

    name: str
    terminology: str
    colour: tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Step:
    """Everything that Undo brings back.

    All steps of the work on one organ share the `segment_id` that Accept gives it. `other` is work with the same scan
    and prior that waits for its turn, such as the second side. `original` is the segment with that ID as it was
    when the work on it began, if it was there before, in `segmentation`: others may use the same ID.

    `source` is the prior's name or path. `side` is the user's choice, if any. `problem` says why there is no fit
    despite enough landmarks, or why a correction was left out. While `corrections_due`, the fit has yet to meet the
    strokes, which is slow and so is left to `corrected`.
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
    naming: Naming | None = None
    original: Patch | None = None
    segmentation: Node | None = None
    fit: Fit | None = None
    problem: str = ""
    corrections_due: bool = False

    @property
    def whole_prior(self) -> Prior | GroupPrior | None:
        """What `source` holds."""
        return self.prior

    @property
    def in_hand(self) -> Fit | PartFit:
        """What is drawn as the outline, measured and corrected."""
        assert self.fit
        return self.fit

    @property
    def segment_ids(self) -> tuple[str, ...]:
        return (self.segment_id,)

    @property
    def outliers(self) -> tuple[str, ...]:
        return self.fit.outliers if self.fit else ()

    @property
    def is_refined(self) -> bool:
        return self.fit is not None and self.fit.finished

    @property
    def is_begun(self) -> bool:
        return bool(self.points.landmarks or self.fit)

    @property
    def names(self) -> tuple[str, ...]:
        return self.prior.protocol.landmark_names if self.prior else ()

    @property
    def n_needed(self) -> int:
        """Extreme points come in any order, so only the whole set says which is which."""
        return len(self.names) if self.prior and self.prior.is_general else FEWEST_LANDMARKS

    @property
    def segment_name(self) -> str:
        assert self.fit
        return self.naming.name if self.naming else self.fit.segment_name

    @property
    def colour(self) -> tuple[int, int, int]:
        assert self.prior
        return self.naming.colour if self.naming else self.prior.protocol.colour

    @property
    def side_doubtful(self) -> bool:
        return self.side is None and self.fit is not None and self.fit.side_doubtful

    def colour_in(self, segmentation: Node | None) -> tuple[int, int, int]:
        return own_colour(self.colour, segmentation, self.segment_id)

    def new_stroke(self, kind: str, points: Array) -> Stroke:
        return Stroke(kind, points)

    def owns(self, stroke: Stroke) -> bool:
        """Whether a stroke corrects what is in hand."""
        return True

    def refusal_of(self, strokes: Sequence[Stroke]) -> str:
        """Why not all of these strokes can belong to the outline, if so."""
        assert self.fit
        return refusal(self.fit, strokes)

    def refitted(self, quick: bool = False) -> "Step":
        """The step with a fresh fit to its landmarks."""
        blank = replace(self, fit=None, problem="", corrections_due=False)
        if self.scan is None or self.prior is None:
            return blank
        try:
            check_volume(self.scan.volume, self.prior)
            if len(self.points.landmarks) < self.n_needed:
                return blank
            fit = initialise(self.points.landmarks, self.prior, self.scan.volume, self.method, self.side)
        except ShapePriorError as error:
            return replace(blank, problem=str(error))
        points = replace(self.points, landmarks=fit.landmarks) if self.prior.is_general and not quick else self.points
        return replace(blank, points=points, fit=fit, corrections_due=bool(points.strokes))

    def with_points(self, points: Points, quick: bool = False) -> "Step":
        """The step after the user has edited points. `quick` serves a drag, in which no extreme point is renamed."""
        edited = replace(self, points=points)
        if self.fit is None or not points.has_landmarks_of(self.points):
            return edited.refitted(quick)
        return edited if points.has_corrections_of(self.points) else replace(edited, problem="", corrections_due=True)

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
        return replace(self, scan=scan, segment_id=new_segment_id(), other=None, original=None, segmentation=None)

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

    def corrected(self) -> "Step":
        """The step with a fit that meets its strokes, less those that are refused and the points that are replaced."""
        assert self.fit
        taken, problem = self.points.strokes, self.refusal_of(self.points.strokes)
        if problem:
            taken = with_sound_bridges([one for one in taken if not self.refusal_of([one])])
        fit = revise(self.fit, *(points_of(taken, kind) for kind in KINDS))
        held = [(one.points[:, None] == fit.correction_points[KINDS.index(one.kind)]).all(2).any(1) for one in taken]
        points = replace(self.points, strokes=keeping(taken, held))
        return replace(self, points=points, fit=fit, problem=problem or self.problem, corrections_due=False)


def refusal(fit: Fit, strokes: Sequence[Stroke]) -> str:
    try:
        require_near(fit, joined([stroke for stroke in strokes if stroke.kind != OUTSIDE]))
    except ShapePriorError as error:
        return str(error)
    return ""


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool((np.abs(a - b) < SAME_MM).all())
