from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ShapePriorLib as sp
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.volumes import write_volume


@pytest.fixture
def segment(shapeprior, bean, bean_file):
    def run(*options, landmarks="clicks.mrk.json"):
        result = shapeprior("segment", "scan.nrrd", landmarks, "--prior", bean_file, "-o", "out.vtp", *options)
        assert result.status == 0 and not result.err
        return result.out, read_mesh("out.vtp")

    return run


@pytest.mark.parametrize("method", ["shapeforest", "SSC"])
def test_the_command_gives_what_the_library_does(segment, bean, phantom_prior, method):
    text, mesh = segment("--method", method, "-o", "new/mask.nii.gz", "--overlay", "look.png")
    fit = sp.segment(bean.volume, bean.landmarks, phantom_prior, method.lower())
    np.testing.assert_allclose(mesh.points, fit.mesh.points, atol=1e-3)
    assert np.array_equal(sp.read_volume("new/mask.nii.gz").array, fit.mask().array)
    assert f"Left bean: {fit.size()}" in text and Image.open("look.png").width > 1000


def test_the_landmarks_may_follow_the_options_but_not_accompany_detect(shapeprior, bean, bean_file):
    command = ["segment", "scan.nrrd", "--prior", bean_file, "--no-refine", "-o", "out.vtp"]
    assert shapeprior(*command, "clicks.mrk.json").status == 0
    for wrong in ([], ["clicks.mrk.json", "--detect"]):
        with pytest.raises(SystemExit, match="2"):
            shapeprior(*command, *wrong)


def test_the_surface_passes_through_the_corrections(segment, bean):
    point = bean.landmarks["outer"] - [2.5, 0, 0]
    write_landmarks({"C-1": point}, "fix.mrk.json")
    before, after = segment()[1], segment("--corrections", "fix.mrk.json")[1]
    assert distances(before, point[None])[0] > 1.5 and distances(after, point[None])[0] < 0.5


def test_the_side_is_found_and_can_be_forced(segment, bean):
    write_volume(sp.Volume(bean.volume.array, np.diag([-1, 1, 1, 1]) @ bean.volume.ijk_to_ras), "scan.nrrd")
    write_landmarks({name: point * [-1, 1, 1] for name, point in bean.landmarks.items()}, "clicks.mrk.json")
    assert "Side:      right\n" in segment()[0]
    assert "Side:      left\n" in segment("--side", "Left")[0]


def test_misplaced_missing_and_misspelt_landmarks_are_named(segment, bean):
    clicks = bean.landmarks | {"top": bean.landmarks["top"] + [0, 0, 14]}
    clicks["botom"] = clicks.pop("bottom")
    write_landmarks(clicks, "clicks.mrk.json")
    text, mesh = segment()
    assert "Misplaced: top\n" in text and "5 of 6 (without bottom)" in text and "Ignored:   'botom'" in text
    assert overlap(mesh, bean.mask).dice > 0.9


def header(path):
    return Path(path).read_bytes().partition(b"\n\n")[0].decode()


def test_an_unsupported_fit_is_written_only_when_told_to(shapeprior, segment, bean, bean_file, phantom_prior):
    noise = sp.Volume(np.random.default_rng(0).normal(100, 10, bean.volume.array.shape), bean.volume.ijk_to_ras)
    write_volume(noise, "scan.nrrd")
    outputs = ["-o", "out.seg.nrrd", "--overlay", "look.png"]
    result = shapeprior("segment", "scan.nrrd", "clicks.mrk.json", "--prior", bean_file, "--side", "left", *outputs)
    assert result.status == 1 and "does not look like" in result.err and "--allow-unsupported" in result.err
    with pytest.raises(sp.ShapePriorError, match=r"does not look like.*allow_unsupported=True"):
        sp.segment(noise, bean.landmarks, phantom_prior).save("out.vtp")
    assert Path("look.png").exists() and not list(Path().glob("out.*"))
    assert "Verdict:   not supported" in segment("--allow-unsupported", "--side", "left", *outputs)[0]
    for mark in (
        "Name:=Left bean (not supported)",
        "Segmentation.Status:flagged|",
        "Verdict:not supported|",
        "Reasons:The",
    ):
        assert mark in header("out.seg.nrrd")


def test_a_fit_that_was_not_checked_is_written_and_says_so(segment):
    assert "Verdict:   not checked" in segment("--no-refine", "-o", "out.seg.nrrd")[0]
    assert "Verdict:not checked" in header("out.seg.nrrd") and "flagged" not in header("out.seg.nrrd")
    assert "DICOM.SegmentAlgorithmType:SEMIAUTOMATIC|DICOM.SegmentAlgorithmName:ShapePrior" in header("out.seg.nrrd")


def test_a_side_in_doubt_is_never_written(refused, segment, bean_file, ambiguous_clicks):
    options = ["--no-refine", "-o", "out.seg.nrrd"]
    assert "give --side" in refused("segment", "scan.nrrd", "clicks.mrk.json", "--prior", bean_file, *options)
    text = segment("--allow-unsupported", *options)[0]
    assert "Bean (side in doubt)" in text and "Name:=Bean (side in doubt)" in header("out.seg.nrrd")
    assert "^Left" not in header("out.seg.nrrd") and "^Right" not in header("out.seg.nrrd")
    assert "Left bean" in segment("--side", "left", *options)[0]


def test_detected_landmarks_segment_the_organ_and_can_be_kept(segment, bean):
    mesh = segment("--save-landmarks", "found.mrk.json", landmarks="--detect")[1]
    assert overlap(mesh, bean.mask).dice > 0.9
    np.testing.assert_allclose(segment(landmarks="found.mrk.json")[1].points, mesh.points, atol=1e-3)


def test_a_full_disk_changes_none_of_the_outputs(segment, refused, bean_file, disk_with_room_for):
    outputs = ["-o", "mask.nrrd", "--overlay", "look.png"]
    segment("--no-refine", *outputs)
    room = Path("look.png").stat().st_size // 2
    assert Path("mask.nrrd").stat().st_size < room
    with disk_with_room_for(room):
        assert "Cannot write 'look.png'" in refused(
            "segment", "scan.nrrd", "clicks.mrk.json", "--prior", bean_file, *outputs
        )
