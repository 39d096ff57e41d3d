"""The learned boundary model."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from ..errors import require
from ..geometry.arrays import Array, check_array
from ..geometry.mesh import Mesh
from ..geometry.sampling import Grid
from ..geometry.volume import Volume
from .calibration import Calibration
from .features import N_LEVELS, FeatureExtractor, n_general_features, n_organ_features
from .network import BLOCKS, Network
from .voters import is_worth_sampling
from .votes import Hints, Votes

# The network's outputs after the move, which comes first, along the vertex's axes and in units of the middle spacing:
# the logarithm of the move's mean error in the same units, and the log odds of `Votes`' support, hidden and foreign.
ERROR, SUPPORT, HIDDEN, FOREIGN = range(-4, 0)


@dataclass(frozen=True, eq=False)
class Specialisation:
    """What ties a network to one organ and one kind of scan: see `Layout` and `FeatureExtractor`.

    `tissue` is the range of Hounsfield units that the organ's inside may have.
    """

    regions: Array
    spacings_mm: Array
    window: tuple[float, float] | None
    bounded: bool | None = None
    tissue: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_array("spacings_mm", self.spacings_mm, (N_LEVELS,))
        require(((self.spacings_mm > 1e-6) & (self.spacings_mm < 1e4)).all(), "The patch spacings are out of range.")
        require(self.window is None or -1e9 < self.window[0] < self.window[1] < 1e9, "The intensity window is empty.")


@dataclass(frozen=True, eq=False)
class BoundaryModel:
    """A network that tells each vertex where the boundary is. Without an `organ`, it is general."""

    network: Network
    organ: Specialisation | None = None
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def window(self) -> tuple[float, float] | None:
        return self.organ.window if self.organ else None

    @property
    def intensities(self) -> str:
        """'absolute' (CT) or 'relative' (MR, radiographs)."""
        return "relative" if self.window is None else "absolute"

    def check_fits(self, mean_mesh: Mesh) -> None:
        count, dimension = mean_mesh.points.shape
        n_features = n_general_features(dimension)
        if self.organ:
            check_array("regions", self.organ.regions, (max(BLOCKS), count), below=count)
            n_features += n_organ_features(dimension, self.organ.regions)
        sizes = len(self.network.first), self.network.last.shape[1]
        require(sizes == (n_features, dimension - ERROR), "The boundary model was not trained for this prior's mesh.")


def general_spacings_mm(radius_mm: float, volume: Volume) -> Array:
    """The patch spacings of a general network, which follow the organ's size and the scan's resolution."""
    fine = float(np.clip(np.sort(volume.spacing_mm[volume.axes])[1], radius_mm / 26, radius_mm / 11))
    return np.geomspace(fine, max(2 * fine, radius_mm / 7.5), N_LEVELS)


def lacks_hounsfield_units(values: Array, window: tuple[float, float] | None) -> bool:
    """Where a prior's scans had fat or air, one with nothing well below zero is not in their units."""
    return window is not None and window[0] <= -20 and bool(values.min() >= -10)


@dataclass(frozen=True, eq=False)
class LearnedEvidence:
    """A boundary model at work on one scan."""

    network: Network
    extractor: FeatureExtractor
    grids: list[Grid]

    def __call__(self, mesh: Mesh, hints: Hints, detailed: Array | None = None) -> Votes:
        """If only some vertices are `detailed`, the others' votes are interpolated from an even sample."""
        # An organ's own network learns how its landmarks lie in any pose; the patient's axes would only mislead it.
        hints = hints if self.extractor.takes_bounds else replace(hints, bounds=None)
        if detailed is None or not is_worth_sampling(detailed):
            features, axes = self.extractor(self.grids, mesh, hints)
            return self.votes(mesh, self.network(features, self.extractor.layout.contexts), axes)
        voters = self.extractor.layout.voters(detailed)
        features, axes = self.extractor(self.grids, mesh, hints, voters.vertices)
        return self.votes(mesh, voters.interpolated(self.network(features, voters.contexts), mesh.topology), axes)

    def votes(self, mesh: Mesh, outputs: Array, axes: Array) -> Votes:
        require(np.isfinite(outputs).all(), "The boundary model overflows. Check the scan's values and the prior.")
        step_mm, seen = self.extractor.spacings_mm[1], self.grids[0].contains(mesh.points)
        moves = step_mm * np.einsum("na,nad->nd", outputs[:, :ERROR].clip(-12, 12), axes)
        errors_mm = step_mm * np.exp(outputs[:, ERROR].clip(-5, 3), dtype=float)
        support, foreign = outputs[seen][:, [SUPPORT, FOREIGN]].mean(axis=0).tolist() if seen.any() else (-99.0, -99.0)
        return Votes(moves, errors_mm, seen, expit(outputs[:, HIDDEN], dtype=float) * seen, support, foreign)
