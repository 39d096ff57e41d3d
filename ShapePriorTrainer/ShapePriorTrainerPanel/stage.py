"""Turning Slicer's views to what the module has put in the scene."""

import numpy as np
import qt
import slicer

from ShapePriorLib.geometry.arrays import Array, length
from ShapePriorPanel import views
from ShapePriorScene.coordinates import Node
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.exhibitions import Exhibition
from ShapePriorTrainerScene.gallery import ORIGIN, Framing
from ShapePriorTrainerScene.inspector import Inspector

from . import layouts


def show_scan(image: Node | None, mask: Node | None, extent: Array | None, window: tuple[float, float] | None) -> None:
    """Put a scan and a mask in the slice views, and turn all views to some RAS points."""
    if image and window:
        image.GetDisplayNode().AutoWindowLevelOff()
        image.GetDisplayNode().SetWindowLevelMinMax(*window)
    slicer.util.setSliceViewerLayers(background=image, label=mask, labelOpacity=0.3, fit=True)
    if extent is not None:
        centre = extent.mean(axis=0)
        views.zoom_to(centre, 2.6 * length(extent - centre).max())
        views.frame_in_3d(extent)


class Stage:
    """Gives the user's own layout back when the module is left."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.inspector = Inspector(bench.gallery)
        self._own_layout: int | None = None
        self._framed: Framing | None = None

    def exhibit(self, exhibition: Exhibition) -> None:
        self.bench.points.hide()
        self.inspector.show(exhibition)
        charts = self.inspector.chart_nodes
        by_count = {0: layouts.ALONE, 1: layouts.ONE_CHART, 3: layouts.THREE_CHARTS}
        self._arrange(layouts.WITH_SLICES if exhibition.outlines else by_count[len(charts)])
        for number, chart in enumerate(charts):
            view = self.bench.gallery.scene.GetSingletonNode(f"{layouts.GALLERY_TAG}{number}", "vtkMRMLPlotViewNode")
            view.SetPlotChartNodeID(chart.GetID())
        if exhibition.outlines:
            points = exhibition.outlines[0].mesh.points
            views.zoom_to(points.mean(axis=0), 1.6 * np.ptp(points, axis=0).max())

    def show_mean(self) -> None:
        assert self.bench.review is not None
        self.inspector.clear()
        self.bench.points.show(self.bench.review)
        self._arrange(layouts.ALONE)

    def show_case(self) -> None:
        case = self.bench.case_view
        self._give_back(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        show_scan(case.image, case.mask, case.extent, case.window())

    def leave(self) -> None:
        self._give_back(self._own_layout)
        self._own_layout = None

    def _give_back(self, layout: int | None) -> None:
        self.bench.points.hide()
        self.inspector.clear()
        self._framed = None
        layouts.leave(to=layout)

    def _arrange(self, layout: int) -> None:
        """The camera stays where the user has turned it for as long as the same things are on show."""
        manager, framing = slicer.app.layoutManager(), self.bench.gallery.framing
        assert framing is not None
        if not layouts.is_in_use():
            self._own_layout = self._own_layout or manager.layout
        same = self._framed is not None and np.array_equal(self._framed.size_mm, framing.size_mm)
        if manager.layout != layout or not same:
            layouts.use(layout)
            self._framed = framing
            qt.QTimer.singleShot(0, self._frame)  # Once the view has its new size.

    def _frame(self) -> None:
        if self._framed is None or not layouts.is_in_use():
            return
        view = slicer.app.layoutManager().viewWidget(self.bench.gallery.view).threeDView()
        (right, up), (width, height) = self._framed.axes, self._framed.size_mm
        camera = view.cameraNode().GetCamera()
        camera.SetFocalPoint(*ORIGIN)
        camera.SetPosition(*(ORIGIN + 2 * max(width, height) * np.cross(right, up)))
        camera.SetViewUp(*up)
        camera.SetParallelScale(0.52 * max(height, 1.15 * width * view.height / max(view.width, 1)))
        view.cameraNode().ResetClippingRange()
