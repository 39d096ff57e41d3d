"""A volume node as the library sees it."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import Array, apply_affine
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.volume import Volume

from .calibration import calibration_of
from .coordinates import Node, ijk_to_local, map_points, parent_of
from .orientation import has_orientation


@dataclass(frozen=True, eq=False)
class Scan:
    """A node's voxels, uncopied, in the RAS frame that the fit works in.

    That frame is the world as the user saw it when the scan was read, so a transform that turns, mirrors or
    calibrates the volume counts. Of a warp, only its best affine approximation enters. Points travel between the
    frame and the scene by way of their voxel coordinates, so they stay on their anatomy under any transform, and
    when the volume is moved later.
    """

    node: Node
    volume: Volume
    scalars: Any
    ijk_to_local: Array
    parent: Node | None

    @classmethod
    def of(cls, node: Node) -> "Scan":
        require(has_voxels(node), f"The volume '{node.GetName()}' is empty. Choose a loaded scan.")
        image = node.GetImageData()
        scalars = image.GetPointData().GetScalars()
        voxels = vtk_to_numpy(scalars).reshape(*image.GetDimensions()[::-1], -1).transpose(2, 1, 0, 3)
        flat = 1 in voxels.shape[:3]
        require(
            voxels.shape[3] == 1 or (flat and voxels.shape[3] <= 4),
            f"The volume '{node.GetName()}' holds {voxels.shape[3]} values per voxel. "
            "Make a grey volume of it in the Vector to Scalar Volume module.",
        )
        volume = _radiograph(node, voxels) if flat else Volume(voxels[..., 0], _ijk_to_world(node))
        volume = replace(volume, has_orientation=flat or has_orientation(node))
        return cls(node, volume, scalars, ijk_to_local(node), parent_of(node))

    @property
    def frame_to_local(self) -> Array:
        """From the fit's frame to the node's own coordinates, as the node stands now."""
        return ijk_to_local(self.node) @ self.volume.ras_to_ijk

    @property
    def magnification(self) -> float:
        """How much wider Slicer draws a radiograph than its header's calibration says that it is."""
        return float(np.linalg.norm(_ijk_as_seen(self.node)[:3, 0]) / np.linalg.norm(_ijk_to_world(self.node)[:3, 0]))

    def in_frame(self, frame_to_local: Array) -> "Scan":
        """The same scan in the frame that an earlier fit was made in."""
        ijk_to_ras = np.linalg.solve(frame_to_local, ijk_to_local(self.node))
        return replace(self, volume=replace(self.volume, ijk_to_ras=ijk_to_ras))

    def to_node(self, points: Array, node: Node | None) -> Array:
        """`(n, 3)` points of the fit in the coordinates of a node, or of the world."""
        return map_points(apply_affine(self.frame_to_local, points), self.node, node)

    def from_node(self, points: Array, node: Node | None) -> Array:
        return apply_affine(np.linalg.inv(self.frame_to_local), map_points(points, node, self.node))

    def mesh_to_node(self, mesh: Mesh, node: Node | None) -> Mesh:
        moved = mesh.moved_to(self.to_node(mesh.points, node))
        return moved.outward() if mesh.dimension == 3 else moved

    def has_same_voxels(self) -> bool:
        """Whether the node is still in the scene, and still holds the array that was read."""
        if not (self.node.GetScene() and has_voxels(self.node)):
            return False
        image = self.node.GetImageData()
        return image.GetPointData().GetScalars() is self.scalars and image.GetDimensions() == self.volume.array.shape

    def has_same_grid(self) -> bool:
        """Whether each voxel still shows the same place in the patient, even if with a new value."""
        if self.has_same_voxels():
            return True
        # Hardening a warp resamples the voxels and takes the transform away.
        return bool(
            self.node.GetScene()
            and has_voxels(self.node)
            and self.node.GetImageData().GetDimensions() == self.volume.array.shape
            and parent_of(self.node) is self.parent
            and np.allclose(ijk_to_local(self.node), self.ijk_to_local)
        )

    def is_in_place(self, but_for_pose: bool = False) -> bool:
        """Whether the volume is where it was read, or else has only been shifted or turned, keeping size and side."""
        change = _ijk_to_world(self.node) @ self.volume.ras_to_ijk
        if not but_for_pose:
            return bool(np.allclose(change, np.eye(4), atol=1e-4))
        turn = change[:3, :3]
        return bool(np.linalg.det(turn) > 0 and np.allclose(turn.T @ turn, np.eye(3), atol=1e-3))

    def placement(self) -> tuple[Any, ...]:
        """A value that changes whenever the volume moves or is put under another transform."""
        return self.node, parent_of(self.node), _ijk_to_world(self.node).tobytes()


def has_voxels(node: Node) -> bool:
    image = node.GetImageData()
    return bool(image is not None and image.GetNumberOfPoints() and image.GetPointData().GetScalars() is not None)


def _radiograph(node: Node, voxels: Array) -> Volume:
    # These bring SimpleITK, which scans never need.
    from ShapePriorLib.io.formats import is_dicom
    from ShapePriorLib.io.pictures import grey, states_pixel_size

    array = grey(voxels) if voxels.shape[3] >= 3 else voxels[..., 0]
    own, seen = Volume(array, ijk_to_local(node)), Volume(array, _ijk_to_world(node))
    calibrated = not np.allclose(own.spacing_mm, seen.spacing_mm, rtol=1e-3)
    file = Path((node.GetStorageNode() and node.GetStorageNode().GetFileName()) or "")
    from_dicom = node.GetAttribute("DICOM.instanceUIDs") or (file.is_file() and is_dicom(file))
    from_header = from_dicom and not np.allclose(own.spacing_mm[own.axes], 1)
    return replace(seen, has_spacing=bool(calibrated or from_header or states_pixel_size(own)))


def _ijk_to_world(node: Node) -> Array:
    seen = _ijk_as_seen(node)
    return seen * np.r_[calibration_of(node, np.linalg.norm(seen[:3, :2], axis=0)), 1, 1]


def _ijk_as_seen(node: Node) -> Array:
    """Exact under linear transforms, and the least-squares affine over the volume under a warp."""
    affine = ijk_to_local(node)
    if parent_of(node) is None:
        return affine
    ijk = np.array(list(product(*(np.linspace(-0.5, size - 0.5, 5) for size in node.GetImageData().GetDimensions()))))
    world = map_points(apply_affine(affine, ijk), node, None)
    rows = np.linalg.lstsq(np.column_stack([ijk, np.ones(len(ijk))]), world, rcond=None)[0].T
    return np.vstack([rows, [0, 0, 0, 1]])
