"""The SSC paper's experiments: Figure 4, on wrong and missing landmarks, and the low-dose comparison."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...errors import require
from ...fitting.methods import METHODS
from ...geometry.arrays import Array, unit
from ...geometry.overlap import overlap
from ...shape.atlas import Atlas
from ...shape.clicks import Clicks
from ...shape.inference import Inference
from ...shape.ssc import compose_landmarks, compose_mesh
from ...training.trials import reference_mask
from ..datasets.low_dose import low_dose
from .probe import DISTANCE, Probe, Reading, refined


def _ssc_by_its_error_term(atlas: Atlas, clicks: Clicks) -> Inference:
    """SSC at its best without the screening: every coordinate weighs the same, as in the paper, and λ2 is low."""
    shape = compose_landmarks(_with_round_noise(atlas), clicks, error_penalty=1.5, most_pose_steps=20).shape
    return Inference(shape, lambda vertices, precisions: compose_mesh(atlas, vertices, precisions).shape)


@lru_cache(maxsize=1)
def _with_round_noise(atlas: Atlas) -> Atlas:
    variances = np.trace(atlas.click_model.noise, axis1=1, axis2=2)[:, None, None] / atlas.dimension
    return replace(atlas, click_model=replace(atlas.click_model, noise=variances * np.eye(atlas.dimension)))


_BASELINES = {name: METHODS[name] for name in ("procrustes", "sms", "ransac", "nearest", "tps", "ssc-no-errors")}
_UNSCREENED = {"ssc-unscreened": replace(METHODS["ssc"], infer=_ssc_by_its_error_term, screened=False)}
_COMPARED = _BASELINES | _UNSCREENED | {name: METHODS[name] for name in ("ssc", "shapeforest")}
# How many clicks are grossly wrong and how many are missing. The last is the paper's Figure 1.
_FAULTS = {"clean": (0, 0), "1 missing": (0, 1), "1 wrong": (1, 0), "2 wrong, 1 missing": (2, 1)}
_WRONG_BY_RADII = (0.5, 1.0)


def wrong_landmarks(probe: Probe) -> Iterator[Reading]:
    reference = reference_mask(probe.specimen)
    for condition, points in _spoiled(probe):
        for name, method in _COMPARED.items():
            found = overlap(probe.start(method, points).mesh, reference)
            yield Reading("Sensitivity", condition, name, found.sensitivity)
            yield Reading("Specificity", condition, name, found.specificity)
            yield Reading("Dice", condition, name, found.dice)


def low_dose_scans(probe: Probe) -> Iterator[Reading]:
    """Each regulariser refines the same start, by the paper's plain edges and by the learned boundary model."""
    if probe.scan is None:
        return
    learned = probe.part.prior
    require(
        learned.boundary and learned.boundary.window,
        "This experiment needs CT in Hounsfield units, with three or more scans to train on in each fold.",
    )
    for condition, points in _spoiled(probe):
        for name, method in ({"procrustes": METHODS["procrustes"]} | _UNSCREENED | {"ssc": METHODS["ssc"]}).items():
            yield Reading("Start (mm)", condition, name, probe.error_mm(probe.start(method, points).shape))
    ways = {
        "edges, in the model": (0.0, True),
        "learned, in the model": (0.0, False),
        "learned, freely": (0.5, False),
    }
    methods = {
        name: replace(METHODS["ssc"], infer=infer)
        for name, infer in (("sms", _search_from_ssc), ("ssc", METHODS["ssc"].infer), ("ssc-dense", _dense_ssc))
    }
    for label, scan in (("Original", probe.scan), ("Simulated low dose", low_dose(probe.scan, probe.rng("noise")))):
        for condition, way in ways.items():
            for name, method in methods.items():
                fit = refined(probe.start(method), scan, *way)
                yield Reading(f"{label}: {DISTANCE.lower()}", condition, name, probe.distance_mm(fit.surface))


def _search_from_ssc(atlas: Atlas, clicks: Clicks) -> Inference:
    return replace(METHODS["sms"].infer(atlas, clicks), shape=METHODS["ssc"].infer(atlas, clicks).shape)


def _dense_ssc(atlas: Atlas, clicks: Clicks) -> Inference:
    """SSC with a twelfth of the usual λ1 on meshes: the best of three values on the liver's folds 0 and 1."""
    shape = compose_landmarks(atlas, clicks).shape
    return Inference(shape, lambda vertices, precisions: compose_mesh(atlas, vertices, precisions, sparsity=0.5).shape)


def _spoiled(probe: Probe) -> Iterator[tuple[str, Array]]:
    """The clicks under each set of faults that leaves three of them right."""
    for condition, (n_wrong, n_missing) in _FAULTS.items():
        if len(probe.placed) - n_wrong - n_missing >= 3:
            rng, points = probe.rng(condition), probe.points.copy()
            order = rng.permutation(probe.placed)
            lengths = probe.part.prior.atlas.size_mm * rng.uniform(*_WRONG_BY_RADII, (n_wrong, 1))
            points[order[:n_wrong]] += lengths * unit(rng.standard_normal((n_wrong, points.shape[1])))
            points[order[n_wrong : n_wrong + n_missing]] = np.nan
            yield condition, points
