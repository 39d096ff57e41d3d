"""Finding a whole group of parts in a scan of either contrast."""

from dataclasses import dataclass, replace

import numpy as np

from ..detection.lattice import shrink
from ..fitting.detect import candidates_in
from ..geometry.arrays import Array
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..steps import Steps, spanning
from .prior import GroupPrior

# A place with this share of the detector's usual score is the group, and the other contrast is not tried.
_SURE = 0.8


@dataclass(frozen=True, eq=False)
class Sighting:
    """The joint `shape` in the scan's frame, the detector's `score` for it, and whether the contrast `is_reversed`."""

    shape: Array
    score: float
    is_reversed: bool


def sighting(volume: Volume, prior: GroupPrior, frame: Frame) -> Steps[Sighting | None]:
    """The likeliest place for the group, if there is any."""
    detector, found = prior.joint.detector, list[Sighting]()
    if detector is None:
        return None
    step_mm = detector.step_mm / 2 if volume.has_spacing else 0.0
    coarse = yield from spanning(shrink(volume, step_mm, detector.window), 0, 0.1)
    for is_reversed in (False, True)[: 2 if detector.window is None else 1]:
        scan = reversed_contrast(coarse, _background(volume)) if is_reversed else coarse
        span = (0.8, 1.0) if is_reversed else (0.1, 0.8)
        candidates = yield from spanning(candidates_in(scan, prior.joint, detector, [frame], None), *span)
        found += [Sighting(one.shape, one.score, is_reversed) for one in candidates[:1]]
        if found and found[0].score > _SURE * detector.usual_score:
            break
    return max(found, key=lambda one: one.score, default=None)


def reversed_contrast(volume: Volume, background: float | None = None) -> Volume:
    """Bright for dark, as T1 is to T2. A blank background, as around a stripped brain, is dark in both."""
    background = _background(volume) if background is None else background
    array = -volume.array.astype(np.float32)
    sample = array[::3, ::3, ::3]
    tissue = sample[np.isfinite(sample) & (sample != -background)]
    if len(tissue):
        array[array == -background] = np.quantile(tissue, 0.001)
    return replace(volume, array=array)


def _background(volume: Volume) -> float:
    """The value that most of the scan's corners have, or NaN."""
    values, counts = np.unique(volume.array[np.ix_(*[[0, -1]] * 3)], return_counts=True)
    return float(values[counts.argmax()]) if counts.max() > 4 else np.nan
