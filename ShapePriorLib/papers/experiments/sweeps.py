"""Error against the number of landmarks, the number of training cases and the clicks' error."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...fitting.methods import METHODS
from ...prior import Prior
from ...training.atlas import learn_atlas
from .parts import Part
from .probe import DISTANCE, Probe, Reading, refined

_COMPARED = ("pca", "shapeforest", "ssc")
_LANDMARK_COUNTS = (3, 4, 5, 6, 10, 14, 20)
_CASE_COUNTS = (5, 10, 20, 40, 80)


def landmark_counts(probe: Probe) -> Iterator[Reading]:
    """The protocol's landmarks come first, in a random order, and then the added ones."""
    placed = probe.placed
    own = placed[placed < probe.part.kept[0].landmarks.shape[0]]
    order = np.r_[probe.rng("order").permutation(own), placed[len(own) :]]
    for count in (count for count in _LANDMARK_COUNTS if count <= len(order)):
        points = probe.points.copy()
        points[order[count:]] = np.nan
        for name in _COMPARED:
            yield Reading(DISTANCE, str(count), name, probe.error_mm(probe.start(METHODS[name], points).shape))


def case_counts(probe: Probe) -> Iterator[Reading]:
    for condition, prior in _smaller_priors(probe.part).items():
        for name in _COMPARED:
            fit = probe.start(METHODS[name], prior=prior)
            yield Reading(DISTANCE, condition, name, probe.distance_mm(fit.surface))


def click_errors(probe: Probe) -> Iterator[Reading]:
    """The prior goes on expecting the usual error."""
    one, recipe, on_surface = probe.specimen, probe.part.recipe, probe.part.prior.atlas.click_model.on_surface
    conditions = {
        "exact": one.landmarks,
        "usual": probe.points,
        "not snapped": recipe.click(one.landmarks, one.surface, probe.rng("error"), False),
        "doubled": recipe.times(2).click(one.landmarks, one.surface, probe.rng("error"), on_surface),
        "doubled, not snapped": recipe.times(2).click(one.landmarks, one.surface, probe.rng("error"), False),
    }
    for condition, points in conditions.items():
        for name in _COMPARED:
            start = probe.start(METHODS[name], points)
            yield Reading("Start (mm)", condition, name, probe.distance_mm(start.surface))
            if probe.scan is not None and name != "pca":
                yield Reading("Refined (mm)", condition, name, probe.distance_mm(refined(start, probe.scan).surface))


@lru_cache(maxsize=1)
def _smaller_priors(part: Part) -> dict[str, Prior]:
    """Priors of the first few training cases, with the subjects in a random order. The template is the fold's."""
    rng = np.random.default_rng(part.number)
    ranks = {one.case.subject: rng.random() for one in part.kept}
    cases = sorted(part.training_cases, key=lambda case: ranks[case.specimen.case.subject])
    subsets = {str(count): cases[:count] for count in _CASE_COUNTS if count < 0.9 * len(cases)} | {"all": cases}
    return {
        name: Prior(part.prior.protocol, part.prior.card, learn_atlas(subset, rng)) for name, subset in subsets.items()
    }
