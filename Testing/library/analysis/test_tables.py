"""A table as people fill it in gives the clean table's result, or a refusal that names the cause."""

import numpy as np
import pytest
from dents import bean, save_rows

import ShapePriorLib as sp
from ShapePriorLib.io.meshes import write_mesh


def filled(rows, **columns):
    """A column's cells repeat until the rows end."""
    return [row | {name: cells[n % len(cells)] for name, cells in columns.items()} for n, row in enumerate(rows)]


def assert_same(found, clean):
    assert found.difference_mm == pytest.approx(clean.difference_mm, abs=1e-9)
    assert found.p_corrected == pytest.approx(clean.p_corrected)


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["control", "Patient", "CONTROL", "patient ", " control", "Patient\u00a0"], ["control", "Patient"]),
        (["0", "1", "0,0", "1.0", "0", "1"], ["0", "1"]),
        (["9", "10"], ["9", "10"]),
        (["FALSE", "TRUE"], ["FALSE", "TRUE"]),
        (["HC", "AD"], ["HC", "AD"]),
        (["none", "drug"], ["none", "drug"]),
        (["-", "+"], ["-", "+"]),
    ],
)
def test_groups_in_any_spelling(analysed, rows, cells, groups):
    found = analysed(filled(rows, group=cells), by=" Group")
    assert_same(found, analysed(rows))
    assert [group.lower() for group in found.comparison.groups] == [group.lower() for group in groups]
    assert found.difference_mm.min() < -1.5


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "#N/A", "NaN", ".", "?", "-", "unknown", "#DIV/0!"])
@pytest.mark.parametrize("column", ["group", "age"])
def test_a_case_without_a_value_is_left_out_and_named(analysed, rows, column, gap):
    rows[3][column] = gap
    found = analysed(rows, covariates=("age",), n_permutations=99)
    assert found.left_out == {"p03": f"It has no value under '{column}'."}
    assert_same(found, analysed(rows[:3] + rows[4:], covariates=("age",), n_permutations=99))


def test_decimal_commas_and_the_order_of_the_rows_change_nothing(analysed, rows):
    typed = [row | {"age": row["age"].replace(".", ",")} for row in reversed(rows)]
    found, clean = analysed(typed, "age", delimiter=";"), analysed(rows, "age")
    assert_same(found, clean)
    assert found.span == (50.5, 71.5)
    assert [member.name for member in found.members] == [row["case"] for row in typed]
    assert found.scores[::-1] == pytest.approx(clean.scores)
    assert found.vertices[::-1] == pytest.approx(clean.vertices)


def test_two_of_several_groups_in_the_order_given(analysed, rows):
    rows[0]["group"] = rows[1]["group"] = "MCI"
    found = analysed(rows, groups=("Patient", "control"))
    assert found.left_out["p01"] == "It has 'MCI' under 'group'."
    assert found.difference_mm == pytest.approx(-analysed(rows[2:]).difference_mm)


def test_a_few_whole_numbers_are_a_quantity_if_so_declared_and_categories_as_a_covariate(analysed, rows):
    rows = filled(rows, stage=["1", "2", "3"])
    assert analysed(rows, "stage", continuous=True).span == (1, 3)
    assert_same(analysed(rows, covariates=("stage",)), analysed(filled(rows, site="abc"), covariates=("site",)))


