"""One held-out case, and the ways to fit and score it."""

import zlib
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...fitting.fit import Fit
from ...fitting.initialise import fit_of
from ...fitting.refine import refine
from ...fitting.start import Start
from ...geometry.arrays import Array, length
from ...geometry.mesh import Mesh
from ...geometry.nearest import closest_points
from ...geometry.volume import Volume
from ...io.volumes import read_volume
from ...prior import Prior
from ...shape.clicks import Clicks
from ...shape.inference import Method
from ...shape.outliers import screen
from ...training.cohort.specimens import Specimen
from ..baselines.edges import EdgeEvidence
from .parts import Part

DISTANCE = "Surface error (mm)"
_N_SAMPLES = 300


class Reading(NamedTuple):
    measure: str
    condition: str
    method: str
    value: float


@dataclass(frozen=True, eq=False)
class Probe:
    """Points are in the specimen's frame, so the side of a paired organ is given."""

    part: Part
    specimen: Specimen

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(f"{self.specimen.case.name} {purpose}".encode()))

    @cached_property
    def points(self) -> Array:
        """The `(m, d)` clicks, with NaN for a missing one: the cohort's own if it has them, else simulated."""
        one, on_surface = self.specimen, self.part.prior.atlas.click_model.on_surface
        if one.clicks is not None and np.isfinite(one.clicks).all(axis=1).sum() >= 3:
            return one.clicks
        return self.part.recipe.click(one.landmarks, one.surface, self.rng("clicks"), on_surface)

    @property
    def placed(self) -> Array:
        """The numbers of the landmarks that have a click."""
        return np.flatnonzero(np.isfinite(self.points).all(axis=1))

    @cached_property
    def clicks(self) -> Clicks:
        """The clicks that pass the screening."""
        return screen(self.part.prior.atlas, Clicks(self.placed, self.points[self.placed])).clicks

    @cached_property
    def scan(self) -> Volume | None:
        return read_volume(self.specimen.case.file("image")) if self.specimen.image else None

    def start(self, method: Method, points: Array | None = None, prior: Prior | None = None) -> Fit:
        """The fit to the clicks alone. None of the input checks applies, so that no method is spared a hard case."""
        prior, frame = prior or self.part.prior, self.specimen.frame
        named = zip(prior.protocol.landmark_names, frame.to_ras(self.points if points is None else points), strict=True)
        landmarks = {name: point for name, point in named if np.isfinite(point).all()}
        return fit_of(Start.of(prior, method, frame, landmarks), None, method.label, landmarks, None)

    def distance_mm(self, surface: Mesh) -> float:
        """The mean distance to a surface from points spread evenly over the true one."""
        return float(length(closest_points(surface, self._samples, 6).of(surface.points) - self._samples).mean())

    def error_mm(self, shape: Array) -> float:
        """`distance_mm` for a shape of the fold's prior."""
        return self.distance_mm(self.part.prior.atlas.mesh_of(shape))

    @cached_property
    def _samples(self) -> Array:
        surface = self.specimen.surface
        areas = np.cumsum(surface.vertex_areas)
        return surface.points[np.searchsorted(areas, np.arange(_N_SAMPLES) * 0.6180339887 % 1 * areas[-1])]


def refined(fit: Fit, scan: Volume, image_weight: float = 0.5, by_edges: bool = False) -> Fit:
    """By the boundary network, or else by the SSC paper's plain edges."""
    evidence = EdgeEvidence.around(fit.surface, fit.start.frame, scan) if by_edges else None
    return deque(refine(replace(fit, volume=scan), image_weight, evidence), maxlen=1)[0]
