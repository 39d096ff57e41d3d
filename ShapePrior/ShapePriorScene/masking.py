"""Segment Editor's masking settings: which voxels Accept may change, and which segments give way to it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData

from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.geometry.arrays import Array

from .accepted import Accepted
from .coordinates import Node, ijk_to_local, to_matrix, transform_between
from .patches import LABELMAP, Patch, in_one_box

_NODE, _LOGIC = slicer.vtkMRMLSegmentationNode, slicer.vtkSlicerSegmentationsModuleLogic
_VISIBLE = _NODE.EditAllowedInsideVisibleSegments, _NODE.EditAllowedOutsideVisibleSegments
_OUTSIDE = _NODE.EditAllowedOutsideAllSegments, _NODE.EditAllowedOutsideVisibleSegments


class WouldErase(ShapePriorError):
    """Overwriting would take most of each segment with one of these `names`, such as a tumour within the organ."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(f"The outline covers most of {', '.join(names)}. Say whether to overwrite that.")
        self.names = names


@dataclass(frozen=True)
class Masking:
    """The `editor`'s parameter node holds the settings, which concern only the segmentation that it edits.

    `before_change` lets the editor undo what follows. `erases` is the answer to `WouldErase`.
    """

    editor: Node | None = None
    before_change: Callable[[], object] = lambda: None
    erases: bool | None = None

    def endangers(self, segment: Accepted, own_ids: Collection[str], edits: tuple[Patch, Patch] | None) -> bool:
        """Whether Accept could undo any of these edits. What lies outside the editable area is safe."""
        if edits is None or not self._limits(segment.node):
            return edits is not None
        then, now = in_one_box(*edits)
        return bool(((then.inside != now.inside) & self._editable(segment.node, own_ids, now)).any())

    def make_way(self, node: Node, masks: Mapping[str, Patch], own_ids: Collection[str]) -> dict[str, Patch]:
        """By ID, what each segment is to hold in place of its mask: that very one, if the settings leave it alone.

        The other segments lose the voxels that they are to lose. If this raises, nothing has changed.
        """
        results, claimed = dict(masks), list(masks.values())
        if self._limits(node):
            claimed = []
            for segment_id, mask in masks.items():
                held = Accepted(node, segment_id).voxels() if Accepted(node, segment_id).segment else mask.emptied()
                new, old = in_one_box(mask, held)
                editable = self._editable(node, own_ids, new)
                claimed.append(replace(new, inside=new.inside & editable))
                if ((new.inside != old.inside) & ~editable).any():
                    results[segment_id] = replace(new, inside=np.where(editable, new.inside, old.inside))
            require(
                any(one.inside.any() for one in claimed),
                "The outline lies wholly outside what may be edited. Change the settings under Masking.",
            )
        losses = self._losses(node, own_ids, claimed)
        self.before_change()
        for other, lost in losses.items():
            was_untouched = other.is_untouched()
            _erase(other, lost)
            if was_untouched:
                other.mark_untouched()
        return results

    def _losses(self, node: Node, own_ids: Collection[str], claimed: list[Patch]) -> dict[Accepted, Patch]:
        """The voxels that each of the other segments is to give up."""
        editor, losses = self.editor, {}
        if editor is None or editor.GetSegmentationNode() is not node:
            return {}
        mode = editor.GetOverwriteMode()
        others = [] if mode == editor.OverwriteNone else _segments(node, mode == editor.OverwriteVisibleSegments)
        if others := [one for one in others if one.segment_id not in own_ids]:
            masks = in_one_box(*claimed)
            box = replace(masks[0], inside=reduce(np.logical_or, (mask.inside for mask in masks)))
            for labels, segments in _layers(others, box):
                under = replace(box, inside=labels * box.inside)
                for label in np.intersect1d(under.inside.T[under.inside.T != 0], list(segments)):
                    losses[segments[label]] = under.where(label).cropped()
        covered = [one for one, lost in losses.items() if 2 * _count(lost) > _count(one.voxels())]
        if covered and self.erases is None:
            raise WouldErase([one.segment.GetName() for one in covered])
        return {one: lost for one, lost in losses.items() if self.erases or one not in covered}

    def _limits(self, node: Node) -> bool:
        if self.editor is None or self.editor.GetSegmentationNode() is not node:
            return False
        return bool(self.editor.GetMaskMode() != _NODE.EditAllowedEverywhere or self._intensity_range())

    def _intensity_range(self) -> tuple[float, float] | None:
        assert self.editor
        is_set = self.editor.GetSourceVolumeIntensityMask() and self.editor.GetSourceVolumeNode()
        return self.editor.GetSourceVolumeIntensityMaskRange() if is_set else None

    def _editable(self, node: Node, own_ids: Collection[str], box: Patch) -> Array:
        """As Slicer's `GenerateEditMask` has it, but within a box, and for several segments that are edited at once."""
        assert self.editor
        mode, held = self.editor.GetMaskMode(), box.emptied().inside
        everywhere = mode == _NODE.EditAllowedEverywhere
        area = [] if everywhere else _segments(node, mode in _VISIBLE)
        if mode == _NODE.EditAllowedInsideSingleSegment:
            area = [one for one in area if one.segment_id == self.editor.GetMaskSegmentID()]
        elif mode in _OUTSIDE:
            area = [one for one in area if one.segment_id not in own_ids]
        for labels, segments in _layers(area, box):
            held |= np.isin(labels.T, list(segments)).T
        editable = ~held if everywhere or mode in _OUTSIDE else held
        if limits := self._intensity_range():
            values = _intensities(self.editor.GetSourceVolumeNode(), node, box)
            editable &= (limits[0] <= values) & (values <= limits[1])
        return editable


