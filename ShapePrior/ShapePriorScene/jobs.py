"""Work that takes long enough to be cancelled. It runs on the worker's thread, and so never asks the scene."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from ShapePriorLib.errors import ShapePriorError, SideInDoubt, require
from ShapePriorLib.fitting.detect import search
from ShapePriorLib.fitting.fit import NO_CORRECTIONS
from ShapePriorLib.fitting.from_mask import fitting_mask
from ShapePriorLib.fitting.refine import refine
from ShapePriorLib.fitting.step import MOST_STEPS
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.prior import SIDES
from ShapePriorLib.steps import Steps, spanning

from .accepted import Taken
from .derived import prepare_showing
from .group_jobs import find_parts, refine_group
from .group_step import GroupStep
from .step import Points, Step

Job: TypeAlias = Steps[Step]


def ready_to_show(job: Job) -> Job:
    step = yield from job
    prepare_showing(step)
    return step


def refining(step: Step, n_steps: int | None = None) -> Job:
    if isinstance(step, GroupStep):
        return (yield from refine_group(step, n_steps))
    # A fit that doubts its side may change it, and the user has ruled that out.
    start = step.refitted().fit if step.side and step.fit and step.fit.side_doubtful else step.fit
    assert start
    for fit in islice(refine(replace(start, correction_points=NO_CORRECTIONS), step.image_weight), n_steps):
        yield fit.step / (MOST_STEPS + 1)
    return replace(step, fit=fit).corrected()


def correcting(step: Step) -> Job:
    yield from ()
    return step.corrected()


def finding(step: Step, accepted: Sequence[Taken]) -> Job:
    """Find and refine the organ on each side that is not among the `accepted` segments of the scan."""
    return find_parts(step, accepted) if isinstance(step, GroupStep) else _find(step, accepted)


def finding_at(step: Step, point: Array, side: str | None, accepted: Sequence[Taken]) -> Job:
    """Find and refine the organ around a point of the scan's frame. Raises SideInDoubt if `side` is needed."""
    if isinstance(step, GroupStep):
        return find_parts(step, accepted, point)
    return _find_at(step, point, side, accepted)


def repairing(step: Step, read_mask: Callable[[], Volume]) -> Job:
    assert step.scan and step.prior
    fit = yield from fitting_mask(read_mask(), step.prior, step.scan.volume, step.method, step.side)
    return replace(step, points=Points(fit.landmarks), fit=fit, problem="")


def _find_at(step: Step, point: Array, side: str | None, accepted: Sequence[Taken]) -> Job:
    assert step.scan and step.prior
    volume = replace(step.scan.volume, has_orientation=True)
    # Without orientation, left and right are only two shapes to try. Accept asks which it is.
    oriented = step.scan.volume.has_orientation
    try:
        landmarks = yield from spanning(search(volume, step.prior, side if oriented else None, point), 0, 0.9)
    except SideInDoubt:
        if oriented:
            raise
        landmarks = yield from spanning(search(volume, step.prior, SIDES[0], point), 0, 0.9)
    found = replace(step.cleared(), side=side, image_weight=step.image_weight).with_points(Points(landmarks))
    require(found.fit, found.problem)
    found = yield from spanning(refining(found), 0.9, 1)
    if any(one.segment_id == step.segment_id and one.surrounds(point) for one in accepted):
        return replace(
            found, segment_id=step.segment_id, original=step.original, segmentation=step.segmentation, other=step.other
        )
    return found


def _find(step: Step, accepted: Sequence[Taken]) -> Job:
    assert step.scan and step.prior
    protocol, volume = step.prior.protocol, step.scan.volume
    opened = next((one for one in accepted if one.segment_id == step.segment_id), None)
    done = [one for one in accepted if one.anatomy == protocol.name and one is not opened]
    # Where the file has no orientation, the detector's left and right are only two places to look.
    sided = protocol.paired and volume.has_orientation
    sides: list[str | None] = [*SIDES] if protocol.paired else [None]
    if sided and (side := (step.side if step.other is None else None) or (opened.side if opened else None)):
        sides = [side]
    if volume.has_orientation or not protocol.paired:
        sides = [side for side in sides if not any(side in (None, one.side) for one in done)]
    found, failures = [], []
    for index, side in enumerate(sides):
        start, span = index / len(sides), 1 / len(sides)
        try:
            searching = search(replace(volume, has_orientation=True), step.prior, side)
            landmarks = yield from spanning(searching, start, start + 0.7 * span)
        except ShapePriorError as error:
            failures.append(error)
            continue
        if not sided and any(one.surrounds(_centre(landmarks)) for one in done):
            continue
        fresh = replace(step.cleared(), side=side if sided else None, image_weight=step.image_weight)
        fitted = fresh.with_points(Points(landmarks))
        require(fitted.fit, fitted.problem)
        found.append((yield from spanning(refining(fitted), start + 0.7 * span, start + span)))
    if failures and not found:
        raise failures[0]
    require(found, f"The {protocol.name} is already accepted. To change it, select it under Accepted and press Open.")
    if opened:
        same = [one for one in found if sided or opened.surrounds(_centre(one.points.landmarks))]
        return replace((same or found)[0], segment_id=step.segment_id, segmentation=step.segmentation, other=step.other)
    return replace(found[0], other=found[1] if found[1:] else None, problem=" ".join(map(str, failures)))


def _centre(landmarks: Mapping[str, Array]) -> Array:
    return np.mean(list(landmarks.values()), axis=0)
