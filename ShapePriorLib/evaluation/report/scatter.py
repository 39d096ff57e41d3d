"""The score plot, as SVG. Each point is a link to its case."""

import math

import numpy as np

from ..analysis.result import Analysis
from .colours import colours_of, legend
from .markup import Markup, tag

_SIDE, _LEFT, _TOP = 340, 44, 8
_GROUP_COLOURS = ("#0b7a75", "#d9730d")
_QUANTITY = ((250, 200, 90), (190, 45, 95), (50, 20, 100))


def score_plot(analysis: Analysis, first: int) -> Markup:
    """The mode of this index against the next, or against zero if it is the last. Lines join a subject's cases."""
    scores = np.pad(analysis.scores, [(0, 0), (0, 1)])[:, first : first + 2]
    reach = math.ceil(np.abs(scores).max() + 0.1)
    titles = [f"Mode {n} (SD), {share:.0%} of the variance" for n, share in enumerate(analysis.variance_shares, 1)]
    across, up = [*titles, ""][first : first + 2]

    def x(score: float) -> float:
        return round(_LEFT + _SIDE * (reach + score) / (2 * reach), 1)

    def y(score: float) -> float:
        return round(_TOP + _SIDE * (reach - score) / (2 * reach), 1)

    paths: dict[str, list[str]] = {}
    points = []
    for index, (member, (right, high)) in enumerate(zip(analysis.members, scores.tolist(), strict=True)):
        paths.setdefault(member.subject, []).append(f"{x(right)},{y(high)}")
        mark = _mark(analysis, member.value, x(right), y(high))
        points.append(tag("a", tag("title", member.name), mark, href=f"#case-{index}", data_case=index))
    ticks = [tick for tick in range(-reach, reach + 1) if tick % (1 + reach // 6) == 0]
    drawing = tag(
        "svg",
        *(tag("line", x1=x(-reach), x2=x(reach), y1=y(tick), y2=y(tick)) for tick in ticks),
        *(tag("line", x1=x(tick), x2=x(tick), y1=y(-reach), y2=y(reach)) for tick in ticks),
        *(tag("text", tick, x=_LEFT - 7, y=y(tick) + 4, text_anchor="end") for tick in ticks),
        *(tag("text", tick, x=x(tick), y=y(-reach) + 17, text_anchor="middle") for tick in ticks),
        tag("text", across, x=x(0), y=y(-reach) + 35, text_anchor="middle"),
        tag("text", up, transform=f"translate(12 {y(0)}) rotate(-90)", text_anchor="middle"),
        *(tag("polyline", points=" ".join(path), class_="subject") for path in paths.values() if len(path) > 1),
        *points,
        viewBox=f"0 0 {_LEFT + _SIDE + 12} {_TOP + _SIDE + 42}",
        aria_label=f"The cases' scores on mode {first + 1}" + (f" and mode {first + 2}" if up else ""),
    )
    return tag("figure", drawing)


def score_legend(analysis: Analysis) -> Markup:
    if not analysis.comparison.groups:
        return legend(analysis.end_names[0], analysis.end_names[1], _QUANTITY)
    keys = [
        tag("b", tag("i", sign, style=f"color: {colour}"), f" {group}")
        for sign, colour, group in zip("●■", _GROUP_COLOURS, analysis.comparison.groups, strict=True)
    ]
    return tag("p", *keys, class_="legend")


def _mark(analysis: Analysis, value: float, x: float, y: float) -> Markup:
    """Groups differ in shape as well as in colour."""
    if not analysis.comparison.groups:
        colour = tuple(colours_of(np.array([value]), *analysis.span, _QUANTITY)[0].astype(int).tolist())
        return tag("circle", cx=x, cy=y, r=4.5, style=f"fill: rgb{colour}")
    if value:
        return tag("rect", x=round(x - 4, 1), y=round(y - 4, 1), width=8, height=8, style=f"fill: {_GROUP_COLOURS[1]}")
    return tag("circle", cx=x, cy=y, r=4.5, style=f"fill: {_GROUP_COLOURS[0]}")
