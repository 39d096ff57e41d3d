"""Growing a ShapeForest, and selecting shapes with it, on 633 synthetic aortic roots."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from timing import beside, median_time, timed, within

from ShapePriorLib.geometry.procrustes import align
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.papers.datasets.families import AORTIC_ROOT
from ShapePriorLib.papers.datasets.synthetic import write_synthetic
from ShapePriorLib.prior import Protocol
from ShapePriorLib.shape.clicks import Clicks
from ShapePriorLib.shape.forest import features
from ShapePriorLib.shape.forest_growing import ForestSettings, grow_forest
from ShapePriorLib.shape.shapeforest import select
from ShapePriorLib.training.atlas import learn_atlas
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond

SETTINGS, PLAIN_TREES = ForestSettings(), 2


def plain_tree(shapes, values, depth=0):
    """The paper's steps as printed: align the shapes at each node, and sum equation 7 for each candidate."""
    if depth == SETTINGS.depth or len(shapes) < 2 * SETTINGS.smallest_leaf:
        return None
    mean = shapes.mean(axis=0)
    shapes = np.array([align(shape, mean)(shape) for shape in shapes])

    def cost(part):
        return np.log(((part - part.mean(axis=0)) ** 2).sum(axis=(1, 2)) + 1e-3).sum()

    best, least = None, cost(shapes)
    for feature in values.T:
        for threshold in np.linspace(feature.min(), feature.max(), SETTINGS.n_thresholds + 2)[1:-1]:
            left = feature <= threshold
            is_allowed = min(left.sum(), (~left).sum()) >= SETTINGS.smallest_leaf
            if is_allowed and (found := cost(shapes[left]) + cost(shapes[~left])) < least:
                best, least = left, found
    return None if best is None else [plain_tree(shapes[side], values[side], depth + 1) for side in (best, ~best)]


def run(options, folder):
    rng = np.random.default_rng(0)
    cohort = open_cohort(read_cohort(write_synthetic(AORTIC_ROOT, folder)), Protocol(AORTIC_ROOT.name))
    atlas = learn_atlas(correspond(cohort.specimens, rng), rng)
    work = f"ShapeForest training, {len(atlas.shapes)} shapes of {atlas.n_vertices:,} vertices, 100 trees"
    ours, forest = median_time(lambda: grow_forest(atlas.shapes, atlas.n_landmarks, SETTINGS, rng), 3)
    values, vertices = features(forest.landmarks, forest.planes), atlas.shapes[:, : atlas.n_vertices]
    samples = [rng.permutation(len(values))[: round(SETTINGS.sample_share * len(values))] for _ in range(PLAIN_TREES)]
    theirs, _ = timed(lambda: [plain_tree(vertices[sample], values[sample]) for sample in samples])
    note = f" (scaled up from {PLAIN_TREES} trees)"
    yield beside(work, ours, "plain version", theirs * SETTINGS.n_trees / PLAIN_TREES, 100, "", note)
    peer = RandomForestRegressor(
        SETTINGS.n_trees,
        max_depth=SETTINGS.depth,
        min_samples_leaf=SETTINGS.smallest_leaf,
        max_samples=SETTINGS.sample_share,
        n_jobs=-1,
    )
    theirs, _ = timed(lambda: peer.fit(values, vertices.reshape(len(values), -1)))
    yield beside(work, ours, "RandomForestRegressor on every core", theirs, 2)

    clicks = Clicks(np.arange(atlas.n_landmarks), atlas.click_model.jitter(atlas.landmarks[0], rng))
    ours, _ = median_time(lambda: atlas.model_of(select(atlas, clicks).members), 31)
    yield within("Shape selection and constrained PCA, 633 shapes", ours, 0.01)
