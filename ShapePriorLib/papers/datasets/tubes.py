"""Random open tubes, from which the synthetic aortic roots and outflow tracts are made."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Tube:
    """A wall about a bent z axis, over `turn` (0 to 1, once around) and `rise` (0 to 1, from end to end).

    Past either end the tube runs on unchanged. Thirds of a turn fall on the three `commissures`, which are angles.
    """

    radius_mm: Callable[[Array, Array], Array]
    commissures: Array
    height_mm: float
    bend_mm: Array

    def at(self, turn: Array | float, rise: Array | float, outward: Array | float = 1.0) -> Array:
        """Points of the wall or, with `outward` below 1, between the axis and the wall."""
        turn, rise = np.broadcast_arrays(np.mod(turn, 1), rise)
        angle = np.interp(3 * turn, range(4), np.r_[self.commissures, self.commissures[0] + 2 * np.pi])
        across = (outward * self.radius_mm(turn, np.clip(rise, 0, 1)))[..., None]
        across = across * np.stack([np.cos(angle), np.sin(angle)], axis=-1) + self.bend_mm * rise[..., None] ** 2
        return np.concatenate([across, self.height_mm * rise[..., None]], axis=-1)

    def mesh(self, n_around: int, rises: Array, first_turn: float = 0.0) -> Mesh:
        """One ring of vertices at each of the `rises`."""
        points = self.at(first_turn + np.arange(n_around) / n_around, rises[:, None])
        here = np.arange((len(rises) - 1) * n_around).reshape(-1, n_around)
        beside = np.roll(here, -1, axis=1)
        quads = np.stack([here, beside, beside + n_around, here, beside + n_around, here + n_around], axis=-1)
        return Mesh.from_cells(points.reshape(-1, 3), quads.reshape(-1, 3))


@dataclass(frozen=True)
class Form:
    """A type's mean: radii at five even rises, three sinuses' depths and widths, and one dent on the septal side."""

    height_mm: float
    radii_mm: tuple[float, ...]
    sinuses_mm: tuple[float, float, float] = (0, 0, 0)
    widths: tuple[float, float, float] = (1, 1, 1)
    oval: float = 0.08
    dent_mm: float = 0.0
    bend_mm: tuple[float, float] = (2, 0)


def random_tube(form: Form, rng: np.random.Generator) -> Tube:
    def varied(mean: float | tuple[float, ...], spread: float) -> Array:
        return np.asarray(mean) * np.exp(spread * rng.standard_normal(np.shape(mean)))

    size = float(varied(1, 0.08))
    profile = PchipInterpolator(np.linspace(0, 1, 5), varied(form.radii_mm, 0.03))
    sinuses, widths = varied(form.sinuses_mm, 0.15), varied(form.widths, 0.05)
    oval, dent, dent_rise = varied(form.oval, 0.3), varied(form.dent_mm, 0.2), varied(0.45, 0.12)
    # Faint waves, ever fainter as they shorten, so that no few modes hold all the variation.
    around, along = np.mgrid[1:7, 0:5].reshape(2, -1)
    waves, phases = 0.35 * rng.standard_normal(len(around)) / (around + along), rng.uniform(0, 1, len(around))

    def radius_mm(turn: Array, rise: Array) -> Array:
        third, within = np.divmod(3 * turn, 1)
        bulge = sinuses[third.astype(int) % 3] * np.sin(np.pi * within) * np.sin(np.pi * np.minimum(rise / 0.7, 1)) ** 2
        hollow = dent * np.exp(2 * np.cos(2 * np.pi * (turn - 0.45)) - 2 - ((rise - dent_rise) / 0.2) ** 2)
        ripples = np.cos(2 * np.pi * (around * turn[..., None] + phases)) * np.cos(np.pi * along * rise[..., None])
        wall = profile(rise) * (1 + oval * (1 - 0.7 * rise) * np.cos(4 * np.pi * turn))
        return size * (wall + bulge - hollow + ripples @ waves)

    commissures = 2 * np.pi * (np.cumsum(widths) - widths) / widths.sum()
    return Tube(radius_mm, commissures, size * float(varied(form.height_mm, 0.06)), rng.normal(form.bend_mm, 1.0))
