"""Correcting one part, and letting its neighbours follow."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from ..blas import one_blas_thread
from ..boundary.votes import KINDS
from ..errors import require
from ..fitting import correct as single
from ..fitting.fit import Fit
from ..fitting.naming import simplified
from ..fitting.step import advance
from ..geometry.arrays import Array, dot, radius
from ..geometry.flow import bump
from ..geometry.nearest import signed_distances
from ..geometry.tangles import untangle
from .fit import GroupFit
from .joint import Expectation, expectation
from .neighbours import Neighbours
from .start import part_named
from .verdict import LEFT_OUT

Corrections: TypeAlias = dict[int, tuple[Array, ...]]
"""By a piece's number: RAS points on, inside and outside its surface."""

# A neighbour changes within this many of the corrected piece's radii of what moved, and nowhere else.
_REACH = 0.8
_N_STEPS = 2


def correct_parts(group: GroupFit, point: Any, kind: str = "surface", part: str | None = None) -> GroupFit:
    """Add a RAS point, or a list of them, to one part: the named one, or else the one that they are nearest to."""
    require(kind in KINDS, f"A correction is of the kind 'surface', 'inside' or 'outside', not {kind!r}.")
    points, kept = single.as_points(point if _are_several(point) else [point]), corrections_of(group)
    if len(points):
        name = nearest_part(group, points, kind) if part is None else _wanted(group, part)
        for number, own_kind, some in _by_piece(group, name, points, KINDS.index(kind)):
            fit = single.correct(group.pieces[number], some, KINDS[own_kind])
            kept[number] = fit.correction_points
            group = replace(
                group,
                pieces=(*group.pieces[:number], fit, *group.pieces[number + 1 :]),
                uncorrected=group.uncorrected or group,
            )
    return apply_corrections(group, kept)


def revise_parts(
    group: GroupFit, corrections: single.Points = (), inside: single.Points = (), outside: single.Points = ()
) -> GroupFit:
    """The fit with these corrections in place of its own. Its refinement is kept.

    Each is a list of points, which go to their nearest parts, or a mapping. A key that begins with a part's name gives
    its point, or list of points, to that part.
    """
    base, found = group.uncorrected or group, dict[int, list[Array]]()
    for kind, given in enumerate((corrections, inside, outside)):
        for name, points in _by_part(base, given, KINDS[kind]):
            for number, own_kind, some in _by_piece(base, name, points, kind):
                own = found.setdefault(number, [np.empty((0, 3))] * len(KINDS))
                own[own_kind] = np.vstack([own[own_kind], some])
    return apply_corrections(group, {number: tuple(points) for number, points in found.items()})


def corrections_of(group: GroupFit) -> Corrections:
    return {number: fit.correction_points for number, fit in enumerate(group.pieces) if fit.uncorrected is not None}


def nearest_part(group: GroupFit, points: Array, kind: str = "surface") -> str:
    """The part that `(k, 3)` RAS points of one kind are likeliest to be meant for."""
    require(group.parts, "None of the parts was found, so name the one to correct.")
    return list(group.parts)[_gaps(group, points, kind).mean(axis=1).argmin()]


@one_blas_thread()
def apply_corrections(group: GroupFit, points: Corrections) -> GroupFit:
    """The uncorrected fit, with some pieces changed to meet their points and the others adapted near those."""
    base = group.uncorrected or group
    if not points:
        return base
    pieces, present = list(base.pieces), {base.prior.pieces[number].part for number in points}
    for number, own in points.items():
        earlier = group.pieces[number]
        stands = earlier.uncorrected is not None and all(map(np.array_equal, own, earlier.correction_points))
        pieces[number] = earlier if stands else single.revise(pieces[number], *own)
    # The user has said that a corrected part is there.
    absent = {name: why for name, why in base.absent.items() if name not in present}
    corrected = replace(base, pieces=tuple(pieces), absent=absent, uncorrected=base)
    moved = [_moved(base.pieces[number], pieces[number]) for number in points]
    before, after = expectation(base), expectation(corrected)
    for number in set(corrected.present) - set(points):
        pieces[number] = _adapted(corrected, number, moved, before, after)
    return replace(corrected, pieces=tuple(pieces))


