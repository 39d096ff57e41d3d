"""A scan or a mask, with its place in the patient."""

from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from ..errors import require
from .arrays import Array, apply_affine


@dataclass(frozen=True, eq=False)
class NiftiGrid:
    """The geometry in a scan's NIfTI header, and the one matrix that was taken from it.

    Readers differ on which of a header's two matrices counts, so only a mask with both overlays the scan in all.
    """

    ijk_to_ras: Array
    header: bytes


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels indexed `[i, j, k]`, and the 4 × 4 affine from indices to RAS millimetres.

    A radiograph is a volume of one slice. Where its file gave no pixel size, `has_spacing` is False and the
    affine's unit is arbitrary. The array may be a view of any type and memory order; it is never copied whole.
    `source` is the file that it was read from, which no result may be saved over. Where that file does not say
    which way the patient lies, `has_orientation` is False: the affine's axes are a default, and may be mirrored.
    """

    array: Array
    ijk_to_ras: Array
    has_spacing: bool = True
    source: str | None = None
    nifti_grid: NiftiGrid | None = field(default=None, kw_only=True, repr=False)
    has_orientation: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "array", np.asarray(self.array))
        object.__setattr__(self, "ijk_to_ras", np.asarray(self.ijk_to_ras, float))
        require(
            self.array.ndim == 3 and self.array.size and self.array.dtype.kind in "biuf",
            f"A volume needs one number per voxel on three axes, not {self.array.dtype} of shape {self.array.shape}.",
        )
        affine = self.ijk_to_ras
        require(
            affine.shape == (4, 4) and np.isfinite(affine).all() and abs(np.linalg.det(affine[:3, :3])) > 1e-15,
            "The volume's voxel-to-RAS matrix is not an invertible 4 × 4 matrix. Check its spacing and directions.",
        )

    @property
    def ras_to_ijk(self) -> Array:
        return np.linalg.inv(self.ijk_to_ras)

    @property
    def spacing_mm(self) -> Array:
        return np.linalg.norm(self.ijk_to_ras[:3, :3], axis=0)

    @property
    def axes(self) -> list[int]:
        """The array axes that have more than one voxel: two for a radiograph, three for a scan."""
        return [axis for axis, size in enumerate(self.array.shape) if size > 1]

    @property
    def dimension(self) -> int:
        return len(self.axes)

    def corners(self) -> Array:
        """The `(8, 3)` RAS centres of the corner voxels."""
        return apply_affine(self.ijk_to_ras, np.array(list(product(*[(0, size - 1) for size in self.array.shape]))))

    def contains(self, points: Array) -> Array:
        """Which `(n, 3)` RAS points lie in the field of view. A radiograph has no thickness to fall out of."""
        ijk = apply_affine(self.ras_to_ijk, points)
        inside = (ijk >= -0.5) & (ijk <= np.array(self.array.shape) - 0.5)
        return np.asarray(inside[:, self.axes].all(axis=1))

    def box_around(self, points: Array, margin_mm: float = 0.0) -> tuple[slice, ...]:
        """The index ranges, possibly empty, that cover `(n, 3)` RAS points and a margin."""
        ras_to_ijk = self.ras_to_ijk
        ijk = apply_affine(ras_to_ijk, points)
        margin = margin_mm * np.linalg.norm(ras_to_ijk[:3, :3], axis=1)
        low = np.clip(np.floor(ijk.min(axis=0) - margin), 0, self.array.shape).astype(int)
        high = np.clip(np.ceil(ijk.max(axis=0) + margin) + 1, 0, self.array.shape).astype(int)
        return tuple(slice(low[axis], high[axis]) if axis in self.axes else slice(0, 1) for axis in range(3))

    def with_array(self, array: Array) -> "Volume":
        """Other voxels on the same grid, such as a mask's."""
        return replace(self, array=array, source=None)

    def ball(self, centre: Array, radius_mm: float) -> Array:
        """Which voxels lie within a radius of a RAS point."""
        box, inside = self.box_around(centre[None], radius_mm), np.zeros(self.array.shape, bool, order="F")
        part = self.cropped(box)
        points = apply_affine(part.ijk_to_ras, np.moveaxis(np.indices(part.array.shape), 0, -1))
        inside[box] = ((points - centre) ** 2).sum(axis=-1) <= radius_mm**2
        return inside

    def cropped(self, box: tuple[slice, ...]) -> "Volume":
        """A view of part of the volume, in the same place."""
        ijk_to_ras = self.ijk_to_ras.copy()
        ijk_to_ras[:3, 3] = apply_affine(self.ijk_to_ras, np.array([part.start for part in box], float))
        return Volume(self.array[box], ijk_to_ras, self.has_spacing, has_orientation=self.has_orientation)
