"""Views of how the methods see one fit."""

from collections.abc import Callable, Mapping
from itertools import cycle

import numpy as np

from ShapePriorLib.evaluation.explanations import forest_selection, in_atlas_frame, sparse_account
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.methods import METHODS
from ShapePriorLib.geometry.arrays import Array

from .charts import Chart, Series
from .exhibitions import BLUE, GREY, ORANGE, Exhibition, numbered
from .gallery import Exhibit

N_SHOWN = 7
_N_MODES_PLOTTED = 20
_METHOD_COLOURS = {
    "blue": (70, 170, 255),
    "pink": (255, 100, 200),
    "green": (90, 220, 110),
    "orange": ORANGE,
    "violet": (170, 130, 255),
    "white": (240, 240, 240),
}


def votes(fit: Fit) -> Exhibition:
    """The shapes that ShapeForest voted for most, and the histogram of all votes."""
    selection = forest_selection(fit)
    counts, members = selection.votes, selection.members
    chosen = np.isin(np.arange(len(counts)), members)
    series = [
        Series(name, numbered(counts), counts * among, colour)
        for name, among, colour in (("Selected", chosen, BLUE), ("Not selected", ~chosen, GREY))
        if among.any()
    ]
    shown = [_shape(fit, index, f"{counts[index]} votes", BLUE) for index in members[:N_SHOWN]]
    chart = Chart("ShapeForest's votes", "Training shape", "Votes", series, bars=True)
    return Exhibition(fit.prior, _selected(fit, members), [_own(fit), *shown], 4, charts=[chart])


def models(fit: Fit, mode: int = 0) -> Exhibition:
    """One mode of ShapeForest's constrained model, above the same mode of the global one."""
    atlas, members = fit.prior.atlas, forest_selection(fit).members
    exhibits, series = [], []
    for name, model, colour in ("Constrained", atlas.model_of(members), BLUE), ("Global", atlas.model, GREY):
        # A mode's sign is arbitrary, so both rows are made to run the same way.
        along = model.modes[mode] * np.copysign(1, np.vdot(model.modes[mode], atlas.model.modes[mode]))
        for step, caption in (-2, "−2 SD"), (0, f"{name} mean"), (2, "+2 SD"):
            exhibits.append(Exhibit(caption, atlas.mesh_of(model.mean + step * along), colour))
        spreads = np.sqrt(model.variances[:_N_MODES_PLOTTED] / len(model.mean))
        series.append(Series(name, numbered(spreads), spreads, colour))
    chart = Chart("Size of each mode", "Mode", "Standard deviation (mm)", series)
    note = f"Mode {mode + 1} of each model. {_selected(fit, members)}"
    return Exhibition(fit.prior, note, exhibits, 3, charts=[chart])


def composition(fit: Fit) -> Exhibition:
    """SSC's error term on the fit, the shapes that contribute most, and all weights."""
    account = sparse_account(fit)
    weights, contributors = account.weights, account.contributors
    own = Exhibit("This fit: error term", in_atlas_frame(fit), fit.prior.protocol.colour, account.errors_mm)
    shown = [
        _shape(fit, index, f"{weights[index]:+.2f}", BLUE if weights[index] > 0 else ORANGE)
        for index in contributors[:N_SHOWN]
    ]
    series = [Series("Weight", numbered(weights), weights, BLUE)]
    chart = Chart("SSC's weights", "Training shape", "Weight", series, bars=True)
    note = (
        f"SSC composes the {'refined surface' if account.of_surface else 'landmarks'} from {len(contributors)} of "
        f"{len(weights)} shapes, as differences from the mean. The error term is what it sets aside as gross error"
        f"{'' if account.of_surface else ', drawn around each landmark'}: at most {account.errors_mm.max():.1f} mm."
    )
    return Exhibition(fit.prior, note, [own, *shown], 4, legend="Error (mm)", charts=[chart])


def methods(fits: Mapping[str, Fit], to_world: Callable[[Array], Array]) -> Exhibition:
    """Each method's result, side by side in the gallery and on top of each other in the slice views."""
    exhibits, outlines, lines = [], [], []
    for (method, fit), (hue, colour) in zip(fits.items(), cycle(_METHOD_COLOURS.items()), strict=False):
        label = METHODS[method].label
        exhibits.append(Exhibit(label, in_atlas_frame(fit), colour))
        outlines.append(Exhibit(label, fit.mesh.moved_to(to_world(fit.mesh.points)), colour))
        lines.append(f"{label} ({hue}): {fit.size()}")
    return Exhibition(fit.prior, "\n".join(lines), exhibits, min(len(exhibits), 3), outlines=outlines)


def _own(fit: Fit) -> Exhibit:
    return Exhibit("This fit", in_atlas_frame(fit), fit.prior.protocol.colour)


def _shape(fit: Fit, index: int, figure: str, colour: tuple[int, int, int]) -> Exhibit:
    atlas = fit.prior.atlas
    return Exhibit(f"Shape {index + 1}: {figure}", atlas.mesh_of(atlas.shapes[index]), colour)


def _selected(fit: Fit, members: Array) -> str:
    count = len(fit.prior.atlas.shapes)
    if len(members) == count:
        return f"With only {count} training shapes ShapeForest selects them all, so its model is the global one."
    return f"ShapeForest builds its model from the {len(members)} of {count} training shapes with the most votes."
