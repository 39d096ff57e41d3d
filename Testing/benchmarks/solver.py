"""SSC's equation 6 from a cold start, beside general lasso solvers."""

import warnings

import numpy as np
import skglm
from scipy import sparse
from skglm.datafits import Huber
from skglm.penalties import L1
from skglm.solvers import AndersonCD
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from timing import beside, median_time, timed

import ShapePriorLib as sp

LAMBDA1, LAMBDA2 = 50, 1


def problem(name, n_vertices, n_shapes):
    """Whole real shapes as atoms, and another one with noise and 5% gross errors."""
    shapes, rng = sp.load_prior(name).atlas.shapes[:, :n_vertices].astype(float), np.random.default_rng(7)
    y = shapes[-1] + 0.3 * rng.standard_normal(shapes[-1].shape)
    y[rng.permutation(n_vertices)[: n_vertices // 20]] += 10 * rng.standard_normal((n_vertices // 20, y.shape[1]))
    return shapes[:n_shapes].reshape(n_shapes, -1).T, y.ravel()


def objective(D, y, x):
    """With the best error term for these weights."""
    residual = y - D @ x
    kept = np.clip(residual, -LAMBDA2 / 2, LAMBDA2 / 2)
    return kept @ kept + LAMBDA1 * np.abs(x).sum() + LAMBDA2 * np.abs(residual - kept).sum()


def run(options, folder):
    work, (D, y) = "`solve_ssc`, 1,000 vertices, 200 shapes", problem("hippocampus", 1000, 200)
    ours, (x, _) = median_time(lambda: sp.solve_ssc(D, y, LAMBDA1, LAMBDA2, tolerance=1e-4), 9)
    best = objective(D, y, sp.solve_ssc(D, y, LAMBDA1, LAMBDA2, tolerance=1e-10)[0])
    stacked = sparse.hstack([sparse.csc_matrix(D), LAMBDA1 / LAMBDA2 * sparse.eye(len(y))], format="csc")
    alpha = LAMBDA1 / (2 * len(y))

    def excess(weights):
        return objective(D, y, weights[: D.shape[1]]) / best - 1

    assert excess(x) <= 1e-4
    # On whole shapes it does not meet its own tolerance in ten times as many sweeps.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs, model = timed(lambda: Lasso(alpha, fit_intercept=False, tol=1e-6, max_iter=20_000).fit(stacked, y))
    yield beside(work, ours, "scikit-learn Lasso" + ", unconverged" * bool(excess(model.coef_) > 1e-4), theirs)

    def huber(tolerance):
        solver = AndersonCD(tol=tolerance, fit_intercept=False, max_iter=500)
        return skglm.GeneralizedLinearEstimator(Huber(LAMBDA2 / 2), L1(alpha), solver).fit(np.asfortranarray(D), y)

    huber(1e3)  # Compiles it.
    # The peer gets the loosest tolerance that reaches the objective.
    for tolerance in alpha * 10.0 ** -np.arange(0.5, 6, 0.5):
        theirs, model = timed(lambda: huber(tolerance))  # noqa: B023
        if excess(model.coef_) <= 1e-4:
            break
    yield beside("The same", ours, "skglm", theirs)
