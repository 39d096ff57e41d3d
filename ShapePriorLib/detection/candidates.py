"""Where in a scan the organ might be: parts vote for its centre, and the shape model then settles on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from ..geometry.arrays import Array, dot
from ..geometry.frame import Frame
from ..geometry.procrustes import Similarity, align
from ..geometry.sampling import Grid
from ..shape.atlas import Atlas
from ..shape.gaussian import GaussianModel
from ..steps import Steps
from .detector import Detector
from .lattice import Lattice, classify

_LEAST_PROBABILITY = 0.03
_N_MODES = 15
# In each round, how many steps from its expected place a part is looked for.
_RANGES = (3.0, 2.5, 2.5, 2.0, 2.0, 1.5, 1.5, 1.2, 1.2)
_MOST_LOOKS, _LEAST_GAIN, _HOPELESS = 4, 0.03, 0.08
_MOST_TURN_DEGREES, _MOST_SCALE = 55, 1.7
# Parts beyond the scan's edge count as missing once fewer than this share are within it.
_LEAST_IN_SCAN = 0.75
_SLAB_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class View:
    """One way to read a scan: for one side, one polarity, and one length of the prior's millimetre."""

    frame: Frame
    grid: Grid
    unit_mm: float


@dataclass(frozen=True, eq=False)
class Candidate:
    """An `(n + m, d)` shape in a view's frame. `score` is the share of the organ's parts that are seen in place."""

    view: View
    shape: Array
    score: float


@dataclass(frozen=True, eq=False)
class Finder:
    detector: Detector
    atlas: Atlas

    @cached_property
    def _model(self) -> GaussianModel:
        """The leading modes of the whole shape, with the parts' centres put before its points."""
        members = np.eye(self.detector.n_parts)[self.detector.parts].T
        members /= members.sum(axis=1, keepdims=True)
        mean, modes = (
            np.concatenate([members @ points[..., : self.atlas.n_vertices, :], points], axis=-2)
            for points in (self.atlas.model.mean, self.atlas.model.modes[:_N_MODES])
        )
        return GaussianModel(mean, modes)

    def peaks(self, view: View, lattice: Lattice, count: int) -> Steps[list[tuple[float, Array]]]:
        """The votes and the place of the `count` likeliest centres."""
        arms = self._model.mean[: self.detector.n_parts] * view.unit_mm / lattice.pitch_mm
        shifts, votes, total = np.rint(arms).astype(int), np.zeros(lattice.shape, np.float32), len(lattice.tiles())
        for done, (indices, probabilities) in enumerate(classify(self.detector, view.grid, lattice)):
            rows, parts = np.nonzero(probabilities > _LEAST_PROBABILITY)
            cells = np.ravel_multi_index(tuple((indices[rows] - shifts[parts]).T), lattice.shape, mode="clip")
            # The root lets many parts that agree outvote a few that are sure.
            np.add.at(votes.ravel(), cells, np.sqrt(probabilities[rows, parts]))
            yield done / total
        peaks: list[tuple[float, Array]] = []
        layers, halo = max(_SLAB_CELLS // votes[0].size, 4), 4
        for start in range(0, len(votes), layers):
            first = max(start - halo, 0)
            slab = gaussian_filter(votes[first : start + layers + halo], 0.8, mode="constant", radius=2)
            places = np.argwhere((slab == maximum_filter(slab, 5)) & (slab > 0))
            places = places[(places[:, 0] >= start - first) & (places[:, 0] < start - first + layers)]
            heights = slab[tuple(places.T)]
            places[:, 0] += first
            peaks += [(float(heights[n]), lattice.points(places[n])) for n in np.argsort(-heights)[:count]]
            yield 1.0
        return sorted(peaks, key=lambda peak: -peak[0])[:count]

    def settle(self, view: View, centre: Array) -> Steps[Candidate]:
        """Fit the shape model at a centre. While that goes better and better, look again in the pose that it found."""
        mean, n_parts = self._model.mean, self.detector.n_parts
        pose = Similarity(np.eye(len(centre)), view.unit_mm, centre)
        shape, best = pose(mean), Candidate(view, pose(mean[n_parts:]), 0.0)
        for _ in range(_MOST_LOOKS):
            shape, score = yield from self._look(view.grid, pose, shape)
            pose, gain = align(mean, shape), score - best.score
            turn = np.degrees(np.arccos(np.clip((pose.rotation.trace() - len(centre)) / 2 + 1, -1, 1)))
            if turn > _MOST_TURN_DEGREES or not 1 / _MOST_SCALE < pose.scale / view.unit_mm < _MOST_SCALE:
                break
            if gain > 0:
                best = Candidate(view, shape[n_parts:], score)
            if gain < _LEAST_GAIN or score < _HOPELESS:
                break
        return best

    def _look(self, grid: Grid, pose: Similarity, shape: Array) -> Steps[tuple[Array, float]]:
        """Classify patches that are turned and sized by `pose`, and move the shape toward where its parts are seen."""
        n_parts, step_mm = self.detector.n_parts, self.detector.step_mm
        matrix = np.eye(shape.shape[1] + 1)
        matrix[:-1] = np.column_stack([pose.scale * pose.rotation, pose.translation])
        grid, shape = Grid(grid.array, grid.model_to_index @ matrix), pose.inverse()(shape)
        lattice, tiles = Lattice.around(shape, 3 * step_mm, step_mm, 1), []
        for indices, probabilities in classify(self.detector, grid, lattice):
            rows, parts = np.nonzero(probabilities > _LEAST_PROBABILITY)
            tiles.append((lattice.points(indices[rows]), parts, probabilities[rows, parts]))
            yield 0.0
        places, parts, probabilities = (np.concatenate(column) for column in zip(*tiles, strict=True))
        for steps in _RANGES:
            gaps = (places - shape[parts]) / step_mm
            weights = probabilities * np.exp(-dot(gaps, gaps) / (2 * steps**2))
            masses = np.bincount(parts, weights, n_parts)
            moves = np.column_stack([np.bincount(parts, weights * gap, n_parts) for gap in gaps.T])
            seen = masses / (masses + 2)
            # A mean that is weighted toward the present place falls short of the part.
            targets = shape[:n_parts] + 1.4 * step_mm * moves / (masses[:, None] + 0.1)
            shape = self._model.regularise(targets, (seen + 1e-3) / step_mm**2)
        in_scan = grid.contains(shape[:n_parts])
        return pose(shape), float(seen[in_scan].sum() / max(in_scan.sum(), _LEAST_IN_SCAN * n_parts))
