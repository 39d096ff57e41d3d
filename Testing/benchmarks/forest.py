"""Growing a ShapeForest on the hippocampus prior's shapes, beside a general random forest."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from timing import beside, median_time, timed

import ShapePriorLib as sp
from ShapePriorLib.shape.forest import features
from ShapePriorLib.shape.forest_growing import ForestSettings, grow_forest


def run(options, folder):
    rng, atlas, settings = np.random.default_rng(0), sp.load_prior("hippocampus").atlas, ForestSettings()
    ours, forest = median_time(lambda: grow_forest(atlas.shapes, atlas.n_landmarks, settings, rng))
    values, vertices = features(forest.landmarks, forest.planes), atlas.shapes[:, : atlas.n_vertices]
    peer = RandomForestRegressor(
        settings.n_trees,
        max_depth=settings.depth,
        min_samples_leaf=settings.smallest_leaf,
        max_samples=settings.sample_share,
        n_jobs=-1,
    )
    theirs, _ = timed(lambda: peer.fit(values, vertices.reshape(len(values), -1)))
    yield beside(f"ShapeForest training, {len(values)} shapes", ours, "RandomForestRegressor", theirs)
