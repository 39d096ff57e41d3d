"""Accepted segments, with the work that made them.

A segmentation keeps that work in an attribute for each segment, so it is saved, copied and deleted with it.
"""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.fitting.size import Size
from ShapePriorLib.geometry.arrays import Array, apply_affine

from .coordinates import Node, Scene, ijk_to_local, map_points, parent_of
from .derived import fit_size
from .group_step import GroupStep
from .patches import LABELMAP, Patch
from .saved import SavedWork, json_object, to_text
from .scan import Scan, has_voxels
from .step import Step

_WORK, _VOLUME, _LANDMARKS = "ShapePrior.Work.", "ShapePrior.Volume.", "ShapePrior.Landmarks."
_GROUP, _MASKED = "ShapePrior.Group.", "ShapePrior.Masked."


def keep_work(node: Node, step: Step, mask: Patch, name: str, landmarks: Node | None, group_id: str = "") -> None:
    """Record how a segment was made. `mask` is the outline on the scan's grid, and `name` the one given to it.

    The work on several parts is kept once for them all, under `group_id`.
    """
    assert step.scan and step.fit and step.prior
    shared = isinstance(step, GroupStep) and {"anatomy": step.prior.protocol.name, "part": step.part, "group": group_id}
    record = {
        "name": name,
        "side": step.fit.side,
        "warning": " ".join(step.in_hand.verdict.reasons),
        "partial": bool(fit_size(step.in_hand).partial),
        "scan_shape": step.scan.volume.array.shape,
        "mask": mask.to_dict(),
        "checksum": mask.checksum,
    }
    work = json.dumps(shared) if shared else to_text(replace(step, other=None))
    node.SetAttribute(_WORK + step.segment_id, json_object(record, work=work))
    node.RemoveAttribute(_MASKED + step.segment_id)
    node.SetNodeReferenceID(_VOLUME + step.segment_id, step.scan.node.GetID())
    _keep_landmarks(node, step, landmarks)


def keep_group_work(node: Node, step: GroupStep, landmarks: Node | None) -> None:
    node.SetAttribute(_GROUP + step.segment_id, to_text(replace(step, other=None)))
    _keep_landmarks(node, step, landmarks)


def _keep_landmarks(node: Node, step: Step, landmarks: Node | None) -> None:
    if (earlier := node.GetNodeReference(_LANDMARKS + step.segment_id)) is not None:
        node.GetScene().RemoveNode(earlier)
    node.SetNodeReferenceID(_LANDMARKS + step.segment_id, landmarks.GetID() if landmarks else None)


def all_segments(scene: Scene) -> list["Accepted"]:
    """Every segment that the user can see listed, whatever made it."""
    nodes = [node for node in scene.GetNodesByClass("vtkMRMLSegmentationNode") if not node.GetHideFromEditors()]
    return [Accepted(node, segment_id) for node in nodes for segment_id in node.GetSegmentation().GetSegmentIDs()]


def accepted_on(scan: Scan | None) -> list["Accepted"]:
    """The segments that were accepted on a scan and still exist."""
    scene = scan.node.GetScene() if scan else None
    return [
        Accepted(node, segment_id)
        for node in (scene.GetNodesByClass("vtkMRMLSegmentationNode") if scene else ())
        for segment_id in node.GetSegmentation().GetSegmentIDs()
        if scan and node.GetNodeReference(_VOLUME + segment_id) is scan.node
    ]


def taken_for(step: Step) -> list["Taken"]:
    """The accepted segments that are of the step's anatomy, or that it has open."""
    assert step.scan and step.whole_prior
    name, placed = step.whole_prior.protocol.name, not isinstance(step, GroupStep)
    return [
        Taken(one.segment_id, one.anatomy, one.side, one.box(step.scan) if placed else None)
        for one in accepted_on(step.scan)
        if one.anatomy == name or one.segment_id == step.segment_id
    ]


@dataclass(frozen=True, eq=False)
class Taken:
    """What a search needs to know of an accepted segment, without asking the scene."""

    segment_id: str
    anatomy: str
    side: str | None
    box: Array | None

    def surrounds(self, point: Array) -> bool:
        return self.box is not None and bool(((self.box[0] <= point) & (point <= self.box[1])).all())


