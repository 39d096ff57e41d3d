"""One more shape in an atlas. Its shapes are the cohort's, then the added ones, then warped copies."""

from dataclasses import replace

import numpy as np

from ...geometry.arrays import Array
from ...geometry.procrustes import Similarity, align, nearest_rotation, rotation_generators
from ...prior import Growth, Prior
from ...shape.atlas import Atlas
from ...shape.clicks import ClickModel
from ...shape.forest_growing import ForestSettings, grow_forest
from ...shape.quality import N_FOLDS
from ..atlas import LEAST_ROTATION_SPREAD, LEAST_SCALE_SPREAD, widened_atlas
from .copies import FULL_DICTIONARY, extremes_of, warped_copies

# In a large dictionary a site's few cases would hardly count, so each has this many copies.
_COPIES_OF_ADDED = 5


def with_shape(prior: Prior, shape: Array, same_subject: bool, rng: np.random.Generator) -> tuple[Atlas, int]:
    """The prior's atlas with a case's `(n + m, d)` shape, and how many of its shapes are now copies."""
    atlas, growth, extremes = prior.atlas, prior.growth or Growth(), extremes_of(prior)
    count, n_added = len(atlas.shapes) - growth.n_copies, len(growth.predictions) + 1
    pose = align(shape[: atlas.n_vertices], atlas.mean_mesh.points)
    shapes = _toward(pose, count)(np.concatenate([atlas.shapes[:count], pose(shape)[None]])).astype(np.float32)
    click_model, n_earlier = _with_pose(atlas.click_model, pose, count), len(shapes) - n_added
    # Unknown subjects stay runs of consecutive shapes, as the generalisation curve takes them.
    known = np.arange(count) * min(N_FOLDS, count) // count if atlas.subjects is None else atlas.subjects[:count]
    subjects = np.append(known, known[-1] if same_subject else known.max() + 1).astype(np.int32)
    if n_earlier < FULL_DICTIONARY:
        grown = widened_atlas(shapes, atlas.mean_mesh, click_model, extremes, rng)
        return replace(grown, subjects=np.resize(subjects, len(grown.shapes))), len(grown.shapes) - len(shapes)
    n_copies = max(min(_COPIES_OF_ADDED * n_added, n_earlier - n_added), 0)
    copies = warped_copies(shapes[n_earlier:], atlas.mean_mesh, n_copies, len(shapes), extremes, rng)
    shapes, subjects = np.concatenate([shapes, copies]), np.r_[subjects, np.resize(subjects[n_earlier:], n_copies)]
    forest = grow_forest(shapes, atlas.n_landmarks, ForestSettings(), rng)
    return replace(atlas, shapes=shapes, click_model=click_model, forest=forest, subjects=subjects), n_copies


def _toward(pose: Similarity, count: int) -> Similarity:
    """What keeps the frame at the mean size and orientation, when a case of this pose joins `count` others."""
    eye = np.eye(len(pose.rotation))
    return Similarity(nearest_rotation(count * eye + pose.rotation.T), pose.scale ** (-1 / (count + 1)), 0 * eye[0])


def _with_pose(model: ClickModel, pose: Similarity, count: int) -> ClickModel:
    """The spreads as running means, in which the first guess counts for two cases."""

    def updated(spread: float, deviation: float, least: float) -> float:
        return max(float(np.sqrt(((count + 2) * spread**2 + deviation**2) / (count + 3))), least)

    sines = np.tensordot(rotation_generators(len(pose.rotation)), pose.rotation) / 2
    rotation = updated(model.rotation_spread, float(np.sqrt(np.mean(sines**2))), LEAST_ROTATION_SPREAD)
    return replace(
        model,
        # A prior that takes any pose goes on doing so.
        rotation_spread=model.rotation_spread if model.rotation_spread > 1 else rotation,
        scale_spread=updated(model.scale_spread, float(np.log(pose.scale)), LEAST_SCALE_SPREAD),
    )
