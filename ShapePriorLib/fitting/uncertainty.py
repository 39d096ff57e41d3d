"""How far from the mesh the true surface may be."""

from weakref import WeakKeyDictionary

import numpy as np

from ..geometry.arrays import Array, dot, length
from ..geometry.mesh import Mesh
from ..prior import Prior
from ..shape.atlas import Atlas
from ..shape.clicks import Clicks
from ..shape.posterior import condition
from .start import Start

# Nine in ten of a Laplace variable's values lie within ln 10 times its mean size; for a Gaussian, 1.645 deviations.
_LAPLACE_90, _GAUSSIAN_90 = np.log(10), 1.645
_N_TRIALS = 40
_bands: WeakKeyDictionary[Atlas, dict[bytes, Array]] = WeakKeyDictionary()


def band_mm(prior: Prior, start: Start, surface: Mesh, errors_mm: Array | None) -> Array:
    """The half-width of the 90% band at each vertex."""
    if errors_mm is None:
        return _landmark_band(prior.atlas, start.screening.clicks.indices) * start.unit_mm
    return prior.band_scale * _LAPLACE_90 * surface.topology.smooth(errors_mm, 1)


def narrowed(band: Array, surface: Mesh, pins: Array) -> Array:
    """The band closed toward the `(k, d)` corrections."""
    for pin in pins:
        band = band * (1 - 0.9 * np.exp(-0.5 * (length(surface.points - pin) / (2 * surface.edge_mm)) ** 2))
    return band


def most_doubtful_vertex(surface: Mesh, band: Array, pins: Array, seen: Array | None) -> int:
    """The middle of the widest patch of doubt that the scan shows, away from the corrections."""
    return int(
        (narrowed(surface.topology.smooth(band, 12), surface, pins) * (1 if seen is None else seen + 1e-6)).argmax()
    )


def _landmark_band(atlas: Atlas, indices: Array) -> Array:
    """The errors made on training shapes from noisy clicks on the same landmarks; kept, as a drag asks many times."""
    known = _bands.setdefault(atlas, {})
    if (key := indices.tobytes()) not in known:
        rng, errors = np.random.default_rng(0), []
        for shape in atlas.shapes[np.arange(_N_TRIALS) * len(atlas.shapes) // _N_TRIALS]:
            clicks = Clicks(indices, atlas.click_model.jitter(shape[atlas.n_vertices :], rng)[indices])
            posterior = condition(atlas.landmark_model, clicks, atlas.click_model)
            gaps = posterior.pose(atlas.model.shape(posterior.coefficients)) - shape
            errors.append(dot(gaps[: atlas.n_vertices], atlas.mean_mesh.normals))
        known[key] = _GAUSSIAN_90 * np.sqrt(np.mean(np.square(errors), axis=0))
    return known[key]
