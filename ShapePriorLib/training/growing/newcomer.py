"""Opening a case that is to join a prior, and putting the prior's mesh and landmarks on it."""

from dataclasses import replace

import numpy as np

from ...boundary.model import lacks_hounsfield_units
from ...errors import ShapePriorError, require
from ...fitting.from_mask import fit_mask
from ...fitting.segment import segment
from ...geometry.arrays import radius
from ...geometry.overlap import overlap
from ...io.cohort import Case
from ...io.volumes import read_volume
from ...prior import Prior, Protocol
from ..cohort.extremes import extreme_landmarks
from ..cohort.side_names import side_named_by
from ..cohort.specimens import Specimen, open_case
from ..correspondence.corresponded import Corresponded, correspond
from ..correspondence.registration import Template
from ..correspondence.resolution import vertex_count
from ..trials import Trial, reference_mask
from .copies import extremes_of

_LEAST_MATCH, _MOST_SIZE_RATIO = 0.75, 3.0


def first_case(prior: Prior, case: Case, rng: np.random.Generator) -> tuple[Corresponded, Protocol]:
    """A case with a mesh made for it, and the protocol of the new prior. A case of one side makes a paired prior."""
    protocol = replace(prior.protocol, side=case.side, paired=case.side is not None)
    specimen = _opened(prior, replace(case, landmarks=None), protocol)
    protocol = replace(protocol, landmarks=extreme_landmarks(prior.dimension, case.side))
    return _checked(correspond([specimen], rng, vertex_count([specimen]))[0]), protocol


def next_case(prior: Prior, case: Case) -> Corresponded:
    """Landmarks that are neither given nor extreme points are found by fitting the prior to the mask."""
    protocol, atlas = prior.protocol, prior.atlas
    require(
        protocol.paired or protocol.side is None or case.side in (None, protocol.side),
        f"The {protocol.name} prior is of the {protocol.side} side alone, and this case is of the {case.side}.",
    )
    case = replace(case, side=case.side or side_named_by(case))
    specimen = _opened(prior, case, protocol)
    ratio = radius(specimen.surface.points) / atlas.size_mm
    require(
        1 / _MOST_SIZE_RATIO < ratio < _MOST_SIZE_RATIO,
        f"It is {ratio:.2g} times the size of the prior's {protocol.name}. Check its spacing and its label.",
    )
    fit = None
    if protocol.paired and case.side is None:
        fit = fit_mask(reference_mask(specimen), prior)
        require(not fit.side_doubtful, "Its shape does not tell which side it is of. Give --side.")
        specimen = _opened(prior, replace(case, side=fit.side), protocol)
    if case.landmarks is None and (extremes := extremes_of(prior)) is not None:
        specimen = replace(specimen, landmarks=specimen.landmarks[np.argsort(extremes)])
    elif case.landmarks is None:
        require(not len(atlas.topology.rim), "An open surface does not show where its landmarks are. Give --landmarks.")
        fit = fit or fit_mask(reference_mask(specimen), prior, side=specimen.case.side if protocol.paired else None)
        points = specimen.frame.to_model(np.array([fit.landmarks[name] for name in protocol.landmark_names]))
        snapped = atlas.click_model.snap(points, specimen.surface, atlas.click_model.height_mm)
        specimen = replace(specimen, landmarks=snapped)
    template = Template(atlas.mean_mesh, atlas.mean_landmarks)
    return _checked(Corresponded(specimen, template.register(specimen.surface.bare(), specimen.landmarks)))


def predicted_dice(prior: Prior, specimen: Specimen) -> float:
    """How well a prior segments the case from simulated clicks, or 0 if it refuses them."""
    # Clicks are drawn by the case's name, which must have no say in a prior.
    trial = Trial.of(replace(specimen, case=replace(specimen.case, name="")), prior)
    side = specimen.case.side if prior.protocol.paired else None
    try:
        return round(trial.dice(segment(trial.volume, trial.clicks, prior, side=side)), 4)
    except ShapePriorError:
        return 0.0


def _opened(prior: Prior, case: Case, protocol: Protocol) -> Specimen:
    specimen, name = open_case(case, protocol), prior.protocol.name
    dimension = specimen.surface.dimension
    hint = f"Start from {'any' if dimension == 3 else 'any-2d'}." if prior.is_general else "Choose another prior."
    require(dimension == prior.dimension, f"It is {dimension}D, and the {name} prior is {prior.dimension}D. {hint}")
    if specimen.image is None:
        raise ShapePriorError(f"Its scan cannot be used: {specimen.notes[-1].partition(': ')[2]}")
    window = prior.boundary.window if prior.boundary else None
    require(
        window is None or not lacks_hounsfield_units(read_volume(case.file("image")).array, window),
        f"The {name} prior is for CT in Hounsfield units, and this scan is not. Start a prior for it from 'any'.",
    )
    return specimen


def _checked(case: Corresponded) -> Corresponded:
    dice = overlap(case.specimen.frame.mesh_to_ras(case.mesh), reference_mask(case.specimen)).dice
    require(
        dice >= _LEAST_MATCH,
        f"The prior's mesh matches it only at Dice {dice:.2f}. Check that it is one piece of the same organ.",
    )
    return case
