"""The left mouse button in the slice views, while a tool is taken."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor2D, vtkPolyDataMapper2D

from ShapePriorLib.geometry.arrays import Array, apply_affine, unit
from ShapePriorScene.nodes import STROKE_KINDS
from ShapePriorScene.session import Session

# Above Slicer's own handlers, as Segment Editor's effects are.
_PRIORITY = 1.0
# A hand that moves by no more pixels than this has clicked.
_CLICK_PIXELS = 3


@dataclass(frozen=True, eq=False)
class Gesture:
    """The `(k, 3)` world points that the mouse has passed since the press, and their slice's normal."""

    path: Array
    normal: Array


class Mouse:
    """Reports each move with the button down, and the release. Earlier corrections can still be dragged."""

    def __init__(self, session: Session, on_move: Callable[[Gesture], None], on_end: Callable[[Gesture], None]) -> None:
        self.colour: tuple[float, ...] | None = None
        self._session, self._on_move, self._on_end = session, on_move, on_end
        self._observed: dict[str, tuple[Any, list[int]]] = {}
        self._pixels: list[tuple[int, int]] = []
        self._view: Any = None
        self._trail = vtkActor2D()
        self._trail.SetMapper(vtkPolyDataMapper2D())
        self._trail.GetProperty().SetLineWidth(3)

    def listen(self, wanted: bool) -> None:
        """Start or stop. Views that another layout has brought are taken in."""
        manager = slicer.app.layoutManager()
        names = manager.sliceViewNames() if wanted and manager else ()
        for name in set(self._observed) - set(names):
            interactor, tags = self._observed.pop(name)
            for tag in tags:
                interactor.RemoveObserver(tag)
        for name in set(names) - set(self._observed):
            self._observe(name, manager.sliceWidget(name))
        if not wanted:
            self._forget()

    def _observe(self, name: str, widget: Any) -> None:
        interactor, tags = widget.sliceView().interactor(), list[int]()
        handlers = {"LeftButtonPressEvent": self._press, "LeftButtonDoubleClickEvent": self._press}
        for event, handle in (handlers | {"MouseMoveEvent": self._move, "LeftButtonReleaseEvent": self._end}).items():

            def observe(*_: object, index: int = len(tags), handle: Any = handle) -> None:
                command = interactor.GetCommand(tags[index])
                command.SetAbortFlag(handle(widget, interactor))

            tags.append(interactor.AddObserver(event, observe, _PRIORITY))
        self._observed[name] = interactor, tags

    def _press(self, widget: Any, interactor: Any) -> bool:
        if interactor.GetControlKey() or interactor.GetShiftKey() or interactor.GetAltKey() or self._is_over_a_point():
            return False
        self._forget()
        self._pixels, self._view = [interactor.GetEventPosition()], widget.sliceView()
        self._renderer().AddViewProp(self._trail)
        self._draw_trail()
        return True

    def _move(self, widget: Any, interactor: Any) -> bool:
        if not self._pixels:
            return False
        self._pixels.append(interactor.GetEventPosition())
        self._draw_trail()
        self._on_move(self._gesture(widget))
        return True

    def _end(self, widget: Any, interactor: Any) -> bool:
        if not self._pixels:
            return False
        gesture = self._gesture(widget)
        self._forget()
        self._on_end(gesture)
        return True

    def _gesture(self, widget: Any) -> Gesture:
        pixels = np.array(self._pixels, float)
        pixels = pixels[:1] if np.abs(pixels - pixels[0]).max() <= _CLICK_PIXELS else pixels
        xy_to_ras = slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
        normal = unit(np.cross(xy_to_ras[:3, 0], xy_to_ras[:3, 1]))
        return Gesture(apply_affine(xy_to_ras, np.column_stack([pixels, np.zeros(len(pixels))])), normal)

    def _is_over_a_point(self) -> bool:
        displays = [node.GetDisplayNode() for role in STROKE_KINDS if (node := self._session.nodes.find(role))]
        return any(one and one.GetActiveComponentType() == one.ComponentControlPoint for one in displays)

    def _draw_trail(self) -> None:
        points, line, trail = vtkPoints(), vtkCellArray(), vtkPolyData()
        line.InsertNextCell(len(self._pixels), [points.InsertNextPoint(x, y, 0) for x, y in self._pixels])
        trail.SetPoints(points)
        trail.SetLines(line)
        self._trail.GetMapper().SetInputData(trail)
        self._trail.SetVisibility(self.colour is not None and len(self._pixels) > 1)
        self._trail.GetProperty().SetColor(*(self.colour or (0, 0, 0)))
        self._view.scheduleRender()

    def _forget(self) -> None:
        if self._pixels:
            self._pixels = []
            self._renderer().RemoveViewProp(self._trail)
            self._view.scheduleRender()

    def _renderer(self) -> Any:
        return self._view.renderWindow().GetRenderers().GetFirstRenderer()
