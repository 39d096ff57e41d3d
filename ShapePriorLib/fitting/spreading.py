"""How far an error extends beyond the corrections that point to it.

Each correction has a bump on the surface. The bumps' heights are those that together meet all corrections, and a point
inside or outside may only push, never pull. So a scribble counts as much as a click, and their order does not matter.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.arrays import Array
from ..geometry.flow import bumps
from ..geometry.mesh import Mesh
from .demands import Demands, anchors

# A bump reaches this many times the organ's volume over its area, and this many times its correction's depth further.
_REACH, _REACH_PER_DEPTH = 2.0, 1.5
_RIDGE, _N_SWEEPS = 0.3, 30
# Each further error in one direction shifts the whole boundary by this share of the organ's size.
_BIAS_PER_ERROR = 0.01
# A click inside or outside lies near the middle of its error, which so goes on for this share of the click's depth.
_BEYOND = 0.7


@dataclass(frozen=True, eq=False)
class Spread:
    """Each vertex's move outward: `local_mm` for the errors that were pointed to, and `bias_mm` for their trend,
    as when the user outlines more generously than the network."""

    local_mm: Array
    bias_mm: Array


def spread(mesh: Mesh, demands: Demands, errors_mm: Array) -> Spread:
    points, signs, margin_mm = demands.points, demands.signs, demands.margin_mm
    places = anchors(mesh, points, errors_mm)
    above, normals = places.signed_distances(mesh, points)
    depths = demands.gaps(above).clip(0)
    # A point of another kind says where the error ends.
    room_mm = np.where(signs[:, None] != signs, cdist(points, points), np.inf).min(axis=1) / 2
    wanted = above + signs * np.maximum(np.minimum(_BEYOND * signs * above - margin_mm, room_mm), margin_mm)

    thickness_mm = abs(mesh.enclosed()) / mesh.vertex_areas.sum()
    fields = bumps(mesh.points, places.of(mesh.points), _REACH * thickness_mm + _REACH_PER_DEPTH * depths)
    # The far wall of a thin part is left alone, and what is more doubtful moves further.
    factors = mesh.normals.astype(np.float32) @ (normals.T / 2).astype(np.float32)
    factors += 0.5
    fields *= np.square(factors, out=factors)
    np.multiply(np.sqrt(errors_mm, dtype="f4")[:, None], places.of(errors_mm).astype("f4") ** -0.5, out=factors)
    fields *= factors.clip(0.3**0.5, 2**0.5, out=factors)
    overlaps = (places.of(fields) + _RIDGE * np.eye(len(points))) / (1 + _RIDGE)
    heights, shares = np.zeros(len(points)), 1 / overlaps.sum(axis=1)
    for _ in range(_N_SWEEPS):
        heights += shares * (wanted - overlaps @ heights)
        heights[heights * signs < 0] = 0

    balance = shares @ (np.tanh(wanted / margin_mm) * (depths > 0))
    # However many errors agree, the trend is no larger than they are.
    most_mm = max(np.sign(balance) * np.average(wanted * (depths > 0), weights=shares), 0)
    bias_mm = np.sign(balance) * min(max(abs(balance) - 1, 0) * _BIAS_PER_ERROR * thickness_mm, most_mm)
    return Spread(fields @ heights.astype(np.float32), bias_mm * np.minimum(errors_mm / np.median(errors_mm), 1.5))
