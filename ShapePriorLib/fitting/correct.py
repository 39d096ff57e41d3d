"""Adding, moving and removing a fit's corrections."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from ..boundary.votes import KINDS
from ..errors import ShapePriorError, require
from ..geometry.arrays import Array, dot, length, radius
from ..geometry.nearest import signed_distances
from .corrections import apply_corrections
from .fit import Fit
from .naming import as_point
from .refine import refine

Points: TypeAlias = Iterable[Any] | Mapping[str, Any]

_MOST_POINTS = 5000


def correct(fit: Fit, point: Any, kind: str = "surface") -> Fit:
    """Add a RAS point, or a list of them, that the surface must pass through or that is "inside" or "outside" it.

    Earlier corrections hold, unless a new one contradicts them.
    """
    require(kind in KINDS, f"A correction is of the kind 'surface', 'inside' or 'outside', not {kind!r}.")
    several = isinstance(point, Mapping) or (
        isinstance(point, list | tuple | np.ndarray) and len(point) and np.ndim(point[0])
    )
    new, points = as_points(point if several else [point]), list(fit.correction_points)
    if len(new):
        for other in set(range(len(KINDS))) - {KINDS.index(kind)}:
            points[other] = points[other][KDTree(new).query(points[other])[0] > 0.25 * fit.surface.edge_mm]
    points[KINDS.index(kind)] = np.vstack([points[KINDS.index(kind)], new])
    return revise(fit, *points)


def revise(fit: Fit, corrections: Points = (), inside: Points = (), outside: Points = ()) -> Fit:
    """The fit with these corrections in place of its own. Its refinement is kept."""
    base, points = _uncorrected(fit), [as_points(some) for some in (corrections, inside, outside)]
    require(sum(map(len, points)) <= _MOST_POINTS, f"A fit takes at most {_MOST_POINTS:,} correction points.")
    require_near(base, np.vstack(points[:2]))
    return apply_corrections(base, (_latest(base, points[0]), *points[1:]))


def require_near(fit: Fit, points: Array) -> None:
    """Refuse `(k, 3)` RAS points that the organ is to reach, if they are further off than it is wide."""
    surface = (fit.uncorrected or fit).surface
    gap = signed_distances(surface, fit.start.frame.to_model(points))[0].max() if len(points) else 0
    require(
        gap < 2 * radius(surface.points),
        f"The correction is {gap:.0f} mm from the surface, too far to belong to it. Click nearer, or move a landmark.",
    )


def as_points(points: Points) -> Array:
    try:
        listed = list(points.values() if isinstance(points, Mapping) else points)
    except TypeError:
        raise ShapePriorError(f"Corrections are a list of RAS points, not {points!r}.") from None
    return np.array([as_point(point, "The correction") for point in listed]).reshape(-1, 3)


def _uncorrected(fit: Fit) -> Fit:
    if fit.uncorrected is not None:
        # The side may have been confirmed since.
        return fit.uncorrected.with_side_of(fit)
    base = fit.without_corrections()
    # A scene of format 1 holds only the corrected surface, so the one before it is found again.
    return deque(refine(base), maxlen=1)[0] if len(fit.corrections) and fit.finished else base


def _latest(base: Fit, points: Array) -> Array:
    """Two lone points over one spot of the surface cannot both be met; the later one is what the user means."""
    if len(points) < 2:
        return points
    local, edge_mm = base.start.frame.to_model(points), base.surface.edge_mm
    normals, (gaps, others) = signed_distances(base.surface, local)[1], KDTree(local).query(local, 3)
    other = others[:, 1]
    offsets = local[other] - local
    aside = length(offsets - normals * dot(offsets, normals)[:, None])
    lone = gaps[:, 2] > 1.5 * gaps[:, 1]
    same_spot = (aside < 0.5 * edge_mm) & (dot(normals, normals[other]) > 0) & lone & lone[other]
    return points[~(same_spot & (other > np.arange(len(points))))]
