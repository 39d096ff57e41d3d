"""What each vertex is shown: image patches in its own frame, the user's hints and, if known, its place on the organ."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import dijkstra

from ..geometry.arrays import Array, cross, dot, radius, unit
from ..geometry.mesh import Mesh
from ..geometry.procrustes import align
from ..geometry.sampling import Grid
from ..geometry.topology import Topology
from .hints import hint_features, n_hint_features
from .network import Context, contexts
from .voters import N_SAMPLED, Voters, stand_ins
from .votes import Hints

N_LEVELS = 3
_DEPTHS = np.arange(-3.0, 4.0)
_PLACE_LEVEL = 1
_N_BINS = 64


@cache
def patch_offsets(dimension: int, level: int) -> Array:
    """`(p, d)` offsets along the normal and the tangents, in units of the level's spacing."""
    across: list[tuple[float, ...]]
    if dimension == 2:
        across = [(step,) for step in (0, -3, -1.5, 1.5, 3)]
    elif level == 0:
        across = list(product((0, -1.4, 1.4), repeat=2))
    else:
        arms: list[tuple[float, float]] = [(1.3, 1.3), (-1.3, 1.3)] if level == 1 else [(1.6, 0), (0, 1.6)]
        across = [(0, 0), *arms, *[(-a, -b) for a, b in arms]]
    return np.array([(depth, *place) for depth in _DEPTHS for place in across])


@cache
def _sample_depths(dimension: int) -> Array:
    return np.concatenate([patch_offsets(dimension, level)[:, 0] for level in range(N_LEVELS)])


def n_samples(dimension: int) -> int:
    return len(_sample_depths(dimension))


def n_general_features(dimension: int) -> int:
    """The leading features, which say nothing of any one organ or kind of scan."""
    return 3 * n_samples(dimension) + dimension + 2 + n_hint_features(dimension)


def n_organ_features(dimension: int, regions: Array) -> int:
    return int(2 * dimension + 1 + regions[_PLACE_LEVEL].max() + 1)


