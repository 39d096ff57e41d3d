"""Training the part detector."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..detection.candidates import Finder, View
from ..detection.detector import Detector, patch_steps
from ..errors import ShapePriorError
from ..geometry.arrays import Array
from ..geometry.blocks import block_factors, block_means
from ..geometry.remesh import clusters
from ..geometry.sampling import Grid
from ..geometry.volume import Volume
from ..prior import Prior
from ..progress import Progress, counted, part_of, silent
from ..shape.atlas import Atlas
from ..steps import finish
from .correspondence.corresponded import Corresponded
from .detector_patches import LEVELS, PATCHES_PER_VIEW, labelled_patches, read_scan

# By dimension: how many of the detector's steps make the organ's radius, and how many parts it has.
_STEPS_PER_RADIUS, _N_PARTS = {2: 13.0, 3: 7.0}, {2: 32, 3: 63}
_HIDDEN = (128, 96)
_BATCH, _BATCHES_PER_ROUND = 256, 32
_MOST_IMAGES, _MOST_VIEWS = 400, 2000
_N_SAMPLES = 7
_STAGE = "Learning to find the organ"


def with_detector(
    prior: Prior, cases: list[Corresponded], effort: float, rng: np.random.Generator, progress: Progress = silent
) -> Prior:
    """The prior with a newly trained detector and nothing else changed. The cases must carry the prior's mesh."""
    if prior.boundary is None:
        raise ShapePriorError(
            f"The {prior.protocol.name} prior was trained without images, so it can have no detector."
        )
    return replace(prior, detector=learn_detector(cases, prior.atlas, prior.boundary.window, effort, rng, progress))


def learn_detector(
    cases: list[Corresponded],
    atlas: Atlas,
    window: tuple[float, float] | None,
    effort: float,
    rng: np.random.Generator,
    progress: Progress = silent,
    parts: Array | None = None,
) -> Detector:
    """Train on the cases that have images, reading one at a time. `window` is the boundary model's.

    `parts` numbers each vertex's patch, for a mesh that is not connected.
    """
    imaged = [case for case in cases if case.specimen.image]
    imaged = [imaged[index] for index in rng.permutation(len(imaged))[:_MOST_IMAGES]]
    work, dimension = effort * (2.5 + np.sqrt(len(imaged))), atlas.dimension
    step_mm = atlas.size_mm / _STEPS_PER_RADIUS[dimension]
    if parts is None:
        parts = clusters(atlas.mean_mesh, min(_N_PARTS[dimension], atlas.n_vertices // 2), rng, rounds=5)[0]

    n_views = max(round(min(90 * work, _MOST_VIEWS) / len(imaged)), 1)
    patches = np.empty((len(imaged), n_views * PATCHES_PER_VIEW, len(patch_steps(dimension))), np.int8)
    labels = np.empty(patches.shape[:2], np.int32)
    samples = []
    with threadpool_limits(1):
        for index, case in counted(enumerate(imaged), len(imaged), _STAGE, part_of(progress, 0, 0.3)):
            scan = read_scan(case, step_mm, window)
            patches[index], labels[index] = labelled_patches(case, scan, parts, step_mm, window, n_views, rng)
            samples += [_sample(case, scan, step_mm)] if index < _N_SAMPLES else []
        rows, n_rounds = patches.reshape(labels.size, -1), max(round(16 * work), 3)
        layers = _fit(rows, labels.ravel(), parts.max() + 2, n_rounds, rng, part_of(progress, 0.3, 1))
        detector = Detector(step_mm, window, parts.astype(np.int32), tuple(layers[::2]), tuple(layers[1::2]))
        finder = Finder(detector, atlas)
        scores = [finish(finder.settle(view, centre)).score for view, centre in samples]
    return replace(detector, usual_score=float(np.median(scores)))


def _sample(case: Corresponded, scan: Volume, step_mm: float) -> tuple[View, Array]:
    """The case's organ as a search would meet it, and its centre."""
    frame = case.specimen.frame
    crop = scan.cropped(scan.box_around(frame.to_ras(case.mesh.points), 8 * step_mm))
    grid = Grid.of_volume(block_means(crop, block_factors(crop, step_mm)), frame)
    return View(frame, grid, 1.0), case.mesh.points.mean(axis=0)


def _fit(
    patches: Array, labels: Array, n_classes: int, n_rounds: int, rng: np.random.Generator, progress: Progress
) -> list[Array]:
    """Each layer's weights and biases in turn, averaged over the last rounds in place of a falling learning rate."""
    # Only the process that learns the detector needs scikit-learn's memory.
    from sklearn.neural_network import MLPClassifier

    seed = int(rng.integers(2**31))
    learner = MLPClassifier(_HIDDEN, batch_size=_BATCH, learning_rate_init=2e-3, shuffle=False, random_state=seed)
    means: list[Array] = []
    for done in counted(range(n_rounds), n_rounds, _STAGE, progress):
        chosen = rng.integers(len(labels), size=_BATCH * _BATCHES_PER_ROUND)
        learner.partial_fit(patches[chosen] / np.float32(LEVELS), labels[chosen], classes=np.arange(n_classes))
        layers = [array for pair in zip(learner.coefs_, learner.intercepts_, strict=True) for array in pair]
        share = min(8 / (done + 1), 1)
        means = [(1 - share) * mean + share * layer for mean, layer in zip(means or layers, layers, strict=True)]
    return means
