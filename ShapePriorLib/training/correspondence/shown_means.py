"""The mean shapes that a work folder has shown, so that points placed on one of them keep their meaning.

With other cases the mean has another mesh and size, and may be turned or mirrored.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...geometry.arrays import Array, length, radius
from ...geometry.frame import Frame
from ...geometry.mesh import Mesh
from ...geometry.nearest import closest_points
from ..review import Review, mean_frame
from ..workspace import read_record, write_record
from .carrying import ON_SURFACE

if TYPE_CHECKING:
    from .corresponded import Corresponded

_FOLDER = "mean-shapes"
_MOST_CASES = 24
# In radii. A landmark file rounds its points, which must not decide between two means.
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class ShownMean:
    """A mean shape in its own frame, and the RAS `vertices` of its mesh on each of the named cases."""

    mesh: Mesh
    names: tuple[str, ...]
    vertices: Array

    @classmethod
    def of_cases(cls, mean: Mesh, cases: Sequence["Corresponded"]) -> "ShownMean":
        vertices = np.array([case.specimen.frame.to_ras(case.mesh.points) for case in cases])
        return cls(mean, tuple(case.specimen.case.name for case in cases), vertices)

    @classmethod
    def of_review(cls, review: Review) -> "ShownMean":
        found = {case.name: case.vertices for case in review.cases if case.vertices is not None}
        mean = mean_frame(review.mean.dimension).mesh_to_model(review.mean)
        return cls(mean, tuple(found), np.array(list(found.values())))

    def gap(self, points: Array) -> float:
        """How far RAS points lie from the surface, in radii. Those that are meant to lie off it all count alike."""
        points = mean_frame(self.mesh.dimension).to_model(points)
        gaps = length(points - closest_points(self.mesh, points).of(self.mesh.points))
        return float(np.minimum(gaps / radius(self.mesh.points), ON_SURFACE).mean())


def keep_mean(review: Review, work: Path) -> None:
    shown = ShownMean.of_review(review)
    some = slice(None, None, -(-len(shown.names) // _MOST_CASES))
    name = hashlib.sha256(shown.mesh.points.tobytes()).hexdigest()[:16]
    write_record(ShownMean(shown.mesh, shown.names[some], shown.vertices[some]), work / _FOLDER / f"{name}.npz")


def onto(points: Array, mean: ShownMean, work: Path) -> Array:
    """RAS points of this `mean`. If they lie on an earlier one instead, they are carried over by the cases of both."""
    kept = (read_record(path, ShownMean) for path in sorted((work / _FOLDER).glob("*.npz")))
    related = (
        one for one in kept if one and one.mesh.dimension == mean.mesh.dimension and {*one.names} & {*mean.names}
    )
    source = min(related, key=lambda one: one.gap(points), default=mean)
    if source.gap(points) > mean.gap(points) - _ROUNDING:
        return points
    shown, now, found = mean_frame(mean.mesh.dimension), dict(zip(mean.names, mean.vertices, strict=True)), []
    for name, then in zip(source.names, source.vertices, strict=True):
        if name in now:
            frame = Frame.of_points(then, mean.mesh.dimension)
            on_case = _moved(shown.to_model(points), source.mesh, frame.to_model(then))
            found.append(_moved(on_case, mean.mesh.moved_to(frame.to_model(now[name])), mean.mesh.points))
    moved = np.median(found, axis=0)
    nearest = closest_points(mean.mesh, moved).of(mean.mesh.points)
    on_surface = length(moved - nearest) < ON_SURFACE * radius(mean.mesh.points)
    return shown.to_ras(np.where(on_surface[:, None], nearest, moved))


def _moved(points: Array, mesh: Mesh, vertices: Array) -> Array:
    """Points on or near a mesh, when it moves to these vertices, which may be its mirror image."""
    places = closest_points(mesh, points)
    linear = np.linalg.lstsq(mesh.points - mesh.points.mean(axis=0), vertices - vertices.mean(axis=0), rcond=None)[0]
    return places.of(vertices) + (points - places.of(mesh.points)) @ linear
