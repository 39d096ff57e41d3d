"""The statistics are scipy's, and a subject counts once however often it was scanned."""

import numpy as np
import pytest
from scipy import stats

from ShapePriorLib.evaluation.analysis.permutation import Design, permutation_test


def run(measures, values, subjects=None, covariates=(), within=False, count=9999, seed=0):
    subjects = np.arange(len(values)) if subjects is None else subjects
    design = Design(subjects, np.array(values, float), np.reshape(covariates, (-1, len(values))).T, within)
    return permutation_test(design, measures, count, np.random.default_rng(seed))


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def corrected(t, largest):
    return np.mean(largest[:, None] >= np.abs(t) - 1e-9, axis=0)


@pytest.mark.parametrize("groups", [[0, 1] * 5, [1, 0, 0, 1, 0, 0, 0, 1, 0, 1], [1, 1, 0, 1, 0, 1, 1, 0, 1, 1]])
def test_two_groups_give_welchs_t_and_scipys_exact_p(groups):
    second = np.array(groups, bool)
    measures = noise(10, 12) + np.outer(second, np.linspace(0, 3, 12))
    found, t = run(measures, groups), stats.ttest_ind(measures[second], measures[~second], equal_var=False).statistic

    def largest(a, b, axis):
        return np.abs(stats.ttest_ind(measures[a], measures[b], axis=-2, equal_var=False).statistic).max(axis=-1)

    null = stats.permutation_test((np.flatnonzero(second), np.flatnonzero(~second)), largest).null_distribution
    assert found.is_exact and found.n_permutations == len(null)
    assert found.effect == pytest.approx(measures[second].mean(axis=0) - measures[~second].mean(axis=0))
    assert found.t == pytest.approx(t, abs=1e-10)
    assert found.p == pytest.approx(corrected(t, null), abs=1e-12)


def test_a_small_group_that_only_varies_more_seldom_seems_to_differ():
    groups = np.arange(40) < 10
    found = [run(noise(40, 30, seed=seed) * (1 + 0.5 * groups[:, None]), groups, count=200) for seed in range(100)]
    assert np.mean([one.p.min() < 0.05 for one in found]) < 0.12


def test_pairs_give_the_paired_t_and_scipys_exact_p():
    before = 10 * noise(8, 12)
    change = noise(8, 12, seed=2) + np.linspace(0, 2, 12)
    found = run(np.vstack([before, before + change]), [0] * 8 + [1] * 8, np.tile(np.arange(8), 2), within=True)
    t = stats.ttest_rel(before + change, before).statistic

    def largest(signs, axis):
        return np.abs(stats.ttest_1samp(signs[..., None] * change, 0, axis=-2).statistic).max(axis=-1)

    null = stats.permutation_test((np.ones(8),), largest, permutation_type="samples").null_distribution
    assert found.effect == pytest.approx(change.mean(axis=0))
    assert found.t == pytest.approx(t, abs=1e-10)
    assert found.p == pytest.approx(corrected(t, null), abs=1e-12)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_quantity_gives_scipys_regression_in_any_unit(unit):
    ages = unit * (60 + 10 * noise(40, seed=3))
    measures = noise(40, 1) + 0.03 * ages[:, None] / unit
    found, line = run(measures, ages), stats.linregress(ages, measures[:, 0])
    assert found.effect[0] == pytest.approx(line.slope)
    assert found.t[0] == pytest.approx(line.slope / line.stderr)
    assert found.p[0] == pytest.approx(line.pvalue, abs=0.01)


def test_covariates_give_freedman_and_lanes_test_as_the_book_writes_it():
    groups, ages, measures = np.arange(20) % 2, noise(20, seed=4), noise(20, 5)
    measures += np.outer(ages, [2, 0, 1, 0, 0]) + np.outer(groups, [0, 1, 1.5, 0, 0.5])
    model = np.column_stack([groups, np.ones(20), ages])

    def t_of(values):
        solver = np.linalg.pinv(model)
        squares = (values - model @ solver @ values) ** 2 / (1 - np.diag(model @ solver))[:, None]
        return solver[0] @ values / np.sqrt(solver[0] ** 2 @ squares)

    fitted, rng = model[:, 1:] @ np.linalg.lstsq(model[:, 1:], measures)[0], np.random.default_rng(5)
    null = np.array([np.abs(t_of(fitted + rng.permutation(measures - fitted))).max() for _ in range(3000)])
    found = run(measures, groups, covariates=ages)
    assert found.effect == pytest.approx(np.linalg.lstsq(model, measures)[0][0])
    assert found.t == pytest.approx(t_of(measures))
    assert found.p == pytest.approx(corrected(found.t, null), abs=0.03)


def test_scanning_subjects_again_adds_no_evidence():
    measures, groups, again = noise(16, 30), np.arange(16) % 2, np.r_[:16, 1, 1, 1, 2, 5, 5]
    once, repeated = run(measures, groups), run(measures[again], groups[again], again)
    assert repeated.t == pytest.approx(once.t)
    assert repeated.p == pytest.approx(once.p)


@pytest.mark.parametrize("within", [False, True])
@pytest.mark.parametrize("by_scan", [False, True])
def test_chance_findings_stay_near_one_in_twenty_with_repeats_and_a_confounder(within, by_scan):
    rng, n_found = np.random.default_rng(0), 0
    for seed in range(300):
        subjects = np.repeat(np.arange(24), rng.integers(1, 5, 24))
        visits = np.concatenate([np.arange(count) for count in np.bincount(subjects)])
        values = (visits if by_scan else visits > 0) if within else rng.integers(0, 2, 24)[subjects]
        values = values ^ (rng.random(len(subjects)) < 0.1 * by_scan)
        confounder = values + rng.standard_normal(len(subjects))
        measures = 3 * rng.standard_normal((24, 20))[subjects] + rng.standard_normal((len(subjects), 20))
        found = run(measures + 2 * confounder[:, None], values, subjects, confounder, within, 199, seed)
        n_found += found.p.min() <= 0.05
    assert 0.015 <= n_found / 300 <= 0.08


def test_measures_that_never_vary_are_no_finding():
    found = run(np.ones((10, 3)) + 1e-9 * np.outer(np.arange(10) % 2, [0, 1, 1]), np.arange(10) % 2)
    assert np.abs(found.t).max() < 0.01
