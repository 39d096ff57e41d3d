"""A step as text in the parameter node, which Slicer saves with the scene."""

import json
import zlib
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.fitting.methods import DEFAULT_METHOD, METHODS
from ShapePriorLib.fitting.state import from_json
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.parts import state as parts_state
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import SIDES, Prior

from .derived import evidence_text, fit_text
from .group_step import GroupStep, with_prior
from .originals import with_evidence
from .patches import Patch
from .scan import Scan
from .step import USUAL_IMAGE_WEIGHT, Naming, Points, Step, new_segment_id
from .strokes import EDGE, Stroke

FORMAT_VERSION = 2
_DAMAGED = "ShapePrior's part of this scene is damaged. Its points are still there."


def to_text(step: Step) -> str:
    other = to_text(step.other) if step.other else "null"
    return json_object(_choices(step), fit=fit_text(step), repaired=evidence_text(step), other=other)


def json_object(values: dict[str, Any], **texts: str) -> str:
    """An object of these values, and of `texts` that are JSON already."""
    members = {key: json.dumps(value) for key, value in values.items()} | texts
    return "{" + ", ".join(f"{json.dumps(key)}: {text}" for key, text in members.items()) + "}"


def _choices(step: Step) -> dict[str, Any]:
    points = step.points
    return {
        "format_version": FORMAT_VERSION,
        "prior": step.source,
        "anatomy": step.prior.protocol.name if step.prior else "",
        "names": step.names,
        "method": step.method,
        "side": step.side,
        # Not the voxel order: Slicer reverses the slices of a left-handed volume when it loads one.
        "frame_to_local": (step.scan.frame_to_local if step.scan else np.eye(4)).tolist(),
        "landmarks": {name: point.tolist() for name, point in points.landmarks.items()},
        "skipped": sorted(points.skipped),
        "strokes": [stroke.to_dict() for stroke in points.strokes],
        "naming": step.naming and astuple(step.naming),
        "original": step.original and step.original.to_dict(),
        "corrections_due": step.corrections_due,
        "image_weight": step.image_weight,
        "segment_id": step.segment_id,
    } | ({"parts": [step.part, sorted(step.left_out), step.was_found]} if isinstance(step, GroupStep) else {})


@dataclass(frozen=True, eq=False)
class SavedWork:
    """A saved step, before its prior has been found."""

    source: str
    anatomy: str
    names: tuple[str, ...]
    method: str
    side: str | None
    frame_to_local: Array
    points: Points
    fit: dict[str, Any] | None
    image_weight: float
    segment_id: str
    other: "SavedWork | None"
    naming: Naming | None
    original: Patch | None
    repaired: dict[str, Any] | None
    part: str
    left_out: frozenset[str]
    was_found: bool
    corrections_due: bool

    @classmethod
    def from_text(cls, text: str) -> "SavedWork":
        try:
            return cls.from_dict(json.loads(text))
        except ValueError as error:
            raise ShapePriorError(_DAMAGED) from error

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SavedWork":
        try:
            require(
                saved["format_version"] <= FORMAT_VERSION,
                "A newer ShapePrior saved this scene. Update the extension to go on with its work.",
            )
            landmarks = {str(name): np.array(point, float).reshape(3) for name, point in saved["landmarks"].items()}
            frame_to_local = np.array(saved["frame_to_local"], float).reshape(4, 4)
            if not (np.isfinite(frame_to_local).all() and 1e-9 < abs(np.linalg.det(frame_to_local)) < 1e9):
                raise ValueError("The frame has no inverse.")
            part, left_out, was_found = saved.get("parts", ("", (), False))
            return cls(
                str(saved["prior"]),
                str(saved["anatomy"]),
                tuple(saved["names"]),
                saved["method"] if saved["method"] in METHODS else DEFAULT_METHOD,
                saved["side"] if saved["side"] in SIDES else None,
                frame_to_local,
                Points(landmarks, frozenset(saved["skipped"]), _strokes(saved)),
                saved["fit"] or None,
                float(np.clip(saved.get("image_weight", USUAL_IMAGE_WEIGHT), 0, 1)),
                str(saved.get("segment_id") or new_segment_id()),
                cls.from_dict(saved["other"]) if saved.get("other") else None,
                _naming(*saved["naming"]) if saved.get("naming") else None,
                Patch.from_dict(saved["original"]) if saved.get("original") else None,
                saved.get("repaired"),
                str(part),
                frozenset(left_out),
                bool(was_found),
                bool(saved.get("corrections_due")),
            )
        except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
            raise ShapePriorError(_DAMAGED) from error

    def belongs_to(self, prior: Prior | GroupPrior) -> bool:
        return (prior.protocol.name, prior.protocol.landmark_names) == (self.anatomy, self.names)

    def without_fit(self, scan: Scan | None, source: str, prior: Prior | GroupPrior) -> Step:
        framed = scan.in_frame(self.frame_to_local) if scan else None
        other = self.other.without_fit(scan, source, prior).refitted() if self.other else None
        step = Step(framed, source, None, self.method, self.side, self.points, self.image_weight, self.segment_id)
        if isinstance(step := with_prior(step, source, prior), GroupStep):
            left_out = self.left_out & {*step.group_prior.part_names}
            step = replace(step, part=self.part, left_out=left_out, was_found=self.was_found)
        return replace(step, other=other, naming=self.naming, original=self.original)

    def with_fit(self, step: Step) -> Step:
        """The step with the very outline that was saved. Raises if the prior is no longer the one that made it."""
        step = replace(step, corrections_due=self.corrections_due)
        if self.other and step.other:
            step = replace(step, other=self.other.with_fit(step.other))
        if self.fit is None or step.scan is None or step.prior is None:
            return step.refitted()
        if isinstance(step, GroupStep):
            return step.showing(parts_state.from_json(json.dumps(self.fit), step.group_prior, step.scan.volume))
        fit = from_json(self.fit, step.prior, step.scan.volume)
        try:
            return replace(step, fit=with_evidence(fit, self.repaired) if self.repaired else fit)
        except (ValueError, KeyError, TypeError, zlib.error) as error:
            raise ShapePriorError("The saved repair is damaged. Repair the segment again.") from error


def _strokes(saved: dict[str, Any]) -> tuple[Stroke, ...]:
    """Format 1 has clicks on the edge only."""
    if "strokes" in saved:
        return tuple(map(Stroke.from_dict, saved["strokes"]))
    return tuple(Stroke(EDGE, point, "") for point in np.array(saved["corrections"], float).reshape(-1, 1, 3))


def _naming(name: str, terminology: str, colour: list[int]) -> Naming:
    red, green, blue = map(int, colour)
    return Naming(str(name), str(terminology), (red, green, blue))
