import zipfile

import numpy as np
import pytest
from faces import dice
from scipy.ndimage import binary_dilation

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.io.prior_file import prior_path

# The left structures' centres in MNI space, to within a few millimetres.
CENTRES = {
    "thalamus": (-11, -19, 7),
    "caudate": (-13, 10, 10),
    "putamen": (-25, 1, 0),
    "pallidum": (-19, -4, -1),
    "hippocampus": (-26, -21, -14),
    "amygdala": (-23, -5, -19),
    "accumbens": (-9, 11, -8),
}


def test_fourteen_structures_are_found_in_their_places_with_no_click(brain_fit):
    assert len(brain_fit.parts) == 14 and brain_fit.verdict.supported and not brain_fit.is_reversed
    for name, centre in CENTRES.items():
        for side, sign in (("left", 1), ("right", -1)):
            mask = brain_fit.parts[f"{side} {name}"].mask(brain_fit.volume)
            found = apply_affine(mask.ijk_to_ras, np.argwhere(mask.array).mean(axis=0))
            assert np.linalg.norm(found - np.multiply(centre, [sign, 1, 1])) < 4, (side, name)


def test_dark_for_bright_gives_the_same_parts(brain_fit, subcortical):
    scan = brain_fit.volume.array.astype(np.float32)
    like_t2 = np.where(scan > 0, (1.05 - scan / scan.max()) ** 1.5, 0)
    fit = sp.segment(brain_fit.volume.with_array(like_t2), None, subcortical)
    ours, theirs = fit.labelmap().array, brain_fit.labelmap().array
    assert (
        fit.is_reversed and np.mean([dice(ours == one.value, theirs == one.value) for one in subcortical.parts]) > 0.9
    )


def test_a_cavity_in_the_shape_of_a_part_is_not_called_supported(brain_fit, subcortical):
    scan, cavity = brain_fit.volume, binary_dilation(brain_fit.parts["left putamen"].mask().array)
    fluid = np.median(scan.array[cavity]) * np.random.default_rng(0).normal(0.25, 0.03, scan.array.shape)
    fit = sp.segment(scan.with_array(np.where(cavity, fluid, scan.array)), None, subcortical)
    assert "unlike that of the right putamen" in str(fit.parts["left putamen"].verdict)
    assert not fit.parts["left putamen"].verdict.supported and fit.parts["left thalamus"].verdict.supported
    assert not brain_fit.unlike_twins


def test_a_scan_without_a_brain_is_refused(subcortical):
    noise = sp.Volume(np.random.default_rng(0).random((60, 60, 60)), np.diag([2.0, 2, 2, 1]))
    with pytest.raises(sp.ShapePriorError, match="No part of the subcortical prior was found"):
        sp.detect_landmarks(noise, subcortical)


def test_the_parts_priors_are_not_stored_twice(subcortical):
    with zipfile.ZipFile(prior_path("subcortical")) as archive:
        assert not [name for name in archive.namelist() if name.startswith("priors.")]
    assert subcortical.pieces[0].prior is subcortical.pieces[1].prior


def test_an_unseen_brain_is_segmented_well(subcortical, shared_data):
    scan, truth = (
        sp.read_volume(shared_data / "brain_t1" / kind / "brain_1007.nii.gz") for kind in ("images", "labels")
    )
    found = sp.segment(scan, None, subcortical).labelmap().array
    labels = 60, 59, 37, 36, 58, 57, 56, 55, 48, 47, 32, 31, 30, 23
    pairs = zip(subcortical.parts, labels, strict=True)
    assert np.mean([dice(found == part.value, truth.array == label) for part, label in pairs]) > 0.84
