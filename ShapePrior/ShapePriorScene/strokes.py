"""Corrections as the user makes them: one click, or one stroke of the mouse."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import numpy as np

from ShapePriorLib.boundary.votes import KINDS
from ShapePriorLib.geometry.arrays import Array, apply_affine, length

EDGE, INSIDE, OUTSIDE = KINDS
# What inverting a warp or saving a scene may change, and far less than a mouse can.
SAME_MM = 5e-3
# Ends the name of the points that join the stroke with the rest of that name to the outline.
BRIDGE = " bridge"
_NUDGE_MM = 1.0


@dataclass(frozen=True, eq=False)
class Stroke:
    """`(k, 3)` points on the organ's edge, inside it or outside it. They are moved and deleted together."""

    kind: str
    points: Array
    name: str = field(default_factory=lambda: uuid4().hex[:8])

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Stroke":
        return cls(
            KINDS[KINDS.index(saved["kind"])], np.array(saved["points"], float).reshape(-1, 3), str(saved["name"])
        )

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "points": self.points.tolist(), "name": self.name}

    def transformed(self, affine: Array) -> "Stroke":
        return replace(self, points=apply_affine(affine, self.points))


def points_of(strokes: Sequence[Stroke], kind: str) -> Array:
    return np.vstack([np.empty((0, 3)), *(stroke.points for stroke in strokes if stroke.kind == kind)])


def edited_as_wholes(now: Sequence[Stroke], before: Sequence[Stroke]) -> tuple[Stroke, ...]:
    """A stroke follows the one point of it that was dragged, and goes with any that was deleted."""
    earlier, strokes = {stroke.name: stroke.points for stroke in before if stroke.name}, []
    for stroke in now:
        points = earlier.get(stroke.name, stroke.points)
        if len(stroke.points) == len(points):
            shifts = (stroke.points - points)[length(stroke.points - points) > SAME_MM]
            strokes.append(replace(stroke, points=points + shifts) if len(shifts) == 1 else stroke)
        elif len(stroke.points) > len(points):
            strokes.append(stroke)
    # A bridge to where its stroke no longer is would hold the outline there.
    left = {one.name + BRIDGE for one in strokes if one.name in earlier and _has_left(one.points, earlier[one.name])}
    return with_sound_bridges([stroke for stroke in strokes if stroke.name not in left])


def with_sound_bridges(strokes: Sequence[Stroke]) -> tuple[Stroke, ...]:
    """Without the bridges whose strokes are gone."""
    names = {stroke.name for stroke in strokes}
    return tuple(stroke for stroke in strokes if stroke.name.removesuffix(BRIDGE) in names)


def _has_left(now: Array, before: Array) -> bool:
    return bool(length(now[0] - before[0]) > _NUDGE_MM)


def keeping(strokes: Sequence[Stroke], kept: Sequence[Array]) -> tuple[Stroke, ...]:
    """The strokes with only the points that each one's booleans keep."""
    return tuple(replace(one, points=one.points[keep]) for one, keep in zip(strokes, kept, strict=True) if keep.any())


def resampled(path: Array, spacing_mm: float) -> Array:
    """Evenly spaced points along the mouse's path. One that is shorter than the spacing is a click."""
    along = np.r_[0, np.cumsum(length(np.diff(path, axis=0)))]
    places = np.linspace(0, along[-1], int(along[-1] / spacing_mm) + 1)
    return np.column_stack([np.interp(places, along, values) for values in path.T])
