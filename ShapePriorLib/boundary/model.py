"""The learned boundary model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, check_array
from ..geometry.mesh import Mesh
from ..geometry.sampling import Grid
from .features import N_LEVELS, Viewer
from .network import BLOCKS, Network
from .votes import Votes


@dataclass(frozen=True, eq=False)
class BoundaryModel:
    """A network that tells each vertex where the boundary is, with the settings of its `Viewer`.

    Its outputs are the move along the vertex's axes in units of the middle spacing, the logarithm of the move's mean
    error in the same units, and the log odds that the mesh is on the organ.
    """

    network: Network
    regions: Array
    spacings_mm: Array
    window: tuple[float, float] | None

    def __post_init__(self) -> None:
        check_array("spacings_mm", self.spacings_mm, (N_LEVELS,))
        require(((self.spacings_mm > 1e-6) & (self.spacings_mm < 1e4)).all(), "The patch spacings are out of range.")
        require(self.window is None or -1e9 < self.window[0] < self.window[1] < 1e9, "The intensity window is empty.")

    @property
    def intensities(self) -> str:
        """'absolute' (CT) or 'relative' (MR, radiographs)."""
        return "relative" if self.window is None else "absolute"

    def viewer(self, mean_mesh: Mesh) -> Viewer:
        return Viewer(mean_mesh, self.regions, self.spacings_mm, self.window)

    def check_fits(self, mean_mesh: Mesh) -> None:
        count = len(mean_mesh.points)
        check_array("regions", self.regions, (max(BLOCKS), count), below=count)
        sizes = len(self.network.first), self.network.last.shape[1]
        wanted = self.viewer(mean_mesh).n_features, mean_mesh.dimension + 2
        require(sizes == wanted, "The boundary model was not trained for this prior's mesh.")


@dataclass(frozen=True, eq=False)
class LearnedEvidence:
    """A boundary model at work on one scan."""

    network: Network
    viewer: Viewer
    grids: list[Grid]

    @cached_property
    def _in_units(self) -> bool:
        """Where the prior's scans had fat or air, one with nothing well below zero is not in Hounsfield units."""
        return self.viewer.window is None or self.viewer.window[0] > -20 or bool(self.grids[0].array.min() < -10)

    def __call__(self, mesh: Mesh, marks: Array) -> Votes:
        features, axes = self.viewer(self.grids, mesh, marks)
        return self.votes(mesh, self.network(features, self.viewer.contexts), axes)

    def votes(self, mesh: Mesh, outputs: Array, axes: Array) -> Votes:
        require(np.isfinite(outputs).all(), "The boundary model overflows. Check the scan's values and the prior.")
        step_mm, seen = self.viewer.spacings_mm[1], self.grids[0].contains(mesh.points)
        moves = step_mm * np.einsum("na,nad->nd", outputs[:, :-2].clip(-12, 12), axes)
        support = float(outputs[seen, -1].mean()) if seen.any() and self._in_units else -np.inf
        return Votes(moves, step_mm * np.exp(outputs[:, -2].clip(-5, 3), dtype=float), seen, support)
