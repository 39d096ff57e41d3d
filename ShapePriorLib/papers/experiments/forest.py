"""The ShapeForest paper's Figure 5: five parameters, each varied about the paper's values."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...shape.atlas import Atlas
from ...shape.forest_growing import ForestSettings, grow_forest
from ...shape.inference import infer_with_model
from ...shape.shapeforest import select
from .parts import Part
from .probe import Probe, Reading
from .shape_models import reconstruction_mm

_GROWING: dict[str, tuple[str, tuple[Any, ...]]] = {
    "trees": ("n_trees", (1, 10, 30, 100, 200)),
    "depth": ("depth", (1, 2, 3, 5, 20)),
    "share in a tree": ("sample_share", (0.1, 0.3, 0.5, 0.7, 1.0)),
}
_SELECTING: dict[str, tuple[str, tuple[Any, ...]]] = {
    "share selected": ("share", (0.05, 0.1, 0.3, 0.5, 1.0)),
    "Δ threshold": ("climb_above_mm", (-1, -0.1, 0, 0.1, 1, None)),
}
# As in the paper: no selection optimisation, and no floor under the number of shapes.
_BASELINE: dict[str, Any] = {"share": 0.3, "climb_above_mm": None, "fewest": 2}


def forest_parameters(probe: Probe) -> Iterator[Reading]:
    """The error of the start, and of the reconstruction at 99%, where a perfect refinement in the model would end."""
    variants = [(label, value, atlas, _BASELINE) for (label, value), atlas in _atlases(probe.part).items()]
    for label, (name, values) in _SELECTING.items():
        variants += [(label, value, probe.part.prior.atlas, _BASELINE | {name: value}) for value in values]
    models = {
        (label, "off" if value is None else f"{value:g}"): atlas.model_of(
            select(atlas, probe.clicks, **options).members
        )
        for label, value, atlas, options in variants
    }
    for (label, condition), model in models.items():
        start = infer_with_model(model, probe.part.prior.atlas, probe.clicks).shape
        yield Reading(f"Start (mm) by {label}", condition, "shapeforest", probe.error_mm(start))
    for (label, condition), model in models.items():
        error_mm = reconstruction_mm(probe, model.keeping(0.99))
        yield Reading(f"Reconstruction (mm) by {label}", condition, "shapeforest", error_mm)


@lru_cache(maxsize=1)
def _atlases(part: Part) -> dict[tuple[str, Any], Atlas]:
    atlas, atlases = part.prior.atlas, {}
    for label, (name, values) in _GROWING.items():
        for value in values:
            forest = grow_forest(
                atlas.shapes, atlas.n_landmarks, ForestSettings(**{name: value}), np.random.default_rng(0)
            )
            atlases[label, value] = replace(atlas, forest=forest)
    return atlases
