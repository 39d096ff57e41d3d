"""How far from the mesh the true surface may be."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry.arrays import Array, length, radius
from ..geometry.mesh import Mesh
from ..geometry.volume import Volume
from ..shape.residuals import landmark_band_mm
from .findings import Findings
from .start import Start

# Nine in ten of a Laplace variable's values lie within ln 10 times its mean size.
LAPLACE_90 = np.log(10)


def band_mm(
    start: Start, surface: Mesh, findings: Findings | None, scale: float, pins: Array, volume: Volume | None
) -> Array:
    """The half-width of the 90% band at each vertex. A correction closes it only where it was placed."""
    if findings is None:
        band = (
            landmark_band_mm(start.prior.atlas, start.screening.clicks.indices) * start.screening.posterior.pose.scale
        )
    else:
        band = scale * LAPLACE_90 * surface.topology.smooth(findings.errors_mm, 1)
        if findings.general and volume is not None:
            # An organ may end anywhere within a thick slice. A prior's own band is calibrated on such slices already.
            edges = start.frame.axes @ volume.ijk_to_ras[:3, volume.axes]
            thickness_mm = np.abs(surface.normals @ edges).max(axis=1) - volume.spacing_mm[volume.axes].min()
            band = np.hypot(band, 0.9 * thickness_mm.clip(0) / 2)
    return band * (1 - 0.9 * _nearness(surface, pins, 0.5 * surface.edge_mm))


def doubtful_vertices(surface: Mesh, band: Array, placed: Array, count: int) -> list[int]:
    """The middles of the widest patches of doubt, away from each other and from the points already `placed`."""
    reach_mm, found = 0.25 * radius(surface.points), list[int]()
    doubt = surface.topology.smooth(band, 12) * (1 - 0.9 * _nearness(surface, placed, reach_mm))
    for _ in range(count):
        found.append(int(doubt.argmax()))
        doubt = doubt * (1 - np.exp(-0.5 * (length(surface.points - surface.points[found[-1]]) / reach_mm) ** 2))
    return found


def _nearness(surface: Mesh, points: Array, reach_mm: float) -> Array | float:
    return np.exp(-0.5 * (KDTree(points).query(surface.points)[0] / reach_mm) ** 2) if len(points) else 0.0
