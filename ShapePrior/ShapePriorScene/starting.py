"""Starting without placing landmarks: from the scan, from one click, or from a segment."""

from dataclasses import replace

from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import Array

from . import jobs, reopening
from .accepted import Accepted, accepted_on, taken_for
from .actions import choose_part, inputs_of
from .group_step import GroupStep
from .nodes import SEGMENTATION
from .originals import mask_reader, original_of
from .session import Session
from .step import Step


def start_finding(session: Session) -> None:
    """Search the whole scan for the organ, on both sides unless one is chosen, and refine what is found."""

    def job(step: Step) -> jobs.Job:
        inputs_of(step)
        return jobs.finding(step, taken_for(step))

    session.stop_placing()
    session.start(job)


def start_finding_at(session: Session, world_point: Array, side: str | None = None) -> None:
    """Outline the organ that holds a point."""

    def job(step: Step) -> jobs.Job:
        inputs_of(step)
        assert step.scan
        point = step.scan.from_node(world_point[None], None)[0]
        # The side of an outline that Find drew says nothing of where the user has now clicked.
        return jobs.finding_at(step, point, side or (None if step.fit else step.side), taken_for(step))

    session.stop_placing()
    session.start(job)


def start_repairing(session: Session, segment: Accepted) -> None:
    """Start from an existing segment, which stays as it is until Accept replaces it."""

    def job(step: Step) -> jobs.Job:
        inputs_of(step)
        assert step.scan
        require(not isinstance(step, GroupStep), "Repair takes a prior of one structure. Choose one, or press Find.")
        same = _is_of(segment, step, session)
        fresh = replace(
            step.cleared(), side=step.side if same or not step.fit else None, image_weight=step.image_weight
        )
        fresh = _taking(segment, replace(fresh, other=step.other if same or not step.fit else step))
        assert fresh.original
        return jobs.repairing(fresh, mask_reader(step.scan, fresh.original, segment.node))

    session.stop_placing()
    session.start(job)


def start_from_segment(session: Session, segment: Accepted) -> None:
    """Open a segment that is as it was accepted, and repair any other."""
    scan = session.step.scan
    if scan and segment in accepted_on(scan) and (segment.part or segment.is_untouched()):
        open_segment(session, segment)
    else:
        start_repairing(session, segment)


def aim_at_segment(session: Session, segment: Accepted) -> None:
    """Have Accept put the present outline in this segment's place, or several parts beside it."""
    session.finish_refining()
    if isinstance(session.step, GroupStep):
        session.nodes.remember(SEGMENTATION, segment.node)
    else:
        session.apply(lambda step: _taking(segment, step))


def open_segment(session: Session, accepted: Accepted) -> None:
    """Go on with the points and the outline of an accepted segment. Other work on that anatomy waits for its turn."""
    notices = []

    def change(step: Step) -> Step:
        assert step.scan
        if _is_of(accepted, step, session) and step.fit:
            return step
        if step.other and _is_of(accepted, step.other, session):
            return step.with_other_first()
        opened, notice = reopening.reopen(accepted.work(step.scan), step)
        notices.append(notice)
        waits = step.fit is not None and step.source == opened.source
        return replace(opened, segmentation=accepted.node, other=step if waits else None)

    session.stop_placing()
    session.apply(change)
    if isinstance(step := session.step, GroupStep) and step.group and accepted.part in step.group.parts:
        choose_part(session, accepted.part)
    session.notice = "".join(notices)


def _is_of(segment: Accepted, step: Step, session: Session) -> bool:
    return segment.segment_id in step.segment_ids and session.nodes.target(step) is segment.node


def _taking(segment: Accepted, step: Step) -> Step:
    original = original_of(segment.node, segment.segment_id)
    return replace(step, segment_id=segment.segment_id, original=original, segmentation=segment.node)
