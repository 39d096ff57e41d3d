"""Trying a prior on a case that it has not seen."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..fitting.fit import Fit
from ..geometry.arrays import Array, length, radius
from ..geometry.mesh import Mesh
from ..geometry.nearest import closest_points
from ..geometry.overlap import mean_boundary_distance, overlap
from ..geometry.rasterise import rasterise
from ..geometry.volume import Volume
from ..io.landmarks import read_landmarks
from ..io.segmentations import read_segmentation
from ..io.volumes import read_volume
from ..prior import Prior
from .cohort.specimens import Specimen


@dataclass(frozen=True, eq=False)
class Trial:
    """A held-out case: its scan if it has one, the RAS clicks to start from, and the reference mask on its own grid."""

    specimen: Specimen
    volume: Volume | None
    clicks: dict[str, Array]
    reference: Volume

    @classmethod
    def of(cls, specimen: Specimen, prior: Prior) -> "Trial":
        """The cohort's own clicks if it has them, else simulated ones."""
        case, atlas = specimen.case, prior.atlas
        if specimen.clicks is not None and case.clicks:
            clicks = read_landmarks(case.clicks)
        else:
            scale = radius(specimen.surface.points) / atlas.size_mm if prior.is_general else 1.0
            rng = np.random.default_rng(zlib.crc32(case.name.encode()))
            points = atlas.click_model.simulate(specimen.landmarks, specimen.surface, rng, scale)
            clicks = dict(zip(prior.protocol.landmark_names, specimen.frame.to_ras(points), strict=True))
        volume = read_volume(case.file("image")) if specimen.image else None
        return cls(specimen, volume, clicks, reference_mask(specimen))

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32((purpose + self.specimen.case.name).encode()))

    @cached_property
    def truth(self) -> Mesh:
        """The true surface in RAS."""
        return self.specimen.frame.mesh_to_ras(self.specimen.surface.bare())

    @property
    def radius_mm(self) -> float:
        return radius(self.truth.points)

    @cached_property
    def dark(self) -> float:
        """The intensity of the darkest tissue around the organ."""
        assert self.volume is not None
        return float(np.quantile(self.volume.array[self.volume.box_around(self.truth.points)][::2, ::2, ::2], 0.02))

    def with_hidden_ball(self, radii: float, filling: str, rng: np.random.Generator) -> Volume:
        """The scan with a ball on the true surface filled with its own "median", or with a "dark" value."""
        assert self.volume is not None
        ball = self.volume.ball(rng.choice(self.truth.points), radii * self.radius_mm)
        level = np.median(self.volume.array[ball]) if filling == "median" and ball.any() else self.dark
        return replace(self.volume, array=np.where(ball, np.float32(level), self.volume.array))

    def coverage(self, fit: Fit) -> float:
        """The share of the true surface that lies within the fit's band."""
        return float(np.mean(self.band_ratios(fit) <= 1))

    def dice(self, fit: Fit) -> float:
        return overlap(fit.mesh, self.reference).dice

    def distance_mm(self, fit: Fit) -> float:
        """The mean symmetric distance between boundary voxels, on the reference's grid."""
        return mean_boundary_distance(rasterise(fit.mesh, self.reference), self.reference)

    def band_ratios(self, fit: Fit, count: int = 500) -> Array:
        """At points spread evenly over the true surface: their distance from the fit, over its uncertainty there."""
        surface = self.specimen.surface.bare()
        areas = np.cumsum(surface.vertex_areas)
        points = self.specimen.frame.to_ras(
            surface.points[np.searchsorted(areas, (np.arange(count) + 0.5) / count * areas[-1])]
        )
        places = closest_points(fit.mesh, points)
        return length(places.of(fit.mesh.points) - points) / places.of(fit.uncertainty_mm)


def reference_mask(specimen: Specimen) -> Volume:
    """The case's mask as saved or, for a mesh, its interior on a fine grid."""
    source = read_segmentation(specimen.case.file("segmentation"), specimen.case.label)
    if isinstance(source, Volume):
        return source
    points, frame = specimen.surface.points, specimen.frame
    dimension, extent = points.shape[1], np.ptp(points, axis=0)
    step = extent.max() / (400 if dimension == 2 else 100)
    axes = np.vstack([frame.axes, np.cross(*frame.axes)]) if dimension == 2 else frame.axes
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3] = np.column_stack([step * axes.T, frame.to_ras(points.min(axis=0) - 0.2 * extent)])
    shape = (*np.ceil(1.4 * extent / step).astype(int), 1)[:3]
    return rasterise(frame.mesh_to_ras(specimen.surface), Volume(np.zeros(shape, np.uint8), ijk_to_ras))
