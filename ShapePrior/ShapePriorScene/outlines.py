"""The models that show a step's fit: its outline, the one that waits, its parts and what is guessed of it."""

import time
from itertools import zip_longest
from math import inf
from typing import Any

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array, length

from . import points as point_lists
from .colours import GUESSED
from .coordinates import Node, map_points, parent_of, place_beside
from .group_step import GroupStep
from .models import add_model, show_mesh
from .nodes import GUESS, LANDMARKS, OTHER_OUTLINE, OUTLINE, PARTS, UNCERTAINTY, WorkNodes
from .step import Step
from .strokes import SAME_MM, pulled

_WAITING = (215, 215, 215)


class Outlines:
    """Nothing is ever read back from these models, so they may lag behind the work.

    Slicer takes some 10 ms to add or remove a model. Whatever there was no time for leaves them `unfinished`.
    """

    def __init__(self, nodes: WorkNodes) -> None:
        self.unfinished = False
        self._nodes = nodes
        self._deadline = inf
        self._hidden: list[tuple[Node, str]] = []
        self._drawn: dict[str, tuple[Any, ...]] = {}

    def show(self, step: Step, with_uncertainty: bool, seconds: float = inf) -> None:
        """Bring the models that exist up to date, and add and remove others for at most so long."""
        self.unfinished, self._deadline = False, time.monotonic() + seconds
        self._mark_landmarks(step)
        self._hide_segment_under(step)
        self._show_outline(OUTLINE, "ShapePrior outline", step, with_uncertainty)
        self._show_outline(OTHER_OUTLINE, "ShapePrior next outline", step.other, False)
        self._show_parts(step)
        self._show_guess(step, not with_uncertainty)

    def show_drag(self, before: Step, step: Step, with_uncertainty: bool) -> None:
        """A landmark brings its new fit along. A point on the edge pulls the outline, as the Drag tool does."""
        old, new = before.points.corrections, step.points.corrections
        if step.fit is not before.fit or step.fit is None or step.scan is None or old.shape != new.shape:
            self.show(step, with_uncertainty)
        elif (moved := np.flatnonzero(length(new - old) > SAME_MM)).size:
            middle = moved[len(moved) // 2]
            self.preview(step.scan.to_node(pulled(step.in_hand.mesh.points, old[middle], new[middle]), None))

    def preview(self, world_points: Array) -> None:
        """Move the drawn outline's points, until the next `show`."""
        if outline := self._nodes.find(OUTLINE):
            slicer.util.arrayFromModelPoints(outline)[:] = map_points(world_points, None, outline)
            slicer.util.arrayFromModelPointsModified(outline)
        self._hide_guess()

    def _model(self, role: str, name: str, thickness: int = 2) -> Node | None:
        """The model in a role, unless there is none and no time to add one."""
        if (node := self._nodes.find(role)) is None and self._has_time():
            self._nodes.remember(role, node := add_model(self._nodes.scene, name, thickness))
        return node

    def _remove(self, role: str) -> None:
        self._drawn.pop(role, None)
        if (node := self._nodes.find(role)) and self._has_time():
            self._nodes.scene.RemoveNode(node)

    def _has_time(self) -> bool:
        self.unfinished = time.monotonic() >= self._deadline
        return not self.unfinished

    def _mark_landmarks(self, step: Step) -> None:
        """Give those that disagree with the outline their own colour."""
        if landmarks := self._nodes.find(LANDMARKS):
            wrong = [point_lists.spoken(name) for name in step.outliers]
            for index, label in enumerate(point_lists.labels_of(landmarks)):
                landmarks.SetNthControlPointSelected(index, label not in wrong)
            # Once it is the edge that is being judged, labels would only cover it.
            judging = step.fit and step.fit.step and not point_lists.is_placing(landmarks)
            unsorted = step.fit is None and step.prior and step.prior.is_general
            landmarks.GetDisplayNode().SetPointLabelsVisibility(bool(wrong) or not (judging or unsorted))

    def _show_parts(self, step: Step) -> None:
        """A model for each part. The one in hand is the outline instead, and has the boldest line."""
        group = step.group if isinstance(step, GroupStep) else None
        parts = [group.parts.get(name) for name in group.prior.part_names] if group else []
        for role, part in zip_longest(PARTS, parts):
            if part is None or step.scan is None:
                self._remove(role)
            elif node := self._model(role, part.part.segment_name, 1):
                if self._drawn.get(role) != (drawn := (node, *part.pieces, step.scan.placement())):
                    self._drawn[role] = drawn
                    node.SetName(part.part.segment_name)
                    place_beside(node, step.scan.node)
                    show_mesh(node, step.scan.mesh_to_node(part.mesh, node), part.part.colour)
                node.SetDisplayVisibility(part is not step.in_hand)
        if outline := self._nodes.find(OUTLINE):
            outline.GetDisplayNode().SetSliceIntersectionThickness(3 if group else 2)

    def _show_outline(self, role: str, name: str, step: Step | None, with_uncertainty: bool) -> None:
        if step is None or step.fit is None or step.scan is None:
            self._remove(role)
            return
        if (outline := self._model(role, name)) is None:
            return
        place_beside(outline, step.scan.node)
        colour = step.colour_in(self._nodes.target(step)) if role == OUTLINE else _WAITING
        shown = step.in_hand, step.scan.placement(), colour, with_uncertainty
        if self._drawn.get(role) == (*shown, *_state_of(outline)):
            return
        volume = step.scan.volume
        unit, size_mm = ("mm", 1.0) if volume.has_spacing else ("pixels", volume.spacing_mm[volume.axes].mean())
        values, title = step.in_hand.uncertainty_mm / size_mm if with_uncertainty else None, f"{UNCERTAINTY} ({unit})"
        show_mesh(outline, step.scan.mesh_to_node(step.in_hand.mesh, outline), colour, values, title)
        self._drawn[role] = *shown, *_state_of(outline)

    def _show_guess(self, step: Step, wanted: bool) -> None:
        """Mark the verdict's regions, just outside the outline so that they cover it in 3D."""
        fit = step.fit
        if fit and fit.findings is None:
            self._hide_guess()  # The refined outline is likely to need the model again.
            return
        if not (wanted and fit and step.scan and fit.verdict.regions):
            self._remove(GUESS)
            return
        if (node := self._model(GUESS, "ShapePrior guessed part", 4)) is None:
            return
        place_beside(node, step.scan.node)
        if self._drawn.get(GUESS) == (fit, step.scan.placement(), *_state_of(node)):
            return
        mesh = step.scan.mesh_to_node(fit.mesh, node)
        lift = 0.03 * mesh.edge_mm * mesh.normals if mesh.dimension == 3 else 0
        guessed = fit.surface.topology.smooth(fit.guessed, 1) > 0.4
        show_mesh(node, mesh.moved_to(mesh.points + lift), GUESSED, cells=guessed[mesh.cells].max(axis=1))
        node.SetDisplayVisibility(True)
        self._drawn[GUESS] = fit, step.scan.placement(), *_state_of(node)

    def _hide_guess(self) -> None:
        self._drawn.pop(GUESS, None)
        if node := self._nodes.find(GUESS):
            node.SetDisplayVisibility(False)

    def _hide_segment_under(self, step: Step) -> None:
        """In 3D, a segment that is open again would cover its outline."""
        target = self._nodes.target(step) if step.fit else None
        hidden = [(target, one) for one in step.segment_ids if target and target.GetSegmentation().GetSegment(one)]
        if hidden != self._hidden:
            for node, segment_id in self._hidden + hidden:
                if display := node.GetDisplayNode():
                    display.SetSegmentVisibility3D(segment_id, (node, segment_id) not in hidden)
            self._hidden = hidden


def _state_of(model: Node) -> tuple[Any, ...]:
    """Changes when anything else has moved the model's points."""
    polydata = model.GetPolyData()
    return model, parent_of(model), polydata and polydata.GetPoints() and polydata.GetPoints().GetMTime()
