"""Several parts as segments."""

from dataclasses import replace

import numpy as np

from ShapePriorLib.errors import require
from ShapePriorLib.io.terminology import terminology_entry

from .accepted import Accepted, keep_group_work, keep_work
from .coordinates import Node, ijk_to_local
from .group_step import GroupStep
from .masking import Masking
from .patches import Patch
from .segments import prepare_segmentation, put_segment
from .step import Naming


def flagged_parts(step: GroupStep) -> list[str]:
    return [name for name, part in step.group.parts.items() if part.verdict.reasons] if step.group else []


def edits_of_parts(step: GroupStep, node: Node | None, masking: Masking) -> dict[str, tuple[Patch, Patch]]:
    """By part: its segment as it was accepted and as it is now, where the two differ and may be edited."""
    if node is None or step.scan is None:
        return {}
    earlier = {part.name: Accepted(node, step.id_of(part)) for part in step.group_prior.parts}
    edited = {name: edits for name, one in earlier.items() if one.segment and (edits := one.edits(step.scan))}
    return {name: edits for name, edits in edited.items() if masking.endangers(earlier[name], step.segment_ids, edits)}


def put_parts(step: GroupStep, chosen: Node | None, keep_edits: bool, landmarks: Node | None, masking: Masking) -> Node:
    """Give each part a segment, and take away those of parts that are absent now. No two share a voxel."""
    assert step.scan and step.group
    scan, group = step.scan, step.group
    edits = edits_of_parts(step, chosen, masking) if keep_edits else {}
    for name in edits:
        require(
            name in group.parts, f"The {name} is absent, but its segment was edited. Tick it, or discard the edits."
        )
    box = scan.volume.box_around(group.mesh.points, 2 * scan.volume.spacing_mm.max())
    labels, start = group.labelmap(scan.volume).array[box], np.array([span.start for span in box])
    require(labels.any(), f"The parts enclose no voxel of '{scan.node.GetName()}'. Check the landmarks.")
    node = prepare_segmentation(scan, chosen)
    # What the user has painted into one part is taken from the others.
    painted = {name: now.emptied().with_edits(then, now) for name, (then, now) in edits.items()}
    outlines, masks = {}, {}
    for part in (one for one in step.group_prior.parts if one.name in group.parts):
        outlines[part.name] = Patch(labels == part.value, start, ijk_to_local(scan.node)).cropped()
        mask = outlines[part.name].on_grid_of(node, scan.node)
        for added in painted.values():
            mask = mask.with_edits(added, added.emptied())
        masks[step.id_of(part)] = mask.with_edits(*edits[part.name]) if part.name in edits else mask
    held = masking.make_way(node, masks, step.segment_ids)
    for part in step.group_prior.parts:
        if (own_id := step.id_of(part)) not in held:
            if Accepted(node, own_id).segment:
                node.RemoveSegment(own_id)
            continue
        naming = Naming(part.segment_name, terminology_entry(part.terminology, part.side), part.colour)
        alone = replace(step, part=part.name, segment_id=own_id, naming=naming).showing(group)
        name = put_segment(node, alone, held[own_id], is_edited=bool(edits) or held[own_id] is not masks[own_id])
        keep_work(node, alone, outlines[part.name], name, None, step.segment_id)
    keep_group_work(node, step, landmarks)
    return node
