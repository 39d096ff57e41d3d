"""Points and matrices between the coordinates of one node and another's."""

from typing import Any, TypeAlias

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_DOUBLE, vtkPoints
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from ShapePriorLib.geometry.arrays import Array

Node: TypeAlias = Any
Scene: TypeAlias = Any


def parent_of(node: Node | None) -> Node | None:
    """The transform that a node sits under. None stands for the world, both here and as `node`."""
    return node.GetParentTransformNode() if node else None


def place_beside(node: Node, other: Node | None) -> None:
    """Put `node` under the transform that `other` sits under."""
    parent = parent_of(other)
    if parent_of(node) is not parent:
        node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)


def transform_between(source: Node | None, target: Node | None) -> vtkGeneralTransform:
    transform = vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(parent_of(source), parent_of(target), transform)
    return transform


def map_points(points: Array, source: Node | None, target: Node | None) -> Array:
    """`(n, 3)` points from the coordinates of one node to those of another, through any kind of transform."""
    if parent_of(source) is parent_of(target) or not len(points):
        return points
    before, after = vtkPoints(), vtkPoints()
    before.SetData(numpy_to_vtk(np.ascontiguousarray(points, float), deep=True))
    after.SetDataType(VTK_DOUBLE)
    transform_between(source, target).TransformPoints(before, after)
    return np.array(vtk_to_numpy(after.GetData()))


def ijk_to_local(volume_node: Node) -> Array:
    """A volume's own voxel-to-RAS matrix, before any transform that it sits under."""
    matrix = vtkMatrix4x4()
    volume_node.GetIJKToRASMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def to_matrix(affine: Array) -> vtkMatrix4x4:
    matrix = vtkMatrix4x4()
    matrix.DeepCopy(affine.ravel().tolist())
    return matrix
