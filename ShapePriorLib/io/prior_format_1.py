"""Priors of format 1. Their networks have fewer inputs and outputs, in another order, and nothing is calibrated."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..boundary.calibration import Calibration, Limits, Weights
from ..boundary.features import n_general_features, n_samples
from ..boundary.model import BoundaryModel, Specialisation
from ..boundary.network import Network
from ..errors import require
from ..geometry.arrays import Array, check_array
from ..prior import Prior
from ..shape.atlas import Atlas
from ..shape.residuals import with_residuals
from .prior_schema import CARD, CLICK_MODEL, DETECTOR, FOREST, PROTOCOL, OrNull, Record, Window, read

# These networks never say that a boundary is hidden, and were trained to be followed closely.
_WEIGHTS, _LIMITS = Weights(n_votes=120, broad=6, fine=3, knee=6, bias=0.15), Limits(support=1.0)
_NEVER = -20.0


def migrate(entry: Any, array_named: Callable[[str], Array]) -> Prior:
    network = Record(lambda *arrays: arrays, first=Array, own=Array, heard=Array, bias=Array, last=Array)
    boundary = Record(lambda *parts: parts, network=network, regions=Array, spacings_mm=Array, window=Window)
    atlas = Record(_atlas, shapes=Array, cells=Array, click_model=CLICK_MODEL, forest=FOREST, sparsity=float)
    schema = Record(
        _prior,
        protocol=PROTOCOL,
        card=CARD,
        atlas=atlas,
        boundary=OrNull(boundary),
        band_scale=float,
        detector=OrNull(DETECTOR),
    )
    return read(schema, entry, array_named)


def _atlas(shapes: Array, cells: Array, click_model: Any, forest: Any, sparsity: float) -> Atlas:
    check_array("shapes", shapes, (None, None, None))
    unmeasured = np.ones(max(shapes.shape[1] - len(click_model.noise), 1))
    return Atlas(shapes, cells, click_model, forest, sparsity, unmeasured)


def _prior(protocol: Any, card: Any, atlas: Atlas, boundary: Any, band_scale: float, detector: Any) -> Prior:
    if boundary is not None:
        network, *organ = boundary
        calibration = Calibration(_WEIGHTS, _LIMITS, band_scale)
        boundary = BoundaryModel(_network(atlas.dimension, *network), Specialisation(*organ), calibration)
    prior = Prior(protocol, card, atlas, boundary, detector)
    # The file records no subjects. Runs of consecutive shapes mostly keep a subject's together.
    count = len(atlas.shapes)
    return replace(prior, atlas=with_residuals(atlas, np.arange(count) * 4 // count))


def _network(dimension: int, first: Array, own: Array, pooled: Array, bias: Array, last: Array) -> Network:
    check_array("first", first, (None, None))
    check_array("last", last, (None, dimension + 2))
    samples = n_samples(dimension)
    n_places = len(first) - 2 * samples - 2 * dimension - 8
    require(n_places > 0, "The boundary model was not trained for this prior's mesh.")
    sizes = np.cumsum([2 * samples, n_places, 2 * dimension, 2, 1])
    patches, places, pose, bend_and_thickness, brightness, one_and_landmarks = np.split(first, sizes)
    general = np.zeros((n_general_features(dimension), first.shape[1]), first.dtype)
    general[: 2 * samples] = patches
    general[3 * samples :][:2] = bend_and_thickness
    general[3 * samples + 1 + dimension :][:5] = one_and_landmarks
    last_bias = np.r_[np.zeros(dimension + 2), _NEVER, _NEVER].astype(last.dtype)
    return Network(
        np.vstack([general, pose, brightness, places]), own, pooled, bias, np.pad(last, [(0, 0), (0, 2)]), last_bias
    )
