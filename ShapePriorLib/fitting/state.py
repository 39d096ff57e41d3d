"""A fit as text, for a saved scene. It holds the result itself, so reopening never computes a different one."""

import json
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import check_array
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..prior import SIDES, Prior
from .findings import Findings
from .fit import Fit
from .initialise import fit_of
from .methods import method_named
from .naming import match_landmarks
from .start import Start
from .step import MOST_STEPS

FORMAT_VERSION = 2


def to_json(fit: Fit) -> str:
    start = fit.start
    return json.dumps(
        {
            "version": FORMAT_VERSION,
            "method": fit.method,
            "landmarks": {name: point.tolist() for name, point in fit.landmarks.items()},
            "by_hand": start.is_placed_by_hand,
            "frame": [start.frame.axes.tolist(), start.frame.origin.tolist(), start.frame.is_mirrored],
            "dropped": start.dropped,
            "side_doubtful": fit.rival is not None,
            "named_side": fit.named_side,
            "cells": _cells_checksum(fit.prior),
            "image_weight": fit.image_weight,
            "step": fit.step,
            "finished": fit.finished,
            "outliers": fit.outliers,
            "corrections": fit.corrections.tolist(),
            "inside": fit.inside.tolist(),
            "outside": fit.outside.tolist(),
            "n_unmet": fit.n_unmet,
            "uncorrected": fit.uncorrected and _result(fit.uncorrected),
        }
        | _result(fit)
    )


def from_json(text: str | dict[str, Any], prior: Prior, volume: Volume | None) -> Fit:
    """The text may have been parsed already."""
    try:
        state = json.loads(text) if isinstance(text, str) else text
        require(state["version"] <= FORMAT_VERSION, "The fit was saved by a newer ShapePrior. Update the extension.")
        return _restored(_from_format_1(state) if state["version"] == 1 else state, prior, volume)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise ShapePriorError(f"The saved fit is damaged ({error}). Place the landmarks again.") from None


def _result(fit: Fit) -> dict[str, Any]:
    found = fit.findings
    return {
        "surface": fit.surface.points.round(4).tolist(),
        "shape_landmarks": fit.shape[fit.prior.atlas.n_vertices :].tolist(),
        "findings": found
        and {
            "errors_mm": found.errors_mm.round(4).tolist(),
            "guessed": found.guessed.round(3).tolist(),
            "sparse_error_mm": found.sparse_error_mm.round(3).tolist(),
            "support": found.support,
            "general": found.general,
        },
    }


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """It has corrections on the surface only, no surface from before them, and no regions."""
    zeros = [0.0] * len(state["surface"])
    findings = state["errors_mm"] and {"errors_mm": state["errors_mm"], "guessed": zeros, "sparse_error_mm": zeros}
    # There, a network that had found the scan not to be CT gave it no support at all.
    support = None if state["support"] is None else max(state["support"], -99.0)
    added: dict[str, Any] = {
        "by_hand": True,
        "named_side": None,
        "image_weight": 0.5,
        "inside": [],
        "outside": [],
        "n_unmet": 0,
    }
    return (
        state
        | added
        | {"uncorrected": None, "findings": findings and findings | {"support": support, "general": False}}
    )


def _cells_checksum(prior: Prior) -> int:
    """A prior that was trained again may join as many vertices in another way, which would scramble a saved surface."""
    return zlib.crc32(prior.atlas.mean_mesh.cells.astype("<i8").tobytes())


def _restored(state: dict[str, Any], prior: Prior, volume: Volume | None) -> Fit:
    landmarks = match_landmarks(state["landmarks"], prior.protocol.landmark_names).points
    require(
        len(landmarks) == len(state["landmarks"]) and state["cells"] == _cells_checksum(prior),
        f"The saved fit was made with another prior than this {prior.protocol.name} prior. Choose the original file.",
    )
    (axes, origin, is_mirrored), method = state["frame"], method_named(state["method"])
    frame = Frame(np.array(axes, float), np.array(origin, float), bool(is_mirrored))
    start = Start.of(prior, method, frame, landmarks, volume, state["dropped"])
    rival = Start.of(prior, method, frame.mirrored(), landmarks, volume) if state["side_doubtful"] else None
    fit = replace(
        fit_of(replace(start, is_placed_by_hand=bool(state["by_hand"])), volume, state["method"], landmarks, rival),
        step=int(state["step"]) if state["finished"] else min(int(state["step"]), MOST_STEPS - 1),
        finished=bool(state["finished"]),
        outliers=tuple(state["outliers"]),
        image_weight=float(np.clip(state["image_weight"], 0, 1)),
        named_side=state["named_side"] if state["named_side"] in SIDES else None,
    )
    points = tuple(np.array(state[kind], float).reshape(-1, 3) for kind in ("corrections", "inside", "outside"))
    uncorrected = _with_result(fit, state["uncorrected"]) if state["uncorrected"] else None
    return replace(
        _with_result(fit, state), correction_points=points, uncorrected=uncorrected, n_unmet=int(state["n_unmet"])
    )


def _with_result(fit: Fit, result: dict[str, Any]) -> Fit:
    surface, found = np.array(result["surface"], float), result["findings"]
    check_array("surface", surface, fit.surface.points.shape)
    if found:
        arrays = (
            np.array(found[key], float).reshape(len(surface)) for key in ("errors_mm", "guessed", "sparse_error_mm")
        )
        errors_mm, guessed, sparse_error_mm = arrays
        support = None if found["support"] is None else float(found["support"])
        found = Findings(errors_mm, guessed, sparse_error_mm, support, bool(found["general"]))
    shape = np.vstack([surface, result["shape_landmarks"]])
    return replace(fit, surface=fit.surface.moved_to(surface), shape=shape, findings=found or None)
