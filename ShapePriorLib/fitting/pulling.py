"""Deforming a mesh through pins, nearby only."""

import numpy as np

from ..geometry.arrays import Array, dot, length, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.nearest import closest_points, distances
from ..geometry.tangles import untangle

# Around its worst point, a fit's error has a narrow peak on a low, broad base; so has a pull.
_PEAK_EDGES = 1.3
# A longer pull has a wider peak, by up to this many edges. A deep dent is a narrow fissure, and widens less.
_OUTWARD_WIDENING, _INWARD_WIDENING = 3.0, 1.0
_BASE_SHARE, _BASE_REACH, _MOST_BASE_GAP = 0.2, 2.7, 0.25
_HELD_EDGES = 2.5
_MOST_RIM_EDGES, _MOST_DETOUR = 3.0, 2.5


def pulled(mesh: Mesh, pin: Array, held: Array, band_mm: Array) -> Mesh:
    """The mesh drawn to a pin: most where `band_mm` is wide, and not at all at the `(k, d)` pins that are `held`."""
    centre, facing, band_there = _anchor(mesh, pin, band_mm)
    gap, away = pin - centre, length(mesh.points - centre)
    # The far wall of a thin part is near in space, but is no part of the same spot.
    weights = np.clip((mesh.normals @ facing + 0.1) / 0.7, 0, 1) * np.minimum(band_mm / band_there, 1.5)
    near = held[length(held - centre) < _base_reach(mesh) + _HELD_EDGES * mesh.edge_mm]
    weights *= np.prod(1 - _bump(length(mesh.points[:, None] - near), _HELD_EDGES * mesh.edge_mm), axis=1)
    gap_mm = max(float(length(gap)), 1e-9)
    widening = min(gap_mm / mesh.edge_mm, _OUTWARD_WIDENING if gap @ facing > 0 else _INWARD_WIDENING)
    peak = weights * _bump(away, (_PEAK_EDGES + widening) * mesh.edge_mm)
    share = _BASE_SHARE * min(1, _MOST_BASE_GAP * radius(mesh.points) / gap_mm)
    base = weights * _bump(away, _base_reach(mesh)) * (gap @ facing)
    moves = (1 - share) * np.outer(peak / max(peak.max(), 0.3), gap) + share * base[:, None] * mesh.normals
    return mesh.moved_to(mesh.points + moves)


def pinned(mesh: Mesh, pins: Array, safe: Mesh | None) -> Mesh:
    """A mesh that is already close to `(k, d)` pins, put exactly through them.

    Given a clean mesh to fall back toward, `safe`, the result neither folds nor crosses itself, but may miss a pin.
    """
    exact = _through(mesh, pins)
    if safe is None:
        return exact
    mesh = untangle(exact, safe)
    for attempt in range(3):
        if mesh is exact or distances(mesh, pins).max() < 0.05 * mesh.edge_mm:
            break
        mesh = untangle(exact := _carried(mesh, pins, 2.0 + attempt), mesh)
    return mesh


def _base_reach(mesh: Mesh) -> float:
    return float(_BASE_REACH * np.sqrt(mesh.edge_mm * radius(mesh.points)))


def _bump(distance: Array, reach: Array | float) -> Array:
    return (1 - np.minimum(distance / reach, 1) ** 2) ** 3


def _anchor(mesh: Mesh, pin: Array, band_mm: Array) -> tuple[Array, Array, float]:
    """The place on the mesh that the pin is meant for, with the normal and the band there.

    That is mostly the nearest place. But a click inside a thin rim is nearest to a wall, when it is the overshooting
    edge that should come back; and the end of a fissure may be nearest to a wall that is right as it is. People click
    where the error is large, and errors are large where the band is wide.
    """
    foot = closest_points(mesh, pin[None])
    centres = np.vstack([foot.of(mesh.points), mesh.points])
    normals, bands = np.vstack([unit(foot.of(mesh.normals)), mesh.normals]), np.r_[foot.of(band_mm), band_mm]
    gaps = length(centres - pin)
    inward = np.r_[1, (dot(centres - pin, normals) / np.maximum(gaps, 1e-9))[1:]]
    urge = np.log(gaps**2 + (0.3 * mesh.edge_mm) ** 2) + 2 * np.log(np.maximum(inward, 1e-3))
    likelihood = -gaps * np.log(10) / bands - np.log(bands)
    is_outside = (pin - centres[0]) @ normals[0] > 0.1 * mesh.edge_mm
    is_rim = (normals @ normals[0] > -0.5) & (gaps < _MOST_RIM_EDGES * mesh.edge_mm)
    allowed = (inward > 0.7) & (is_rim | (gaps < _MOST_DETOUR * gaps[0]))
    best = 0 if is_outside or not allowed[0] else np.where(allowed, urge + likelihood, -np.inf).argmax()
    return centres[best], normals[best], float(bands[best])


def _through(mesh: Mesh, pins: Array) -> Mesh:
    """Small bumps, one for each pin, weighted so that every pin's foot lands on it."""
    places = closest_points(mesh, pins)
    centres = places.of(mesh.points)
    gaps = pins - centres
    bumps = _bump(length(mesh.points[:, None] - centres), 1.6 * mesh.edge_mm + 2 * length(gaps))
    bumps *= np.clip((mesh.normals @ unit(places.of(mesh.normals)).T + 0.7) / 0.7, 0, 1)
    # A foot in a large cell may be far from every vertex, so each pin also takes hold of its own cell.
    np.maximum.at(bumps, (places.vertices, np.arange(len(pins))[:, None]), places.weights)
    return mesh.moved_to(mesh.points + bumps @ _amounts(places.of(bumps), gaps, mesh.edge_mm))


def _carried(mesh: Mesh, pins: Array, reach_edges: float) -> Mesh:
    """Space itself flows, and takes each pin's foot to it. A wall in the way is pushed ahead instead of pierced."""
    places, points = closest_points(mesh, pins), mesh.points
    reach = reach_edges * mesh.edge_mm + 0.5 * length(pins - places.of(points))
    for remaining in range(8, 0, -1):
        centres = places.of(points)
        bumps = _bump(length(points[:, None] - centres), reach)
        points = points + bumps @ _amounts(places.of(bumps), (pins - centres) / remaining, mesh.edge_mm)
    return mesh.moved_to(points)


def _amounts(at_feet: Array, gaps: Array, edge_mm: float) -> Array:
    """How far to move each of k bumps, given their `(k, k)` heights at the feet, to close the `(k, d)` gaps."""
    amounts = np.linalg.solve(at_feet.T @ at_feet + 1e-4 * np.eye(len(gaps)), at_feet.T @ gaps)
    # Pins that are met already leave their surroundings exactly as they are.
    return amounts * (length(amounts) > 4e-3 * edge_mm)[:, None]
