"""Several parts as segments."""

from dataclasses import replace

import numpy as np

from ShapePriorLib.errors import require
from ShapePriorLib.io.terminology import terminology_entry

from .accepted import Accepted, keep_group_work, keep_work
from .coordinates import Node, ijk_to_local
from .group_step import GroupStep
from .patches import Patch
from .segments import prepare_segmentation, put_segment
from .step import Naming


def flagged_parts(step: GroupStep) -> list[str]:
    return [name for name, part in step.group.parts.items() if part.verdict.reasons] if step.group else []


def edits_of_parts(step: GroupStep, node: Node | None) -> dict[str, tuple[Patch, Patch]]:
    """By part: its segment as it was accepted and as it is now, where the two differ."""
    if node is None or step.scan is None:
        return {}
    earlier = {part.name: Accepted(node, step.id_of(part)) for part in step.group_prior.parts}
    return {name: edits for name, one in earlier.items() if one.segment and (edits := one.edits(step.scan))}


def put_parts(step: GroupStep, chosen: Node | None, keep_edits: bool, landmarks: Node | None) -> Node:
    """Give each part a segment, and take away those of parts that are absent now. No two share a voxel."""
    assert step.scan and step.group
    scan, group = step.scan, step.group
    edits = edits_of_parts(step, chosen) if keep_edits else {}
    for name in edits:
        require(
            name in group.parts, f"The {name} is absent, but its segment was edited. Tick it, or discard the edits."
        )
    box = scan.volume.box_around(group.mesh.points, 2 * scan.volume.spacing_mm.max())
    labels, start = group.labelmap(scan.volume).array[box], np.array([span.start for span in box])
    require(labels.any(), f"The parts enclose no voxel of '{scan.node.GetName()}'. Check the landmarks.")
    node = prepare_segmentation(scan, chosen)
    # What the user has painted into one part is taken from the others.
    painted = {name: _emptied(now).with_edits(then, now) for name, (then, now) in edits.items()}
    for part in step.group_prior.parts:
        if part.name not in group.parts:
            if Accepted(node, step.id_of(part)).segment:
                node.RemoveSegment(step.id_of(part))
            continue
        outline = _cropped(Patch(labels == part.value, start, ijk_to_local(scan.node)))
        mask = outline.on_grid_of(node, scan.node)
        for added in painted.values():
            mask = mask.with_edits(added, _emptied(added))
        naming = Naming(part.segment_name, terminology_entry(part.terminology, part.side), part.colour)
        alone = replace(step, part=part.name, segment_id=step.id_of(part), naming=naming).showing(group)
        mask = mask.with_edits(*edits[part.name]) if part.name in edits else mask
        name = put_segment(node, alone, mask, is_edited=bool(edits))
        keep_work(node, alone, outline, name, None, step.segment_id)
    keep_group_work(node, step, landmarks)
    return node


def _emptied(patch: Patch) -> Patch:
    return replace(patch, inside=np.zeros_like(patch.inside))


def _cropped(patch: Patch) -> Patch:
    voxels = np.argwhere(patch.inside) if patch.inside.any() else np.zeros((1, 3), int)
    low, high = voxels.min(axis=0), voxels.max(axis=0) + 1
    return replace(patch, inside=patch.inside[tuple(map(slice, low, high))], start=patch.start + low)
