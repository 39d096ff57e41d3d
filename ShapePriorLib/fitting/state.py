"""A fit as text, for a saved scene. It holds the result itself, so reopening never computes a different one."""

import json
import zlib
from dataclasses import replace

import numpy as np

from ..errors import ShapePriorError, require
from ..geometry.arrays import check_array
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..prior import Prior
from .fit import Fit
from .initialise import fit_of
from .methods import method_named
from .naming import match_landmarks
from .start import Start
from .step import N_STEPS

FORMAT_VERSION = 1


def to_json(fit: Fit) -> str:
    start = fit.start
    return json.dumps(
        {
            "version": FORMAT_VERSION,
            "method": fit.method,
            "landmarks": {name: point.tolist() for name, point in fit.landmarks.items()},
            "frame": [start.frame.axes.tolist(), start.frame.origin.tolist(), start.frame.is_mirrored],
            "has_scale": start.placed.has_scale,
            "dropped": start.dropped,
            "side_doubtful": fit.side_doubtful,
            "cells": _cells_checksum(fit.prior),
            "surface": fit.surface.points.round(4).tolist(),
            "shape_landmarks": fit.shape[fit.prior.atlas.n_vertices :].tolist(),
            "corrections": fit.corrections.tolist(),
            "errors_mm": None if fit.errors_mm is None else fit.errors_mm.round(4).tolist(),
            "support": fit.support,
            "step": fit.step,
            "finished": fit.finished,
            "outliers": fit.outliers,
        }
    )


def from_json(text: str, prior: Prior, volume: Volume | None) -> Fit:
    try:
        return _restored(json.loads(text), prior, volume)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise ShapePriorError(f"The saved fit is damaged ({error}). Place the landmarks again.") from None


def _cells_checksum(prior: Prior) -> int:
    """A prior that was trained again may join as many vertices in another way, which would scramble a saved surface."""
    return zlib.crc32(prior.atlas.mean_mesh.cells.astype("<i8").tobytes())


def _restored(state: dict, prior: Prior, volume: Volume | None) -> Fit:
    require(state["version"] <= FORMAT_VERSION, "The fit was saved by a newer ShapePrior. Update the extension.")
    atlas, method = prior.atlas, method_named(state["method"])
    landmarks = match_landmarks(state["landmarks"], prior.protocol.landmark_names).points
    surface = np.array(state["surface"], float)
    require(
        len(landmarks) == len(state["landmarks"]) and state["cells"] == _cells_checksum(prior),
        f"The saved fit was made with another prior than this {prior.protocol.name} prior. Choose the original file.",
    )
    check_array("surface", surface, atlas.mean_mesh.points.shape)
    axes, origin, is_mirrored = state["frame"]
    frame = Frame(np.array(axes, float), np.array(origin, float), bool(is_mirrored))
    start = Start.of(prior, method, frame, landmarks, state["has_scale"], state["dropped"])
    rival = Start.of(prior, method, frame.mirrored(), landmarks, state["has_scale"]) if state["side_doubtful"] else None
    return replace(
        fit_of(start, volume, state["method"], landmarks, rival),
        surface=atlas.mesh_of(surface),
        shape=np.vstack([surface, state["shape_landmarks"]]),
        corrections=np.array(state["corrections"], float).reshape(-1, 3),
        errors_mm=None if state["errors_mm"] is None else np.array(state["errors_mm"], float).reshape(len(surface)),
        support=state["support"],
        step=int(state["step"]) if state["finished"] else min(int(state["step"]), N_STEPS - 1),
        finished=bool(state["finished"]),
        outliers=tuple(state["outliers"]),
    )
