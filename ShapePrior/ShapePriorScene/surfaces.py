"""An outline as the closed surface of its segment."""

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkPlane, vtkPlaneCollection, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleFilter
from vtkmodules.vtkFiltersGeneral import vtkClipClosedSurface

from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.polydata import from_polydata, to_polydata

from .coordinates import Node
from .models import shaded
from .scan import Scan

SURFACE = slicer.vtkSegmentationConverter.GetSegmentationClosedSurfaceRepresentationName()


def closed_surface(mesh: Mesh, scan: Scan, node: Node) -> vtkPolyData:
    """A mesh of the scan's frame in the coordinates of a segmentation, cut off where the scan ends, as its mask is."""
    mesh, volume = mesh.capped(), scan.volume
    voxels = mesh.moved_to(apply_affine(volume.ras_to_ijk, mesh.points)).outward()
    planes = vtkPlaneCollection()
    for corner, sign in (np.full(3, -0.5), 1), (np.array(volume.array.shape) - 0.5, -1):
        for axis in np.flatnonzero((sign * (voxels.points - corner) < 0).any(axis=0)):
            plane = vtkPlane()
            plane.SetOrigin(*corner)
            plane.SetNormal(*(sign * np.eye(3)[axis]))
            planes.AddItem(plane)
    if planes.GetNumberOfItems():
        clip = vtkClipClosedSurface()
        clip.SetInputData(to_polydata(voxels))
        clip.SetClippingPlanes(planes)
        triangles = vtkTriangleFilter()
        triangles.SetInputConnection(clip.GetOutputPort())
        triangles.Update()
        if not triangles.GetOutput().GetNumberOfPolys():
            return vtkPolyData()
        cut = from_polydata(triangles.GetOutput())
        mesh = cut.moved_to(apply_affine(volume.ijk_to_ras, cut.points))
    return shaded(scan.mesh_to_node(mesh, node))
