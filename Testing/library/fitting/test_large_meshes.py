"""Fits of a mesh so large that only some vertices vote. The scan is a noisy painting of one of the prior's spleens."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import ShapePriorLib as sp
from ShapePriorLib.boundary.network import Network
from ShapePriorLib.boundary.voters import N_SAMPLED
from ShapePriorLib.fitting.evidence import evidence_for
from ShapePriorLib.geometry.arrays import dot, length
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.geometry.rasterise import rasterise


@pytest.fixture(scope="module")
def case():
    prior, rng = sp.load_prior("spleen"), np.random.default_rng(0)
    shape, ijk_to_ras = prior.atlas.shapes[3], np.diag([2.0, 2, 2, 1])
    ijk_to_ras[:3, 3] = shape.mean(axis=0) - 100
    truth = rasterise(prior.atlas.mesh_of(shape), sp.Volume(np.zeros((100, 100, 100), np.uint8), ijk_to_ras))
    scan = truth.with_array(gaussian_filter(100.0 * truth.array, 0.7) + rng.normal(0, 8, truth.array.shape))
    clicks = shape[prior.atlas.n_vertices :] + rng.normal(0, 2, (6, 3))
    return sp.initialise(dict(zip(prior.protocol.landmark_names, clicks, strict=True)), prior, scan), truth


@pytest.fixture
def asked(monkeypatch):
    counts, run = [], Network.__call__
    monkeypatch.setattr(
        Network, "__call__", lambda self, rows, *more: counts.append(len(rows)) or run(self, rows, *more)
    )
    return counts


def test_a_sample_votes_much_as_all_vertices_do_and_a_detailed_part_more_so(case):
    fit = case[0]
    mesh, evidence = fit.surface, evidence_for(fit.start, fit.volume, False)
    part = length(mesh.points - mesh.points[0]) < 45
    every, sample, both = (
        dot(evidence(mesh, fit.start.hints, detailed).moves, mesh.normals) for detailed in (None, part & False, part)
    )
    assert np.abs(sample - every).mean() < 0.2 * np.abs(every).mean()
    assert np.abs(both - every)[part].mean() < 0.5 * np.abs(sample - every)[part].mean()


def test_a_lesion_in_the_detailed_part_does_not_change_what_counts_as_the_organs_intensity(case):
    fit = case[0]
    mesh, lesion = fit.surface, fit.volume.ball(fit.mesh.points[0], 40)
    evidence = evidence_for(fit.start, fit.volume.with_array(np.where(lesion, 40, fit.volume.array)), False)
    extractor, part = evidence.extractor, length(mesh.points - mesh.points[0]) < 45
    sample, both = (
        extractor(evidence.grids, mesh, fit.start.hints, extractor.layout.voters(detailed).vertices)[0]
        for detailed in (part & False, part)
    )
    assert len(both) > len(sample)
    np.testing.assert_allclose(both[:N_SAMPLED], sample, atol=1e-3)


def test_refinement_begins_with_a_sample_and_ends_with_every_vertex(case, asked):
    *_, fit = sp.refine(case[0])
    assert asked[0] == N_SAMPLED and asked[-1] == len(fit.surface.points)
    assert overlap(fit.mesh, case[1]).dice > 0.96


def test_a_correction_asks_few_vertices_beyond_its_reach(case, asked):
    *_, fit = sp.refine(case[0])
    asked.clear()
    corrected = sp.correct(fit, fit.start.frame.to_ras(fit.surface.points[0] + 3 * fit.surface.normals[0]))
    assert corrected.n_unmet == 0 and N_SAMPLED < min(asked) <= max(asked) < 0.75 * len(fit.surface.points)


def test_many_small_corrections_that_agree_move_the_surface_no_further_than_they_say(case):
    *_, fit = sp.refine(case[0])
    mesh = fit.surface
    corrected = sp.revise(fit, fit.start.frame.to_ras((mesh.points + 0.5 * mesh.normals)[:150]))
    assert dot(corrected.surface.points - mesh.points, mesh.normals).mean() == pytest.approx(0.5, abs=0.2)
