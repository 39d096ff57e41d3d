"""From a mesh to the voxels whose centres it encloses."""

import numpy as np

from .arrays import Array, apply_affine
from .mesh import Mesh
from .volume import Volume

# Rays through voxel centres would hit edges and vertices exactly on meshes that were made from a mask.
_NUDGE = np.array([1.4142e-6, 1.7321e-6, 2.2361e-6])


def rasterise(mesh: Mesh, like: Volume) -> Volume:
    """A RAS mesh as a 0/1 mask on the whole grid of `like`. Open ends are capped."""
    mask = np.zeros(like.array.shape, np.uint8, order="F")
    box, inside = rasterise_box(mesh, like)
    mask[box] = inside
    return like.with_array(mask)


def rasterise_box(mesh: Mesh, like: Volume) -> tuple[tuple[slice, ...], Array]:
    """The index ranges of `like` that cover a RAS mesh, and the boolean mask within them."""
    mesh = mesh.capped()
    box = like.box_around(mesh.points)
    shape = like.array[box].shape
    axes = like.axes if mesh.dimension == 2 else [0, 1, 2]
    ijk = apply_affine(like.ras_to_ijk, mesh.points) - [part.start for part in box]
    inside = fill(mesh.moved_to(ijk[:, axes]), tuple(shape[axis] for axis in axes))
    return box, inside.reshape(shape)


def fill(mesh: Mesh, shape: tuple[int, ...], parity: bool = False) -> Array:
    """The grid points inside a closed mesh given in index coordinates, by winding number along the last axis.

    With `parity`, by the number of crossings instead, for a mesh whose cells are not wound alike.
    """
    mesh = mesh.moved_to(mesh.points + _NUDGE[: mesh.dimension])
    corners = mesh.points[mesh.cells]
    facing = np.sign(mesh.cell_vectors[:, -1]).astype(np.int8)
    seen = np.abs(mesh.cell_vectors[:, -1]) > 1e-13
    corners, facing = corners[seen], facing[seen]
    cell, rays = _rays_near(corners[..., :-1], shape[:-1])

    spans = corners[:, 1:] - corners[:, :1]
    weights = np.einsum("ri,rij->rj", rays - corners[cell, 0, :-1], np.linalg.inv(spans[..., :-1])[cell])
    hit = (weights >= 0).all(axis=1) & (weights.sum(axis=1) <= 1)
    cell, rays, weights = cell[hit], rays[hit], weights[hit]
    depth = corners[cell, 0, -1] + (weights * spans[cell, :, -1]).sum(axis=1)

    # Slices lead, so that the running sum adds whole contiguous planes.
    winding = np.zeros((shape[-1] + 1, *shape[-2::-1]), np.int8)
    np.add.at(winding, (np.clip(np.ceil(depth), 0, shape[-1]).astype(np.intp), *rays.T[::-1]), facing[cell])
    for index in range(1, shape[-1]):
        winding[index] += winding[index - 1]
    return (winding[:-1] % 2 if parity else winding[:-1]).T != 0


def _rays_near(corners: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Every pair of a projected cell and a grid point in its bounding box."""
    low = np.clip(np.ceil(corners.min(axis=1)), 0, shape).astype(np.intp)
    sizes = np.clip(np.floor(corners.max(axis=1)) + 1, 0, shape).astype(np.intp) - low
    counts = sizes.prod(axis=1)
    cell = np.repeat(np.arange(len(corners)), counts)
    rank = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    rays = low[cell]
    for axis in range(len(shape)):
        rank, offset = np.divmod(rank, sizes[cell, axis])
        rays[:, axis] += offset
    return cell, rays
