"""Similarity transforms and Procrustes alignment. Nothing here reflects."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, radius


@dataclass(frozen=True, eq=False)
class Similarity:
    """Rotate, scale, then translate."""

    rotation: Array
    scale: float
    translation: Array

    def __call__(self, points: Array) -> Array:
        return points @ (self.scale * self.rotation.T) + self.translation

    def inverse(self) -> "Similarity":
        return Similarity(self.rotation.T, 1 / self.scale, -(self.translation @ self.rotation) / self.scale)


def nearest_rotation(matrix: Array) -> Array:
    """The proper rotation closest to a square matrix."""
    left, _, right = np.linalg.svd(matrix)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return left @ right


def align(source: Array, target: Array, weights: Array | None = None) -> Similarity:
    """The similarity that best takes `(n, d)` source points onto target points.

    The scale is the ratio of the two spreads, which makes aligning either way round the same transform; least
    squares would shrink a source that fits badly.
    """
    shares = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    source_centre, target_centre = shares @ source, shares @ target
    source, target = source - source_centre, target - target_centre
    weighted_source, weighted_target = source * shares[:, None], target * shares[:, None]
    rotation = nearest_rotation(weighted_target.T @ source)
    scale = float(np.sqrt(np.vdot(weighted_target, target) / max(np.vdot(weighted_source, source), 1e-24)))
    return Similarity(rotation, scale, target_centre - scale * rotation @ source_centre)


def procrustes_distances(shapes: Array, target: Array) -> Array:
    """For `(k, n, d)` shapes, how far `align` leaves each from the `(n, d)` target, as a share of its radius."""
    shapes, target = shapes - shapes.mean(axis=1, keepdims=True), target - target.mean(axis=0)
    products = target.T @ shapes
    values = np.linalg.svd(products, compute_uv=False)
    values[:, -1] *= np.sign(np.linalg.det(products))
    sizes = np.sqrt(np.einsum("knd,knd->k", shapes, shapes) * np.vdot(target, target))
    return np.sqrt(np.maximum(2 - 2 * values.sum(axis=1) / sizes, 0))


def generalised_procrustes(shapes: Array) -> list[Similarity]:
    """For `(k, n, d)` shapes, the transforms that bring each into one common frame.

    That frame is centred, and has the cohort's mean size and mean orientation: its unit is the millimetre and its
    axes are the patient's.
    """
    size = np.exp(np.mean([np.log(radius(shape)) for shape in shapes]))
    mean = shapes[0]
    for _ in range(4):
        mean = (mean - mean.mean(axis=0)) * size / radius(mean)
        transforms = [align(shape, mean) for shape in shapes]
        upright = nearest_rotation(np.mean([transform.rotation for transform in transforms], axis=0))
        mean = sum(transform(shape) for transform, shape in zip(transforms, shapes, strict=True)) @ upright
    return transforms


def rotation_generators(dimension: int) -> Array:
    """The `(1, 2, 2)` or `(3, 3, 3)` antisymmetric matrices that span small rotations."""
    eye = np.eye(dimension)
    pairs = [(a, b) for a in range(dimension) for b in range(a)]
    return np.array([np.outer(eye[a], eye[b]) - np.outer(eye[b], eye[a]) for a, b in pairs])


def random_rotation(dimension: int, spread: float, rng: np.random.Generator) -> Array:
    """A rotation of about `spread` radians about each axis; nearly uniform for a large spread."""
    return nearest_rotation(np.eye(dimension) + np.sqrt(2) * spread * rng.standard_normal((dimension, dimension)))
