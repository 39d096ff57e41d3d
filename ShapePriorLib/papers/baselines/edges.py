"""Evidence without a learned model: the nearest strong edge along each normal, as in the SSC paper."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...boundary.votes import Hints, Votes
from ...geometry.arrays import radius
from ...geometry.frame import Frame
from ...geometry.mesh import Mesh
from ...geometry.sampling import Grid, neighbourhood
from ...geometry.volume import Volume

_STEPS = np.linspace(-1, 1, 25)


@dataclass(frozen=True, eq=False)
class EdgeEvidence:
    """Searches `reach_mm` to either side of the surface."""

    grid: Grid
    reach_mm: float

    @classmethod
    def around(cls, mesh: Mesh, frame: Frame, volume: Volume) -> "EdgeEvidence":
        reach_mm = max(0.12 * radius(mesh.points), 2.5 * volume.spacing_mm[volume.axes].min())
        scan = neighbourhood(volume, frame.to_ras(mesh.points), 4 * reach_mm, reach_mm / 6, None)
        return cls(Grid.of_volume(scan, frame), reach_mm)

    def __call__(self, mesh: Mesh, hints: Hints) -> Votes:
        heights = _STEPS * self.reach_mm
        profiles = self.grid.patches(mesh.points, mesh.normals[:, None], heights[:, None])
        slopes = mesh.topology.smooth(gaussian_filter1d(profiles, 1.0, axis=1, order=1, mode="nearest"), 1)
        # The organ's own edge is the one that leads away from the organ's own intensity.
        inside = np.median(profiles[:, : len(_STEPS) // 3])
        strength = np.maximum(slopes * np.tanh((profiles - inside) / (np.abs(slopes).mean() + 1e-30)), 0)
        strength = np.tanh(strength / (np.quantile(strength.max(axis=1), 0.75) + 1e-30)) * np.exp(-1.5 * _STEPS**2)
        peak = strength.max(axis=1, keepdims=True)
        shares = (strength / (peak + 1e-6)) ** 8 + 1e-6
        shares /= shares.sum(axis=1, keepdims=True)
        height = shares @ heights
        doubt = np.sqrt(np.maximum(shares @ heights**2 - height**2, 0)) + 0.1 * self.reach_mm / (peak[:, 0] + 0.1)
        return Votes(mesh.normals * height[:, None], doubt, self.grid.contains(mesh.points), np.zeros(len(doubt)))
