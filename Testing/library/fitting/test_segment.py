from dataclasses import replace

import pytest
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.geometry.overlap import overlap

METHODS = ["shapeforest", "ssc", "pca"]


@pytest.mark.parametrize("method", METHODS)
def test_refinement_improves_on_the_landmarks_and_finds_the_organ(prior, method):
    case = phantom(100, prior.dimension)
    start = sp.segment(None, case.landmarks, prior, method, refine=False)
    fit = sp.segment(case.volume, case.landmarks, prior, method)
    assert 0.85 < overlap(start.mesh, case.mask).dice < overlap(fit.mesh, case.mask).dice
    assert overlap(fit.mesh, case.mask).dice > 0.94
    assert fit.mesh.points.shape == (prior.atlas.n_vertices, 3)
    assert fit.finished and fit.outliers == ()


def test_a_prior_without_images_is_refined_by_the_general_network(prior):
    case, plain = phantom(100, prior.dimension), replace(prior, boundary=None)
    fits = [sp.segment(case.volume, case.landmarks, plain, refine=refine) for refine in (False, True)]
    before, after = (overlap(fit.mesh, case.mask).dice for fit in fits)
    assert after > max(before, 0.94)
