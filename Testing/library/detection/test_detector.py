from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom

import ShapePriorLib as sp
from ShapePriorLib.detection.detector import patch_steps
from ShapePriorLib.detection.lattice import Lattice, classify, shrink
from ShapePriorLib.evaluation.studies.detection import detection_study
from ShapePriorLib.geometry.blocks import block_factors, block_means
from ShapePriorLib.geometry.frame import Frame
from ShapePriorLib.geometry.sampling import Grid
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.steps import finish
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond
from ShapePriorLib.training.detector import with_detector
from ShapePriorLib.training.trials import Trial


@pytest.fixture(scope="module")
def leaves(outline_cohort, outline_prior):
    specimens = open_cohort(read_cohort(outline_cohort), outline_prior.protocol).specimens
    return correspond(specimens, np.random.default_rng(0))


def test_tiles_classify_as_single_patches_do(prior):
    volume, detector = phantom(100, prior.dimension).volume, prior.detector
    frame = Frame.of_volume(volume)
    grid, lattice = Grid.of_volume(volume, frame), Lattice.around(frame.to_model(volume.corners()), 0, 2.0, 2)
    indices, probabilities = map(np.concatenate, zip(*classify(detector, grid, lattice), strict=True))
    everywhere = lattice.points(np.array(list(np.ndindex(*lattice.shape))))
    assert len(np.unique(indices, axis=0)) == len(indices) == grid.contains(everywhere).sum()
    axes = np.tile(2.0 * np.eye(prior.dimension), (len(indices), 1, 1))
    patches = grid.patches(lattice.points(indices), axes, patch_steps(prior.dimension))
    assert np.allclose(probabilities, detector(patches), atol=1e-3)


@pytest.mark.parametrize("order", "CF")
def test_shrinking_in_slabs_is_shrinking_at_once(order, monkeypatch):
    monkeypatch.setattr("ShapePriorLib.detection.lattice._SLAB_VOXELS", 5000)
    volume = phantom(100).volume
    volume = replace(volume, array=np.asarray(volume.array[:41, :47, :31], order=order))
    half = block_means(volume, block_factors(volume, 3.5), most_taps=2, window=(90, 190))
    wanted, found = block_means(half, block_factors(half, 7)), finish(shrink(volume, 3.5, (90, 190), 7))
    assert np.allclose(found.array, wanted.array) and np.allclose(found.ijk_to_ras, wanted.ijk_to_ras)


def test_a_new_detector_changes_nothing_else_and_a_seed_repeats_it(leaves, outline_prior):
    one, two = (with_detector(outline_prior, leaves, 0.05, np.random.default_rng(3)) for _ in range(2))
    assert one.atlas is outline_prior.atlas and one.boundary is outline_prior.boundary
    assert all(map(np.array_equal, one.detector.weights, two.detector.weights))
    assert not np.array_equal(one.detector.weights[0], outline_prior.detector.weights[0])
    with pytest.raises(sp.ShapePriorError, match="without images"):
        with_detector(replace(outline_prior, boundary=None), leaves, 0.05, np.random.default_rng(3))


def test_a_detector_is_small(prior):
    detector = prior.detector
    assert sum(array.nbytes for array in (*detector.weights, *detector.biases, detector.parts)) < 1.5e6


def test_a_damaged_detector_is_refused(outline_prior):
    sound = outline_prior.detector
    for damage in [
        {"weights": (sound.weights[0] * np.nan, *sound.weights[1:])},
        {"weights": (sound.weights[0][1:], *sound.weights[1:])},
        {"weights": sound.weights[::-1]},
        {"biases": sound.biases[1:]},
        {"parts": sound.parts + 1},
        {"parts": sound.parts[1:]},
        {"step_mm": 1e-6},
        {"window": (1.0, 1.0)},
        {"usual_score": -1.0},
    ]:
        with pytest.raises(sp.ShapePriorError):
            replace(outline_prior, detector=replace(sound, **damage))


def test_the_study_ignores_the_clicks_and_scores_a_miss_as_zero(leaves, outline_prior):
    trial = replace(Trial.of(leaves[0].specimen, outline_prior), clicks={})
    found = detection_study(outline_prior, trial, "pca", np.random.default_rng(0))
    assert found["Dice with no clicks"] > 0.93 and found["Organ is found"] == 1
    blank = replace(trial, volume=replace(trial.volume, array=0 * trial.volume.array))
    missed = detection_study(outline_prior, blank, "pca", np.random.default_rng(0))
    assert missed["Dice with no clicks"] == missed["Organ is found"] == 0
