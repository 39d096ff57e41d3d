"""Refining the parts in turn, each given all the others."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from ..blas import one_blas_thread
from ..errors import require
from ..fitting.fit import Fit
from ..fitting.refine import finish_fit, image_cost, refine
from ..fitting.step import advance
from ..geometry.arrays import Array, length, radius
from .correct import apply_corrections, corrections_of
from .fit import GroupFit
from .joint import expectation, spare_support
from .neighbours import Neighbours
from .start import placed_at, restarted
from .verdict import NOT_FOUND, OUTSIDE

# Each round takes every piece up to this step of its own refinement.
_ROUNDS = (2, 4, 5)
# A piece that has strayed this many radii from where the others expect it is also tried from there.
_STRAYED = 0.25
# In log odds below the least support of a sound fit.
_HOPELESS = 3.0


def refine_parts(group: GroupFit, image_weight: float = 0.5) -> Iterator[GroupFit]:
    """Yield a fit for each step, continuing from `group.step`. The last is `finished`; a finished fit begins again."""
    require(0 <= image_weight <= 1, f"The image weight must be from 0 to 1, not {image_weight}.")
    require(
        group.volume is not None, "Refinement needs a volume. Pass one, or pass refine=False for the landmarks alone."
    )
    points, group = corrections_of(group), group.uncorrected or group
    group = restarted(group) if group.finished else group
    # Those that the user placed go first, and then the large ones, which are the surest.
    order = sorted(
        group.present,
        key=lambda n: (not group.pieces[n].start.is_placed_by_hand, -group.pieces[n].prior.atlas.size_mm),
    )
    steps = [(last, number) for last in _ROUNDS for number in order]
    for step, (last, number) in list(enumerate(steps, 1))[group.step :]:
        pieces = list(group.pieces)
        pieces[number] = _refined(group, number, last, image_weight)
        group = replace(group, pieces=tuple(pieces), step=step, n_steps=len(steps))
        if step < len(steps):
            yield group if step % len(order) else apply_corrections(group, points)
    yield apply_corrections(replace(group, absent=group.absent | _missing(group), finished=True), points)


@one_blas_thread()
def _refined(group: GroupFit, number: int, last: int, image_weight: float) -> Fit:
    piece, fit = group.prior.pieces[number], group.pieces[number]
    expected = expectation(group).shape_of(piece)
    if fit.step == 0 and not fit.start.is_placed_by_hand:
        fit = placed_at(piece, expected, group)
    if _share_in_scan(fit) < 0.1:
        return fit
    neighbours = Neighbours.of(group, number, expected)

    def advanced(fit: Fit) -> Fit:
        fit = replace(fit, image_weight=image_weight)
        while fit.step < last:
            fit = advance(fit, amend=neighbours.add_to)
        return fit

    fit = advanced(fit)
    if last == _ROUNDS[1] and not fit.start.is_placed_by_hand and _is_lost(fit, expected):
        other = placed_at(piece, expected, group)
        fit = min(fit, advanced(other), key=image_cost) if _share_in_scan(other) >= 0.1 else fit
    if last < _ROUNDS[-1]:
        return fit
    fit = finish_fit(fit)
    if not fit.start.is_placed_by_hand:
        return replace(fit, outliers=())
    if fit.outliers or spare_support(fit) < 0:
        # Alone, refinement also tries doing without each landmark.
        return min(fit, deque(refine(fit, image_weight), maxlen=1)[0], key=image_cost)
    return fit


def _is_lost(fit: Fit, expected: Array) -> bool:
    points = fit.surface.points
    return spare_support(fit) < 0 or length(points - expected[: len(points)]).mean() > _STRAYED * radius(points)


def _share_in_scan(fit: Fit) -> float:
    return 1.0 if fit.volume is None else float(fit.volume.contains(fit.mesh.points).mean())


def _missing(group: GroupFit) -> dict[str, str]:
    """The parts that are not there, and why. One with landmarks of its own is there, and at worst flagged."""
    missing = {}
    for name, part in group.parts.items():
        seen = [fit for fit in part.pieces if _share_in_scan(fit) >= 0.1]
        if not seen:
            missing[name] = OUTSIDE
        elif all(spare_support(fit) < -_HOPELESS and not fit.start.is_placed_by_hand for fit in seen):
            missing[name] = NOT_FOUND
    return missing
