"""A curve against the number of modes, as SVG."""

import numpy as np

from ...geometry.arrays import Array
from .markup import Markup, tag

_WIDTH, _HEIGHT = 340, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 326, 12, 196


def plot(values: Array, title: str, label: str, note: str) -> Markup:
    """Entry `i` of `values` is for `i + 1` modes. Pointing at a dot shows its value."""
    x_ticks, y_ticks = _ticks(max(len(values), 4)), _ticks(max(float(values.max()), 1e-3))

    def x(count: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * count / x_ticks[-1], 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / y_ticks[-1], 1)

    points = list(enumerate(values.tolist(), 1))
    drawing = tag(
        "svg",
        *(tag("line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick)) for tick in y_ticks),
        *(tag("text", f"{tick:g}", x=_LEFT - 7, y=y(tick) + 4, text_anchor="end") for tick in y_ticks),
        *(tag("text", f"{tick:g}", x=x(tick), y=_BOTTOM + 17, text_anchor="middle") for tick in x_ticks),
        tag("text", "Modes", x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle"),
        tag("text", label, transform=f"translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)", text_anchor="middle"),
        tag("polyline", points=" ".join(f"{x(count)},{y(value)}" for count, value in points)),
        *(tag("circle", tag("title", f"{n}: {value:.3g}"), cx=x(n), cy=y(value), r=2.3) for n, value in points),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"{title}: from {values[0]:.3g} with one mode to {values[-1]:.3g} with {len(values)}",
    )
    return tag("figure", tag("h3", title), drawing, tag("figcaption", note))


def _ticks(largest: float) -> list[float]:
    """Round numbers from zero, in at most five steps, that reach `largest`."""
    largest *= 1 - 1e-6
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(largest / 5))
    step = float(steps[5 * steps >= largest][0])
    return [step * count for count in range(int(np.ceil(largest / step)) + 1)]
