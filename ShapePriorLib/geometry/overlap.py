"""How well a mesh agrees with a reference segmentation."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .arrays import Array, apply_affine
from .mesh import Mesh
from .rasterise import rasterise_box
from .volume import Volume


@dataclass(frozen=True)
class Overlap:
    """Voxel counts of a result against a reference, on the reference's grid."""

    both: int
    found: int
    true: int
    total: int

    @property
    def dice(self) -> float:
        return 2 * self.both / max(self.found + self.true, 1)

    @property
    def sensitivity(self) -> float:
        return self.both / max(self.true, 1)

    @property
    def specificity(self) -> float:
        return 1 - (self.found - self.both) / max(self.total - self.true, 1)


def overlap(mesh: Mesh, reference: Volume) -> Overlap:
    """Compare a RAS mesh with a mask, every non-zero voxel of which is the organ."""
    box, inside = rasterise_box(mesh, reference)
    both = np.count_nonzero(inside & (reference.array[box] != 0))
    return Overlap(
        int(both), int(np.count_nonzero(inside)), int(np.count_nonzero(reference.array)), reference.array.size
    )


def boundary_points(mask: Volume) -> Array:
    """RAS centres of the mask's voxels that share a face with the background."""
    inside = mask.array != 0
    interior = inside.copy(order="K")
    for axis in mask.axes:
        core, whole = np.moveaxis(interior, axis, 0), np.moveaxis(inside, axis, 0)
        core[1:] &= whole[:-1]
        core[:-1] &= whole[1:]
        core[[0, -1]] = False
    return apply_affine(mask.ijk_to_ras, np.argwhere((inside ^ interior).T)[:, ::-1])


def mean_boundary_distance(first: Volume, second: Volume) -> float:
    """The mean, over the boundary voxels of both masks, of the distance in mm to the other's boundary voxels."""
    a, b = boundary_points(first), boundary_points(second)
    if not len(a) or not len(b):
        return float("inf")
    gaps = [KDTree(x, balanced_tree=False, compact_nodes=False).query(y)[0] for x, y in ((a, b), (b, a))]
    return float(np.concatenate(gaps).mean())
