"""Corrections: points that the surface must pass through."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, length, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.nearest import distances, feet
from ..geometry.tangles import untangle
from .fit import Fit
from .naming import as_point

# A pull reaches this many edges, plus this many times its own length; beyond that nothing moves.
_REACH_EDGES, _REACH_GAPS = 2.5, 2.0
_MOST_CORRECTIONS = 500


def correct(fit: Fit, point: Any) -> Fit:
    """Pull the surface through a RAS point, nearby only. Earlier corrections hold, unless this one replaces them."""
    frame = fit.start.frame
    pin = frame.to_model(as_point(point, "The correction"))
    gap = float(distances(fit.surface, pin[None])[0])
    require(
        gap < radius(fit.surface.points),
        f"The correction is {gap:.0f} mm from the surface, too far to belong to it. Click nearer, or move a landmark.",
    )
    require(len(fit.corrections) < _MOST_CORRECTIONS, f"A fit takes at most {_MOST_CORRECTIONS} corrections.")
    pins = frame.to_model(fit.corrections)
    # Two points over the same spot of the surface cannot both be met; the later one is what the user means.
    foot = feet(fit.surface, pin[None]).of(fit.surface.points)
    pins = np.vstack([pins[length(pins - foot) > 0.6 * fit.surface.edge_mm], pin])
    return replace(fit, surface=pinned(fit.surface, pins), corrections=frame.to_ras(pins))


def pinned(mesh: Mesh, pins: Array, carefully: bool = True) -> Mesh:
    """The mesh deformed through `(k, d)` pins; `carefully`, also kept from folding or crossing itself."""
    if not len(pins):
        return mesh
    for _ in range(4 if carefully else 1):
        pulled = _pulled(mesh, pins)
        mesh = untangle(pulled, safe=mesh) if carefully else pulled
        if mesh is pulled or distances(mesh, pins).max() < 0.02 * mesh.edge_mm:
            break
    return mesh


def _pulled(mesh: Mesh, pins: Array) -> Mesh:
    """Compactly supported bumps, one for each pin, weighted so that every pin's foot lands on it."""
    places = feet(mesh, pins)
    centres, facing = places.of(mesh.points), unit(places.of(mesh.normals))
    gaps = pins - centres
    reach = _REACH_EDGES * mesh.edge_mm + _REACH_GAPS * length(gaps)
    shares = np.minimum(length(mesh.points[:, None] - centres) / reach, 1)
    # The far wall of a thin part is near in space, but is no part of the same spot.
    bumps = (1 - shares**2) ** 3 * np.clip((mesh.normals @ facing.T + 0.7) / 0.7, 0, 1)
    at_feet = places.of(bumps)
    amounts = np.linalg.solve(at_feet.T @ at_feet + 1e-6 * np.eye(len(pins)), at_feet.T @ gaps)
    return mesh.moved_to(mesh.points + bumps @ amounts)
