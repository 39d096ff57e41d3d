import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from phantoms import phantom
from scipy.ndimage import gaussian_filter

import ShapePriorLib as sp
from ShapePriorLib.evaluation.studies.storage import embedded, reordered
from ShapePriorLib.fitting.detect import search
from ShapePriorLib.geometry.overlap import overlap

MIRROR = np.diag([-1.0, 1, 1, 1])


def points(landmarks):
    return np.array(list(landmarks.values()))


def gap_mm(found, wanted):
    return np.linalg.norm(points(found) - points(wanted), axis=1).mean()


def test_detected_landmarks_segment_an_unseen_organ(prior):
    case = phantom(100, prior.dimension)
    found = sp.detect_landmarks(case.volume, prior)
    assert tuple(found) == prior.protocol.landmark_names
    assert gap_mm(found, case.landmarks) < 2
    assert overlap(sp.segment(case.volume, found, prior).mesh, case.mask).dice > 0.93


def with_holes(volume):
    array = volume.array.copy()
    array[:3] = np.nan
    array[-1] = np.inf
    return replace(volume, array=array)


@pytest.mark.parametrize(
    "change",
    [
        reordered,
        with_holes,
        lambda volume: embedded(volume, None),
        lambda volume: embedded(volume, np.random.default_rng(0)),
        lambda volume: volume.cropped((slice(7, None), slice(0, -5), slice(0, None))),
        lambda volume: replace(volume, array=(volume.array * 100 + 500).astype(np.uint16)),
    ],
    ids=["voxel order", "not numbers", "among zeros", "in texture", "cut", "rescaled"],
)
def test_the_framing_and_the_storage_do_not_matter(prior, change):
    volume = phantom(101, prior.dimension).volume
    assert gap_mm(sp.detect_landmarks(change(volume), prior), sp.detect_landmarks(volume, prior)) < 1


def test_a_picture_needs_neither_spacing_nor_polarity(outline_prior):
    case = phantom(100, 2)
    picture = sp.Volume(300 - case.volume.array, np.diag([3.0, 3, 3, 1]) @ case.volume.ijk_to_ras, has_spacing=False)
    found = sp.detect_landmarks(picture, outline_prior)
    assert gap_mm({name: point / 3 for name, point in found.items()}, case.landmarks) < 2


def test_mirroring_the_scan_mirrors_the_landmarks(phantom_prior):
    volume = phantom(100).volume
    left = sp.detect_landmarks(volume, phantom_prior, "left")
    right = sp.detect_landmarks(replace(volume, ijk_to_ras=MIRROR @ volume.ijk_to_ras), phantom_prior, "right")
    assert np.allclose(points(right), points(left) * [-1, 1, 1], atol=0.05)


@pytest.mark.parametrize("kind", ["blank", "noise", "texture", "beside the organ"])
def test_an_absent_organ_is_reported(prior, kind):
    volume = phantom(100, prior.dimension).volume
    noise = np.random.default_rng(0).standard_normal(volume.array.shape)
    scans = {
        "blank": replace(volume, array=0 * noise),
        "noise": replace(volume, array=noise),
        "texture": replace(volume, array=gaussian_filter(noise, 3)),
        "beside the organ": volume.cropped((slice(0, 8), slice(0, None), slice(0, None))),
    }
    with pytest.raises(sp.ShapePriorError, match=f"No {prior.protocol.name} was found"):
        sp.detect_landmarks(scans[kind], prior)


def test_the_steps_rise_to_the_same_result(prior):
    volume, shares = phantom(100, prior.dimension).volume, []
    steps = search(volume, prior)
    with pytest.raises(StopIteration) as end:
        while True:
            shares.append(next(steps))
    assert len(shares) > 10 and shares[0] >= 0 and shares[-1] <= 1 and np.diff(shares).min() > -1e-9
    assert np.array_equal(points(end.value.value), points(sp.detect_landmarks(volume, prior)))


def test_a_fine_scan_is_never_copied(phantom_prior):
    case = phantom(100)
    array = case.volume.array.clip(0, 255).astype(np.uint8).repeat(10, 0).repeat(10, 1).repeat(10, 2)
    fine_to_coarse = np.diag([0.1, 0.1, 0.1, 1])
    fine_to_coarse[:3, 3] = -0.45
    tracemalloc.start()
    try:
        found = sp.detect_landmarks(sp.Volume(array, case.volume.ijk_to_ras @ fine_to_coarse), phantom_prior)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert gap_mm(found, case.landmarks) < 2
    assert peak < array.nbytes / 2


def test_unusable_input_is_refused_with_its_cause(phantom_prior):
    volume = phantom(100).volume
    for_ct = replace(phantom_prior, detector=replace(phantom_prior.detector, window=(-40.0, 160.0)))
    for arguments, cause in [
        ((None, phantom_prior), "needs a scan"),
        ((volume, "bean"), "not a prior"),
        ((phantom(100, 2).volume, phantom_prior), "needs a 3D scan"),
        ((volume, phantom_prior, "up"), "'left' or 'right'"),
        ((volume, replace(phantom_prior, detector=None)), "no landmark detector"),
        ((replace(volume, ijk_to_ras=np.diag([1e3, 1e3, 1e3, 1])), phantom_prior), "Check its spacing"),
        ((volume, for_ct), "Hounsfield units"),
    ]:
        with pytest.raises(sp.ShapePriorError, match=cause):
            sp.detect_landmarks(*arguments)


def test_a_saved_detector_runs_without_scikit_learn(outline_prior, tmp_path):
    volume = phantom(100, 2).volume
    sp.save_prior(outline_prior, tmp_path / "leaf.shapeprior")
    np.savez(tmp_path / "scan.npz", array=volume.array, ijk_to_ras=volume.ijk_to_ras)
    script = (
        "import sys; sys.modules['sklearn'] = None; import numpy as np, ShapePriorLib as sp;"
        "found = sp.detect_landmarks(sp.Volume(**np.load('scan.npz')), sp.load_prior('leaf.shapeprior'));"
        "np.save('found.npy', list(found.values()))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert np.allclose(np.load(tmp_path / "found.npy"), points(sp.detect_landmarks(volume, outline_prior)), atol=1e-3)
