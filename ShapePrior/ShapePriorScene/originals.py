"""Segments that were there before the work on them began: painted, imported or made by another tool."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import affine_transform

from ShapePriorLib.errors import require
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.given_mask import GivenMask
from ShapePriorLib.geometry.arrays import Array, apply_affine
from ShapePriorLib.geometry.volume import Volume

from .coordinates import Node
from .patches import LABELMAP, Patch
from .scan import Scan


def original_of(node: Node, segment_id: str) -> Patch:
    require(
        node.GetSegmentation().GetSourceRepresentationName() == LABELMAP,
        f"The segmentation '{node.GetName()}' stores surfaces. Make labelmaps its source in the Segmentations module.",
    )
    return Patch.of_segment(node, segment_id)


def mask_reader(scan: Scan, original: Patch, node: Node) -> Callable[[], Volume]:
    """What puts a segment of `node` on the scan's voxels around it, with no further need of the scene."""
    require(original.inside.any(), "The segment is empty, so there is nothing to repair. Click inside the organ.")
    volume, own_corners = scan.volume, original.corners()
    corners = scan.from_node(own_corners, node)
    box = volume.box_around(corners, 3 * volume.spacing_mm.max())
    outside = f"The segment lies outside '{scan.node.GetName()}'. Choose the volume that it was drawn on."
    require(all(part.stop > part.start for part in box), outside)
    grid = volume.cropped(box)
    voxels = apply_affine(np.linalg.inv(original.ijk_to_local), own_corners) - original.start
    rows = np.linalg.lstsq(np.column_stack([apply_affine(grid.ras_to_ijk, corners), np.ones(8)]), voxels, rcond=None)[0]
    return partial(_resampled, original.inside, rows.T, grid, outside)


def _resampled(mask: Array, grid_to_mask: Array, grid: Volume, if_empty: str) -> Volume:
    shift = grid_to_mask[:, 3].round().astype(int)
    if np.allclose(grid_to_mask, np.column_stack([np.eye(3), shift]), rtol=0, atol=1e-6):
        inside = np.zeros(grid.array.shape, bool, order="F")
        low, high = np.maximum(shift, 0), np.minimum(shift + inside.shape, mask.shape)
        inside[tuple(map(slice, low - shift, high - shift))] = mask[tuple(map(slice, low, high))]
    else:
        inside = affine_transform(mask, grid_to_mask, output_shape=grid.array.shape, order=0, mode="grid-constant")
    require(inside.any(), if_empty)
    return grid.with_array(inside)


def evidence_to_dict(given: GivenMask) -> dict[str, Any]:
    return {
        "mask": Patch(given.mask.array, np.zeros(3, int), given.mask.ijk_to_ras).to_dict(),
        "points": given.points.round(3).tolist(),
        "normals": given.normals.round(3).tolist(),
        "damaged": np.flatnonzero(given.damaged).tolist(),
    }


def with_evidence(fit: Fit, saved: dict[str, Any]) -> Fit:
    """A saved repair, with the mask that later corrections and its verdict still depend on."""
    mask, damaged = Patch.from_dict(saved["mask"]), np.isin(np.arange(len(fit.surface.points)), saved["damaged"])
    points, normals = (np.array(saved[key], float).reshape(-1, fit.prior.dimension) for key in ("points", "normals"))
    given = GivenMask(Volume(mask.inside, mask.ijk_to_local), points, normals, damaged)
    return replace(fit, given_mask=given, uncorrected=fit.uncorrected and replace(fit.uncorrected, given_mask=given))
