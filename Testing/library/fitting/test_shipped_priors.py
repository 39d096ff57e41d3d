"""The shipped priors keep their accuracy. They have seen these cases, so the figures are pins and not estimates."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ShapePriorLib as sp
from ShapePriorLib.catalogue.build import RECIPES
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.prior_file import prior_path
from ShapePriorLib.io.segmentations import read_segmentation

# The cohort, how many of its cases, and release 0.1.0's mean Dice by SSC and by ShapeForest. The lungs have no scans.
PINS = {
    "hippocampus": ("hippocampus", 12, {"ssc": 0.9148, "shapeforest": 0.9145}),
    "liver": ("liver_ct", 4, {"ssc": 0.9706, "shapeforest": 0.9708}),
    "lung-left": ("lung_left", 12, {"ssc": 0.9468, "shapeforest": 0.9497}),
    "lung-right": ("lung_right", 12, {"ssc": 0.9637, "shapeforest": 0.9634}),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The priors of release 0.1.0, in format 1."""
    folder, priors = tmp_path_factory.mktemp("released"), {}
    for name in PINS:
        command = ["git", "show", f"eb2bec8:ShapePriorLib/data/{name}.shapeprior"]
        shown = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True)
        if shown.returncode:
            pytest.skip("release 0.1.0 is not in this copy's history")
        (folder / name).write_bytes(shown.stdout)
        priors[name] = sp.load_prior(folder / name)
    return priors


def check_pin(prior, name, data):
    cohort, count, pinned = PINS[name]
    cases, scores = read_cohort(data / cohort / "cohort.csv"), {method: [] for method in pinned}
    for case in cases[:: len(cases) // count][:count]:
        volume, mask = case.image and sp.read_volume(case.image), read_segmentation(case.segmentation, None)
        for method, found in scores.items():
            fit = sp.segment(volume, sp.read_landmarks(case.clicks), prior, method, refine=bool(case.image))
            found.append(overlap(fit.mesh, mask).dice)
    means = {method: np.mean(found) for method, found in scores.items()}
    assert all(means[method] > pinned[method] - 0.003 for method in pinned), means


@pytest.mark.parametrize("name", PINS)
def test_a_shipped_prior_keeps_its_dice(shared_data, name):
    check_pin(sp.load_prior(name), name, shared_data)


@pytest.mark.parametrize("name", PINS)
def test_a_prior_of_format_1_keeps_its_dice_when_opened_and_saved_again(shared_data, released, name, tmp_path):
    sp.save_prior(released[name], tmp_path / "again.shapeprior")
    check_pin(sp.load_prior(tmp_path / "again.shapeprior"), name, shared_data)


@pytest.mark.parametrize("name", PINS)
def test_a_shipped_prior_keeps_the_mesh_and_names_that_saved_scenes_hold(released, name):
    now, then = sp.load_prior(name), released[name]
    np.testing.assert_array_equal(now.atlas.cells, then.atlas.cells)
    assert now.protocol == then.protocol


@pytest.mark.parametrize("name", RECIPES)
def test_a_shipped_prior_says_what_it_is_and_what_it_was_measured_on(name):
    prior = sp.load_prior(name)
    protocol = prior.protocol
    assert protocol.credit and protocol.licence and "NC" not in protocol.licence
    assert (protocol.terminology or prior.is_general) and all(one.instruction for one in protocol.landmarks)
    assert prior.card.accuracy and prior.card.validation


def test_the_shipped_data_is_under_40_mb():
    assert sum(path.stat().st_size for path in prior_path("any").parent.iterdir()) < 40e6


@pytest.mark.parametrize("name", ["hippocampus", "liver"])
def test_a_resection_is_filled_in_and_said_to_be_and_a_missing_organ_is_not_found(shared_data, name):
    prior, case = sp.load_prior(name), read_cohort(shared_data / PINS[name][0] / "cohort.csv")[4]
    volume, clicks = sp.read_volume(case.image), sp.read_landmarks(case.clicks)
    whole, fluid = sp.segment(volume, clicks, prior), np.quantile(volume.array, 0.02) if name == "hippocampus" else 5
    organ, centre = whole.mask().array > 0, whole.mesh.points[whole.mesh.points[:, 1].argmin()]
    lost = organ & volume.ball(centre, prior.atlas.size_mm)
    fit = sp.segment(replace(volume, array=np.where(lost, fluid, volume.array)), clicks, prior)
    assert whole.verdict.supported and not fit.verdict.supported and overlap(fit.mesh, whole.mask()).dice > 0.88
    assert fit.verdict.regions[0].share == pytest.approx(lost.sum() / organ.sum(), rel=0.5)

    gone = replace(volume, array=np.where(organ, fluid, volume.array))
    assert not sp.segment(gone, clicks, prior).verdict.supported
    with pytest.raises(sp.ShapePriorError, match="was found"):
        sp.detect_landmarks(gone, prior)
