"""The shipped priors on whole scans, though they were trained on crops."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.geometry.rasterise import rasterise


@pytest.fixture(scope="module")
def hippocampus():
    return sp.load_prior("hippocampus")


@pytest.fixture
def chest(shared_data):
    return sp.read_volume(shared_data / "formats" / "slicerio" / "CTChest4.nrrd")


@pytest.mark.parametrize(("side", "pitch"), [("left", 0), ("right", 0), ("left", -20), ("right", 20)])
def test_both_hippocampi_are_found_in_a_whole_brain(hippocampus, side, pitch):
    brain, turn = demo_volume(), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("x", pitch, degrees=True).as_matrix()
    clicked = rasterise(sp.segment(brain, demo_landmarks(side), hippocampus).mesh, brain)
    brain, clicked = (replace(one, ijk_to_ras=turn @ one.ijk_to_ras) for one in (brain, clicked))
    fit = sp.segment(brain, sp.detect_landmarks(brain, hippocampus, side), hippocampus)
    assert fit.side == side and overlap(fit.mesh, clicked).dice > 0.9


@pytest.mark.parametrize(("axis", "from_mm", "side"), [(2, 15, None), (0, 0, "left")], ids=["crown", "right half"])
def test_no_hippocampus_is_found_in_other_parts_of_the_brain(hippocampus, axis, from_mm, side):
    brain = demo_volume()
    corners = brain.corners()
    corners[:, axis] = corners[:, axis].clip(from_mm)
    with pytest.raises(sp.ShapePriorError, match="hippocampus was found"):
        sp.detect_landmarks(brain.cropped(brain.box_around(corners)), hippocampus, side)


def test_the_liver_is_found_in_an_unclipped_chest_ct(chest):
    prior = sp.load_prior("liver")
    found = sp.detect_landmarks(chest, prior)
    # Model-labelled from the slices: the dome of the diaphragm, and the inside of the right ribs.
    assert abs(found["dome"][2] + 228) < 20 and found["right_wall"][0] > 120


def test_no_liver_is_found_in_the_upper_chest_or_in_a_brain(chest):
    for scan in (chest.cropped((slice(0, None), slice(0, None), slice(14, None))), demo_volume()):
        with pytest.raises(sp.ShapePriorError, match="was found"):
            sp.detect_landmarks(scan, sp.load_prior("liver"))
