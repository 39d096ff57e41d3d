"""The linear Gaussian shape model: PCA, of the whole cohort or of a part of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.arrays import Array
from ..geometry.procrustes import align

# Templates are numbered coarse to fine, so this many leading vertices stand for a whole mesh.
MOST_ROWS = 500


@dataclass(frozen=True, eq=False)
class GaussianModel:
    """An `(N, d)` mean and `(r, N, d)` modes, whose coefficients are independent and standard normal."""

    mean: Array
    modes: Array

    @classmethod
    def spanning(cls, shapes: Array) -> "GaussianModel":
        """The distribution of `from_shapes` without its eigendecomposition: each shape's deviation is a mode."""
        mean = shapes.mean(axis=0)
        modes = shapes - mean
        modes /= np.sqrt(max(len(shapes) - 1, 1), dtype=modes.dtype)
        return cls(mean.astype(float), modes)

    @classmethod
    def from_shapes(cls, shapes: Array, gram: Array | None = None) -> "GaussianModel":
        """PCA of `(k, N, d)` aligned shapes: orthogonal modes, largest first.

        `gram` may give the shapes' inner products about any common origin.
        """
        count, rows = len(shapes), shapes.reshape(len(shapes), -1)
        mean = rows.mean(axis=0)
        rows = rows - mean
        gram = (rows @ rows.T).astype(float) if gram is None else gram
        centred = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
        values, vectors = np.linalg.eigh(centred)
        vectors = vectors[:, values > max(values[-1], 1e-6) * 1e-6][:, ::-1]
        modes = (vectors.T / np.sqrt(max(count - 1, 1))).astype(rows.dtype) @ rows
        return cls(mean.reshape(shapes.shape[1:]).astype(float), modes.reshape(-1, *shapes.shape[1:]))

    @cached_property
    def variances(self) -> Array:
        return np.einsum("rnd,rnd->r", self.modes, self.modes).astype(float)

    @cached_property
    def spread_mm(self) -> Array:
        """Each point's root mean square distance from its mean position."""
        return np.sqrt(np.einsum("rnd,rnd->n", self.modes, self.modes))

    def keeping(self, share: float) -> "GaussianModel":
        """The fewest leading modes that hold `share` of the variance."""
        count = np.searchsorted(np.cumsum(self.variances), share * self.variances.sum()) + 1
        return GaussianModel(self.mean, self.modes[:count])

    def shape(self, coefficients: Array) -> Array:
        """The shape at so many standard deviations along each of the leading modes."""
        coefficients = np.asarray(coefficients, self.modes.dtype)
        return self.mean + np.tensordot(coefficients, self.modes[: len(coefficients)], axes=1)

    def sample(self, rng: np.random.Generator) -> Array:
        return self.shape(rng.standard_normal(len(self.modes)))

    def coefficients(self, vertices: Array, weights: Array | None = None) -> Array:
        """The most probable coefficients for the first `len(vertices)` points, given in the model's frame.

        `weights` are their precisions in 1/mm². Without them the result is the plain projection.
        """
        count = len(vertices)
        root = np.sqrt(np.full(count, 1e6) if weights is None else weights)[:, None]
        modes = self.modes[:, :count].reshape(len(self.modes), vertices.size)
        modes = modes * np.repeat(root, vertices.shape[1]).astype(modes.dtype)
        offsets = ((vertices - self.mean[:count]) * root).ravel().astype(modes.dtype)
        return np.linalg.solve(modes @ modes.T + np.eye(len(modes)), modes @ offsets)

    def regularise(self, vertices: Array, weights: Array) -> Array:
        """The model's most probable shape, landmarks included, given `(n, d)` vertices in any pose."""
        pose, count = align(self.mean[: len(vertices)], vertices, weights), min(len(vertices), MOST_ROWS)
        shape = self.shape(self.coefficients(pose.inverse()(vertices[:count]), weights[:count] * len(weights) / count))
        return align(shape[: len(vertices)], vertices, weights)(shape)