def test_a_covariate_takes_its_share_of_the_difference(analysed, rows):
    rows = [row | {"dose": 2.0 * (n % 2) + 0.01 * n, "arm": "ab"[(n % 2) ^ (n > 9)]} for n, row in enumerate(rows)]
    assert analysed(rows, "arm").difference_mm.min() < -1
    assert analysed(rows, "arm", covariates=("dose",)).difference_mm.min() > -0.5


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"by": "diagnosis"}, "no column 'diagnosis'.*'group', 'age'"),
        ({"Group ": "a"}, {}, "two columns named"),
        ({"group": [""]}, {}, "'group' is empty"),
        ({"group": ["Patient", "patient"]}, {}, "nothing to compare"),
        ({"group": ["AD", "MCI", "HC"]}, {}, "3 groups: 'AD', 'HC', 'MCI'.*--groups"),
        ({"group": "123"}, {}, "3 groups or a quantity"),
        ({}, {"groups": ("control", "AD")}, "No case has 'AD'"),
        ({}, {"continuous": True}, "'control' under 'group', where a number"),
        ({"group": "aaaaab"}, {}, "the group 'b' has 2"),
        ({"group": ["a", "b", "", ""]}, {}, "Too few subjects: 6 can be used.*left out: 6, such as 'p02'"),
        ({"subject": "ababcdcdefef"}, {}, "Too few subjects: 6 can be used"),
        ({"subject": "aabbccddeeaa"}, {}, "Too few subjects: 5 have cases that differ"),
        ({"age": [*range(50, 61), ">90"]}, {"by": "age"}, "'p11' has '>90'"),
        ({"age": [*range(50, 61), "-999"]}, {"covariates": ("age",)}, "code for a missing value"),
        ({"icv": [*range(980, 991), "1,020"]}, {"covariates": ("icv",)}, "'1,020'.*thousands"),
        ({"age": [f"{n} y" for n in range(12)]}, {"covariates": ("age",)}, "12 different texts"),
        ({"site": "xy"}, {"covariates": ("site",)}, "cannot be told apart from 'site'"),
        ({"a": "aabbccddeeff", "b": "abcdebcdeaab"}, {"covariates": ("a", "b")}, "Too few subjects: 12 cannot"),
        ({"segmentation": [""]}, {}, "no files under 'segmentation'"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(analysed, rows, tmp_path, columns, options, message):
    with pytest.raises(sp.ShapePriorError, match=message):
        analysed(filled(rows, **columns), output=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_case_that_cannot_be_read_is_left_out(analysed, rows):
    rows[4]["segmentation"] = "gone.vtp"
    found = analysed(rows)
    assert len(found.members) == 11 and "does not exist" in found.left_out["p04"]


@pytest.mark.parametrize("column", ["subject", "Patient ID", "case", "mrn"])
def test_repeated_scans_count_once_however_the_table_shows_them(analysed, rows, column):
    twice = [
        row | {"case": f"{row['case']}-{visit}"} | {column: f"sub-{row['case']}" + f"_ses-{visit}" * (column == "case")}
        for row in rows
        for visit in (1, 2)
    ]
    found, once = analysed(twice, subject="mrn" if column == "mrn" else None), analysed(rows)
    assert (len(found.members), found.comparison.n_subjects) == (24, 12)
    assert found.t == pytest.approx(once.t, abs=1e-3)


def test_subjects_that_are_not_given_are_not_one_person(analysed, rows):
    assert analysed(filled(rows, subject=["NA"])).comparison.n_subjects == 12


def test_a_variable_is_compared_where_it_varies_most(analysed, rows):
    rows = filled(rows + [row | {"case": f"{row['case']}b"} for row in rows[:4]], subject="aabbccddeeffgghi")
    paired = analysed(rows)
    assert paired.comparison.within and paired.comparison.n_subjects == 7 and paired.significant.any()
    assert "'p01', 'p02', 'p03' are listed for another subject too" in paired.remarks[-2]
    assert "'h', 'i', so they do not count" in paired.remarks[-1]
    rows = [row | {"age": 50 + 3 * (n // 2) + n % 2} for n, row in enumerate(rows)]
    assert not analysed(rows, "age").comparison.within
    assert analysed(rows, "age", within=True).difference_mm == pytest.approx(paired.difference_mm)


def test_two_sides_are_mirrored_and_allowed_for(tmp_path):
    """Right sides are dented, and commoner among the patients, who do not differ otherwise."""
    rows = []
    for number, (person, side) in enumerate([(n, "left") for n in range(10)] + [(n, "right") for n in range(4, 14)]):
        mesh = bean(number, 2.0 * (side == "right"))
        mesh = mesh.flipped().moved_to(mesh.points * [-1, 1, 1]) if side == "right" else mesh
        write_mesh(mesh, path := tmp_path / f"{number}.vtp")
        rows.append({"subject": person, "segmentation": path, "side": side, "group": "ab"[person >= 7]})
    table = save_rows(rows, tmp_path / "cohort.csv")
    by_group, by_side = sp.analyse(table, "group"), sp.analyse(table, sp.Question("side", within=True))
    assert by_group.comparison.covariates == ["side (2 categories)"] and by_group.comparison.n_subjects == 14
    assert np.abs(by_group.difference_mm).max() < 0.6 and not by_group.significant.any()
    assert by_side.comparison.groups == ["left", "right"] and by_side.difference_mm.min() < -1.5
    assert by_side.case_mesh(19).enclosed() == pytest.approx(mesh.enclosed(), rel=0.03)
    assert by_side.case_mesh(19).points.mean(axis=0) == pytest.approx(mesh.points.mean(axis=0), abs=1)
