"""A step of the work with a prior of several parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from ShapePriorLib.boundary.votes import KINDS
from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.fitting.checks import check_volume
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.parts.correct import revise_parts
from ShapePriorLib.parts.fit import GroupFit, PartFit
from ShapePriorLib.parts.prior import GroupPrior, Part
from ShapePriorLib.parts.start import initialise_parts, restarted, starting
from ShapePriorLib.parts.verdict import LEFT_OUT
from ShapePriorLib.prior import Prior
from ShapePriorLib.steps import finish

from .coordinates import Node
from .step import Points, Step, refusal
from .strokes import Stroke, keeping, points_of, with_sound_bridges

_OF = ": "


@dataclass(frozen=True, eq=False)
class GroupStep(Step):
    """To the tools this is the work on one organ, the `part` that is in hand.

    `prior` is the joint one, which has every part's landmarks, and `fit` is that part's first surface. A stroke's name
    begins with its part's. A group that `was_found` needs no landmarks.
    """

    group_prior: GroupPrior = field(kw_only=True)
    group: GroupFit | None = None
    part: str = ""
    left_out: frozenset[str] = frozenset()
    was_found: bool = False

    @property
    def whole_prior(self) -> GroupPrior:
        return self.group_prior

    @property
    def in_hand(self) -> PartFit:
        assert self.group
        return self.group.parts[self.part]

    @property
    def segment_ids(self) -> tuple[str, ...]:
        return tuple(map(self.id_of, self.group_prior.parts))

    @property
    def segment_name(self) -> str:
        return self.in_hand.part.segment_name

    @property
    def outliers(self) -> tuple[str, ...]:
        return self.group.outliers if self.group else ()

    @property
    def is_refined(self) -> bool:
        return self.group is not None and self.group.finished

    def id_of(self, part: Part) -> str:
        return f"{self.segment_id}.{part.value}"

    def colour_in(self, segmentation: Node | None) -> tuple[int, int, int]:
        return self.in_hand.part.colour

    def new_stroke(self, kind: str, points: Array) -> Stroke:
        stroke = Stroke(kind, points)
        return replace(stroke, name=self.part + _OF + stroke.name)

    def owns(self, stroke: Stroke) -> bool:
        return _part_of(stroke) == self.part

    def refusal_of(self, strokes: Sequence[Stroke]) -> str:
        return _refusal(self.in_hand, strokes)

    def showing(self, group: GroupFit) -> "GroupStep":
        """The step with this fit. If the part in hand is absent from it, the first that is there takes its place."""
        require(group.parts, "None of the parts is in this scan. Check the scan, the anatomy and the landmarks.")
        part = self.part if self.part in group.parts else next(iter(group.parts))
        return replace(self, group=group, part=part, fit=group.parts[part].pieces[0])

    def refitted(self, quick: bool = False) -> "GroupStep":
        blank = replace(self, fit=None, group=None, problem="", corrections_due=False)
        if self.scan is None:
            return blank
        prior, volume = self.group_prior, self.scan.volume
        try:
            check_volume(volume, prior.joint)
            if len(self.points.landmarks) >= self.n_needed:
                group = initialise_parts(self.points.landmarks, prior, volume, self.method, self.left_out)
            elif self.was_found:
                group = finish(starting(volume, None, prior, self.method, self.left_out))
            else:
                return blank
        except ShapePriorError as error:
            return replace(blank, problem=str(error))
        return replace(blank.showing(group), corrections_due=bool(self.points.strokes))

    def with_points(self, points: Points, quick: bool = False) -> "GroupStep":
        """Parts that were found stay until there are enough landmarks to take their place."""
        edited = replace(self, points=points)
        too_few = self.group is not None and not self.group.landmarks and len(points.landmarks) < self.n_needed
        if self.group is None or not (too_few or points.has_landmarks_of(self.points)):
            return edited.refitted(quick)
        return edited if points.has_corrections_of(self.points) else replace(edited, problem="", corrections_due=True)

    def with_presence(self, part: str, present: bool) -> "GroupStep":
        """The step with a part left out or brought back. Its corrections wait for it."""
        assert self.group
        base, left_out = self.group.uncorrected or self.group, self.left_out - {part}
        absent = {name: why for name, why in base.absent.items() if name != part}
        if not present:
            require(set(self.group.parts) - {part}, "Every part would be left out. Keep one, or press Start over.")
            left_out, absent = left_out | {part}, absent | {part: LEFT_OUT}
        base = replace(base, absent=absent)
        if not all(base.pieces[number].finished for number in base.present):
            base = restarted(base)
        return replace(self, left_out=left_out, problem="", part=part if present else self.part).correcting(base)

    def cleared(self) -> "GroupStep":
        return GroupStep(self.scan, self.source, self.prior, self.method, group_prior=self.group_prior).refitted()

    def corrected(self) -> "GroupStep":
        assert self.group
        return self.correcting(self.group)

    def correcting(self, group: GroupFit) -> "GroupStep":
        """The step with this fit, once each part has met its strokes. A point of no part goes to the one in hand."""
        base, taken, problem = group.uncorrected or group, [], ""
        for stroke in self.points.strokes:
            if _part_of(stroke) not in self.group_prior.part_names:
                stroke = self.showing(base).new_stroke(stroke.kind, stroke.points)
            part = base.parts.get(_part_of(stroke))
            if part and (why := _refusal(part, [stroke])):
                problem = why
            else:
                taken.append(stroke)
        taken = list(with_sound_bridges(taken))
        own = {name: [one for one in taken if _part_of(one) == name] for name in base.parts}
        group = revise_parts(group, *({name: points_of(own[name], kind) for name in own} for kind in KINDS))
        strokes = keeping(taken, [_held(group, stroke) for stroke in taken])
        points = replace(self.points, strokes=strokes)
        return replace(self, points=points, problem=problem, corrections_due=False).showing(group)


def with_prior(step: Step, source: str, prior: Prior | GroupPrior) -> Step:
    """The step's points and choices under another prior, not yet fitted."""
    values: dict[str, Any] = {one.name: getattr(step, one.name) for one in fields(Step)} | {
        "source": source,
        "fit": None,
    }
    if isinstance(prior, Prior):
        return replace(Step(**values), prior=prior)
    fresh = replace(GroupStep(**values, group_prior=prior), prior=prior.joint)
    if isinstance(step, GroupStep):
        return replace(fresh, part=step.part, left_out=step.left_out & {*prior.part_names}, was_found=step.was_found)
    return fresh


def _part_of(stroke: Stroke) -> str:
    return stroke.name.rpartition(_OF)[0]


def _refusal(part: PartFit, strokes: Sequence[Stroke]) -> str:
    refusals = [refusal(fit, strokes) for fit in part.pieces]
    return f"{part.part.segment_name} is the part in hand. {refusals[0]}" if all(refusals) else ""


def _held(group: GroupFit, stroke: Stroke) -> Array:
    """Which of a stroke's points no later one has replaced."""
    if (part := group.parts.get(_part_of(stroke))) is None:
        return np.ones(len(stroke.points), bool)
    held = np.vstack([points for fit in part.pieces for points in fit.correction_points])
    return np.asarray((stroke.points[:, None] == held).all(2).any(1))
