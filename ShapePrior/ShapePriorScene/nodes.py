"""The nodes that show a step: its landmarks, its corrections and its outline."""

from itertools import zip_longest
from typing import Any

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array, length
from ShapePriorLib.parts.prior import MOST_PIECES

from . import points as point_lists
from .colours import AGREES, DISAGREES, GUESSED, STROKES
from .coordinates import Node, Scene, map_points, parent_of, place_beside
from .group_step import GroupStep
from .models import add_model, show_mesh
from .step import Points, Step
from .strokes import EDGE, INSIDE, OUTSIDE, SAME_MM, Stroke, joined, pulled

VOLUME, LANDMARKS, CORRECTIONS, OUTLINE, SEGMENTATION = "Volume", "Landmarks", "Corrections", "Outline", "Segmentation"
OTHER_OUTLINE, GUESS, UNCERTAINTY = "OtherOutline", "Guess", "Uncertainty"
STROKE_KINDS = {CORRECTIONS: EDGE, "Inside": INSIDE, "Outside": OUTSIDE}
POINT_LISTS = LANDMARKS, *STROKE_KINDS

PARTS = tuple(f"Part{number}" for number in range(MOST_PIECES))

_WAITING = (215, 215, 215)


class WorkNodes:
    """Finds the nodes through the module's parameter node, so that they are found again in a saved scene.

    A node that is missing, as after the user deleted it, is made when it next has something to show.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._hidden: list[tuple[Node, str]] = []
        self._drawn: dict[str, tuple[Any, ...]] = {}

    @property
    def parameters(self) -> Node:
        node = self.scene.GetSingletonNode("ShapePrior", "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetName("ShapePrior")
            node.SetSingletonTag("ShapePrior")
            node.SetAttribute("ModuleName", "ShapePrior")
            node = self.scene.AddNode(node)
        return node

    def find(self, role: str) -> Node | None:
        return self.parameters.GetNodeReference(role)

    def remember(self, role: str, node: Node | None) -> None:
        self.parameters.SetNodeReferenceID(role, node.GetID() if node else None)

    def target(self, step: Step) -> Node | None:
        """The segmentation that already has the step's segment, or else the chosen one."""
        chosen = self.find(SEGMENTATION)
        own = step.segmentation if step.segmentation and step.segmentation.GetScene() else None
        nodes = filter(None, [own, chosen, *self.scene.GetNodesByClass("vtkMRMLSegmentationNode")])
        return next((node for node in nodes if any(map(node.GetSegmentation().GetSegment, step.segment_ids))), chosen)

    def point_list(self, role: str, step: Step) -> Node:
        """The list of landmarks or of one kind of corrections, holding the step's points."""
        node = self.find(role) or self._add_point_list(role)
        if step.scan:
            place_beside(node, step.scan.node)
        if role == LANDMARKS:
            local = _to_node(step, np.reshape(list(step.points.landmarks.values()), (-1, 3)), node)
            placed = dict(zip(step.points.landmarks, local, strict=True))
            point_lists.write_template(node, step.names, placed, step.points.skipped)
        else:
            strokes = [stroke for stroke in step.points.strokes if stroke.kind == STROKE_KINDS[role]]
            local = _to_node(step, joined(strokes), node)
            point_lists.write_groups(node, [one.name for one in strokes for _ in range(len(one.points))], local)
        return node

    def read(self, step: Step) -> Points:
        """The points as the scene has them now, in the step's frame."""
        landmarks = self.find(LANDMARKS)
        local, skipped = point_lists.read_template(landmarks, step.names) if landmarks else ({}, frozenset())
        placed = from_node(step, np.reshape(list(local.values()), (-1, 3)), landmarks)
        strokes: list[Stroke] = []
        for role, kind in STROKE_KINDS.items():
            if node := self.find(role):
                groups, points = point_lists.read_groups(node)
                points = from_node(step, points, node)
                strokes += [Stroke(kind, points[rows], name) for name, rows in groups]
        return Points(dict(zip(local, placed, strict=True)), skipped, tuple(strokes))

    def show_points(self, step: Step) -> None:
        if self.find(LANDMARKS) or step.points.landmarks or step.points.skipped:
            self.point_list(LANDMARKS, step)
        for role, kind in STROKE_KINDS.items():
            if self.find(role) or any(stroke.kind == kind for stroke in step.points.strokes):
                self.point_list(role, step)

    def show_fit(self, step: Step, with_uncertainty: bool) -> None:
        """Draw the outline, and give the landmarks that disagree with it their own colour."""
        fit = step.fit
        if landmarks := self.find(LANDMARKS):
            wrong = [point_lists.spoken(name) for name in step.outliers]
            for index, label in enumerate(point_lists.labels_of(landmarks)):
                landmarks.SetNthControlPointSelected(index, label not in wrong)
            # Once it is the edge that is being judged, labels would only cover it.
            judging = fit and fit.step and not point_lists.is_placing(landmarks)
            unsorted = fit is None and step.prior and step.prior.is_general
            landmarks.GetDisplayNode().SetPointLabelsVisibility(bool(wrong) or not (judging or unsorted))
        self._hide_segment_under(step)
        self._show_outline(OUTLINE, "ShapePrior outline", step, with_uncertainty)
        self._show_outline(OTHER_OUTLINE, "ShapePrior next outline", step.other or Step(), False)
        self._show_parts(step)
        self._show_guess(step, not with_uncertainty)

    def show_drag(self, before: Step, step: Step, with_uncertainty: bool) -> None:
        """A landmark brings its new fit along. A point on the edge pulls the outline, as the Drag tool does."""
        old, new = before.points.corrections, step.points.corrections
        if step.fit is not before.fit or step.fit is None or step.scan is None or old.shape != new.shape:
            self.show_fit(step, with_uncertainty)
        elif (moved := np.flatnonzero(length(new - old) > SAME_MM)).size:
            middle = moved[len(moved) // 2]
            self.preview_outline(step.scan.to_node(pulled(step.in_hand.mesh.points, old[middle], new[middle]), None))

    def preview_outline(self, world_points: Array) -> None:
        """Move the drawn outline's points, until the next `show_fit`."""
        if outline := self.find(OUTLINE):
            slicer.util.arrayFromModelPoints(outline)[:] = map_points(world_points, None, outline)
            slicer.util.arrayFromModelPointsModified(outline)
        if guess := self.find(GUESS):
            self.scene.RemoveNode(guess)

    def release(self, role: str, name: str, visible: bool) -> None:
        """Leave a node to the user under a new name; the work goes on in a new one."""
        if node := self.find(role):
            node.SetName(self.scene.GetUniqueNameByString(name))
            node.SetDisplayVisibility(visible)
            self.remember(role, None)

    def release_parts(self) -> None:
        for role in PARTS:
            if (node := self.find(role)) and node.GetDisplayVisibility():
                self.release(role, f"Saved {node.GetName()}", visible=True)

    def _show_parts(self, step: Step) -> None:
        """A model for each part. The one in hand is the outline instead, and has the boldest line."""
        group = step.group if isinstance(step, GroupStep) else None
        parts = [group.parts.get(name) for name in group.prior.part_names] if group else []
        for role, part in zip_longest(PARTS, parts):
            node = self.find(role)
            if part is None or step.scan is None:
                self._drawn.pop(role, None)
                if node:
                    self.scene.RemoveNode(node)
                continue
            if node is None:
                self.remember(role, node := add_model(self.scene, part.part.segment_name))
                node.GetDisplayNode().SetSliceIntersectionThickness(1)
            if self._drawn.get(role) != (drawn := (node, *part.pieces, step.scan.placement())):
                self._drawn[role] = drawn
                node.SetName(part.part.segment_name)
                place_beside(node, step.scan.node)
                show_mesh(node, step.scan.mesh_to_node(part.mesh, node), part.part.colour)
            node.SetDisplayVisibility(part is not step.in_hand)
        if outline := self.find(OUTLINE):
            outline.GetDisplayNode().SetSliceIntersectionThickness(3 if group else 2)

    def _show_outline(self, role: str, name: str, step: Step, with_uncertainty: bool) -> None:
        fit, outline = step.fit, self.find(role)
        if fit is None or step.scan is None:
            self._drawn.pop(role, None)
            if outline:
                self.scene.RemoveNode(outline)
            return
        if outline is None:
            outline = add_model(self.scene, name)
            self.remember(role, outline)
        place_beside(outline, step.scan.node)
        colour = step.colour_in(self.target(step)) if role == OUTLINE else _WAITING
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
        fit, node = step.fit, self.find(GUESS)
        if not (wanted and fit and step.scan and fit.verdict.regions):
            self._drawn.pop(GUESS, None)
            if node:
                self.scene.RemoveNode(node)
            return
        if node is None:
            self.remember(GUESS, node := add_model(self.scene, "ShapePrior guessed part"))
            node.GetDisplayNode().SetSliceIntersectionThickness(4)
        place_beside(node, step.scan.node)
        if self._drawn.get(GUESS) == (fit, step.scan.placement(), *_state_of(node)):
            return
        mesh = step.scan.mesh_to_node(fit.mesh, node)
        lift = 0.03 * mesh.edge_mm * mesh.normals if mesh.dimension == 3 else 0
        guessed = fit.surface.topology.smooth(fit.guessed, 1) > 0.4
        show_mesh(node, mesh.moved_to(mesh.points + lift), GUESSED, cells=guessed[mesh.cells].max(axis=1))
        self._drawn[GUESS] = fit, step.scan.placement(), *_state_of(node)

    def _hide_segment_under(self, step: Step) -> None:
        """In 3D, a segment that is open again would cover its outline."""
        target = self.target(step) if step.fit else None
        hidden = [(target, one) for one in step.segment_ids if target and target.GetSegmentation().GetSegment(one)]
        if hidden != self._hidden:
            for node, segment_id in self._hidden + hidden:
                if display := node.GetDisplayNode():
                    display.SetSegmentVisibility3D(segment_id, (node, segment_id) not in hidden)
            self._hidden = hidden

    def _add_point_list(self, role: str) -> Node:
        node = self.scene.AddNewNodeByClass(point_lists.POINT_LIST, f"ShapePrior {role.lower()}")
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        # Slicer has two colours for a list, for its selected points and for the others.
        display.SetSelectedColor(*(AGREES if role == LANDMARKS else STROKES[STROKE_KINDS[role]]))
        display.SetColor(*DISAGREES)
        display.SetPointLabelsVisibility(role == LANDMARKS)
        display.SetGlyphScale(2.4 if role == LANDMARKS else 1.5)
        display.SetTextScale(2.8)
        display.SetOccludedVisibility(True)
        self.remember(role, node)
        return node


def _state_of(model: Node) -> tuple[Any, ...]:
    """Changes when anything else has moved the model's points."""
    polydata = model.GetPolyData()
    return model, parent_of(model), polydata and polydata.GetPoints() and polydata.GetPoints().GetMTime()


def from_node(step: Step, points: Array, node: Node | None) -> Array:
    return step.scan.from_node(points, node) if step.scan else map_points(points, node, None)


def _to_node(step: Step, points: Array, node: Node) -> Array:
    return step.scan.to_node(points, node) if step.scan else map_points(points, None, node)
