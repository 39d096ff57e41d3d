"""Equation 6 of the SSC paper: min ‖y − Dx − e‖² + λ1‖x‖₁ + λ2‖e‖₁.

For a given x the best e soft-thresholds the residual, which leaves a Huber loss in x alone. Newton steps on that
loss are small lasso problems on a Gram matrix, solved exactly; the duality gap says when to stop.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from ..errors import require
from ..geometry.arrays import Array

_MOST_STEPS = 200


def solve_ssc(
    D: Array, y: Array, lambda1: float, lambda2: float, *, start: Array | None = None, tolerance: float = 1e-6
) -> tuple[Array, Array]:
    """The sparse weights x `(k,)` and sparse errors e `(n,)` for a dictionary D `(n, k)` and a shape y `(n,)`.

    The objective ends within `tolerance` of its minimum, relatively. An infinite `lambda2` gives equation 4.
    """
    D, y = np.asarray(D, float), np.asarray(y, float)
    require(D.ndim == 2 and y.shape == D.shape[:1], f"D must be (n, k) and y (n,), not {D.shape} and {y.shape}.")
    require(np.isfinite(D.sum()) and np.isfinite(y).all(), "D and y must hold finite numbers.")
    require(lambda1 >= 0 and lambda2 >= 0, f"The λs must not be negative, but are {lambda1} and {lambda2}.")
    return solve_for_atoms(np.ascontiguousarray(D.T), y, lambda1, lambda2, start, tolerance)


def solve_for_atoms(
    atoms: Array, y: Array, lambda1: float, lambda2: float, start: Array | None, tolerance: float
) -> tuple[Array, Array]:
    """`solve_ssc` for `atoms` = Dᵀ, unchecked. Single precision is twice as fast, and serves a loose tolerance."""
    penalty, knee, dtype = lambda1 / 2, lambda2 / 2, atoms.dtype
    x = np.zeros(len(atoms)) if start is None else np.array(start, float)
    residual = y - x.astype(dtype) @ atoms
    damping, previous = 1.0, np.inf
    for step in range(_MOST_STEPS):
        clipped = np.clip(residual, -knee, knee)
        pull = (atoms @ clipped.astype(dtype)).astype(float)
        objective = clipped @ (residual - clipped / 2) + penalty * np.abs(x).sum()
        dual = clipped * min(1.0, penalty / max(np.abs(pull).max(initial=0), 1e-300))
        if objective - dual @ (y - dual / 2) <= tolerance * objective or objective > previous * (1 - 1e-14):
            break
        previous = objective

        # Rows past the knee have no curvature. Lending them some, less each time, makes the early steps safe.
        size = np.abs(residual)
        curvature = np.ones(len(y))
        np.divide(damping * knee, size, out=curvature, where=size > knee)
        if step == 0 and start is None:
            curvature[:] = min(1.0, knee / max(0.05 * size.mean(), 1e-300))
        working = np.flatnonzero((x != 0) | (np.abs(pull) > 0.9 * penalty))
        rows = atoms[working]
        scaled = rows * np.sqrt(curvature, dtype=dtype)
        gram = (scaled @ scaled.T).astype(float, copy=False)
        # Rounding must not leave the matrix indefinite.
        gram.flat[:: len(gram) + 1] *= 1 + 100 * float(np.finfo(dtype).eps)
        direction = gram_lasso(gram, pull[working] + gram @ x[working], penalty, x[working]) - x[working]
        change = direction.astype(dtype) @ rows
        reach = _line_search(residual, change, knee, x[working], direction, penalty)
        x[working] += reach * direction
        residual = residual - reach * change
        damping = max(damping / 3, 1e-6) if reach > 0.5 else min(damping * 2, 1.0)
    return x, residual - np.clip(residual, -knee, knee)


def gram_lasso(gram: Array, target: Array, penalty: float, start: Array) -> Array:
    """min ½xᵀGx − targetᵀx + penalty‖x‖₁, by an active set that never lets the objective rise."""
    gram = gram + np.diag(np.diag(gram) * 1e-11 + 1e-300)
    x, signs, batch = start.copy(), np.sign(start), 8
    for _ in range(20 * len(x) + 20):
        active = np.flatnonzero(signs)
        if len(active):
            now, side = x[active], signs[active]
            block, linear = gram.take(active, axis=0).take(active, axis=1), target[active] - penalty * side
            goal = dposv(block, linear)[1]
            wrong = goal * side < 0
            if (wrong & (now == 0)).any():
                signs[active[wrong & (now == 0)]] = 0
                batch = batch if (signs[active] != 0)[now == 0].any() else max(batch // 4, 1)
                continue
            if wrong.any():
                # Dropping them all at once saves many solves, where it does not raise the objective.
                leap = np.where(wrong, 0, goal)
                if (leap - now) @ (block @ (leap + now) / 2 - linear) < 0:
                    x[active], signs[active[wrong]] = leap, 0
                    continue
                shares = np.full(len(now), np.inf)
                shares[wrong] = now[wrong] / (now - goal)[wrong]
                first = shares.argmin()
                x[active] = now + shares[first] * (goal - now)
                x[active[first]] = signs[active[first]] = 0
                continue
            x[active] = goal
        pull = target - gram @ x
        excess = np.abs(pull) - penalty * (1 + 1e-9) - 1e-12 * np.abs(target)
        excess[active] = 0
        joining = np.argsort(-excess)[:batch]
        joining = joining[excess[joining] > 0]
        if not len(joining):
            break
        signs[joining] = np.sign(pull[joining])
        batch = min(2 * batch, 32)
    return x


def _line_search(residual: Array, change: Array, knee: float, x: Array, direction: Array, penalty: float) -> float:
    """The whole step if it lowers the objective, else the longest halving of it that does."""

    def objective(reach: float) -> float:
        moved = residual - reach * change
        clipped = np.clip(moved, -knee, knee)
        return float(clipped @ (moved - clipped / 2) + penalty * np.abs(x + reach * direction).sum())

    before, reach = objective(0.0), 1.0
    while reach > 1e-9 and objective(reach) > before:
        reach /= 2
    return reach
