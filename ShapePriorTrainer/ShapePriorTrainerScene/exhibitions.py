"""Views of a prior's shape model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.prior import Prior
from ShapePriorLib.shape import quality

from .charts import Chart, Series
from .gallery import Exhibit

BLUE, GREY, ORANGE = (70, 140, 225), (170, 175, 185), (240, 130, 50)
N_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Exhibition:
    """Shapes for the gallery, charts to go below them, RAS outlines for the slice views, and a note on it all."""

    subject: Prior | Mesh
    note: str
    exhibits: Sequence[Exhibit]
    n_columns: int = 1
    marks: Mapping[str, Array] = field(default_factory=dict)
    legend: str = ""
    charts: Sequence[Chart] = ()
    outlines: Sequence[Exhibit] = ()

    @property
    def typical(self) -> Mesh:
        return self.subject if isinstance(self.subject, Mesh) else self.subject.atlas.mean_mesh


def along_modes(prior: Prior, deviations: Sequence[float]) -> Exhibition:
    """The global PCA's shape at so many standard deviations along its leading modes."""
    moved = [f"mode {number} at {value:+.1f} SD" for number, value in enumerate(deviations, 1) if value]
    shape = prior.atlas.model.shape(np.array(deviations[: len(prior.atlas.model.modes)]))
    return _single(prior, shape, ", ".join(moved) or "Mean shape", "The shape and its landmarks, at the mean size.")


def training_shape(prior: Prior, index: int) -> Exhibition:
    count = len(prior.atlas.shapes) - (prior.growth.n_copies if prior.growth else 0)
    caption = f"Training shape {index + 1} of {count}" if index < count else f"Warped copy {index + 1 - count}"
    note = "As it was aligned and scaled to the mean. A prior holds no case names."
    return _single(prior, prior.atlas.shapes[index].astype(float), caption, note)


def samples(prior: Prior, rng: np.random.Generator) -> Exhibition:
    atlas, colour = prior.atlas, prior.protocol.colour
    exhibits = [Exhibit("", atlas.mesh_of(atlas.model.sample(rng)), colour) for _ in range(N_SAMPLES)]
    return Exhibition(prior, "Drawn from the global PCA. None is a real case. Press again for more.", exhibits, 4)


def variability(prior: Prior) -> Exhibition:
    atlas = prior.atlas
    exhibit = Exhibit("", atlas.mean_mesh, prior.protocol.colour, atlas.model.spread_mm[: atlas.n_vertices])
    note = "Each point's root mean square distance from its mean position, over the training shapes."
    return Exhibition(prior, note, [exhibit], legend="Variability (mm)")


def curves(prior: Prior) -> Exhibition:
    atlas = prior.atlas
    measures = (
        ("Compactness", "Variance (%)", 100 * quality.compactness(atlas)),
        ("Generalisation", "Distance (mm)", quality.generalisation(atlas)),
        ("Specificity", "Distance (mm)", quality.specificity(atlas)),
    )
    charts = [Chart(name, "Modes", unit, [Series(name, numbered(y), y, BLUE)]) for name, unit, y in measures]
    note = (
        "Compactness: the variance that the modes hold; higher is better. Generalisation: the error on a shape that "
        "was left out, and specificity: the distance from a random shape to the nearest real one; lower is better."
    )
    return Exhibition(prior, note, [Exhibit("Mean shape", atlas.mean_mesh, prior.protocol.colour)], charts=charts)


def numbered(values: Array) -> Array:
    return np.arange(1, len(values) + 1)


def _single(prior: Prior, shape: Array, caption: str, note: str) -> Exhibition:
    marks = dict(zip(prior.protocol.landmark_names, shape[prior.atlas.n_vertices :], strict=True))
    return Exhibition(prior, note, [Exhibit(caption, prior.atlas.mesh_of(shape), prior.protocol.colour)], marks=marks)
