"""Studies as their makers name and file them."""

import pytest

from ShapePriorLib import ShapePriorError
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.pairing import pair_folders

PEOPLE = (4, 5, 41)


def touch(folder, *patterns):
    for path in (folder / pattern.format(n) for pattern in patterns for n in PEOPLE):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def files(pairing, folder):
    """Each case's mask and image, and the number of subjects."""
    found = {tuple(p and p.relative_to(folder).as_posix() for p in (c.segmentation, c.image)) for c in pairing.cases}
    return found, len({case.subject for case in pairing.cases})


def expected(image, *masks):
    return {(mask.format(n), image.format(n)) for mask in masks for n in PEOPLE}, len(PEOPLE)


@pytest.mark.parametrize(
    ("image", "left", "right"),
    [
        ("p{}", "p{}_L", "p{}_R"),
        ("p{}", "p{}L", "p{}R"),
        ("p{}", "lh.p{}", "rh.p{}"),
        ("p{}_ct", "p{}_kidney_lt", "p{}_kidney_rt"),
        ("p{}", "p{}LeftKidney", "p{}RightKidney"),
        ("sub-0{}_T1w", "sub-0{}_hemi-L_dseg", "sub-0{}_hemi-R_dseg"),
    ],
)
def test_both_sides_find_their_image_and_are_one_subject(tmp_path, image, left, right):
    image, left, right = f"i/{image}.nii.gz", f"m/{left}.nii.gz", f"m/{right}.nii.gz"
    touch(tmp_path, image, left, right)
    pairing = pair_folders(tmp_path / "i", tmp_path / "m")
    assert files(pairing, tmp_path) == expected(image, left, right)
    lefts = {tmp_path / left.format(n) for n in PEOPLE}
    assert all(case.side == ("left" if case.segmentation in lefts else "right") for case in pairing.cases)
    assert files(pair_folders(None, tmp_path / "m"), tmp_path)[1] == len(PEOPLE)


@pytest.mark.parametrize("endings", [["L3"], ["Segment_1"], ["L3", "L4"], ["R1", "R2"]])
def test_a_name_that_goes_on_to_the_organ_finds_its_image_and_has_no_side(tmp_path, endings):
    masks = [f"m/p{{}}_{ending}.nii" for ending in endings]
    touch(tmp_path, "i/p{}_T2.nii", *masks)
    pairing = pair_folders(tmp_path / "i", tmp_path / "m")
    assert files(pairing, tmp_path) == expected("i/p{}_T2.nii", *masks)
    assert not any(case.side for case in pairing.cases)


def test_a_second_scans_mask_does_not_get_the_first_scan(tmp_path):
    touch(tmp_path, "i/p{}.nii", "m/p{}_2.nii")
    assert not any(case.image for case in pair_folders(tmp_path / "i", tmp_path / "m").cases)


def test_rows_without_a_subject_are_one_if_they_share_a_scan_or_differ_in_side(tmp_path):
    (tmp_path / "a.csv").write_text("segmentation,image\np1_L.nii,\np1_R.nii,\np2_L.nii,\na.nii,s.nii\nb.nii,s.nii\n")
    assert [case.subject for case in read_cohort(tmp_path / "a.csv")] == ["p1_L", "p1_L", "p2_L", "a", "a"]


@pytest.mark.parametrize(
    ("table", "subjects"),
    [
        ("Patient ID,segmentation|P1,a|p1 ,b|P2,c|P3,d|,e|NA,f", "aacdef"),
        ("patient,segmentation|yes,a|yes,b|no,c|no,d", "abcd"),
        ("subject,id,segmentation|x,1,a|y,1,b|z,2,c|z,3,d", "xyzz"),
        ("segmentation|sub-1_ses-1|sub-10_ses-1|sub-1_ses-2", ["sub-1_ses-1", "sub-10_ses-1", "sub-1_ses-1"]),
    ],
)
def test_the_scans_of_one_person_are_one_subject_whatever_names_that_person(tmp_path, table, subjects):
    (tmp_path / "a.csv").write_text(table.replace("|", ".nii\n").replace("segmentation.nii", "segmentation") + ".nii")
    assert [case.subject for case in read_cohort(tmp_path / "a.csv")] == list(subjects)


@pytest.mark.parametrize("layout", ["{0}/sub-{{0}}_ses-{1}_{2}.nii", "{0}/sub-{{0}}_ses-{1}/{2}.nii"])
def test_the_sessions_of_a_bids_subject_are_one_subject(tmp_path, layout):
    touch(tmp_path, *(layout.format(top, n, kind) for top, kind in (("i", "T1w"), ("m", "dseg")) for n in (1, 2)))
    cases = pair_folders(tmp_path / "i", tmp_path / "m").cases
    assert len({case.image for case in cases}) == 2 * len(PEOPLE) == 2 * len({case.subject for case in cases})


@pytest.mark.parametrize(
    ("image", "masks", "others", "label"),
    [
        ("a/s{}/ct.nii.gz", ["a/s{}/segmentations/liver.nii.gz"], ["a/s{}/segmentations/spleen.nii.gz"], "Liver"),
        ("a/s{}/ct.nii", ["a/s{}/kidney_left.nii", "a/s{}/kidney_right.nii"], ["a/s{}/kidney_cyst_left.nii"], "kidney"),
        ("a/s{}/ct.nii", ["a/s{}/kidney_left.nii"], ["a/s{}/kidney_right.nii"], "left kidney"),
        ("a/case_{}/imaging.nii.gz", ["a/case_{}/segmentation.nii.gz"], ["a/case_{}/preview.png"], None),
        ("a/sub-{0}/anat/sub-{0}_T1w.nii", ["a/sub-{0}/anat/sub-{0}_dseg.nii"], [], None),
        ("a/p{}", ["a/p{}/liver.stl"], ["a/p{}/dicom/IM1.dcm", "a/p{}/dicom/IM2.dcm"], None),
        ("i/s{}.nii.gz", ["a/s{}/liver.nii.gz"], ["a/s{}/spleen.nii.gz"], "liver"),
        ("i/s{}/t2.nii.gz", ["a/s{}.nii.gz"], [], None),
    ],
)
def test_a_folder_for_each_subject(tmp_path, image, masks, others, label):
    touch(tmp_path, *masks, *others, *[image] * ("." in image))
    pairing = pair_folders(tmp_path / image[0], tmp_path / "a", label=label)
    assert files(pairing, tmp_path) == expected(image, *masks)
    assert len({case.name for case in pairing.cases}) == len(pairing.cases)
    assert not any(case.label for case in pairing.cases)


def test_a_subjects_folder_gives_its_landmarks_and_keeps_a_label_that_names_no_file(tmp_path):
    touch(tmp_path, "s{}/image.nrrd", "s{}/Segmentation.seg.nrrd", "s{}/F.mrk.json")
    cases = pair_folders(tmp_path, tmp_path, tmp_path, "liver").cases
    assert {(case.subject, case.landmarks, case.label) for case in cases} == {
        (f"s{n}", tmp_path / f"s{n}/F.mrk.json", "liver") for n in PEOPLE
    }


def test_several_organs_in_a_subjects_folder_must_be_chosen_between(tmp_path):
    touch(tmp_path, "s{}/liver.nii.gz", "s{}/spleen.nii.gz")
    with pytest.raises(ShapePriorError, match=r"'liver', 'spleen'.*--label"):
        pair_folders(None, tmp_path)
