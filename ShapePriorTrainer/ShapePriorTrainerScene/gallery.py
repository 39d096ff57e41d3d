"""A 3D view of its own, with captioned shapes in rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import slicer

from ShapePriorLib.evaluation.report.drawing import broadest_cameras
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.training.review import mean_frame
from ShapePriorScene.coordinates import Node, Scene
from ShapePriorScene.models import add_model, show_mesh
from ShapePriorScene.points import POINT_LIST

from .passing import Passing

VIEW_TAG = "ShapePriorTrainer"
# Every other node of the scene shows in all 3D views, so the gallery stands well away from any patient.
ORIGIN = np.array([1500.0, 1500.0, 1500.0])
_SIGNED_COLOURS = "vtkMRMLColorTableNodeFileDivergingBlueRed.txt"
Colour = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A mesh in a prior's own frame, plain or coloured by `values`: from zero up, or out to ± `reach`."""

    caption: str
    mesh: Mesh
    colour: Colour
    values: Array | None = None
    reach: float = 0.0


@dataclass(frozen=True, eq=False)
class Framing:
    """How to look at the gallery: the screen's right and up in RAS, and the width and height to fit about `ORIGIN`."""

    axes: Array
    size_mm: Array


class Gallery:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.framing: Framing | None = None
        self.models: list[Node] = []
        self.nodes = Passing(scene)

    @property
    def view(self) -> Node:
        node = self.scene.GetSingletonNode(VIEW_TAG, "vtkMRMLViewNode")
        if node is None:
            node = slicer.vtkMRMLViewNode()
            node.SetLayoutName(VIEW_TAG)
            node.SetLayoutLabel("S")
            node = self.scene.AddNode(node)
        return node

    def show(
        self,
        exhibits: Sequence[Exhibit],
        typical: Mesh,
        n_columns: int = 1,
        marks: Mapping[str, Array] | None = None,
        legend: str = "",
    ) -> None:
        """Lay the shapes out in cells that fit `typical`. `marks` are named points of the first one."""
        frame, view = mean_frame(typical.dimension), self._styled_view(typical.dimension)
        axes = broadest_cameras(typical.points, 1)[0].axes[:2]
        cell = np.ptp(typical.points @ axes.T, axis=0) + np.ptp(typical.points, axis=0).max() * np.array([0.25, 0.35])
        grid = np.array([min(n_columns, len(exhibits)), -(-len(exhibits) // n_columns)])
        places = np.array([divmod(number, n_columns)[::-1] for number in range(len(exhibits))])
        shifts = ((places - (grid - 1) / 2) * cell * [1, -1]) @ axes

        self.nodes.remove([f"model {number}" for number in range(len(exhibits), len(self.models))])
        self.models = [self.nodes.get(f"model {number}", self._add_model) for number in range(len(exhibits))]
        for node, exhibit, shift in zip(self.models, exhibits, shifts, strict=True):
            mesh = exhibit.mesh.moved_to(frame.to_ras(exhibit.mesh.points + shift) + ORIGIN)
            show_mesh(node, mesh, exhibit.colour, exhibit.values, legend)
            if exhibit.reach:
                node.GetDisplayNode().SetAndObserveColorNodeID(_SIGNED_COLOURS)
                node.GetDisplayNode().SetScalarRange(-exhibit.reach, exhibit.reach)
            self.nodes.confine(node, view)
        low = (typical.points @ axes.T).min(axis=0)
        corner = np.array([low[0], low[1] - 0.12 * np.ptp(typical.points, axis=0).max()]) @ axes
        captions = [(exhibit.caption, corner + shift) for exhibit, shift in zip(exhibits, shifts, strict=True)]
        for role, points in ("captions", captions), ("marks", [(n, p + shifts[0]) for n, p in (marks or {}).items()]):
            self._label(role, [(text, frame.to_ras(point) + ORIGIN) for text, point in points])
        self.framing = Framing(frame.to_ras(axes), cell * grid)

    def clear(self) -> None:
        self.nodes.clear()
        self.models, self.framing = [], None

    def captions(self) -> list[str]:
        node = self.nodes.get("captions", self._add_labels)
        return [node.GetNthControlPointLabel(index) for index in range(node.GetNumberOfControlPoints())]

    def _styled_view(self, dimension: int) -> Node:
        view = self.view
        with slicer.util.NodeModify(view):
            view.SetBoxVisible(False)
            view.SetAxisLabelsVisible(False)
            view.SetRenderMode(view.Orthographic)
            view.SetOrientationMarkerType(
                view.OrientationMarkerTypeAxes if dimension == 3 else view.OrientationMarkerTypeNone
            )
            view.SetBackgroundColor(0.12, 0.13, 0.16)
            view.SetBackgroundColor2(0.12, 0.13, 0.16)
        return view

    def _add_model(self) -> Node:
        node = add_model(self.scene, "ShapePrior gallery")
        node.GetDisplayNode().SetVisibility2D(False)
        return node

    def _add_labels(self) -> Node:
        node = self.scene.AddNewNodeByClass(POINT_LIST, "ShapePrior captions")
        node.CreateDefaultDisplayNodes()
        node.SetLocked(True)
        style_points(node)
        return node

    def _label(self, role: str, points: list[tuple[str, Array]]) -> None:
        node = self.nodes.get(role, self._add_labels)
        self.nodes.confine(node, self.view)
        if role == "captions":
            node.GetDisplayNode().SetGlyphScale(0.01)
            node.GetDisplayNode().SetSelectedColor(1, 1, 1)
        with slicer.util.NodeModify(node):
            node.RemoveAllControlPoints()
            for text, point in points:
                node.AddControlPoint(*point, text or " ")


def style_points(node: Node) -> None:
    display = node.GetDisplayNode()
    display.SetSelectedColor(0.35, 0.85, 1.0)
    display.SetGlyphScale(3.5)
    display.SetTextScale(2.8)
    display.SetOccludedVisibility(True)
    display.SetOccludedOpacity(0.6)
