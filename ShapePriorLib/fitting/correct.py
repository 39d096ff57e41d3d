"""Corrections: points that the surface must pass through."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, dot, length, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.nearest import closest_points, distances
from .fit import Fit
from .naming import as_point
from .pulling import pinned, pulled

_MOST_CORRECTIONS = 500


def correct(fit: Fit, point: Any) -> Fit:
    """Pull the surface through a RAS point, nearby only. Earlier corrections hold, unless this one replaces them."""
    frame, surface = fit.start.frame, fit.surface
    pin = frame.to_model(as_point(point, "The correction"))
    place = closest_points(surface, pin[None])
    foot = place.of(surface.points)
    gap = float(length(foot - pin)[0])
    require(
        gap < radius(surface.points),
        f"The correction is {gap:.0f} mm from the surface, too far to belong to it. Click nearer, or move a landmark.",
    )
    require(len(fit.corrections) < _MOST_CORRECTIONS, f"A fit takes at most {_MOST_CORRECTIONS} corrections.")
    held = fit.pins
    # Two points over the same spot of the surface cannot both be met; the later one is what the user means.
    facing = dot(unit(closest_points(surface, held).of(surface.normals)), place.of(surface.normals)) if len(held) else 1
    held = held[(length(held - foot) > 0.5 * surface.edge_mm) | (facing < 0)]
    pins = np.vstack([held, pin])
    surface = pinned(pulled(surface, pin, held, fit.image_band_mm), pins, safe=surface)
    require(
        distances(surface, pins).max() < 0.25 * surface.edge_mm,
        "The surface cannot reach this correction without crossing itself. Click nearer, or undo a correction.",
    )
    return replace(fit, surface=surface, corrections=frame.to_ras(pins))


def corrected(mesh: Mesh, pins: Array, band_mm: Array, carefully: bool) -> Mesh:
    """A newly refined mesh, drawn through the pins in turn; `carefully`, also kept from folding or crossing itself."""
    drawn = mesh
    for number, pin in enumerate(pins):
        drawn = pulled(drawn, pin, pins[:number], band_mm)
    return pinned(drawn, pins, mesh if carefully else None)
