"""Sharing out a grid's voxels, so that none belongs to two parts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..fitting.fit import Fit
from ..geometry.arrays import Array, apply_affine, radius
from ..geometry.nearest import signed_distances
from ..geometry.rasterise import rasterise_box
from ..geometry.volume import Volume


@dataclass(frozen=True, eq=False)
class Solid:
    """What a part fills: the inside of some `fits`' surfaces, less that of those that are `cavities`."""

    value: int
    fits: Sequence[Fit]
    cavities: Sequence[bool]

    @property
    def surfaces(self) -> list[tuple[Fit, bool]]:
        return list(zip(self.fits, self.cavities, strict=True))

    def voxels(self, like: Volume) -> Array:
        """Their flat indices, in Fortran order."""
        found: tuple[list[Array], ...] = ([], [np.empty(0, np.intp)])
        for fit, is_cavity in self.surfaces:
            box, inside = rasterise_box(fit.mesh, like)
            ijk = np.argwhere(inside) + [part.start for part in box]
            found[is_cavity].append(np.ravel_multi_index(tuple(ijk.T), like.array.shape, order="F"))
        return np.setdiff1d(np.concatenate(found[0]), np.concatenate(found[1]))

    def depths_mm(self, points: Array) -> Array:
        """How far `(k, 3)` RAS points lie within it; negative outside."""
        heights = np.array([signed_distances(fit.surface, fit.start.frame.to_model(points))[0] for fit in self.fits])
        cavities = np.array(self.cavities)
        return np.minimum(-heights[~cavities].min(axis=0), heights[cavities].min(axis=0, initial=np.inf))

    def claims(self, points: Array) -> Array:
        """Their depths, raised near where the user has said that the part is, and most at those very points."""
        claims = self.depths_mm(points)
        for fit, is_cavity in self.surfaces:
            said, size_mm = (
                np.vstack([fit.corrections, fit.outside if is_cavity else fit.inside]),
                radius(fit.mesh.points),
            )
            if len(said):
                claims = claims + 4 * np.maximum(size_mm - KDTree(said).query(points)[0], 0)
        return claims


def partition(solids: Sequence[Solid], like: Volume) -> Array:
    """A label map. A voxel within several solids goes to the best claim, or to a solid that is nested in the rest."""
    labels: Array = np.zeros(like.array.size, np.uint8 if all(solid.value < 256 for solid in solids) else np.uint16)
    voxels, is_shared = [solid.voxels(like) for solid in solids], np.zeros(like.array.size, bool)
    for solid, own in zip(solids, voxels, strict=True):
        is_shared[own[labels[own] > 0]] = True
        labels[own] = solid.value
    shared = np.flatnonzero(is_shared)
    points = apply_affine(like.ijk_to_ras, np.column_stack(np.unravel_index(shared, like.array.shape, order="F")))
    best = np.full(len(shared), -np.inf)
    for solid, own in zip(solids, voxels, strict=True):
        if len(rows := np.searchsorted(shared, own[is_shared[own]])):
            claims = solid.claims(points[rows]) + 1e6 * (len(rows) > 0.7 * len(own)) / len(own) ** 0.1
            won = rows[claims > best[rows]]
            labels[shared[won]], best[rows] = solid.value, np.maximum(claims, best[rows])
    return labels.reshape(like.array.shape, order="F")
