"""A fault gives one line that names its cause, and nothing is written."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from dicom_files import save_series
from phantoms import phantom, write_phantoms

import ShapePriorLib as sp
from ShapePriorLib import demo
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.volumes import write_volume
from ShapePriorLib.prior import Landmark


def each(change):
    return lambda points: {name: change(point, points) for name, point in points.items()}


def numbered(*order):
    return lambda points: {f"F-{n}": list(points.values())[index] for n, index in enumerate(order, 1)}


LANDMARKS = {
    "none": (lambda p: {}, "At least three"),
    "too few": (lambda p: {name: p[name] for name in ("front", "back")}, r"2 \(front, back\)"),
    "one place": (lambda p: p | {"top": p["bottom"]}, "'top' and 'bottom' are at the same place"),
    "all at one place": (each(lambda x, p: p["top"]), "at the same place"),
    "one name": (lambda p: p | {"TOP": p["top"] + 1}, "both name the landmark 'top'"),
    "collinear": (each(lambda x, p: p["top"] + (x - p["top"]) @ [0.3, 1, 0.1]), "on one line"),
    "RAS for LPS": (each(lambda x, p: x * [-1, -1, 1]), "outside the scan. Swapping RAS and LPS"),
    "another scan": (each(lambda x, p: x + 200), "6 of the 6 landmarks lie outside the scan. Check"),
    "micrometres": (each(lambda x, p: x * 1000), "times the usual size"),
    "centimetres": (each(lambda x, p: p["top"] + (x - p["top"]) / 10), "times the usual size"),
    "a shipped anatomy": (lambda p: demo.demo_landmarks("left"), "another anatomy, the hippocampus"),
    "an unknown anatomy": (lambda p: {f"{name[::-1]} cusp": x for name, x in p.items()}, "None of the points"),
    "five unnamed": (numbered(0, 1, 2, 3, 4), "in order only if there are 6"),
    "unnamed and shuffled": (numbered(0, 2, 1, 3, 4, 5), "taken in order they do not fit"),
    "unnamed and exchanged": (numbered(0, 1, 4, 3, 2, 5), "taken in order they do not fit"),
}


@pytest.fixture
def segmenting(refused, bean, bean_file):
    def run(*options, scan="scan.nrrd", landmarks="clicks.mrk.json", prior=bean_file):
        return refused("segment", scan, landmarks, "--prior", prior, "-o", "out/mask.nii.gz", *options)

    return run


@pytest.mark.parametrize("fault", LANDMARKS)
def test_landmarks(segmenting, bean, phantom_prior, fault):
    change, message = LANDMARKS[fault]
    write_landmarks(change(bean.landmarks), "clicks.mrk.json")
    assert re.search(message, segmenting())
    with pytest.raises(sp.ShapePriorError, match=message):
        sp.segment(bean.volume, change(bean.landmarks), phantom_prior)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_landmark_that_is_not_finite(segmenting, bean, phantom_prior, value):
    Path("clicks.csv").write_text(f"label,r,a,s\ntop,1,{value},3\n")
    assert re.search("'top'.*finite", segmenting(landmarks="clicks.csv"))
    with pytest.raises(sp.ShapePriorError, match=r"'top'.*finite"):
        sp.segment(bean.volume, bean.landmarks | {"top": [1, value, 3]}, phantom_prior)


def test_another_anatomy_that_shares_half_of_the_names(phantom_prior):
    theirs = demo.demo_landmarks("left")
    names = [*list(theirs)[:3], "a", "b", "c"]
    prior = replace(phantom_prior, protocol=replace(phantom_prior.protocol, landmarks=tuple(map(Landmark, names))))
    with pytest.raises(sp.ShapePriorError, match="another anatomy"):
        sp.segment(None, theirs, prior, refine=False)
    ours = dict(zip([*names[:3], "note", "tumour", "clip"], phantom(100).landmarks.values(), strict=True))
    assert len(sp.segment(None, ours, prior, refine=False).landmarks) == 3


def test_a_swap_of_ras_and_lps_that_stays_within_the_scan_is_flagged(phantom_prior):
    swapped = {name: point * [-1, -1, 1] for name, point in phantom(100).landmarks.items()}
    assert "RAS and LPS" in str(sp.segment(None, swapped, phantom_prior, refine=False).verdict)


def test_dicom_folders(segmenting, bean):
    paths = save_series(Path("dicom"), bean.volume)
    save_series(Path("dicom"), bean.volume, series="1.2.4", prefix="other")
    assert "several DICOM series" in segmenting(scan="dicom")
    paths[10].unlink()
    assert "missing slices" in segmenting(scan=paths[0])


def test_scans(segmenting, leaf_file):
    assert "needs a single image" in segmenting(prior=leaf_file)
    assert "does not exist" in segmenting(scan="absent.nii.gz")
    Path("scan.nrrd").write_bytes(Path("scan.nrrd").read_bytes()[:-5000])
    assert "cut short" in segmenting()


def test_priors(segmenting, bean_file):
    assert "There is no prior 'hipocampus'" in segmenting(prior="hipocampus")
    Path("cut.shapeprior").write_bytes(bean_file.read_bytes()[:-100])
    assert "truncated, corrupt" in segmenting(prior="cut.shapeprior")


def test_outputs(segmenting):
    assert "would overwrite the input 'scan.nrrd'" in segmenting("-o", "./scan.nrrd")
    assert "would overwrite the input" in segmenting("--save-landmarks", "clicks.mrk.json")
    assert "given twice" in segmenting("-o", "out/mask.nii.gz")
    assert "must end in one of" in segmenting("-o", "mask.txt")
    assert "no method 'forest'" in segmenting("--method", "forest")


def test_a_fit_is_not_saved_over_its_scan(bean, phantom_prior, tmp_path):
    path = tmp_path / "scan.nrrd"
    before, fit = path.read_bytes(), sp.segment(sp.read_volume(path), bean.landmarks, phantom_prior, refine=False)
    with pytest.raises(sp.ShapePriorError, match="would overwrite"):
        fit.save(path, like=bean.mask)
    assert path.read_bytes() == before


def test_empty_masks(refused, tmp_path):
    table = write_phantoms(tmp_path, count=5, dimension=2)
    for path in (tmp_path / "masks").iterdir():
        write_volume(sp.Volume(np.zeros((9, 9, 1), np.uint8), np.eye(4)), path)
    assert "empty" in refused("train", table, "-o", "new.shapeprior", "--jobs", "1")
