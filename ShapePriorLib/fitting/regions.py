"""Where a surface is the shape model's guess, and how much of the organ lies behind that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..boundary.model import lacks_hounsfield_units
from ..geometry.arrays import Array, length, radius
from ..geometry.mesh import Mesh
from ..geometry.rasterise import fill
from ..geometry.sampling import Grid
from ..shape.atlas import Atlas
from .size import Size
from .start import Start

_LEAST_SHARE = 0.015
_known: WeakKeyDictionary[Atlas, tuple[Array, Array]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Region:
    """A patch's RAS `centre`, the `size` and `share` of the organ behind it, and the landmark that it is `near`."""

    centre: tuple[float, ...]
    size: Size
    share: float
    near: str

    def __str__(self) -> str:
        return f"{self.size} ({self.share:.0%}) near '{self.near}'"


def guessed_regions(
    start: Start, surface: Mesh, shape: Array, guessed: Array, size: Callable[[], Size]
) -> tuple[Region, ...]:
    """The connected patches of guessed vertices that are large enough to matter, largest first."""
    vertices = np.flatnonzero(surface.topology.smooth(guessed, 1) > 0.4)
    if not len(vertices):
        return ()
    labels = connected_components(surface.topology.adjacency[vertices][:, vertices], directed=False)[1]
    shares, regions = np.bincount(labels, _columns(start.prior.atlas)[0][vertices]), []
    for label in np.argsort(-shares)[: np.count_nonzero(shares >= _LEAST_SHARE)]:
        points, whole, share = surface.points[vertices[labels == label]], size(), float(shares[label])
        centre = points[length(points - points.mean(axis=0)).argmin()]
        near = start.prior.protocol.landmark_names[length(shape[len(surface.points) :] - centre).argmin()]
        part = replace(whole, value=share * whole.value, partial=False)
        regions.append(Region(tuple(start.frame.to_ras(centre).round(2).tolist()), part, share, near))
    return tuple(regions)


def expected_error(surface: Mesh, errors_mm: Array) -> float:
    """The share of the organ's size that lies between the surface and where it should be."""
    return float(surface.vertex_areas @ errors_mm / max(abs(surface.enclosed()), 1e-12))


def unlike_tissue(start: Start, surface: Mesh, grid: Grid) -> Array:
    """For each vertex, from 0 to 1, whether what lies behind it in a CT is not the organ's tissue.

    A network learns to overlook tumours and fat, and would overlook the fluid in a resection's cavity too.
    """
    prior = start.prior
    organ = prior.boundary.organ if prior.boundary else None
    if organ is None or organ.tissue is None or lacks_hounsfield_units(grid.array, organ.window):
        return np.zeros(len(surface.points))
    depths_mm = _columns(prior.atlas)[1] * radius(surface.points) / prior.atlas.size_mm
    points = surface.points - depths_mm[:, None] * surface.normals
    values = grid.patches(points, surface.normals[:, None], np.zeros((1, 1)))[:, 0]
    return surface.topology.smooth(((values < organ.tissue[0]) | (values > organ.tissue[1])) * grid.contains(points), 2)


def _columns(atlas: Atlas) -> tuple[Array, Array]:
    """For each vertex, the share of the mean shape's interior that is nearest to it, and how deep that lies."""
    if atlas not in _known:
        mean = atlas.mean_mesh
        low, step = mean.points.min(axis=0), (abs(mean.enclosed()) / 6000) ** (1 / atlas.dimension)
        step, closed = max(step, np.ptp(mean.points) / 100), mean.capped()
        shape = tuple((np.ptp(mean.points, axis=0) / step).astype(int) + 2)
        inside = low + step * np.argwhere(fill(closed.moved_to((closed.points - low) / step), shape))
        depths, nearest = KDTree(mean.points).query(inside, eps=0.2)
        counts, sums = (mean.topology.smooth(np.bincount(nearest, one, atlas.n_vertices), 3) for one in (None, depths))
        _known[atlas] = (counts + 1e-6) / (counts + 1e-6).sum(), sums / (counts + 1e-6)
    return _known[atlas]
