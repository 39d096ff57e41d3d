import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapePriorLib import ShapePriorError
from ShapePriorLib.io.cohort import Case, read_cohort, write_cohort
from ShapePriorLib.io.pairing import pair_folders
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorLib.io.tables import read_table, write_table

CLEAN = (
    "case,subject,segmentation,fold,side,label\nZoë 1,s1,labels/Zoë 1.nii.gz,0,left,2\nb,s1,labels/b.nii.gz,1,right,\n"
)
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("case,subject,segmentation", "Case,SUBJECT, Segmentation "),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Study of 2024; segmentation, left and right\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "extra columns": CLEAN.replace("\n", ",notes,,\n"),
    "total row": CLEAN + "Total,,,1,,2\n",
    "a row without a case": CLEAN + ",,-,0,,\n",
    "R's missing values": CLEAN.replace("right,", "right,NA"),
    "backslashes": CLEAN.replace("/", "\\"),
    "drive letters": CLEAN.replace("labels/", "C:\\Users\\me\\study\\labels\\"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "typed values": CLEAN.replace("0,left", "0.0,L").replace("right", "Right").replace("b,s1", "b,S1"),
}


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def cohort(folder, text, **options):
    (folder / "cohort.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_cohort(folder / "cohort.csv", **options)


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    touch(tmp_path, "labels/Zoë 1.nii.gz", "labels/b.nii.gz")
    assert cohort(tmp_path, SAVED[form]) == [
        Case("Zoë 1", "s1", tmp_path / "labels/Zoë 1.nii.gz", fold=0, side="left", label="2"),
        Case("b", "s1", tmp_path / "labels/b.nii.gz", fold=1, side="right"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,mask\na,b\n", "no column 'segmentation'"),
        ("segmentation\n", "lists no cases"),
        ("segmentation,Segmentation\na,b\n", "two columns"),
        ("case,segmentation\na,1.nii\nA,2.nii\n", "Lines 2 and 3"),
        ("segmentation\na.nii\na.nii\n", "Lines 2 and 3"),
        ("segmentation,side\na.nii,both\n", "Line 2.*side 'both'"),
        ("segmentation,fold\na.nii,1.5\n", "Line 2.*fold '1.5'"),
        ("case,segmentation\nSmith, J,a.nii\n", "more cells"),
        ('case,segmentation\na,"a.nii\nb,b.nii\n', "quote"),
        ('segmentation,notes\na.nii,"see\nb.nii,\n', "quote"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("segmentation\nC:" + "\\a" * 2000, "more than 2,000 characters"),
        (b"x" * 20_000_001, "limit"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(ShapePriorError, match=message):
        cohort(tmp_path, text)


def test_a_missing_file_is_reported_only_when_its_case_is_opened(tmp_path):
    gone, blank = cohort(tmp_path, "case,segmentation\na,gone.nii\nb,\n")
    with pytest.raises(ShapePriorError, match=r"gone\.nii' does not exist"):
        read_segmentation(gone.file("segmentation"))
    with pytest.raises(ShapePriorError, match="'b' has no file under 'segmentation'"):
        blank.file("segmentation")


def test_a_batch_needs_no_segmentations(tmp_path):
    cases = cohort(tmp_path, "image,landmarks\na.nii.gz,a.fcsv\n", required=("image", "landmarks"))
    assert cases == [Case("a", "a", None, tmp_path / "a.nii.gz", tmp_path / "a.fcsv")]


def test_unnamed_cases_are_told_apart_by_folder_or_label(tmp_path):
    cases = cohort(tmp_path, "segmentation,label\np1/seg.nii,\np2/seg.nii,\nboth.nii,17\nboth.nii,53\n")
    assert [case.name for case in cases] == ["p1_seg", "p2_seg", "both_17", "both_53"]
    assert len({case.subject for case in cases}) == 4


def test_a_written_cohort_reads_back_and_moves_with_its_folder(tmp_path):
    cases = [Case("=a", "007", tmp_path / "a.nii", tmp_path.parent / "far.nii", fold=0, side="left", label="1,2")]
    write_cohort(cases, tmp_path / "cohort.csv")
    assert read_cohort(tmp_path / "cohort.csv") == cases
    assert str(tmp_path / "a.nii") not in (tmp_path / "cohort.csv").read_text("utf-8")


@given(st.text("=+-@'\";,\t\n a1é", min_size=1).map(str.strip).filter(bool))
def test_text_is_never_a_formula_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_table([{"name": text, "volume": -1.5}], path)
    assert read_table(path, ("name", "volume")).rows == {2: {"name": text, "volume": "-1.5"}}
    for delimiter in ",;\t":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if re.match(r"\s*[=+@-]", cell) and not re.match(r"[+-]1", cell)]


@given(st.sampled_from(list(SAVED)), st.integers(0, 99), st.text('",;\n\t\0~\\:', max_size=5))
def test_a_damaged_table_gives_named_cases_or_a_one_line_error(tmp_path_factory, form, start, inserted):
    try:
        cases = cohort(tmp_path_factory.getbasetemp(), SAVED[form][:start] + inserted + SAVED[form][start + 2 :])
    except ShapePriorError as error:
        assert "\n" not in str(error)
    else:
        assert all(case.name and case.subject for case in cases)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/case{}.nii.gz", "masks/case{}.seg.nrrd"),
        ("images/Case {}.mha", "masks/case_0{}-label.nrrd"),
        ("images/liver_{}_0000.nii.gz", "masks/liver_{}.nii.gz"),
        ("images/volume-{}.nii", "masks/segmentation-{}.nii"),
        ("images/p{}_T2.nii", "masks/p{}_prostate.stl"),
        ("all/Case{}.mhd", "all/Case{}_Segmentation.mhd"),
    ],
)
def test_folders_are_paired_by_name(tmp_path, image, mask):
    touch(tmp_path, *(image.format(n) for n in (1, 11, 2, 7)), *(mask.format(n) for n in (1, 11, 2, 3)))
    touch((tmp_path / mask).parent, "._case1.nii.gz", "Thumbs.db", "Case1.raw")
    pairing = pair_folders((tmp_path / image).parent, (tmp_path / mask).parent)
    expected = {tmp_path / mask.format(n): tmp_path / image.format(n) for n in (1, 11, 2)}
    assert {case.segmentation: case.image for case in pairing.cases} == {**expected, tmp_path / mask.format(3): None}
    assert pairing.unmatched == [tmp_path / image.format(7)]


def test_both_sides_share_a_dicom_folder_and_a_subject_but_not_landmarks(tmp_path):
    touch(tmp_path, "images/p1/IM0", "masks/p1_left.nii", "masks/p1_right.nii", "points/p1_right.mrk.json")
    left, right = pair_folders(tmp_path / "images", tmp_path / "masks", tmp_path / "points").cases
    assert (left.side, right.side) == ("left", "right") and left.subject == right.subject
    assert left.image == right.image == tmp_path / "images/p1"
    assert (left.landmarks, right.landmarks) == (None, tmp_path / "points/p1_right.mrk.json")


def test_two_images_that_fit_alike_are_not_guessed_between(tmp_path):
    touch(tmp_path, "images/a1.nii", "images/a1.nrrd", "masks/a1.nii")
    pairing = pair_folders(tmp_path / "images", tmp_path / "masks")
    assert pairing.cases[0].image is None and len(pairing.unmatched) == 2


def test_a_case_keeps_the_columns_that_mean_nothing_to_us(tmp_path):
    (tmp_path / "cohort.csv").write_text("Our study\nAge;Segmentation;Site\n071;a.nrrd;'=x\n;b.nrrd\n")
    own = [case.own_columns for case in read_cohort(tmp_path / "cohort.csv")]
    assert own == [(("Age", "071"), ("Site", "=x")), (("Age", ""), ("Site", ""))]
