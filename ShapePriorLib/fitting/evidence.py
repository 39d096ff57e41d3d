"""Setting a boundary model to work on a scan."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from ..boundary.features import FeatureExtractor
from ..boundary.model import BoundaryModel, LearnedEvidence, general_spacings_mm, lacks_hounsfield_units
from ..boundary.votes import Hints
from ..geometry.arrays import Array, radius
from ..geometry.sampling import Grid, neighbourhood, pyramid
from ..geometry.volume import Volume
from ..io.prior_file import general_boundary
from ..prior import Prior
from .start import Start

# Each step and each correction asks again for the voxels around the latest start. Older ones are let go.
_latest: WeakKeyDictionary[Start, tuple[Volume, bool, LearnedEvidence]] = WeakKeyDictionary()


def boundary_of(prior: Prior, general: bool) -> BoundaryModel:
    if prior.boundary is None or (general and not prior.is_general):
        return general_boundary(prior.dimension)
    return prior.boundary


def evidence_for(start: Start, volume: Volume, general: bool) -> LearnedEvidence:
    """The prior's own network or the general one, on the voxels around the starting shape.

    The general one also takes over if the prior is for CT and the scan is not in Hounsfield units.
    """
    known = _latest.get(start)
    if known is None or known[0] is not volume or general not in (known[1], known[2].extractor.unit_mm is None):
        known = volume, general, _evidence(start, volume, boundary_of(start.prior, general))
        _latest.clear()
        _latest[start] = known
    return known[2]


def _evidence(start: Start, volume: Volume, boundary: BoundaryModel) -> LearnedEvidence:
    prior, organ = start.prior, boundary.organ
    mesh = prior.atlas.mesh_of(start.inference.shape)
    if organ is None:
        extractor = FeatureExtractor(prior.general_layout, general_spacings_mm(radius(mesh.points), volume), None, None)
    else:
        spacings_mm = organ.spacings_mm * start.unit_mm
        extractor = FeatureExtractor(prior.layout, spacings_mm, organ.window, start.unit_mm, organ.bounded)
    evidence = LearnedEvidence(boundary.network, extractor, _grids(start, volume, mesh.points, extractor))
    if lacks_hounsfield_units(evidence.grids[0].array, extractor.window):
        return _evidence(start, volume, general_boundary(prior.dimension))
    if prior.dimension == 3 or organ is None or organ.window:
        return evidence

    def likeness(one: LearnedEvidence) -> float:
        votes = one(mesh, Hints())
        return (votes.support or 0.0) - votes.foreign

    # Radiographs are stored with bone either white or black, and a PNG does not say which.
    inverted = replace(evidence, grids=[Grid(-grid.array, grid.model_to_index) for grid in evidence.grids])
    return max(evidence, inverted, key=likeness)


def _grids(start: Start, volume: Volume, points: Array, extractor: FeatureExtractor) -> list[Grid]:
    fine, coarse = extractor.spacings_mm[[0, -1]]
    scan = neighbourhood(
        volume, start.frame.to_ras(points), 7 * coarse + start.slack * radius(points), fine, extractor.window
    )
    return pyramid(scan, start.frame, extractor.spacings_mm)
