"""From what the mouse did in a slice to a correction. Paths and normals are in the world."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import Array, length, radius
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.nearest import signed_distances

from .session import Session
from .step import Step
from .strokes import (
    BRIDGE,
    EDGE,
    INSIDE,
    OUTSIDE,
    Stroke,
    joined,
    keeping,
    parted,
    pulled,
    resampled,
    with_sound_bridges,
)

_IN_SLICE_MM = 0.05


def add_stroke(session: Session, kind: str, path: Array, normal: Array, grabbed: Array | None = None) -> None:
    """Correct by a click or a stroke in the slice with this normal. `grabbed` is where a drag took the outline."""

    def change(step: Step) -> Step:
        require(step.fit, "There is no outline to correct yet.")
        assert step.scan and step.fit
        spacing_mm = 0.7 * step.fit.surface.edge_mm
        points = resampled(step.scan.from_node(path, None), spacing_mm)
        stroke, world = step.new_stroke(kind, points), step.scan.to_node(points, None)
        if refusal := step.refusal_of([stroke]):
            return replace(step, problem=refusal)
        mesh = step.scan.mesh_to_node(step.in_hand.mesh, None)
        section = section_of(mesh, world[0], normal)
        # What the user now says of a stretch of the outline replaces what they said of it before.
        replaced = section[KDTree(section).query(world)[1]] if kind == EDGE and len(section) else np.empty((0, 3))
        replaced = replaced if grabbed is None else grabbed[None]
        earlier = step.points.strokes
        seen, counts = step.scan.to_node(joined(earlier), None), [len(one.points) for one in earlier]
        on_edge = np.repeat([one.kind == EDGE for one in earlier], counts)
        gaps = np.where(on_edge, KDTree(np.vstack([world, replaced])).query(seen)[0], KDTree(world).query(seen)[0])
        own = np.repeat(np.array([step.owns(one) for one in earlier], bool), counts)
        gone = own & (gaps < spacing_mm) & (np.abs((seen - world[0]) @ normal) < _IN_SLICE_MM)
        strokes = [*keeping(earlier, parted(~gone, earlier)), stroke]
        if mesh.dimension == 3 and (bridge := _bridge(mesh, section, kind, world, spacing_mm)):
            strokes.append(Stroke(bridge[0], step.scan.from_node(bridge[1], None), stroke.name + BRIDGE))
        return replace(step, problem="").with_points(replace(step.points, strokes=with_sound_bridges(strokes)))

    session.finish_refining()
    session.apply(change)


def _bridge(mesh: Mesh, section: Array, kind: str, points: Array, spacing_mm: float) -> tuple[str, Array] | None:
    """What a stroke implies of the gap between it and the outline in its slice: that it is all inside, or all outside.

    That needs saying only where the surface is nearer in another slice, from which it would come as an island.
    A stroke that lies far off is taken for another lobe.
    """
    if not len(section):
        return None
    gaps, feet = KDTree(section).query(points)
    far, foot, gap = points[gaps.argmax()], section[feet[gaps.argmax()]], gaps.max()
    height = signed_distances(mesh, far[None])[0][0]
    implied = INSIDE if height > 0 else OUTSIDE
    if not max(2 * spacing_mm, 1.3 * abs(height)) < gap < 0.6 * radius(mesh.points) or kind not in (EDGE, implied):
        return None
    beside = section[length(section - foot) <= 0.7 * gap]
    first = beside[length(beside - foot).argmax()]
    bases = np.array([foot, first, beside[length(beside - first).argmax()]])
    return implied, np.vstack([bases + share * (far - bases) for share in (0.3, 0.65)])


@dataclass(frozen=True, eq=False)
class Grip:
    """The outline, as it is seen, held at one `point` of a slice."""

    mesh: Mesh
    point: Array

    @classmethod
    def near(cls, step: Step, point: Array, normal: Array) -> "Grip":
        assert step.scan and step.fit
        mesh = step.scan.mesh_to_node(step.in_hand.mesh, None)
        section = section_of(mesh, point, normal)
        require(len(section), "The outline does not cross this slice. Click inside the organ or on its edge instead.")
        return cls(mesh, section[length(section - point).argmin()])

    def pulled_to(self, target: Array) -> Array:
        return pulled(self.mesh.points, self.point, target)


def section_of(mesh: Mesh, point: Array, normal: Array) -> Array:
    """The `(n, 3)` points at which a mesh's edges cross a plane. A flat outline is projected onto it."""
    heights = (mesh.points - point) @ normal
    if mesh.dimension == 2:
        return mesh.points - heights[:, None] * normal
    first, second = mesh.cells.ravel(), np.roll(mesh.cells, 1, axis=1).ravel()
    crossing = (heights[first] < 0) != (heights[second] < 0)
    first, second = first[crossing], second[crossing]
    shares = heights[first] / (heights[first] - heights[second])
    return mesh.points[first] + shares[:, None] * (mesh.points[second] - mesh.points[first])
