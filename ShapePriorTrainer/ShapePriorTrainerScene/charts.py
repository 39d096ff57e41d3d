"""Numbers as Slicer plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkTable

from ShapePriorLib.geometry.arrays import Array
from ShapePriorScene.coordinates import Node, Scene

from .gallery import Colour
from .passing import Passing


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    x: Array
    y: Array
    colour: Colour


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    bars: bool = False


class Charts:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.nodes = Passing(scene)

    def show(self, charts: Sequence[Chart]) -> list[Node]:
        """A chart node for each, in place of the earlier ones."""
        self.nodes.clear()
        return [self._chart(chart) for chart in charts]

    def _add(self, kind: str, chart: Chart, name: str) -> Node:
        return self.nodes.get(f"{kind} {chart.title} {name}", lambda: self.scene.AddNewNodeByClass(kind, name))

    def _chart(self, chart: Chart) -> Node:
        node = self._add("vtkMRMLPlotChartNode", chart, chart.title)
        node.SetTitle(chart.title)
        node.SetXAxisTitle(chart.x_title)
        node.SetYAxisTitle(chart.y_title)
        node.SetLegendVisibility(len(chart.series) > 1)
        node.SetTitleFontSize(15)
        node.SetAxisTitleFontSize(13)
        node.SetLegendFontSize(13)
        node.SetEnablePointMoveAlongX(False)
        node.SetEnablePointMoveAlongY(False)
        for series in chart.series:
            node.AddAndObservePlotSeriesNodeID(self._series(chart, series).GetID())
        return node

    def _series(self, chart: Chart, series: Series) -> Node:
        table = vtkTable()
        for title, values in (chart.x_title, series.x), (chart.y_title, series.y):
            column = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
            column.SetName(title)
            table.AddColumn(column)
        table_node = self._add("vtkMRMLTableNode", chart, series.name)
        table_node.SetAndObserveTable(table)
        node = self._add("vtkMRMLPlotSeriesNode", chart, series.name)
        node.SetAndObserveTableNodeID(table_node.GetID())
        node.SetXColumnName(chart.x_title)
        node.SetYColumnName(chart.y_title)
        node.SetPlotType(node.PlotTypeScatterBar if chart.bars else node.PlotTypeScatter)
        node.SetMarkerSize(5)
        node.SetColor(*(value / 255 for value in series.colour))
        return node
