"""An experiment's summary as a picture."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...io.atomic import atomic_path
from .summary import Summary

# Okabe and Ito's colours, which colour-blind readers can tell apart. A method looks the same in every picture.
_STYLES = {
    "pca": ("#000000", "s"),
    "shapeforest": ("#0072B2", "o"),
    "shapeforest-no-sso": ("#56B4E9", "o"),
    "mixture2": ("#009E73", "v"),
    "mixture5": ("#E69F00", "^"),
    "mixture10": ("#CC79A7", "<"),
    "ssc": ("#D55E00", "D"),
    "ssc-unscreened": ("#E69F00", "d"),
    "ssc-dense": ("#CC79A7", "D"),
    "ssc-no-errors": ("#CC79A7", "X"),
    "procrustes": ("#000000", "s"),
    "sms": ("#009E73", "v"),
    "ransac": ("#56B4E9", "^"),
    "nearest": ("#777777", "P"),
    "tps": ("#AAAA44", "*"),
}


def save_plot(summaries: Sequence[Summary], title: str, axis: str, joined: bool, path: Path) -> None:
    """One panel for each cohort and measure. `joined` draws lines, for conditions that have an order."""
    panels: dict[tuple[str, str], list[Summary]] = {}
    for one in summaries:
        panels.setdefault((one.cohort, one.measure), []).append(one)
    n_measures = len({measure for _, measure in panels})
    n_columns = min(len(panels), {1: 2 if len(panels) == 4 else 3, 2: 2, 3: 3}.get(n_measures, 5))
    n_rows = -(-len(panels) // n_columns)
    figure = Figure((np.clip(3.7 * n_columns, 7, 14), 2.6 * n_rows + 0.9), layout="constrained")
    legend: dict[str, Artist] = {}
    for place, ((cohort, measure), shown) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        _draw(axes, shown, joined)
        axes.set_title(f"{cohort}\n{measure}", fontsize=9, parse_math=False)
        axes.set_xlabel(axis, fontsize=8)
        legend |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.suptitle(f"{title}: means and 95% intervals", fontsize=11)
    if len(legend) > 1:
        figure.legend(
            legend.values(),
            legend.keys(),
            loc="outside lower center",
            ncols=int(figure.get_figwidth() / 1.8),
            frameon=False,
            fontsize=9,
        )
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=100)


def _draw(axes: Axes, summaries: Sequence[Summary], joined: bool) -> None:
    conditions = list(dict.fromkeys(one.condition for one in summaries))
    methods = list(dict.fromkeys(one.method for one in summaries))
    shifts = (np.arange(len(methods)) - (len(methods) - 1) / 2) * (0.05 if joined else 0.75 / len(methods))
    for method, shift in zip(methods, shifts, strict=True):
        own = [one for one in summaries if one.method == method]
        mean, low, high = np.array([[one.overall.mean, one.overall.low, one.overall.high] for one in own]).T
        colour, marker = _STYLES[method]
        places = [conditions.index(one.condition) + shift for one in own]
        spans, style = np.abs([mean - low, high - mean]), marker + "-" * joined
        axes.errorbar(places, mean, spans, fmt=style, color=colour, markersize=4, linewidth=1, label=method)
    for band in () if joined else range(1, len(conditions), 2):
        axes.axvspan(band - 0.5, band + 0.5, color="0.95", zorder=0)
    axes.set_xticks(
        range(len(conditions)),
        [
            "\n".join(fill(part, 10 if len(conditions) > 4 else 12) for part in label.split(", "))
            for label in conditions
        ],
    )
    axes.set_xlim(-0.5, len(conditions) - 0.5)
    axes.tick_params(labelsize=8)
    axes.grid(axis="y", color="0.88")
    axes.spines[["top", "right"]].set_visible(False)
