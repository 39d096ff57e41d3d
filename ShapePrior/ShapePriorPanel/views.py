"""Pointing Slicer's slice and 3D views at things."""

from typing import Any

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array, length, unit
from ShapePriorScene.coordinates import Node


def jump_to(world_point: Array, centred: bool = False) -> None:
    """Move every slice view to the scan's slice through a point. It pans if asked to, or to keep the point in sight."""
    for logic in _slice_logics():
        view = logic.GetSliceNode()
        x, y, _, _ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()), [*world_point, 1])
        width, height, _ = view.GetDimensions()
        in_sight = 0.1 * width < x < 0.9 * width and 0.1 * height < y < 0.9 * height
        with slicer.util.NodeModify(view):
            (view.JumpSliceByOffsetting if in_sight and not centred else view.JumpSliceByCentering)(*world_point)
            if logic.GetBackgroundLayer().GetVolumeNode():
                logic.SnapSliceOffsetToIJK()


def zoom_to(world_point: Array, height_mm: float) -> None:
    for logic in _slice_logics():
        view = logic.GetSliceNode()
        width, height, depth = view.GetFieldOfView()
        view.SetFieldOfView(height_mm * width / height, height_mm, depth)
    jump_to(world_point, centred=True)


class Pointer:
    """Borrows Slicer's crosshair to show a place, and gives it its earlier look back."""

    def __init__(self) -> None:
        self._borrowed: tuple[Node, int, int] | None = None

    def show(self, world_point: Array) -> None:
        self.hide()
        jump_to(world_point)
        crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
        self._borrowed = crosshair, crosshair.GetCrosshairMode(), crosshair.GetCrosshairThickness()
        crosshair.SetCrosshairRAS(*world_point)
        crosshair.SetCrosshairMode(crosshair.ShowSmallBasic)
        crosshair.SetCrosshairToMedium()

    def hide(self) -> None:
        if self._borrowed is not None:
            (crosshair, mode, thickness), self._borrowed = self._borrowed, None
            crosshair.SetCrosshairMode(mode)
            crosshair.SetCrosshairThickness(thickness)


def frame_in_3d(world_points: Array) -> None:
    """Fill the layout's 3D views with these points or, if it has none, those that another layout will bring."""
    manager = slicer.app.layoutManager()
    widgets = [manager.threeDWidget(index) for index in range(manager.threeDViewCount if manager else 0)]
    for widget in [one for one in widgets if one.mrmlViewNode().IsMappedInLayout()] or widgets:
        _frame(widget.threeDView().cameraNode(), world_points)


def _frame(camera_node: Node, world_points: Array) -> None:
    camera = camera_node.GetCamera()
    centre = (world_points.min(axis=0) + world_points.max(axis=0)) / 2
    radius = 1.35 * length(world_points - centre).max()
    backward = unit(np.subtract(camera.GetPosition(), camera.GetFocalPoint()))
    camera.SetFocalPoint(*centre)
    camera.SetPosition(*(centre + backward * radius / np.sin(np.radians(camera.GetViewAngle() / 2))))
    camera.SetParallelScale(radius)
    camera_node.ResetClippingRange()


def background_volume() -> Node | None:
    """The volume in the first slice view that shows one."""
    return next(filter(None, (logic.GetBackgroundLayer().GetVolumeNode() for logic in _slice_logics())), None)


def is_shown(volume_node: Node) -> bool:
    layers = (layer for logic in _slice_logics() for layer in (logic.GetBackgroundLayer(), logic.GetForegroundLayer()))
    return any(layer.GetVolumeNode() is volume_node for layer in layers)


def show_volume(volume_node: Node, fit: bool) -> None:
    if not is_shown(volume_node):
        slicer.util.setSliceViewerLayers(background=volume_node, fit=fit)


def _slice_logics() -> list[Any]:
    manager = slicer.app.layoutManager()
    return [manager.sliceWidget(name).sliceLogic() for name in manager.sliceViewNames()] if manager else []