NO_MASKING = Masking()


def _segments(node: Node, only_visible: bool) -> list[Accepted]:
    display, ids = node.GetDisplayNode(), node.GetSegmentation().GetSegmentIDs()
    return [Accepted(node, one) for one in ids if not only_visible or (display and display.GetSegmentVisibility(one))]


def _layers(segments: list[Accepted], box: Patch) -> Iterator[tuple[Array, dict[int, Accepted]]]:
    """The values in a box of each labelmap that these segments share, and the segment that each value stands for."""
    layers: dict[int, list[Accepted]] = {}
    for one in segments:
        layers.setdefault(one.node.GetSegmentation().GetLayerIndex(one.segment_id), []).append(one)
    for sharing in layers.values():
        layer = Patch.of_labels(sharing[0].segment.GetRepresentation(LABELMAP))
        if np.allclose(layer.ijk_to_local, box.ijk_to_local, rtol=0, atol=1e-6):
            yield layer.within(box).inside, {one.segment.GetLabelValue(): one for one in sharing}
        else:
            yield from ((one.voxels().within(box).inside, {1: one}) for one in sharing)


def _erase(segment: Accepted, voxels: Patch) -> None:
    node, kept = segment.node, voxels.to_labelmap()
    values = vtk_to_numpy(kept.GetPointData().GetScalars())
    values[:] = np.where(values, 0, 255)
    # Told that all may be overwritten, Slicer leaves the segment in its layer. It still changes no other.
    ids, extent = node.GetSegmentation().GetSegmentIDs(), kept.GetExtent()
    done = _LOGIC.SetBinaryLabelmapToSegment(kept, node, segment.segment_id, _LOGIC.MODE_MERGE_MIN, extent, False, ids)
    require(done, f"Slicer could not overwrite '{segment.segment.GetName()}'.")


def _count(patch: Patch) -> int:
    return int(np.count_nonzero(patch.inside))


def _intensities(volume_node: Node, node: Node, box: Patch) -> Array:
    """The first component of a volume at the voxels of a segmentation, interpolated as the editor does it."""
    source, seen = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
    vtkImageData.ShallowCopy(source, volume_node.GetImageData())
    source.SetImageToWorldMatrix(to_matrix(ijk_to_local(volume_node)))
    transform, background = (
        transform_between(volume_node, node),
        volume_node.GetImageBackgroundScalarComponentAsDouble(0),
    )
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        source, box.to_labelmap(), seen, True, False, transform, background
    )
    values = vtk_to_numpy(seen.GetPointData().GetScalars())
    return np.array(values.reshape(box.inside.size, -1)[:, 0].reshape(box.inside.shape, order="F"))