def _moved(before: Fit, after: Fit) -> tuple[Array, float]:
    """The RAS places that a surface has left or reached, and how far from them that is felt."""
    rows = (
        np.abs(dot(after.surface.points - before.surface.points, before.surface.normals)) > 0.2 * before.surface.edge_mm
    )
    return np.vstack([before.mesh.points[rows], after.mesh.points[rows]]), _REACH * radius(before.surface.points)


def _adapted(
    group: GroupFit, number: int, moved: list[tuple[Array, float]], before: Expectation, after: Expectation
) -> Fit:
    piece, fit = group.prior.pieces[number], group.pieces[number]
    first, window = fit.surface, np.zeros(len(fit.surface.points))
    for places, reach_mm in moved:
        if len(places):
            window = np.maximum(window, bump(KDTree(places).query(fit.mesh.points)[0], reach_mm))
    if window.max() < 0.05:
        return fit

    def within_window(points: Array) -> Array:
        return first.points + window[:, None] * (points - first.points)

    expected = after.shape_of(piece)
    surface = first.moved_to(within_window(first.points + (expected - before.shape_of(piece))[: len(window)]))
    if fit.finished:
        neighbours = Neighbours.of(group, number, expected)
        for _ in range(_N_STEPS):
            surface = advance(replace(fit, surface=surface), amend=neighbours.add_to).surface
            surface = first.moved_to(within_window(surface.points))
    return replace(fit, surface=untangle(surface, first))


def _are_several(point: Any) -> bool:
    is_list = isinstance(point, list | tuple | np.ndarray)
    return isinstance(point, Mapping) or bool(is_list and (not len(point) or np.ndim(point[0])))


def _wanted(group: GroupFit, part: str) -> str:
    name = part_named(group.prior, part)
    require(group.absent.get(name) != LEFT_OUT, f"The {name} was left out, so it cannot be corrected. Keep it in.")
    return name


def _gaps(group: GroupFit, points: Array, kind: str) -> Array:
    """`(parts, k)`. A point that is to be outside belongs to the part that it is in, and any other to the nearest."""
    depths = np.array([part.solid.depths_mm(points) for part in group.parts.values()])
    return np.abs(depths) if kind == KINDS[0] else -depths


def _by_part(group: GroupFit, given: single.Points, kind: str) -> list[tuple[str, Array]]:
    names, found, unnamed = sorted(group.prior.part_names, key=len, reverse=True), [], []
    for label, value in given.items() if isinstance(given, Mapping) else [("", single.as_points(given))]:
        points = single.as_points(value if _are_several(value) else [value])
        if name := next((name for name in names if simplified(label).startswith(simplified(name))), None):
            found.append((_wanted(group, name), points))
        else:
            unnamed.append(points)
    if len(points := np.vstack([np.empty((0, 3)), *unnamed])):
        require(group.parts, "None of the parts was found, so name the one to correct.")
        nearest = _gaps(group, points, kind).argmin(axis=0)
        found += [(name, points[nearest == row]) for row, name in enumerate(group.parts)]
    return [(name, points) for name, points in found if len(points)]


def _by_piece(group: GroupFit, part: str, points: Array, kind: int) -> list[tuple[int, int, Array]]:
    """For each of the part's pieces that is nearest to any of the points: its number, their kind for it, and them."""
    numbers = group.prior.numbers_of(part)
    fits = [group.pieces[number] for number in numbers]
    nearest = np.abs([signed_distances(fit.surface, fit.start.frame.to_model(points))[0] for fit in fits]).argmin(
        axis=0
    )
    # What is inside a part is outside its cavity.
    kinds = [(0, 2, 1)[kind] if group.prior.pieces[number].is_cavity else kind for number in numbers]
    return [(numbers[row], kinds[row], points[nearest == row]) for row in np.unique(nearest)]
