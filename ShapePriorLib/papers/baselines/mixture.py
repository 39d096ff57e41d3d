"""The Gaussian mixture that the ShapeForest paper compares with: one PCA for each k-means cluster of the landmarks."""

from weakref import WeakKeyDictionary

import numpy as np

from ...geometry.arrays import Array
from ...geometry.procrustes import procrustes_distances
from ...shape.atlas import Atlas
from ...shape.clicks import Clicks
from ...shape.gaussian import GaussianModel
from ...shape.inference import Inference, infer_with_model

_clusters: WeakKeyDictionary[Atlas, dict[int, list[Array]]] = WeakKeyDictionary()


def clusters(atlas: Atlas, n_components: int) -> list[Array]:
    """The numbers of each cluster's shapes. A small cohort gets fewer clusters than were asked for."""
    from scipy.cluster.vq import kmeans, vq  # Slow to import, and the default methods do without it.

    known = _clusters.setdefault(atlas, {})
    if n_components not in known:
        rows = atlas.forest.landmarks.reshape(len(atlas.shapes), -1).astype(float)
        labels = vq(rows, kmeans(rows, min(n_components, len(rows) // 2), seed=0)[0])[0]
        known[n_components] = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return known[n_components]


def component(atlas: Atlas, clicks: Clicks, n_components: int) -> GaussianModel:
    """The PCA of the cluster whose mean landmarks are nearest to the aligned clicks."""
    groups = clusters(atlas, n_components)
    means = np.array([atlas.forest.landmarks[members].mean(axis=0) for members in groups])
    return atlas.model_of(groups[procrustes_distances(means[:, clicks.indices], clicks.points).argmin()])


def infer_with_mixture(atlas: Atlas, clicks: Clicks, n_components: int) -> Inference:
    return infer_with_model(component(atlas, clicks, n_components), atlas, clicks)
