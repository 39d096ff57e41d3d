"""Corrections as the user makes them: one click, or one stroke of the mouse."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import numpy as np

from ShapePriorLib.boundary.votes import KINDS
from ShapePriorLib.geometry.arrays import Array, apply_affine, length, radius
from ShapePriorLib.geometry.flow import bump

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
    return joined([stroke for stroke in strokes if stroke.kind == kind])


def joined(strokes: Sequence[Stroke]) -> Array:
    return np.concatenate([np.empty((0, 3)), *(stroke.points for stroke in strokes)])


def parted(values: Array, strokes: Sequence[Stroke]) -> list[Array]:
    """From a value for each of the `joined` points to an array for each stroke."""
    stops = np.cumsum([len(stroke.points) for stroke in strokes], dtype=int).tolist()
    return [values[stop - len(stroke.points) : stop] for stroke, stop in zip(strokes, stops, strict=True)]


def pulled(points: Array, grabbed: Array, target: Array) -> Array:
    """An outline's points in mid drag: a preview, which asks neither the image nor the shape model."""
    pull = target - grabbed
    reach_mm = 0.4 * radius(points) + 1.5 * length(pull)
    return np.asarray(points + bump(length(points - grabbed), reach_mm)[:, None] * pull)


def edited_as_wholes(now: Sequence[Stroke], before: Sequence[Stroke]) -> tuple[Stroke, ...]:
    """A stroke follows the one point of it that was dragged, and goes with any that was deleted."""
    if _are_same(now, before):
        return with_sound_bridges(now)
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


def _are_same(now: Sequence[Stroke], before: Sequence[Stroke]) -> bool:
    """Whatever the order of the kinds."""
    now, before = (sorted(strokes, key=lambda stroke: stroke.kind) for strokes in (now, before))
    sizes = [[(stroke.name, len(stroke.points)) for stroke in strokes] for strokes in (now, before)]
    return sizes[0] == sizes[1] and bool((length(joined(now) - joined(before)) <= SAME_MM).all())


def _has_left(now: Array, before: Array) -> bool:
    return bool(length(now[0] - before[0]) > _NUDGE_MM)


def keeping(strokes: Sequence[Stroke], kept: Sequence[Array]) -> tuple[Stroke, ...]:
    """The strokes with only the points that each one's booleans keep."""
    left = [(one, np.count_nonzero(keep), keep) for one, keep in zip(strokes, kept, strict=True)]
    return tuple(one if n == len(keep) else replace(one, points=one.points[keep]) for one, n, keep in left if n)


def resampled(path: Array, spacing_mm: float) -> Array:
    """Evenly spaced points along the mouse's path. One that is shorter than the spacing is a click."""
    along = np.r_[0, np.cumsum(length(np.diff(path, axis=0)))]
    places = np.linspace(0, along[-1], int(along[-1] / spacing_mm) + 1)
    return np.column_stack([np.interp(places, along, values) for values in path.T])