def regions_of(topology: Topology) -> Array:
    """`(3, n)`: each vertex's patch among ever fewer. The leading vertices of a template are evenly spread."""
    count, rows = topology.n_points, []
    for n_regions in (max(count // 7, 2), min(36, count // 8 + 1), 1):
        found = dijkstra(topology.adjacency, indices=np.arange(n_regions), min_only=True, return_predecessors=True)
        rows.append(np.maximum(found[2], 0))
    return np.array(rows, np.int32)


@dataclass(frozen=True, eq=False)
class Layout:
    """A template with its `(levels, n)` regions, and the tables that follow from them."""

    mean_mesh: Mesh
    regions: Array

    @property
    def edge_mm(self) -> float:
        return self.mean_mesh.edge_mm

    @cached_property
    def contexts(self) -> list[Context]:
        return contexts(self.mean_mesh.topology, self.regions)

    @cached_property
    def stand_ins(self) -> Array:
        return stand_ins(self.mean_mesh.topology)

    @cached_property
    def sample(self) -> Voters:
        return Voters.of(self.stand_ins, self.contexts, np.zeros(len(self.stand_ins), bool))

    def voters(self, detailed: Array) -> Voters:
        """An even sample of the vertices, and the `detailed` ones."""
        return Voters.of(self.stand_ins, self.contexts, detailed) if detailed.any() else self.sample

    @cached_property
    def places(self) -> Array:
        labels = self.regions[_PLACE_LEVEL]
        return 2 * self.mean_mesh.topology.smooth(np.eye(labels.max() + 1, dtype=np.float32)[labels], 4)

    @cached_property
    def long_axis(self) -> Array:
        return _long_axis(self.mean_mesh.points)


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """Turns a mesh and an image pyramid into the network's input.

    `spacings_mm` are the patch levels' steps. With a `window`, intensities are absolute and are scaled by its width;
    without one they are scaled by their own spread around the mesh. Either way zero is the organ's own median.
    `unit_mm` is the length in the scan of one of the template's millimetres, or None for a network that knows no organ.
    That one is told how far extreme points let the organ reach, and so is an organ's own if it is `bounded`.
    """

    layout: Layout
    spacings_mm: Array
    window: tuple[float, float] | None
    unit_mm: float | None
    bounded: bool | None = None

    @property
    def takes_bounds(self) -> bool:
        return self.unit_mm is None or bool(self.bounded)

    def __call__(
        self, grids: list[Grid], mesh: Mesh, hints: Hints, rows: Array | slice = slice(None)
    ) -> tuple[Array, Array]:
        """The input for the vertices `rows`, and every vertex's `(n, d, d)` axes: its normal, then its tangents."""
        mean, normals = self.layout.mean_mesh, unit(mesh.topology.smooth(mesh.normals, 1))
        if self.unit_mm is None:
            all_axes, edge_mm = _axes(normals, _long_axis(mesh.points)), mesh.edge_mm
        else:
            pose = align(mean.points, mesh.points)
            all_axes = _axes(normals, pose.rotation @ self.layout.long_axis)
            edge_mm = self.layout.edge_mm * self.unit_mm
        points, normals, axes = mesh.points[rows], normals[rows], all_axes[rows]
        levels = [
            grid.patches(points, axes, spacing * patch_offsets(mesh.dimension, level))
            for level, (grid, spacing) in enumerate(zip(grids, self.spacings_mm, strict=True))
        ]
        # Of voters, only the leading ones are spread evenly. The others may all lie in one lesion.
        values, brightness = self._normalised(levels, levels[1][: None if isinstance(rows, slice) else N_SAMPLED])
        fine, coarse = self.spacings_mm[[0, -1]]
        bend = dot((mesh.topology.average @ mesh.points)[rows] - points, normals)
        thickness = np.abs(axes.reshape(-1, mesh.dimension) @ grids[0].voxel_edges).max(axis=1)
        # Three views of each sample: how much brighter it is than the organ, how like it, and how likely inside it.
        likeness = 1 / (1 + values * values)
        values *= np.sqrt(likeness)
        columns = [
            values,
            2 * likeness - 1,
            _inside_odds(values, _sample_depths(mesh.dimension)),
            np.tanh(4 * bend / edge_mm)[:, None],
            np.log(np.maximum(thickness / fine, 1)).reshape(normals.shape),
            np.ones((len(normals), 1)),
            hint_features(mesh, rows, all_axes, hints, edge_mm, fine, coarse),
        ]
        if self.unit_mm is not None:
            drift = np.einsum("nad,nd->na", axes, points - pose(mean.points[rows]))
            drift = np.tanh(drift / (0.2 * radius(mean.points) * self.unit_mm))
            columns += [drift, normals @ pose.rotation, np.full((len(points), 1), brightness), self.layout.places[rows]]
        return np.hstack(columns, dtype=np.float32), all_axes

    def _normalised(self, levels: list[Array], typical: Array) -> tuple[Array, float]:
        middle = typical[:: max(len(typical) // 300, 1)]
        centre = float(np.median(middle[:, : middle.shape[1] * 2 // len(_DEPTHS)]))
        if self.window is None:
            # Sorting is several times as fast as the selection that `quantile` makes.
            gaps = np.sort(np.abs(middle - centre), axis=None)
            usual, most = gaps[np.rint(np.multiply([0.7, 0.98], len(gaps) - 1)).astype(int)].tolist()
            scale, brightness = max(usual, 0.01 * most, 1e-30), 0.0
        else:
            scale = (self.window[1] - self.window[0]) / 6
            brightness = (centre - sum(self.window) / 2) / scale / 3
        values = np.hstack(levels)
        values -= centre
        np.clip(values, -50 * scale, 50 * scale, out=values)
        values /= scale
        return values, brightness


def _long_axis(points: Array) -> Array:
    axis = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    return axis * np.sign(axis[np.abs(axis).argmax()])


def _axes(normals: Array, long_axis: Array) -> Array:
    if normals.shape[1] == 2:
        return np.stack([normals, normals[:, ::-1] * [-1, 1]], axis=1)
    along = unit(long_axis - normals * (normals @ long_axis)[:, None])
    return np.stack([normals, along, cross(normals, along)], axis=1)


def _inside_odds(values: Array, depths: Array) -> Array:
    """For `(n, p)` values from −1 to 1: (p_in − p_out) / (p_in + p_out), by histograms of the mesh's two sides."""
    # Values are shared between two bins, so that a rounding error cannot make the result jump.
    places = (values * np.float32(_N_BINS / 2) + np.float32(_N_BINS / 2 - 0.5)).clip(0, _N_BINS - 1.001)
    bins = places.astype(np.intp)
    shares, counts = np.subtract(places, np.floor(places), out=places), []
    for side in (depths < 0, depths > 0):
        some, upper = bins[:600, side].ravel(), shares[:600, side].ravel()
        counts.append(np.bincount(some, 1 - upper, _N_BINS) + np.bincount(some + 1, upper, _N_BINS))
    inside, outside = gaussian_filter1d(np.array(counts), 0.8, axis=1) + 0.02 * len(bins[:600])
    odds = (1.5 * (inside - outside) / (inside + outside)).astype(np.float32)
    return odds.take(bins) + shares * np.diff(odds).take(bins)
