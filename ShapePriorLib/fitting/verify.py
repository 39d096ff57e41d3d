"""Asking the boundary model whether a candidate is the organ."""

import numpy as np

from ..boundary.model import BoundaryModel
from ..detection.candidates import Candidate
from ..detection.lattice import shrink
from ..geometry.arrays import Array, length
from ..geometry.mesh import Mesh
from ..geometry.nearest import signed_distances
from ..geometry.volume import Volume
from ..prior import Prior
from ..shape.clicks import ClickModel
from ..steps import Steps, spanning
from .evidence import evidence_for
from .methods import METHODS
from .start import Start
from .step import advance

# The refinement steps to take. The first is repeated, as a candidate may start further off than clicks do.
_STEPS = (0, 0, 1, 2, 3)
_LEAST_SUPPORT, _HOPELESS_SUPPORT = 0.5, -2.0


def verify(candidate: Candidate, volume: Volume, prior: Prior, boundary: BoundaryModel) -> Steps[dict[str, Array]]:
    """The candidate's RAS landmarks after some refinement, or none if the boundary model does not know the organ."""
    atlas, frame, names = prior.atlas, candidate.view.frame, prior.protocol.landmark_names
    mesh, points = atlas.mesh_of(candidate.shape), frame.to_ras(candidate.shape)
    landmarks = dict(zip(names, points[atlas.n_vertices :], strict=True))
    start = Start.of(prior, METHODS["pca"], frame, landmarks, volume.has_spacing)
    fine_mm, coarse_mm = boundary.spacings_mm[[0, -1]] * start.unit_mm
    # Shrinking first keeps each pause short, however fine the scan is.
    crop = volume.cropped(volume.box_around(points, 7 * coarse_mm))
    crop = yield from spanning(shrink(crop, fine_mm, boundary.window), 0, 0.2)
    evidence = evidence_for(start, crop)
    for done, step in enumerate(_STEPS, 1):
        yield 0.2 + 0.8 * done / (len(_STEPS) + 1)
        # No marks: the boundary model would trust guessed landmarks as it trusts a person's.
        votes = evidence(mesh, np.empty((0, atlas.dimension)))
        support = votes.support or 0.0
        if done > 1 and support < _HOPELESS_SUPPORT:
            return {}
        yield 0.2 + 0.8 * done / (len(_STEPS) + 1)
        mesh, shape = advance(mesh, votes, start.inference.regularise, step, unit_mm=start.unit_mm)
    points = frame.to_ras(_landmarks_on(mesh, shape, atlas.click_model))
    sound = support >= _LEAST_SUPPORT and volume.contains(points).mean() >= 0.5
    return dict(zip(names, points, strict=True)) if sound else {}


def _landmarks_on(mesh: Mesh, shape: Array, click_model: ClickModel) -> Array:
    """The shape's landmarks, carried along to its refined mesh, and set on the surface where a click would be."""
    vertices, points = np.split(shape, [len(mesh.points)])
    points = points + (mesh.points - vertices)[length(points[:, None] - vertices).argmin(axis=1)]
    above, normals = signed_distances(mesh, points)
    return points + (click_model.on_surface * (click_model.height_mm - above))[:, None] * normals
