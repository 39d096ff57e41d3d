"""Meshes as model nodes, plain or coloured by a value at each vertex."""

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkAssignAttribute

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.polydata import to_polydata

from .coordinates import Node, Scene

_COLOUR_TABLE = "vtkMRMLColorTableNodeFileColdToHotRainbow.txt"


def add_model(scene: Scene, name: str, thickness: int = 2) -> Node:
    """An empty model that shows in the slice views as well as in 3D, and from both sides, as open surfaces need."""
    node = scene.AddNewNodeByClass("vtkMRMLModelNode", name)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(thickness)
        display.SetBackfaceCulling(False)
    return node


def shaded(mesh: Mesh, cells: Array | None = None) -> vtkPolyData:
    """A mesh, or the cells that these booleans choose, with the normals of the whole."""
    polydata = to_polydata(mesh if cells is None else Mesh.from_cells(mesh.points, mesh.cells[cells]))
    if mesh.dimension == 3:
        polydata.GetPointData().SetNormals(numpy_to_vtk(mesh.normals.astype(np.float32), deep=True))
    return polydata


def show_mesh(
    node: Node,
    mesh: Mesh,
    colour: tuple[int, int, int],
    values: Array | None = None,
    title: str = "",
    cells: Array | None = None,
) -> None:
    """Show a mesh given in the model's own coordinates. With `values`, it is coloured from zero up, with a legend.

    `cells` are booleans that choose a part of it.
    """
    polydata = shaded(mesh, cells)
    if values is not None:
        scalars = numpy_to_vtk(np.ascontiguousarray(values, np.float32), deep=True)
        scalars.SetName(title)
        polydata.GetPointData().SetScalars(scalars)
    if values is None and _is_joined_alike(shown := node.GetPolyData(), polydata):
        # New polydata would have every view build its pipeline again.
        shown.GetPointData().ShallowCopy(polydata.GetPointData())
        shown.SetPoints(polydata.GetPoints())
    else:
        node.SetAndObservePolyData(polydata)
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetColor(*(value / 255 for value in colour))
        # An outline lies in the plane of its radiograph, so that a cut through it would show nothing.
        flat = mesh.dimension == 2
        display.SetSliceDisplayMode(display.SliceDisplayProjection if flat else display.SliceDisplayIntersection)
        display.SetLineWidth(3 if flat else 1)
        display.SetScalarVisibility(values is not None)
        if values is not None:
            display.SetActiveScalar(title, vtkAssignAttribute.POINT_DATA)
            display.SetAndObserveColorNodeID(_COLOUR_TABLE)
            display.SetScalarRangeFlag(display.UseManualScalarRange)
            display.SetScalarRange(0.0, _round_up(float(values.max())))
    _show_legend(node, title if values is not None else None)


def _is_joined_alike(shown: vtkPolyData | None, new: vtkPolyData) -> bool:
    if shown is None or not new.GetNumberOfPolys() or shown.GetNumberOfCells() != new.GetNumberOfCells():
        return False
    return np.array_equal(*(vtk_to_numpy(one.GetPolys().GetConnectivityArray()) for one in (shown, new)))


def _round_up(value: float) -> float:
    """The next number that splits into four tidy steps, so that the legend is easy to read and seldom changes."""
    decade = 10.0 ** np.floor(np.log10(max(value, 1e-3)))
    return float(next(top * decade for top in (1.2, 2, 4, 6, 8, 12) if top * decade >= value))


def _show_legend(node: Node, title: str | None) -> None:
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(node)
    if legend is None and title is not None:
        legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(node)
        legend.SetUseColorNamesForLabels(False)
        legend.SetNumberOfLabels(5)
        legend.SetLabelFormat("%.1f")
        legend.SetSize(0.06, 0.36)
        legend.SetPosition(0.98, 0.78)
        for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
            text.SetFontFamilyToArial()
            text.SetFontSize(10)
            text.SetBold(True)
    if legend is not None:
        legend.SetVisibility(title is not None)
        legend.SetTitleText(title or "")
