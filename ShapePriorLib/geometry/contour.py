"""From a mask to its boundary."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges2D, vtkFlyingEdges3D

from .arrays import Array
from .mesh import Mesh
from .polydata import from_polydata


def contour(values: Array, level: float) -> Mesh:
    """The closed boundary of `values > level` for a 2D or 3D array, in index coordinates, wound outward."""
    padded = np.pad(values.astype(np.float32), 1, constant_values=min(values.min(), 0))
    # A value at the level itself would give coincident vertices.
    padded[np.abs(padded - level) < 1e-3] = level + 1e-3
    image = vtkImageData()
    image.SetDimensions(*padded.shape, *[1] * (3 - values.ndim))
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel(order="F"), deep=True))
    edges = vtkFlyingEdges3D() if values.ndim == 3 else vtkFlyingEdges2D()
    if values.ndim == 3:
        edges.ComputeNormalsOff()
    edges.SetInputData(image)
    edges.SetValue(0, level)
    edges.Update()
    mesh = from_polydata(edges.GetOutput())
    return mesh.moved_to(mesh.points[:, : values.ndim] - 1).outward()


def pieces(mesh: Mesh) -> list[Mesh]:
    """The connected parts of a mesh that hold at least a thousandth of its cells, largest first."""
    labels = connected_components(mesh.topology.adjacency, directed=False)[1][mesh.cells[:, 0]]
    counts = np.bincount(labels)
    return [mesh.subset(labels == label) for label in np.argsort(-counts) if counts[label] * 1000 >= len(labels)]
