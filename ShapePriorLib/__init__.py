"""Segment an organ from a few clicks with a learned shape prior.

Names are imported on first use, so that Slicer's start-up and `shapeprior --help` do not pay for scipy and VTK.
"""

from importlib import import_module
from typing import Any

from .errors import ShapePriorError

__version__ = "0.2.0"

_HOMES = {
    "Fit": "fitting.fit",
    "GroupFit": "parts.fit",
    "GroupPrior": "parts.prior",
    "Label": "io.label_lists",
    "Mesh": "geometry.mesh",
    "Prior": "prior",
    "Question": "evaluation.analysis.question",
    "Volume": "geometry.volume",
    "add_case": "training.growing.adding",
    "analyse": "evaluation.analysis.pipeline",
    "correct": "parts.api",
    "detect_landmarks": "parts.api",
    "fit_mask": "fitting.from_mask",
    "initialise": "parts.api",
    "list_labels": "training.parts.labels",
    "load_analysis": "evaluation.analysis.record",
    "load_prior": "io.group_file",
    "read_landmarks": "io.landmarks",
    "read_volume": "io.volumes",
    "refine": "parts.api",
    "revise": "parts.api",
    "save_prior": "io.group_file",
    "segment": "parts.api",
    "solve_ssc": "shape.ssc_solver",
    "take_back": "training.growing.adding",
    "train": "training.pipeline",
    "train_parts": "training.parts.pipeline",
}

__all__ = ["ShapePriorError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
