"""Finding and refining several parts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.parts.refine import refine_parts
from ShapePriorLib.parts.segment import segmenting
from ShapePriorLib.parts.start import starting
from ShapePriorLib.steps import Steps, spanning

from .accepted import Taken
from .group_step import GroupStep
from .step import Points, Step


def find_parts(step: GroupStep, accepted: Sequence[Taken], near: Array | None = None) -> Steps[Step]:
    assert step.scan
    prior, name = step.group_prior, step.group_prior.protocol.name
    done = {one.segment_id for one in accepted if one.anatomy == name}
    require(
        not done or done & {*step.segment_ids},
        f"The {name} parts are already accepted. To change one, select it under Accepted and press Open.",
    )
    group = yield from segmenting(
        step.scan.volume, None, prior, step.method, True, step.image_weight, step.left_out, near
    )
    return replace(step, points=Points(), was_found=True, problem="", corrections_due=False).showing(group)


def refine_group(step: GroupStep, n_rounds: int | None) -> Steps[Step]:
    """In a round, each surface has one turn."""
    assert step.group and step.scan
    if step.group.landmarks and not step.group.step:
        # The detector tells which way the contrast runs, and where the parts without landmarks are.
        begun = starting(step.scan.volume, step.group.landmarks, step.group_prior, step.method, step.left_out)
        step = step.correcting((yield from spanning(begun, 0, 0.2)))
    elif step.corrections_due:
        step = step.corrected()
    group = step.group
    assert group
    turns = islice(refine_parts(group, step.image_weight), n_rounds and n_rounds * len(group.present))
    for group in turns:
        yield 0.2 + 0.8 * group.step / max(group.n_steps, 1)
    return step.showing(group)
