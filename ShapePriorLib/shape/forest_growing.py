"""Growing a ShapeForest (section 3.3 of its paper)."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, unit
from ..geometry.procrustes import align
from .forest import Forest, features


@dataclass(frozen=True)
class ForestSettings:
    """The paper's defaults. It gives no number of thresholds and no leaf size."""

    n_trees: int = 100
    depth: int = 20
    sample_share: float = 0.3
    n_thresholds: int = 8
    smallest_leaf: int = 3


def grow_forest(shapes: Array, n_landmarks: int, settings: ForestSettings, rng: np.random.Generator) -> Forest:
    """A forest for `(k, n + m, d)` aligned shapes, whose last `n_landmarks` points are the landmarks."""
    landmarks = shapes[:, -n_landmarks:].astype(float)
    landmarks = np.array([align(points, landmarks.mean(axis=0))(points) for points in landmarks], np.float32)
    planes = unit(rng.standard_normal(landmarks.shape[1:]))
    values = features(landmarks, planes).T.astype(np.float32)
    rows = (shapes - shapes.mean(axis=0))[:, :-n_landmarks].reshape(len(shapes), -1)
    gram = rows @ rows.T
    gram = (gram / max(float(np.diag(gram).mean()), 1e-12)).astype(np.float32)

    size = min(len(shapes), max(round(settings.sample_share * len(shapes)), 4 * settings.smallest_leaf))
    members = np.concatenate([rng.choice(len(shapes), size, replace=False) for _ in range(settings.n_trees)])
    waiting = deque((tree * size, (tree + 1) * size, 0) for tree in range(settings.n_trees))
    nodes: list[tuple[int, int, int, int, float]] = []
    while waiting:
        start, stop, depth = waiting.popleft()
        here = members[start:stop]
        may_split = depth < settings.depth and len(here) >= 2 * settings.smallest_leaf
        split = _best_split(values[:, here], gram[here][:, here], settings) if may_split else None
        if split is None:
            nodes.append((start, stop, 0, 0, 0.0))
            continue
        goes_left = values[split[0], here] <= split[1]
        members[start:stop] = np.r_[here[goes_left], here[~goes_left]]
        nodes.append((start, stop, len(nodes) + len(waiting) + 1, *split))
        middle = start + int(goes_left.sum())
        waiting.extend([(start, middle, depth + 1), (middle, stop, depth + 1)])
    start_, stop_, left, feature = np.array([node[:4] for node in nodes], np.int32).T
    threshold = np.array([node[4] for node in nodes])
    return Forest(
        landmarks, planes, members.astype(np.int32), start_, stop_, left, feature, threshold, settings.n_trees
    )


def split_gains(gram: Array, goes_left: Array, floor: float = 1e-3) -> Array:
    """Equation 7 for `(c, v)` candidate splits of `v` shapes with the given inner products.

    δ(s) is read as ‖s − s̄‖² + floor, and comes from the Gram matrix, so the cost does not grow with the mesh.
    """
    gram = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    left = goes_left.astype(gram.dtype)
    n_left = left.sum(axis=1, keepdims=True)
    n_right = len(gram) - n_left
    # About the parent's mean, the right child's sum of shapes is minus the left child's.
    share = left * (1 / n_left + 1 / n_right) - 1 / n_right
    products = left @ gram
    squared_sum = np.einsum("cv,cv->c", products, left)[:, None]
    own = np.diag(gram) + gram.dtype.type(floor)
    deviations = (share * squared_sum - 2 * products) * share + own
    return np.log(own).sum() - np.log(np.maximum(deviations, floor / 2, out=deviations), out=deviations).sum(axis=1)


def _best_split(values: Array, gram: Array, settings: ForestSettings) -> tuple[int, float] | None:
    """Equation 8, over equally spaced thresholds of `(features, v)` values."""
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    steps = np.arange(1, settings.n_thresholds + 1, dtype=np.float32) / (settings.n_thresholds + 1)
    thresholds = low + (high - low) * steps
    goes_left = (values[:, None] <= thresholds[..., None]).reshape(-1, len(gram))
    n_left = goes_left.sum(axis=1)
    allowed = np.flatnonzero(np.minimum(n_left, len(gram) - n_left) >= settings.smallest_leaf)
    if not len(allowed):
        return None
    gains = split_gains(gram, goes_left[allowed])
    best = allowed[gains.argmax()]
    return (int(best // settings.n_thresholds), float(thresholds.flat[best])) if gains.max() > 0 else None
