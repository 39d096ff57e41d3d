"""What each method makes of one fit's landmarks and surface, whichever method the fit itself used."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..fitting.correct import revise
from ..fitting.fit import Fit
from ..fitting.initialise import initialise
from ..fitting.refine import refine
from ..fitting.step import MOST_STEPS
from ..geometry.arrays import Array, length
from ..geometry.mesh import Mesh
from ..geometry.procrustes import align
from ..shape.shapeforest import Selection, select, select_for_surface
from ..shape.ssc import compose_landmarks, compose_mesh
from ..steps import Steps

# The radius of the patch that shows a landmark's error term, as a share of the organ's.
_PATCH = 0.2


@dataclass(frozen=True, eq=False)
class SparseAccount:
    """Each training shape's weight, the error term's length at each vertex, and whether the input was the surface."""

    weights: Array
    errors_mm: Array
    of_surface: bool

    @property
    def contributors(self) -> Array:
        """The shapes with a weight, heaviest first."""
        return np.argsort(-np.abs(self.weights), kind="stable")[: np.count_nonzero(self.weights)]


def in_atlas_frame(fit: Fit) -> Mesh:
    """The fit with the pose, size and side of the prior's own shapes."""
    points = fit.surface.points
    return fit.surface.moved_to(align(points, fit.prior.atlas.mean_mesh.points)(points))


def forest_selection(fit: Fit) -> Selection:
    """For the surface once the image has had its say. Before that, for the landmarks."""
    if fit.findings is None:
        return select(fit.prior.atlas, fit.start.screening.clicks)
    return select_for_surface(fit.prior.atlas, fit.surface.points, _precisions(fit))


def sparse_account(fit: Fit) -> SparseAccount:
    """SSC of the surface once the image has had its say. Before that, of every placed landmark."""
    atlas, points = fit.prior.atlas, fit.surface.points
    if fit.findings is not None:
        found = compose_mesh(atlas, points, _precisions(fit))
        return SparseAccount(found.weights, length(found.errors) / fit.start.unit_mm, True)
    clicks = fit.start.placed
    found = compose_landmarks(atlas, clicks)
    gaps = cdist(points, fit.shape[atlas.n_vertices + clicks.indices]) / fit.start.unit_mm
    patches = gaps - gaps.min(axis=0) < _PATCH * atlas.size_mm
    return SparseAccount(found.weights, (patches * length(found.errors)).max(axis=1) / fit.start.unit_mm, False)


def by_methods(fit: Fit, methods: Sequence[str]) -> Steps[dict[str, Fit]]:
    """The fit, and what the other methods make of its landmarks, side and corrections, refined if it is."""
    fits = {}
    for done, method in enumerate(methods):
        other = fit
        if method != fit.method:
            other = initialise(fit.landmarks, fit.prior, fit.volume, method, fit.side)
            for step in refine(other, fit.image_weight) if fit.finished else ():
                other = step
                yield (done + step.step / MOST_STEPS) / len(methods)
            other = revise(other, *fit.correction_points)
        fits[method] = other
        yield (done + 1) / len(methods)
    return fits


def _precisions(fit: Fit) -> Array:
    """Of a refined surface's vertices, as the shape model weighs them."""
    assert fit.findings is not None
    atlas = fit.prior.atlas
    variances = (fit.findings.errors_mm / fit.start.unit_mm) ** 2 + atlas.residual_mm**2
    return min(fit.calibration.weights.n_votes / atlas.n_vertices, 1) / variances
