"""Masks that cover a part of a voxel grid, as a segment's labelmap does."""

import base64
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from ShapePriorLib.geometry.arrays import Array, apply_affine

from .coordinates import Node, to_matrix, transform_between

_CONVERTER = slicer.vtkSegmentationConverter
LABELMAP = _CONVERTER.GetSegmentationBinaryLabelmapRepresentationName()
GEOMETRY = _CONVERTER.GetReferenceImageGeometryParameterName()


@dataclass(frozen=True, eq=False)
class Patch:
    """Booleans indexed `[i, j, k]`, the first of which is the grid's voxel `start`."""

    inside: Array
    start: Array
    ijk_to_local: Array

    @classmethod
    def of_segment(cls, node: Node, segment_id: str) -> "Patch":
        segment = node.GetSegmentation().GetSegment(segment_id)
        return cls.of_labels(segment.GetRepresentation(LABELMAP)).where(segment.GetLabelValue())

    @classmethod
    def of_labels(cls, labelmap: Node | None) -> "Patch":
        """With a labelmap's own values, uncopied, in place of booleans."""
        labelmap, matrix = labelmap or slicer.vtkOrientedImageData(), vtkMatrix4x4()
        labelmap.GetImageToWorldMatrix(matrix)
        affine, scalars = slicer.util.arrayFromVTKMatrix(matrix), labelmap.GetPointData().GetScalars()
        if labelmap.IsEmpty() or scalars is None:
            return cls(np.zeros((1, 1, 1), np.uint8), np.zeros(3, int), affine)
        labels = vtk_to_numpy(scalars).reshape(labelmap.GetDimensions(), order="F")
        return cls(labels, np.array(labelmap.GetExtent()[::2]), affine)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Patch":
        bits = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(saved["bits"])), np.uint8))
        inside = bits[: np.prod(saved["shape"])].reshape(saved["shape"], order="F").view(bool)
        return cls(inside, np.array(saved["start"], int), np.array(saved["ijk_to_local"], float).reshape(4, 4))

    def to_dict(self) -> dict[str, Any]:
        return {
            "shape": self.inside.shape,
            "start": self.start.tolist(),
            "ijk_to_local": self.ijk_to_local.tolist(),
            "bits": self._bits,
        }

    def prepare(self) -> None:
        """Do beforehand what is slow in making a segment of this patch, and in keeping its record."""
        _ = self._bits, self.checksum, self._scalars

    def placed(self, ijk_to_local: Array) -> "Patch":
        return self if np.array_equal(ijk_to_local, self.ijk_to_local) else replace(self, ijk_to_local=ijk_to_local)

    def to_labelmap(self) -> Node:
        labelmap = slicer.vtkOrientedImageData()
        labelmap.SetExtent(*np.column_stack([self.start, self.start + self.inside.shape - 1]).ravel().tolist())
        labelmap.SetImageToWorldMatrix(to_matrix(self.ijk_to_local))
        labelmap.GetPointData().SetScalars(self._scalars)
        del self.__dict__["_scalars"]  # They are the labelmap's now, and may be painted on.
        return labelmap

    def on_grid_of(self, segmentation_node: Node, owner: Node) -> "Patch":
        """From the coordinates of `owner` to the voxels of a segmentation, which may be another volume's."""
        resample = slicer.vtkOrientedImageDataResample
        grid, matrix, moved = slicer.vtkOrientedImageData(), vtkMatrix4x4(), slicer.vtkOrientedImageData()
        geometry = segmentation_node.GetSegmentation().GetConversionParameter(GEOMETRY)
        _CONVERTER.DeserializeImageGeometry(geometry, matrix, [0] * 6)
        grid.SetImageToWorldMatrix(matrix)
        own, transform = slicer.vtkOrientedImageData(), transform_between(owner, segmentation_node)
        own.SetImageToWorldMatrix(to_matrix(self.ijk_to_local))
        if not transform.GetNumberOfConcatenatedTransforms() and resample.DoGeometriesMatch(own, grid):
            return self
        # With an empty grid, padding gives the extent of the moved labelmap itself.
        resample.ResampleOrientedImageToReferenceOrientedImage(self.to_labelmap(), grid, moved, False, True, transform)
        return self.of_labels(moved).where(1)

    def within(self, box: "Patch") -> "Patch":
        """Cut and padded to the box of another patch on the same grid."""
        low = np.maximum(self.start, box.start)
        high = np.maximum(np.minimum(self.start + self.inside.shape, box.start + box.inside.shape), low)
        inside = np.zeros(box.inside.shape, self.inside.dtype, order="F")
        there, here = (tuple(map(slice, low - one.start, high - one.start)) for one in (box, self))
        inside[there] = self.inside[here]
        return replace(self, inside=inside, start=box.start)

    def where(self, label: int) -> "Patch":
        """The voxels with a value, in the slices that hold any: a shared labelmap may span the whole scan."""
        slices = range(self.inside.shape[2])
        first = next((k for k in slices if (self.inside[..., k] == label).any()), slices[-1])
        last = next((k for k in reversed(slices[first:]) if (self.inside[..., k] == label).any()), first)
        values = self.inside[..., first : last + 1]
        # numpy would ask Linux for huge pages, which can take four times as long to get.
        inside = np.frombuffer(bytearray(values.size), bool).reshape(values.shape, order="F")
        return replace(self, inside=np.equal(values, label, out=inside), start=self.start + np.array([0, 0, first]))

    def emptied(self) -> "Patch":
        return replace(self, inside=np.zeros_like(self.inside))

    def cropped(self) -> "Patch":
        """In the box around the voxels that are inside, or in one voxel if there are none."""
        low, high = self._span() if self.inside.any() else np.zeros((2, 3), int)
        return replace(self, inside=self.inside[tuple(map(slice, low, high + 1))], start=self.start + low)

    def corners(self) -> Array:
        """The `(8, 3)` corners of the box around the voxels that are inside, of which there must be one."""
        ijk = np.stack(np.meshgrid(*(self._span().T + np.array([-0.5, 0.5]))), axis=-1).reshape(-1, 3)
        return apply_affine(self.ijk_to_local, ijk + self.start)

    def differs_from(self, other: "Patch") -> bool:
        own, theirs = in_one_box(self, other)
        return not np.array_equal(own.inside, theirs.inside)

    def with_edits(self, before: "Patch", after: "Patch") -> "Patch":
        """With the voxels added and erased that were added to `before` and erased from it to make `after`."""
        own, unedited, edited = in_one_box(self, before, after)
        return replace(own, inside=np.where(unedited.inside == edited.inside, own.inside, edited.inside))

    def _span(self) -> Array:
        """The lowest and the highest index that is inside, along each axis."""
        others = (1, 2), (0, 2), (0, 1)
        return np.transpose([np.flatnonzero(self.inside.any(axis=axes))[[0, -1]] for axes in others])

    @cached_property
    def checksum(self) -> tuple[str, list[int]]:
        return self.checksum_of(True)

    def checksum_of(self, label: int) -> tuple[str, list[int]]:
        """Of the voxels with a value however they are padded, and the corner of the box around them.

        It goes slice by slice, since a copy of a large segment would take most of the time.
        """
        slices, shadow, held = self.inside.T, np.zeros(self.inside.shape[1::-1], bool), []
        for number, values in enumerate(slices):
            if (found := values == label).any():
                shadow |= found
                held.append(number)
        spans = np.flatnonzero(shadow.any(axis=0)), np.flatnonzero(shadow.any(axis=1)), held
        low, high = np.transpose([(span[0], span[-1] + 1) if held else (0, 1) for span in spans])
        crc = 0
        for values in slices[tuple(map(slice, low[::-1], high[::-1]))]:
            crc = zlib.crc32(np.packbits(values == label, axis=1).tobytes(), crc)
        return f"{tuple((high - low).tolist())} {crc}", (self.start + low).tolist()

    @cached_property
    def _scalars(self) -> Any:
        scalars = numpy_to_vtk(self.inside.ravel(order="F").view(np.uint8), deep=True)
        scalars.SetName("ImageScalars")  # The DICOM SEG exporter takes a segment without this array for an empty one.
        return scalars

    @cached_property
    def _bits(self) -> str:
        return base64.b64encode(zlib.compress(np.packbits(self.inside.ravel(order="F")).tobytes())).decode()


def in_one_box(*patches: Patch) -> list[Patch]:
    """Each of these patches of one grid, in a box that covers them all."""
    start = np.min([patch.start for patch in patches], axis=0)
    stop = np.max([patch.start + patch.inside.shape for patch in patches], axis=0)
    box = replace(patches[0], inside=np.broadcast_to(False, stop - start), start=start)
    return [patch.within(box) for patch in patches]
