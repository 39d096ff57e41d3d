"""The ShapeForest paper's comparisons of shape models: Table 1, Figure 6 and Table 2."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...fitting.methods import METHODS
from ...geometry.arrays import Array, length
from ...geometry.procrustes import align, procrustes_distances
from ...shape.gaussian import GaussianModel
from ...shape.inference import infer_with_model
from ...shape.shapeforest import select
from ..baselines.mixture import component
from ..baselines.powell import powell_start
from .parts import Part
from .probe import DISTANCE, Probe, Reading, refined

_VARIANCES = (0.8, 0.9, 0.95, 0.99)


def reconstruction(probe: Probe) -> Iterator[Reading]:
    """The clicks choose the model, and the true shape is then projected onto it."""
    for name, whole in _models(probe).items():
        for share in _VARIANCES:
            model, condition = whole.keeping(share), f"{share:.0%}"
            yield Reading("Reconstruction error (mm)", condition, name, reconstruction_mm(probe, model))
            yield Reading("Modes", condition, name, len(model.modes))
            if name in ("pca", "shapeforest"):
                yield Reading("Specificity (mm)", condition, name, _specificity_mm(probe, model))


def segmentation(probe: Probe) -> Iterator[Reading]:
    """The paper's start and ours; then refinement held to the model, as in the paper, and with free deformation."""
    atlas = probe.part.prior.atlas
    models = _models(probe)
    for condition, infer in (("Powell start", powell_start), ("start", infer_with_model)):
        for name, model in models.items():
            yield Reading(DISTANCE, condition, name, probe.error_mm(infer(model, atlas, probe.clicks).shape))
    yield Reading(DISTANCE, "start", "ssc", probe.error_mm(probe.start(METHODS["ssc"]).shape))
    if probe.scan is not None:
        for name in (*models, "ssc"):
            start = probe.start(METHODS[name])
            for condition, weight in (("refined in the model", 0.0), ("refined freely", 0.5)):
                fit = refined(start, probe.scan, weight)
                yield Reading(DISTANCE, condition, name, probe.distance_mm(fit.surface))


def reconstruction_mm(probe: Probe, model: GaussianModel) -> float:
    """The mean distance of the true vertices from their projection onto the model."""
    truth = probe.part.true_vertices(probe.specimen)
    return float(length(model.regularise(truth, np.full(len(truth), 1e4))[: len(truth)] - truth).mean())


def _models(probe: Probe) -> dict[str, GaussianModel]:
    atlas, clicks = probe.part.prior.atlas, probe.clicks
    return {
        "pca": atlas.model,
        "shapeforest-no-sso": atlas.model_of(select(atlas, clicks, climb_above_mm=None).members),
        "shapeforest": atlas.model_of(select(atlas, clicks).members),
    } | {f"mixture{count}": component(atlas, clicks, count) for count in (2, 5, 10)}


def _specificity_mm(probe: Probe, model: GaussianModel) -> float:
    """How far a random shape of the model, within two standard deviations, is from the nearest held-out shape."""
    truths = _true_shapes(probe.part)
    sample = model.shape(probe.rng("specificity").uniform(-2, 2, len(model.modes)))[: truths.shape[1]]
    nearest = truths[procrustes_distances(truths[:, :200], sample[:200]).argmin()]
    return float(length(align(nearest, sample)(nearest) - sample).mean())


@lru_cache(maxsize=1)
def _true_shapes(part: Part) -> Array:
    return np.array([part.true_vertices(one) for one in part.held_out])
