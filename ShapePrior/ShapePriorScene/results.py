"""What leaves the session: a segment, a mesh file and a size."""

from dataclasses import replace

from ShapePriorLib.errors import require
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.size import Size
from ShapePriorLib.io.meshes import write_mesh

from .accepted import Accepted, keep_work
from .coordinates import Node, ijk_to_local
from .derived import fit_mask, fit_size
from .group_results import edits_of_parts, flagged_parts, put_parts
from .group_step import GroupStep
from .masking import NO_MASKING, Masking
from .nodes import LANDMARKS, SEGMENTATION, UNCERTAINTY
from .patches import Patch
from .reopening import reopen
from .scan import Scan
from .segments import prepare_segmentation, put_segment
from .session import Session
from .step import Step


def accept(
    session: Session, unsupported: bool = False, keep_edits: bool | None = None, masking: Masking = NO_MASKING
) -> tuple[Node, str]:
    """Make the outline a segment, or replace the one that it was before, and go on to the next organ.

    A fit that is not supported needs `unsupported`. Replacing a segment that has been edited needs `keep_edits`.
    Returns the segmentation and the segment's ID. The landmarks stay in the scene, hidden.
    """
    session.finish_refining()
    if isinstance(session.step, GroupStep):
        return _accept_parts(session, session.step, unsupported, keep_edits, masking)
    step, edits = session.step, _edits(session, masking)
    scan, fit = _finished(step)
    require(unsupported or not fit.verdict.reasons, f"This outline is {fit.verdict}")
    require(edits is None or keep_edits is not None, "The segment has been edited. Say whether to keep the edits.")
    outline = fit_mask(fit, scan).placed(ijk_to_local(scan.node))
    require(outline.inside.any(), f"The outline encloses no voxel of '{scan.node.GetName()}'. Check the landmarks.")
    node = prepare_segmentation(scan, session.nodes.target(step))
    mask = outline.on_grid_of(node, scan.node)
    kept = edits if keep_edits else None
    wanted = mask.with_edits(*kept) if kept else mask
    (held,) = masking.make_way(node, {step.segment_id: wanted}, step.segment_ids).values()
    name = put_segment(node, step, held, is_edited=held is not mask)
    keep_work(node, step, outline, name, session.nodes.find(LANDMARKS))
    if held is not mask and not kept:
        Accepted(node, step.segment_id).mark_untouched()
    _go_on(session, node, name)
    return node, step.segment_id


def _accept_parts(
    session: Session, step: GroupStep, unsupported: bool, keep_edits: bool | None, masking: Masking
) -> tuple[Node, str]:
    _finished(step)
    assert step.group
    flagged = flagged_parts(step)
    require(unsupported or not flagged, f"These parts are not supported: {', '.join(flagged)}.")
    require(
        keep_edits is not None or not would_meet_edits(session, masking),
        "A part has been edited. Say whether to keep the edits.",
    )
    node = put_parts(step, session.nodes.target(step), bool(keep_edits), session.nodes.find(LANDMARKS), masking)
    _go_on(session, node, step.group.segment_name)
    return node, step.id_of(step.in_hand.part)


def _go_on(session: Session, node: Node, name: str) -> None:
    session.stop_placing()
    session.nodes.remember(SEGMENTATION, node)

    def go_on(step: Step) -> Step:
        session.nodes.release(LANDMARKS, f"{name} landmarks", visible=False)
        return step.other or step.cleared()

    session.apply(go_on)


def replaced_segment(session: Session) -> Accepted | None:
    """The segment that Accept would replace."""
    step, target = session.step, session.nodes.target(session.step)
    segment_id = step.id_of(step.in_hand.part) if isinstance(step, GroupStep) and step.fit else step.segment_id
    earlier = Accepted(target, segment_id) if target else None
    return earlier if earlier and earlier.segment else None


def would_meet_edits(session: Session, masking: Masking = NO_MASKING) -> bool:
    """Whether Accept would replace a segment that differs from its last outline where it may be edited."""
    if isinstance(step := session.step, GroupStep):
        return bool(edits_of_parts(step, session.nodes.target(step), masking))
    return _edits(session, masking) is not None


def step_to_export(session: Session, segment: Accepted | None) -> Step:
    """The present step if it has an outline, or else that of an accepted segment which is still as it was."""
    step = session.step
    if step.fit or segment is None or step.scan is None:
        return step
    reopened, changed = reopen(segment.work(step.scan), step)
    require(
        not changed and segment.edits(step.scan) is None,
        f"'{segment.segment.GetName()}' or its prior has changed since it was accepted. Export it from the "
        "Segmentations module.",
    )
    if isinstance(reopened, GroupStep) and reopened.group:
        return replace(reopened, part=segment.part).showing(reopened.group)
    return reopened


def export_mesh(step: Step, path: str) -> None:
    """Write the outline where it is seen, with every transform applied."""
    scan, fit = _finished(step)[0], step.in_hand
    write_mesh(scan.mesh_to_node(fit.mesh, None), path, {UNCERTAINTY: fit.uncertainty_mm})


def size_of(step: Step) -> Size:
    """The outline's size in the world, which under a warp differs a little from that in the fit's frame."""
    assert step.scan and step.fit
    size, mesh = fit_size(step.in_hand), step.in_hand.mesh
    if mesh.dimension == 2:
        return size
    return replace(size, value=size.value * step.scan.mesh_to_node(mesh, None).enclosed() / abs(mesh.enclosed()))


def _edits(session: Session, masking: Masking) -> tuple[Patch, Patch] | None:
    earlier, scan = replaced_segment(session), session.step.scan
    edits = earlier.edits_since(session.step) if earlier and scan else None
    return edits if earlier and masking.endangers(earlier, session.step.segment_ids, edits) else None


def _finished(step: Step) -> tuple[Scan, Fit]:
    require(step.fit, step.problem or "There is no outline yet. Place the landmarks.")
    assert step.scan and step.fit
    require(not step.side_doubtful, "It is not known which side this is. Choose Left or Right.")
    return step.scan, step.fit
