"""Real hippocampi: no difference where there is none, and a planted one where it was put. `-s` prints the figures."""

from dataclasses import replace

import numpy as np
import pytest
from dents import DENT_MM, dented_hippocampi
from scipy import stats

import ShapePriorLib as sp
from ShapePriorLib.evaluation.analysis.design import design_for
from ShapePriorLib.evaluation.analysis.permutation import permutation_test
from ShapePriorLib.evaluation.analysis.shapes import aligned, corresponded
from ShapePriorLib.evaluation.analysis.variables import Variable
from ShapePriorLib.geometry.arrays import dot, length
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.training.workspace import Workspace


@pytest.fixture(scope="module", params=["body_lateral", "head_superior"])
def dented(request, shared_data, tmp_path_factory):
    table, centres = dented_hippocampi(shared_data, tmp_path_factory.mktemp("dented"), request.param)
    return sp.analyse(table, "group"), centres


def test_a_dent_in_16_of_33_is_found_in_its_place(dented):
    analysis, centres = dented
    members, peak = analysis.members, np.abs(analysis.t).argmax()
    assert (len(members), sum(member.value for member in members)) == (33, 16)
    # How far each vertex usually lies from the ball's centre on those that are whole.
    gaps = np.mean([length(analysis.vertices[n] - centres[m.name]) for n, m in enumerate(members) if not m.value], 0)
    # The landmark is not the same vertex on everyone, so places are measured beyond the nearest one's.
    nearest, furthest = gaps.min(), gaps[analysis.significant].max()
    print(f"\n{analysis.summary()} From the centre: {gaps[peak]:.1f} mm ({nearest:.1f} to {furthest:.1f}).")
    assert analysis.p_corrected[peak] < 0.01 and analysis.difference_mm[peak] < -1.5
    assert analysis.difference_mm[analysis.significant].max() < 0
    assert gaps[peak] < nearest + DENT_MM / 2 and furthest < nearest + DENT_MM


def test_the_map_is_scipys_t_test_of_the_aligned_shapes(dented):
    analysis, _ = dented
    heights, second = dot(analysis.aligned, analysis.mean.normals), np.array([m.value == 1 for m in analysis.members])
    t = stats.ttest_ind(heights[second], heights[~second], equal_var=False).statistic

    def largest(a, b, axis):
        return np.abs(stats.ttest_ind(heights[a], heights[b], axis=-2, equal_var=False).statistic).max(axis=-1)

    samples, rng = (np.flatnonzero(second), np.flatnonzero(~second)), np.random.default_rng(1)
    null = stats.permutation_test(samples, largest, n_resamples=2000, batch=100, random_state=rng).null_distribution
    p = np.mean(null[:, None] >= np.abs(t), axis=0)
    print(f"\nFrom scipy: t by {np.abs(analysis.t - t).max():.0e}, p by {np.abs(analysis.p_corrected - p).max():.3f}.")
    assert analysis.t == pytest.approx(t, abs=1e-9)
    assert analysis.p_corrected == pytest.approx(p, abs=0.04)


def test_one_random_grouping_in_twenty_gives_a_finding(shared_data):
    cases = [replace(case, landmarks=None) for case in read_cohort(shared_data / "hippocampus" / "cohort.csv")[:50]]
    shapes, rng, n_found = corresponded(cases, None, Workspace(None)), np.random.default_rng(0), 0
    points, subjects = aligned(shapes.meshes, keep_size=True), sorted({case.subject for case in shapes.cases})
    heights = dot(points, shapes.meshes[0].moved_to(points.mean(axis=0)).normals)
    assert len(subjects) < 0.8 * len(shapes.cases)
    for _ in range(200):
        groups = dict(zip(subjects, rng.permutation(len(subjects)) % 2.0, strict=True))
        variable = Variable("group", {case.name: groups[case.subject] for case in cases}, ("a", "b"))
        n_found += permutation_test(design_for(shapes.cases, variable, [], None)[0], heights, 999, rng).p.min() < 0.05
    print(f"\n{n_found} of 200 groupings of {len(shapes.cases)} cases of {len(subjects)} subjects.")
    assert 0.02 <= n_found / 200 <= 0.08
