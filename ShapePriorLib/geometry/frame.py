"""The bridge between RAS and the coordinates that the algorithms work in."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, unit
from .mesh import Mesh
from .volume import Volume


@dataclass(frozen=True, eq=False)
class Frame:
    """`(d, 3)` orthonormal axes and an origin in RAS.

    For a scan this is RAS itself; for a radiograph, its plane. The other side of a paired organ is the same frame
    with its first axis reversed, so nothing downstream knows about sides.
    """

    axes: Array
    origin: Array
    is_mirrored: bool = False

    @classmethod
    def of_plane(cls, normal: Array, point: Array) -> "Frame":
        """In-plane axes nearest to right and up (or anterior, for a plane that lies flat), whatever the voxel order."""
        normal = unit(normal)
        in_plane = np.delete(np.eye(3), np.abs(normal).argmax(), axis=0)
        across = unit(in_plane[0] - normal * (in_plane[0] @ normal))
        up = np.cross(normal, across)
        return cls(np.array([across, up * np.sign(up @ in_plane[1])]), normal * (point @ normal))

    @classmethod
    def of_points(cls, points: Array, dimension: int) -> "Frame":
        if dimension == 3:
            return cls(np.eye(3), np.zeros(3))
        centre = points.mean(axis=0)
        return cls.of_plane(np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0], centre)

    @classmethod
    def of_volume(cls, volume: Volume) -> "Frame":
        return cls.of_points(volume.corners(), 2 if volume.dimension == 2 else 3)

    def mirrored(self) -> "Frame":
        axes = self.axes.copy()
        axes[0] *= -1
        return Frame(axes, self.origin, not self.is_mirrored)

    @property
    def model_to_ras(self) -> Array:
        """The `(4, d + 1)` homogeneous matrix of `to_ras`."""
        return np.vstack([np.column_stack([self.axes.T, self.origin]), np.eye(len(self.axes) + 1)[-1]])

    def to_model(self, points: Array) -> Array:
        return (points - self.origin) @ self.axes.T

    def to_ras(self, points: Array) -> Array:
        return points @ self.axes + self.origin

    def mesh_to_model(self, mesh: Mesh) -> Mesh:
        return (mesh.flipped() if self.is_mirrored else mesh).moved_to(self.to_model(mesh.points))

    def mesh_to_ras(self, mesh: Mesh) -> Mesh:
        return (mesh.flipped() if self.is_mirrored else mesh).moved_to(self.to_ras(mesh.points))
