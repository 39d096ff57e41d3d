"""The nodes that belong to the work, and a step's points in them."""

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.parts.prior import MOST_PIECES

from . import points as point_lists
from .colours import AGREES, DISAGREES, STROKES
from .coordinates import Node, Scene, map_points, place_beside
from .step import Points, Step
from .strokes import EDGE, INSIDE, OUTSIDE, Stroke, joined

VOLUME, LANDMARKS, CORRECTIONS, OUTLINE, SEGMENTATION = "Volume", "Landmarks", "Corrections", "Outline", "Segmentation"
OTHER_OUTLINE, GUESS, UNCERTAINTY = "OtherOutline", "Guess", "Uncertainty"
STROKE_KINDS = {CORRECTIONS: EDGE, "Inside": INSIDE, "Outside": OUTSIDE}
POINT_LISTS = LANDMARKS, *STROKE_KINDS

PARTS = tuple(f"Part{number}" for number in range(MOST_PIECES))


class WorkNodes:
    """Finds the nodes through the module's parameter node, so that they are found again in a saved scene.

    A node that is missing, as after the user deleted it, is made when it next has something to show.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._parameters: Node | None = None

    @property
    def parameters(self) -> Node:
        if self._parameters is not None and self._parameters.GetScene():
            return self._parameters
        node = self.scene.GetSingletonNode("ShapePrior", "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetName("ShapePrior")
            node.SetSingletonTag("ShapePrior")
            node.SetAttribute("ModuleName", "ShapePrior")
            node = self.scene.AddNode(node)
        self._parameters = node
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

    def _add_point_list(self, role: str) -> Node:
        node = self.scene.AddNewNodeByClass(point_lists.POINT_LIST, f"ShapePrior {role.lower()}")
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        with slicer.util.NodeModify(display):
            # Slicer has two colours for a list, for its selected points and for the others.
            display.SetSelectedColor(*(AGREES if role == LANDMARKS else STROKES[STROKE_KINDS[role]]))
            display.SetColor(*DISAGREES)
            display.SetPointLabelsVisibility(role == LANDMARKS)
            display.SetGlyphScale(2.4 if role == LANDMARKS else 1.5)
            display.SetTextScale(2.8)
            display.SetOccludedVisibility(True)
        self.remember(role, node)
        return node


def from_node(step: Step, points: Array, node: Node | None) -> Array:
    return step.scan.from_node(points, node) if step.scan else map_points(points, node, None)


def _to_node(step: Step, points: Array, node: Node) -> Array:
    return step.scan.to_node(points, node) if step.scan else map_points(points, None, node)
