import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

import ShapePriorLib as sp


def problem(seed, rows, atoms):
    """Correlated atoms, as shapes are, and a mix of three with some gross errors."""
    rng = np.random.default_rng(seed)
    D = 5 * rng.standard_normal((rows, 1)) + rng.standard_normal((rows, atoms))
    y = D[:, :3] @ [0.5, 0.3, 0.2] + 0.1 * rng.standard_normal(rows)
    y[: rows // 10] += 20
    return D, y


def objective(D, y, x, e, lambda1, lambda2):
    return np.sum((y - D @ x - e) ** 2) + lambda1 * np.abs(x).sum() + lambda2 * np.abs(e).sum()


def lasso(A, y, penalty):
    return Lasso(penalty / (2 * len(y)), fit_intercept=False, tol=1e-11, max_iter=500_000).fit(A, y).coef_


@pytest.mark.parametrize(("rows", "atoms"), [(150, 30), (18, 60)])
@pytest.mark.parametrize(("lambda1", "lambda2"), [(50, 1), (5, 0.2), (1, 10)])
def test_the_solver_agrees_with_lasso_on_the_stacked_matrix(rows, atoms, lambda1, lambda2):
    D, y = problem(0, rows, atoms)
    both = lasso(np.hstack([D, lambda1 / lambda2 * np.eye(rows)]), y, lambda1)
    expected = both[:atoms], both[atoms:] * lambda1 / lambda2
    x, e = sp.solve_ssc(D, y, lambda1, lambda2)
    assert objective(D, y, x, e, lambda1, lambda2) == pytest.approx(objective(D, y, *expected, lambda1, lambda2), 1e-5)
    np.testing.assert_allclose(D @ x + e, D @ expected[0] + expected[1], atol=0.03)


def test_without_an_error_term_it_is_the_lasso():
    D, y = problem(1, 80, 20)
    x, e = sp.solve_ssc(D, y, 30, np.inf)
    np.testing.assert_allclose(x, lasso(D, y, 30), atol=1e-4)
    assert not e.any()


@given(st.integers(0, 10_000), st.integers(3, 60), st.integers(3, 40), st.floats(0.1, 300), st.floats(0.05, 30))
def test_the_result_meets_the_conditions_for_a_minimum(seed, rows, atoms, lambda1, lambda2):
    D, y = problem(seed, rows, atoms)
    x, e = sp.solve_ssc(D, y, lambda1, lambda2, tolerance=1e-10)
    slope = 2 * D.T @ (y - D @ x - e)
    assert np.abs(slope).max() <= lambda1 * 1.001
    np.testing.assert_allclose(slope[x != 0], lambda1 * np.sign(x[x != 0]), rtol=1e-3)


def test_gross_errors_go_to_the_error_term_and_leave_the_weights_alone():
    x, e = sp.solve_ssc(*problem(2, 300, 30), 5, 0.6)
    np.testing.assert_allclose(x[:3], [0.5, 0.3, 0.2], atol=0.05)
    assert set(np.flatnonzero(np.abs(e) > 1)) == set(range(30))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"y": np.ones(3)}, "must be"), ({"y": np.full(20, np.nan)}, "finite"), ({"lambda1": -1}, "negative")],
)
def test_bad_input_is_refused(change, cause):
    D, y = problem(0, 20, 5)
    with pytest.raises(sp.ShapePriorError, match=cause):
        sp.solve_ssc(**{"D": D, "y": y, "lambda1": 1, "lambda2": 1} | change)
