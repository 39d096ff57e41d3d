"""Meshes to and from VTK."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

from .mesh import Mesh


def to_polydata(mesh: Mesh) -> vtkPolyData:
    """A copy of a mesh with three coordinates, as triangles or lines."""
    points, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(mesh.points, float), deep=True))
    # Offsets are spelled out: VTK 9.6 crashes on writing the implicit ones that a cell size gives.
    offsets, corners = np.arange(len(mesh.cells) + 1) * mesh.dimension, mesh.cells.ravel()
    cells.SetData(*(numpy_to_vtkIdTypeArray(ids.astype(np.int64), deep=True) for ids in (offsets, corners)))
    polydata.SetPoints(points)
    (polydata.SetPolys if mesh.dimension == 3 else polydata.SetLines)(cells)
    return polydata


def from_polydata(polydata: vtkPolyData) -> Mesh:
    """A copy of polydata that holds only triangles, or only two-point lines."""
    cells, corners = (polydata.GetPolys(), 3) if polydata.GetNumberOfPolys() else (polydata.GetLines(), 2)
    return Mesh.from_cells(
        vtk_to_numpy(polydata.GetPoints().GetData()).astype(float),
        vtk_to_numpy(cells.GetConnectivityArray()).reshape(-1, corners).astype(np.intp),
    )