@dataclass(frozen=True)
class Accepted:
    node: Node
    segment_id: str

    @property
    def segment(self) -> Node:
        return self.node.GetSegmentation().GetSegment(self.segment_id)

    @property
    def anatomy(self) -> str:
        return str(self._record.get("work", {}).get("anatomy", ""))

    @property
    def part(self) -> str:
        """Its name in a prior of several parts, if it came from one."""
        return str(self._record.get("work", {}).get("part", ""))

    @property
    def side(self) -> str | None:
        return self._record.get("side")

    @property
    def given_name(self) -> str:
        """What the segment was called when it was accepted."""
        return str(self._record.get("name", ""))

    @property
    def warning(self) -> str:
        """Why the outline was not supported, if it was not."""
        return str(self._record.get("warning", ""))

    def version(self) -> tuple[Any, ...]:
        """A value that changes whenever the segment does."""
        labelmap = self.segment.GetRepresentation(LABELMAP)
        return self, self.segment.GetName(), self.segment.GetColor(), labelmap and labelmap.GetMTime()

    def voxels(self) -> Patch:
        """The segment as it is now, on its segmentation's grid."""
        return Patch.of_segment(self.node, self.segment_id).on_grid_of(self.node, self.node)

    def is_untouched(self) -> bool:
        """Whether it is its outline, but for what Segment Editor's masking has done to it on an Accept."""
        volume = self.node.GetNodeReference(_VOLUME + self.segment_id)
        if volume is None or not has_voxels(volume) or "mask" not in self._record:
            return False
        masked = self.node.GetAttribute(_MASKED + self.segment_id)
        return bool(masked and masked == self._checksum()) or self.edits(Scan.of(volume)) is None

    def mark_untouched(self) -> None:
        self.node.SetAttribute(_MASKED + self.segment_id, self._checksum())

    def size(self, scan: Scan) -> Size:
        """That of the segment's voxels as they are now, in the world."""
        patch, volume = Patch.of_segment(self.node, self.segment_id), scan.volume
        cell = patch.start + np.array(patch.inside.shape) // 2 + np.vstack([np.zeros(3), np.eye(3)])
        local = apply_affine(patch.ijk_to_local, cell)
        flat = volume.dimension == 2
        # A radiograph's segment is so many of its pixels, whatever thickness they are given.
        seen = apply_affine(volume.ras_to_ijk, scan.from_node(local, self.node)) if flat else None
        corner, *edges = map_points(local, self.node, None) if seen is None else seen
        amount = float(np.count_nonzero(patch.inside) * abs(np.linalg.det(edges - corner)))
        partial = bool(self._record.get("partial"))
        if not volume.has_spacing:
            return Size(amount, "pixels", partial)
        if flat:
            return Size(amount * float(volume.spacing_mm[volume.axes].prod()) / 100, "cm²", partial)
        return Size(amount / 1000, "mL", partial)

    def box(self, scan: Scan) -> Array | None:
        """The lowest and the highest corner of the box around the segment in the scan's frame, unless it is empty."""
        patch = Patch.of_segment(self.node, self.segment_id)
        if not patch.inside.any():
            return None
        corners = scan.from_node(patch.corners(), self.node)
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def work(self, scan: Scan) -> SavedWork:
        work = self._record.get("work", {})
        shared = self.node.GetAttribute(f"{_GROUP}{work.get('group')}")
        saved = SavedWork.from_text(shared) if shared else SavedWork.from_dict(work)
        return replace(saved, frame_to_local=self._moved(scan) @ saved.frame_to_local)

    def edits(self, scan: Scan) -> tuple[Patch, Patch] | None:
        """The segment as it was accepted and as it is now, on its segmentation's grid, if the two differ."""
        with suppress(ShapePriorError):  # A damaged record is dealt with below.
            if self._is_as_recorded(scan):
                return None
        now = self.voxels()
        if self._mask is None:
            return now.emptied(), now
        then = replace(self._mask, ijk_to_local=self._moved(scan) @ self._mask.ijk_to_local)
        then = then.on_grid_of(self.node, scan.node)
        return (then, now) if then.differs_from(now) else None

    def edits_since(self, step: Step) -> tuple[Patch, Patch] | None:
        """Like `edits`, but from the step's original if the work on that has not been accepted yet."""
        assert step.scan
        recorded = self._record.get("work", {}).get("original")
        if step.original is None or recorded == json.loads(json.dumps(step.original.to_dict())):
            return self.edits(step.scan)
        now = Patch.of_segment(self.node, self.segment_id)
        if not (now.inside.any() or step.original.inside.any()):
            return None
        then, now = (patch.on_grid_of(self.node, self.node) for patch in (step.original, now))
        return (then, now) if then.differs_from(now) else None

    def _checksum(self) -> str:
        """Of the voxels alone: saving a segmentation may count them from another origin."""
        return self.voxels().checksum[0]

    def _is_as_recorded(self, scan: Scan) -> bool:
        """A quick test for a segment on the scan's own grid. If it fails, the masks have to be compared."""
        if "checksum" not in self._record or parent_of(self.node) is not parent_of(scan.node):
            return False
        grid = self._moved(scan) @ self._record["mask"]["ijk_to_local"]
        layer, label = Patch.of_labels(self.segment.GetRepresentation(LABELMAP)), self.segment.GetLabelValue()
        is_in_place = np.allclose(layer.ijk_to_local, grid, rtol=0, atol=1e-6)
        return is_in_place and [*layer.checksum_of(label)] == self._record["checksum"]

    def _moved(self, scan: Scan) -> Array:
        """From the volume's own coordinates at the time to its present ones, which hardening a transform changes."""
        try:
            then = np.array(self._record["mask"]["ijk_to_local"], float).reshape(4, 4)
        except (ValueError, TypeError, KeyError):
            damaged = f"The work behind '{self.segment.GetName()}' is damaged. Edit it in Segment Editor."
            raise ShapePriorError(damaged) from None
        shape, now = scan.volume.array.shape, ijk_to_local(scan.node)
        if self._record.get("scan_shape") != list(shape):
            return np.eye(4)  # Cropped or resampled where it was.
        if np.linalg.det(then) < 0 < np.linalg.det(now):
            # Slicer reverses the slices of a left-handed volume when it loads one.
            now = now @ np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, shape[2] - 1], [0, 0, 0, 1]])
        return np.asarray(now @ np.linalg.inv(then))

    @cached_property
    def _record(self) -> dict[str, Any]:
        """Empty for a segment that was moved here from another segmentation, or whose record is damaged."""
        try:
            return dict(_parsed(self.node.GetAttribute(_WORK + self.segment_id)))
        except (ValueError, TypeError):
            return {}

    @cached_property
    def _mask(self) -> Patch | None:
        try:
            return Patch.from_dict(self._record["mask"])
        except (ValueError, TypeError, KeyError, zlib.error):
            return None


@lru_cache(maxsize=2)
def _parsed(text: str) -> Any:
    return json.loads(text)
