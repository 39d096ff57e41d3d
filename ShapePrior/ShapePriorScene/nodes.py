"""The nodes that show a step: its landmarks, its corrections and its outline."""

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array

from . import points as point_lists
from .colours import AGREES, CORRECTION, DISAGREES, own_colour
from .coordinates import Node, Scene, map_points, place_beside
from .models import add_model, show_mesh
from .step import Points, Step

VOLUME, LANDMARKS, CORRECTIONS, OUTLINE, SEGMENTATION = "Volume", "Landmarks", "Corrections", "Outline", "Segmentation"
OTHER_OUTLINE, UNCERTAINTY = "OtherOutline", "Uncertainty"

_WAITING = (215, 215, 215)


class WorkNodes:
    """Finds the nodes through the module's parameter node, so that they are found again in a saved scene.

    A node that is missing, as after the user deleted it, is made when it next has something to show.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._hidden: tuple[Node, str] | None = None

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
        nodes = filter(None, [chosen, *self.scene.GetNodesByClass("vtkMRMLSegmentationNode")])
        return next((node for node in nodes if node.GetSegmentation().GetSegment(step.segment_id)), chosen)

    def point_list(self, role: str, step: Step) -> Node:
        """The list of landmarks or of corrections, holding the step's points."""
        node = self.find(role) or self._add_point_list(role)
        if step.scan:
            place_beside(node, step.scan.node)
        if role == LANDMARKS:
            local = _to_node(step, np.reshape(list(step.points.landmarks.values()), (-1, 3)), node)
            placed = dict(zip(step.points.landmarks, local, strict=True))
            point_lists.write_template(node, step.names, placed, step.points.skipped)
        else:
            point_lists.write_points(node, _to_node(step, step.points.corrections, node))
        return node

    def read(self, step: Step) -> Points:
        """The points as the scene has them now, in the step's frame."""
        landmarks, corrections = self.find(LANDMARKS), self.find(CORRECTIONS)
        local, skipped = point_lists.read_template(landmarks, step.names) if landmarks else ({}, frozenset())
        placed = from_node(step, np.reshape(list(local.values()), (-1, 3)), landmarks)
        pulls = from_node(step, point_lists.read_points(corrections), corrections) if corrections else np.empty((0, 3))
        return Points(dict(zip(local, placed, strict=True)), skipped, pulls)

    def show_points(self, step: Step) -> None:
        if self.find(LANDMARKS) or step.points.landmarks or step.points.skipped:
            self.point_list(LANDMARKS, step)
        if self.find(CORRECTIONS) or len(step.points.corrections):
            self.point_list(CORRECTIONS, step)

    def show_fit(self, step: Step, with_uncertainty: bool) -> None:
        """Draw the outline, and give the landmarks that disagree with it their own colour."""
        fit = step.fit
        if landmarks := self.find(LANDMARKS):
            wrong = [point_lists.spoken(name) for name in fit.outliers] if fit else []
            for index, label in enumerate(point_lists.labels_of(landmarks)):
                landmarks.SetNthControlPointSelected(index, label not in wrong)
            # Once it is the edge that is being judged, labels would only cover it.
            judging = fit and fit.step and not point_lists.is_placing(landmarks)
            landmarks.GetDisplayNode().SetPointLabelsVisibility(bool(wrong) or not judging)
        self._hide_segment_under(step)
        self._show_outline(OUTLINE, "ShapePrior outline", step, with_uncertainty)
        self._show_outline(OTHER_OUTLINE, "ShapePrior next outline", step.other or Step(), False)

    def release(self, role: str, name: str, visible: bool) -> None:
        """Leave a node to the user under a new name; the work goes on in a new one."""
        if node := self.find(role):
            node.SetName(self.scene.GetUniqueNameByString(name))
            node.SetDisplayVisibility(visible)
            self.remember(role, None)

    def _show_outline(self, role: str, name: str, step: Step, with_uncertainty: bool) -> None:
        fit, outline = step.fit, self.find(role)
        if fit is None or step.scan is None:
            if outline:
                self.scene.RemoveNode(outline)
            return
        if outline is None:
            outline = add_model(self.scene, name)
            self.remember(role, outline)
        place_beside(outline, step.scan.node)
        volume = step.scan.volume
        unit, size_mm = ("mm", 1.0) if volume.has_spacing else ("pixels", volume.spacing_mm[volume.axes].mean())
        values, title = fit.uncertainty_mm / size_mm if with_uncertainty else None, f"{UNCERTAINTY} ({unit})"
        colour = own_colour(fit.prior.protocol.colour, self.target(step), step.segment_id)
        show_mesh(
            outline, step.scan.mesh_to_node(fit.mesh, outline), colour if role == OUTLINE else _WAITING, values, title
        )

    def _hide_segment_under(self, step: Step) -> None:
        """In 3D, a segment that is open again would cover its outline."""
        target = self.target(step) if step.fit else None
        hidden = (target, step.segment_id) if target and target.GetSegmentation().GetSegment(step.segment_id) else None
        if hidden != self._hidden:
            for segment, visible in (self._hidden, True), (hidden, False):
                if segment and (display := segment[0].GetDisplayNode()):
                    display.SetSegmentVisibility3D(segment[1], visible)
            self._hidden = hidden

    def _add_point_list(self, role: str) -> Node:
        node = self.scene.AddNewNodeByClass(point_lists.POINT_LIST, f"ShapePrior {role.lower()}")
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        # Slicer has two colours for a list, for its selected points and for the others.
        display.SetSelectedColor(*(AGREES if role == LANDMARKS else CORRECTION))
        display.SetColor(*DISAGREES)
        display.SetPointLabelsVisibility(role == LANDMARKS)
        display.SetGlyphScale(2.4 if role == LANDMARKS else 1.8)
        display.SetTextScale(2.8)
        display.SetOccludedVisibility(True)
        self.remember(role, node)
        return node


def from_node(step: Step, points: Array, node: Node | None) -> Array:
    return step.scan.from_node(points, node) if step.scan else map_points(points, node, None)


def _to_node(step: Step, points: Array, node: Node) -> Array:
    return step.scan.to_node(points, node) if step.scan else map_points(points, None, node)
