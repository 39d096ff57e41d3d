"""A prior that grows."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from phantoms import phantom, write_phantoms

import ShapePriorLib as sp
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.volumes import write_volume
from ShapePriorLib.training.cohort.extremes import extreme_points

NAMES = ("right", "left", "superior", "inferior")


def files(number):
    return f"images/patient{number:03}.nrrd", f"masks/patient{number:03}.nrrd"


def fits(prior, seeds, refine=True):
    """Dice and verdict on some outlines, from their extreme points."""
    for one in (phantom(seed, 2) for seed in seeds):
        points = np.pad(extreme_points(one.mesh.moved_to(one.mesh.points[:, :2])), [(0, 0), (0, 1)])
        fit = sp.segment(one.volume, dict(zip(NAMES, points, strict=True)), prior, refine=refine)
        yield overlap(fit.mesh, one.mask).dice, fit.verdict.supported


@pytest.fixture
def add(shapeprior, tmp_path):
    write_phantoms(tmp_path, count=3, dimension=2)

    def run(prior, number, *options, output="mine.shapeprior"):
        result = shapeprior("add", prior, *files(number), "-o", output, "--effort", 0.15, *options)
        assert result.status == 0, result.err
        return sp.load_prior(output), result.out

    return run


def test_a_prior_grows_from_no_anatomy_without_the_earlier_scans(add):
    first, said = add("any-2d", 0, "--name", "leaf")
    assert first.protocol.landmark_names == NAMES and not first.is_general
    assert f"Dice {first.growth.predictions[0]:.3f}" in said and first.growth.predictions[0] > 0.9
    for number in 1, 2:
        for name in files(number - 1):
            Path(name).unlink()
        grown, _ = add("mine.shapeprior", number)
    assert (grown.protocol.name, grown.card.n_cases, len(grown.growth.predictions)) == ("leaf", 3, 3)
    assert len(grown.atlas.shapes) - grown.growth.n_copies == 3
    for prior in first, grown:
        assert all(dice > 0.95 and supported for dice, supported in fits(prior, [0, 100, 101, 102]))
    general, own = (np.mean([*fits(one, range(100, 105), False)]) for one in (sp.load_prior("any-2d"), grown))
    assert own > general
    with zipfile.ZipFile("mine.shapeprior") as archive:
        assert not [name for name in archive.namelist() if b"patient0" in archive.read(name)]


def test_the_last_addition_is_taken_back_whole_and_once(add, shapeprior, refused, leaf_file, outline_prior):
    grown, _ = add(leaf_file, 0)
    assert grown.card.n_cases == 13 and grown.protocol == outline_prior.protocol
    np.testing.assert_array_equal(grown.detector.weights[0], outline_prior.detector.weights[0])
    assert not np.array_equal(grown.boundary.network.first, outline_prior.boundary.network.first)
    # The first phantom is in the cohort too, so its landmarks are known.
    assert np.abs(grown.atlas.landmarks[12] - grown.atlas.landmarks[0]).max() < 2
    add("mine.shapeprior", 1, output="two.shapeprior")
    assert "more added cases" in refused("add", leaf_file, *files(0), "-o", "two.shapeprior")
    assert shapeprior("add", "mine.shapeprior", "--take-back", "-o", "mine.shapeprior").status == 0
    assert Path("mine.shapeprior").read_bytes() == leaf_file.read_bytes()
    assert shapeprior("add", "two.shapeprior", "--take-back", "-o", "two.shapeprior").status == 0
    assert "Only the last" in refused("add", "two.shapeprior", "--take-back", "-o", "two.shapeprior")


def test_a_files_name_has_no_say_in_the_prior(add, shapeprior):
    add("any-2d", 0)
    copies = [shutil.copy(name, f"{number} é.nrrd") for number, name in enumerate(files(0))]
    shapeprior("add", "any-2d", *copies, "-o", "other.shapeprior", "--effort", 0.15)
    assert Path("other.shapeprior").read_bytes() == Path("mine.shapeprior").read_bytes()


def test_the_other_side_is_mirrored_onto_the_first(add, shapeprior):
    add("any-2d", 0, "--side", "left")
    for name in files(0):
        volume = sp.read_volume(name)
        write_volume(sp.Volume(volume.array, np.diag([-1, 1, 1, 1]) @ volume.ijk_to_ras), name)
    grown, _ = add("mine.shapeprior", 0, "--side", "right", "--same-subject")
    assert grown.protocol.landmark_names[:2] == ("medial", "lateral") and grown.card.n_subjects == 1
    assert distances(grown.atlas.mesh_of(grown.atlas.shapes[0]), grown.atlas.shapes[1].astype(float)).max() < 0.5


def test_a_case_that_does_not_belong_is_refused(add, refused, leaf_file):
    image, mask = files(0)
    assert "any-2d" in refused("add", "any", image, mask, "-o", "new.shapeprior")
    assert "its segmentation" in refused("add", "any-2d", image, "-o", "new.shapeprior")
    assert "No case has been added" in refused("add", leaf_file, "--take-back", "-o", "new.shapeprior")
    assert "scan cannot be used" in refused("add", leaf_file, "gone.nrrd", mask, "-o", "new.shapeprior")
    for name in image, mask:
        volume = sp.read_volume(name)
        write_volume(sp.Volume(volume.array, np.diag([10, 10, 1, 1]) @ volume.ijk_to_ras), name)
    assert "times the size" in refused("add", leaf_file, image, mask, "-o", "new.shapeprior")


@pytest.mark.parametrize(("count", "subjects"), [(1, "a"), (2, "ab"), (3, "aaa")])
def test_training_needs_only_one_case(add, shapeprior, count, subjects):
    lines = [f"{subject},{','.join(files(number))}" for number, subject in enumerate(subjects)]
    Path("few.csv").write_text("\n".join(["subject,image,segmentation", *lines]))
    result = shapeprior("train", "few.csv", "-o", "few.shapeprior", "--effort", 0.1, "-j", 1)
    assert result.status == 0, result.err
    assert all(dice > 0.94 and supported for dice, supported in fits(sp.load_prior("few.shapeprior"), [100, 101]))
    grown, _ = add("few.shapeprior", 2)
    assert grown.card.n_cases == len(grown.atlas.shapes) - grown.growth.n_copies == count + 1
