"""The shipped priors keep their accuracy. They have seen these cases, so the figures are pins and not estimates."""

import numpy as np
import pytest

import ShapePriorLib as sp
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation

# The cohort, how many of its cases, and release 0.1.0's mean Dice by SSC and by ShapeForest. The lungs have no scans.
PINS = {
    "hippocampus": ("hippocampus", 12, {"ssc": 0.9148, "shapeforest": 0.9145}),
    "liver": ("liver_ct", 4, {"ssc": 0.9706, "shapeforest": 0.9708}),
    "lung-left": ("lung_left", 12, {"ssc": 0.9468, "shapeforest": 0.9497}),
    "lung-right": ("lung_right", 12, {"ssc": 0.9637, "shapeforest": 0.9634}),
}


def mean_dice(prior, table, count, method):
    cases, scores = read_cohort(table), []
    for case in cases[:: len(cases) // count][:count]:
        volume = case.image and sp.read_volume(case.image)
        fit = sp.segment(volume, sp.read_landmarks(case.clicks), prior, method, refine=bool(case.image))
        scores.append(overlap(fit.mesh, read_segmentation(case.segmentation, None)).dice)
    return np.mean(scores)


@pytest.mark.parametrize("method", ["ssc", "shapeforest"])
@pytest.mark.parametrize("name", PINS)
def test_a_shipped_prior_keeps_its_dice(shared_data, name, method):
    cohort, count, pinned = PINS[name]
    assert mean_dice(sp.load_prior(name), shared_data / cohort / "cohort.csv", count, method) > pinned[method] - 0.003
