"""Which clicks disagree with a refined surface, and whether to begin again without them."""

from collections.abc import Collection

import numpy as np
from scipy.special import chdtri

from ..geometry.arrays import Array
from ..geometry.nearest import signed_distances
from ..geometry.procrustes import align
from .evidence import evidence_for
from .fit import Fit
from .start import Start

_FALSE_ALARM = 1e-4
_MOST_HEIGHT = 5.0
# In log odds: the support of a fit that may have gone astray, and the gain that earns another start.
_WEAK_SUPPORT, _CLEAR_GAIN = 2.5, 1.0
# Among more landmarks than this, the screening needs no help.
_MOST_SUSPECTS = 8


def disagreements(fit: Fit) -> tuple[Array, Array]:
    """For each placed click: the chi-square of its offset from where the shape expects it, and its height over the
    surface in standard deviations."""
    atlas, clicks = fit.prior.atlas, fit.start.placed
    model, unit_mm = atlas.click_model, fit.start.unit_mm
    to_atlas = align(fit.surface.points, atlas.mean_mesh.points)
    offsets = (to_atlas(clicks.points) - to_atlas(fit.shape[atlas.n_vertices + clicks.indices]))[..., None]
    chi_squares = (offsets * np.linalg.solve(model.scatter[clicks.indices], offsets)).sum(axis=(1, 2))
    above = signed_distances(fit.surface, clicks.points)[0] / unit_mm - model.height_mm[clicks.indices]
    nearest = ((fit.surface.points[:, None] - clicks.points) ** 2).sum(axis=2).argmin(axis=0)
    spreads = np.hypot(model.height_spread_mm[clicks.indices], fit.uncertainty_mm[nearest] / unit_mm / 1.645)
    return chi_squares, np.abs(above) / spreads


def stray_landmarks(fit: Fit) -> tuple[str, ...]:
    """The names of the misplaced landmarks. One that was dropped at the start has to be cleared by a wide margin."""
    chi_squares, above = disagreements(fit)
    ratios = np.maximum(chi_squares / chdtri(fit.prior.dimension, _FALSE_ALARM), (above / _MOST_HEIGHT) ** 2)
    return tuple(
        name
        for name, ratio in zip(fit.landmarks, ratios, strict=True)
        if ratio > (0.6 if name in fit.start.dropped else 1)
    )


def better_start(fit: Fit, strays: Collection[str]) -> Start | None:
    """A start without the click that led a refined fit astray, if the image has exposed one."""
    old = fit.start
    if not old.method.screened or fit.volume is None:
        return None

    def without(names: Collection[str]) -> Start:
        return Start.of(old.prior, old.method, old.frame, fit.landmarks, old.placed.has_scale, names)

    if fit.support is None or fit.support > _WEAK_SUPPORT or not 5 <= len(fit.landmarks) <= _MOST_SUSPECTS:
        return without(strays) if strays and not old.dropped and len(fit.landmarks) - len(strays) >= 3 else None
    # A weak fit is no judge of the clicks: it may have followed the wrong one. The image looks at each start instead.
    atlas, evidence = fit.prior.atlas, evidence_for(old, fit.volume)
    starts = [old, *(without([name]) for name in fit.landmarks)]
    supports = [
        evidence(atlas.mesh_of(start.inference.shape), atlas.click_model.marks(start.clicks)).support or 0.0
        for start in starts
    ]
    best = int(np.argmax(supports))
    return starts[best] if supports[best] > max(supports[0] + _CLEAR_GAIN, 0) else None
