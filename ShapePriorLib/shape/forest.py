"""ShapeForest's trees, and their vote for the shapes that resemble a set of landmarks (section 3.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, check_array, dot, length
from ..geometry.procrustes import align


def features(landmarks: Array, planes: Array) -> Array:
    """Equations 3 and 4 for `(..., m, d)` aligned landmarks: all distances, then each one's height over its plane."""
    first, second = np.triu_indices(len(planes), 1)
    distances = length(landmarks[..., first, :] - landmarks[..., second, :])
    return np.concatenate([distances, dot(landmarks, planes)], axis=-1)


@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes in one table; tree `t` has node `t` as its root, and a child comes after its parent.

    `landmarks` are the `(k, m, d)` training landmarks, aligned to their mean. `planes` are `(m, d)` normals; a
    plane's offset would only shift the thresholds. A node holds the shapes `members[start:stop]`. It sends
    `feature <= threshold` to node `left` and the rest to `left + 1`; a leaf has `left == 0`.
    """

    landmarks: Array
    planes: Array
    members: Array
    start: Array
    stop: Array
    left: Array
    feature: Array
    threshold: Array
    n_trees: int

    def __post_init__(self) -> None:
        check_array("forest landmarks", self.landmarks, (None, None, None))
        check_array("planes", self.planes, self.landmarks.shape[1:])
        check_array("members", self.members, (None,), below=len(self.landmarks))
        check_array("threshold", self.threshold, (None,))
        nodes, count = self.threshold.shape, len(self.planes)
        check_array("start", self.start, nodes, below=len(self.members))
        check_array("stop", self.stop, nodes, below=len(self.members) + 1)
        check_array("left", self.left, nodes, below=max(nodes[0] - 1, 1))
        check_array("feature", self.feature, nodes, below=count * (count + 1) // 2)
        ordered = ((self.left == 0) | (self.left > np.arange(nodes[0]))).all() and (self.start < self.stop).all()
        require(ordered and 0 < self.n_trees <= nodes[0], "The forest's nodes do not form trees.")
        require((self.stop - self.start).max() <= len(self.landmarks), "A node holds more shapes than there are.")

    def check_fits(self, landmarks: Array) -> None:
        require(self.landmarks.shape == landmarks.shape, "The forest was not grown on this prior's shapes.")

    @cached_property
    def _running_landmarks(self) -> Array:
        rows = self.landmarks.reshape(len(self.landmarks), -1)[self.members]
        return np.vstack([np.zeros(rows.shape[1]), np.cumsum(rows, axis=0, dtype=float)])

    def aligned(self, landmarks: Array) -> Array:
        """`(m, d)` landmarks in the frame that the features are computed in."""
        return align(landmarks, self.landmarks.mean(axis=0))(landmarks)

    def votes(self, landmarks: Array, climb_above_mm: float | None = 0.0) -> Array:
        """The shape-frequency histogram for `(m, d)` aligned landmarks.

        Shape selection optimisation leaves a node for its parent while the node's mean landmarks are further from
        the query than the parent's by `climb_above_mm` or more. None switches it off.
        """
        values = features(landmarks, self.planes)
        path = [np.arange(self.n_trees)]
        while (left := self.left[path[-1]]).any():
            node = path[-1]
            path.append(np.where(left > 0, left + (values[self.feature[node]] > self.threshold[node]), node))
        chosen = path[-1] if climb_above_mm is None else self._climb(np.array(path), landmarks, climb_above_mm)
        sizes = self.stop[chosen] - self.start[chosen]
        places = np.arange(sizes.sum()) + np.repeat(self.start[chosen] - np.cumsum(sizes) + sizes, sizes)
        return np.bincount(self.members[places], minlength=len(self.landmarks))

    def _climb(self, path: Array, landmarks: Array, threshold_mm: float) -> Array:
        start, stop = self.start[path], self.stop[path]
        means = (self._running_landmarks[stop] - self._running_landmarks[start]) / (stop - start)[..., None]
        gaps = length(means - landmarks.ravel()) / np.sqrt(len(landmarks))
        stays = np.ones(path.shape, bool)
        stays[1:] = (np.diff(gaps, axis=0) < threshold_mm) & (path[1:] != path[:-1])
        deepest = len(path) - 1 - stays[::-1].argmax(axis=0)
        return path[deepest, np.arange(self.n_trees)]
