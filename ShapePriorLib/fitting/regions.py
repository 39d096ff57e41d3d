"""Where a surface is the shape model's guess, and how much of the organ lies behind that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..geometry.arrays import Array, length
from ..geometry.mesh import Mesh
from ..geometry.rasterise import fill
from ..shape.atlas import Atlas
from .size import Size
from .start import Start

_LEAST_SHARE = 0.015
_shares: WeakKeyDictionary[Atlas, Array] = WeakKeyDictionary()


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
    shares, regions = np.bincount(labels, _vertex_shares(start.prior.atlas)[vertices]), []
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


def _vertex_shares(atlas: Atlas) -> Array:
    """For each vertex, the share of the mean shape's interior that is nearest to it."""
    if atlas not in _shares:
        mean = atlas.mean_mesh
        low, step = mean.points.min(axis=0), (abs(mean.enclosed()) / 6000) ** (1 / atlas.dimension)
        step, closed = max(step, np.ptp(mean.points) / 100), mean.capped()
        shape = tuple((np.ptp(mean.points, axis=0) / step).astype(int) + 2)
        inside = low + step * np.argwhere(fill(closed.moved_to((closed.points - low) / step), shape))
        counts = np.bincount(KDTree(mean.points).query(inside, eps=0.2)[1], minlength=atlas.n_vertices) + 1e-6
        counts = mean.topology.smooth(counts, 3)
        _shares[atlas] = counts / counts.sum()
    return _shares[atlas]
