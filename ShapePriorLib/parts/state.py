"""A fit of several parts as text, for a saved scene. It holds the result itself, so reopening computes no other."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ShapePriorError, require
from ..fitting import state as single
from ..fitting.fit import Fit
from ..fitting.methods import method_named
from ..fitting.naming import match_landmarks
from ..fitting.start import Start
from ..geometry.arrays import check_array
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from .detect import reversed_contrast
from .fit import GroupFit
from .prior import GroupPrior
from .start import SLACK, joint_start

FORMAT_VERSION = 1


def to_json(group: GroupFit) -> str:
    frame, base = group.joint.frame, group.uncorrected
    return json.dumps(
        {
            "parts_version": FORMAT_VERSION,
            "names": [piece.name for piece in group.prior.pieces],
            "method": group.method,
            "landmarks": {name: point.tolist() for name, point in group.landmarks.items()},
            "dropped": group.joint.dropped,
            "frame": [frame.axes.tolist(), frame.origin.tolist(), frame.is_mirrored],
            "shape": group.shape.round(4).tolist(),
            "reversed": group.is_reversed,
            "step": [group.step, group.n_steps, group.finished],
            "absent": group.absent,
            "pieces": [json.loads(single.to_json(fit)) for fit in group.pieces],
            # Only the pieces that the corrections changed are stored twice.
            "uncorrected": base
            and {
                "absent": base.absent,
                "pieces": [
                    None if old is new else json.loads(single.to_json(old))
                    for old, new in zip(base.pieces, group.pieces, strict=True)
                ],
            },
        }
    )


def from_json(text: str, prior: GroupPrior, volume: Volume | None) -> GroupFit:
    try:
        state = json.loads(text)
        require(
            state["parts_version"] <= FORMAT_VERSION, "The fit was saved by a newer ShapePrior. Update the extension."
        )
        return _restored(state, prior, volume)
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise ShapePriorError(f"The saved fit is damaged ({error}). Segment the scan again.") from None


def _restored(state: dict[str, Any], prior: GroupPrior, volume: Volume | None) -> GroupFit:
    require(
        state["names"] == [piece.name for piece in prior.pieces],
        f"The saved fit was made with another prior than this {prior.protocol.name} prior. Choose the original file.",
    )
    (axes, origin, is_mirrored), shape, method = state["frame"], np.array(state["shape"], float), state["method"]
    check_array("shape", shape, prior.joint.atlas.mean.shape)
    frame = Frame(np.array(axes, float), np.array(origin, float), bool(is_mirrored))
    if landmarks := match_landmarks(state["landmarks"], prior.protocol.landmark_names).points:
        joint = Start.of(prior.joint, method_named(method), frame, landmarks, volume, state["dropped"])
    else:
        joint = joint_start(prior, method, frame, shape, volume)
    is_reversed, (step, n_steps, finished) = bool(state["reversed"]), state["step"]
    scan = reversed_contrast(volume) if volume is not None and is_reversed else volume
    empty = GroupFit(prior, volume, scan, method, landmarks, joint, shape, (), {}, is_reversed, int(step), int(n_steps))

    def filled(result: dict[str, Any], known: GroupFit) -> GroupFit:
        pieces = tuple(
            _as_placed(single.from_json(json.dumps(saved), piece.prior, scan)) if saved else known.pieces[number]
            for number, (piece, saved) in enumerate(zip(prior.pieces, result["pieces"], strict=True))
        )
        absent = {name: str(why) for name, why in result["absent"].items() if name in prior.part_names}
        return replace(empty, pieces=pieces, absent=absent, finished=bool(finished))

    group = filled(state, empty)
    return replace(group, uncorrected=filled(state["uncorrected"], group)) if state["uncorrected"] else group


def _as_placed(fit: Fit) -> Fit:
    """With the slack that it started with, on which later corrections depend."""
    start = fit.start if fit.start.is_placed_by_hand else replace(fit.start, slack=SLACK)
    return replace(fit, start=start, uncorrected=fit.uncorrected and replace(fit.uncorrected, start=start))
