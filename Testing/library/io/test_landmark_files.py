import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapePriorLib import ShapePriorError
from ShapePriorLib.io.landmarks import read_landmarks, write_landmarks

EXPECTED = {"apex": [1.5, -2, 3], "base, é": [-4, 5, 6.25]}
HEADER = "# Markups fiducial file version = {}\n# CoordinateSystem = {}\n# columns = id,x,y,z,ow,ox,oy,oz\n"
RAS_ROWS = '1,1.5,-2,3,0,0,0,1,1,1,0,apex,,\n2,-4,5,6.25,0,0,0,1,1,1,0,"base, é",,\n'
LPS_ROWS = (
    "1,-1.5,2,3,0,0,0,1,1,1,0,apex,,,2,0\n2,0,0,0,0,0,0,1,1,1,0,unplaced,,,0,0\n"
    '3,9,9,9,0,0,0,1,1,1,0,skipped,,,3,0\n4,4,-5,6.25,0,0,0,1,1,1,0,"base, é",,,2,0\n'
)


def markups(points=None, scale=(-1, -1, 1), **settings):
    placed = [{"label": name, "position": np.multiply(point, scale).tolist()} for name, point in EXPECTED.items()]
    unplaced = [
        {"label": "unplaced", "position": "", "positionStatus": "undefined"},
        {"label": "apex", "position": [9, 9, 9], "positionStatus": "missing"},
        {"label": "hovering", "position": [9, 9, 9], "positionStatus": "preview"},
    ]
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": points or unplaced + placed, **settings}]})


SAME = {
    "lps.mrk.json": markups(coordinateSystem="LPS"),
    "unstated.JSON": markups(),
    "ras.json": markups(scale=1, coordinateSystem="RAS"),
    "micro.mrk.json": markups(coordinateUnits="um"),
    "coded.mrk.json": markups(coordinateUnits=["um", "UCUM", "micrometer"]),
    "inches.mrk.json": markups(coordinateUnits="in"),
    "slicer3.fcsv": '# numPoints = 2\n# columns = label,x,y,z,sel,vis\napex,1.5,-2,3,1,1\n"base, é",-4,5,6.25,1,1\n',
    "slicer4.fcsv": HEADER.format("4.10", 0) + RAS_ROWS,
    "numbered.fcsv": HEADER.format("4.10", 1) + LPS_ROWS,
    "slicer5.fcsv": HEADER.format("5.8", "LPS") + LPS_ROWS,
    "padded.fcsv": HEADER.format("5.8,,,", "LPS,,,") + LPS_ROWS + ",,,\n",
    "ras.csv": 'label,r,a,s,defined\napex,1.5,-2,3,1.0\nunplaced,0,0,0,0\n"base, é",-4,5,6.25,1\n',
    "lps.tsv": "label\tl\tp\ts\napex\t-1.5\t2\t3\nblank\t\t\t\nbase, é\t4\t-5\t6.25\n",
    "typed.csv": 'label,r,a,s,defined\n,mm,mm,(mm),-\napex,１．５,−2,3,1\n"base, é",-4,5,6.25,1\nTotal,-2.5,3,9.25,2\n',
    "capitals.json": markups().replace('"missing"', '" Missing"'),
    "european.csv": "Patient 1;;;\n\nS;Label;R;A\n3;apex;1,5;-2\n;;;\n6,25;base, é;-4;5\n",
}


def assert_expected(landmarks, expected=EXPECTED):
    assert list(landmarks) == list(expected)
    np.testing.assert_allclose(list(landmarks.values()), list(expected.values()))


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_every_format_gives_the_same_placed_points(tmp_path, name, encoding, newline):
    (tmp_path / name).write_text(SAME[name], encoding, newline=newline)
    assert_expected(read_landmarks(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", markups([{"label": "a", "position": [1, 2, 3]}] * 2), "two landmarks named 'a'"),
        ("a.json", markups([{"label": "a", "position": [1, float("nan"), 3]}]), "'a'.*finite"),
        ("a.json", markups([{"label": "a", "position": [1, 2]}]), "three finite"),
        ("a.json", markups()[:-20], "not valid JSON"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", '{"apex": [1, 2, 3]}', "not a Slicer markups file"),
        ("a.fcsv", HEADER.format("4.4", 2) + RAS_ROWS, "coordinate system '2'"),
        ("a.fcsv", RAS_ROWS, "RAS or LPS"),
        ("a.fcsv", HEADER.format("4.4", 0) + RAS_ROWS[:45], "Line 5"),
        ("a.csv", "label,x,y,z\napex,1,2,3\n", "RAS or LPS"),
        ("a.csv", "label,r,a,s\napex,1,inf,3\n", "'apex' on line 2.*finite"),
        ("a.csv", "label,r,a,s\napex,1,5,2,5,3,5\n", "more cells than the header"),
        ("a.csv", "label,r,a,s\n" + ",1,2,3\n" * 10_001, "limit"),
        ("a.csv", 'label,r,a,s\napex,1.5,2,"-1,005"\n', "'-1,005' may be thousands or decimals"),
        ("a.csv", "label,r,a,s\n,cm,cm,cm\napex,1,2,3\n", "line 2.*millimetres"),
        ("a.txt", "apex 1 2 3", "must end in"),
    ],
    ids=lambda value: value[:24],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(ShapePriorError, match=message):
        read_landmarks(tmp_path / name)


@pytest.mark.parametrize("row", ["-1,005.5;1.125", "-1.005,5;1,125", "-1 005,5;1,125", "-1'005.5;1.125"])
def test_thousands_are_read_where_they_cannot_be_decimals(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"label;r;a;s\napex;0;{row}\n")
    assert_expected(read_landmarks(tmp_path / "a.csv"), {"apex": [0, -1005.5, 1.125]})


def test_files_that_slicer_3_and_4_saved_are_read(shared_data):
    old = read_landmarks(shared_data / "formats/slicer/slicer3.fcsv")
    assert len(old) == 56 and old["midsag2"].tolist() == [12.5, -93.5, 7.5]
    assert read_landmarks(shared_data / "formats/slicer/L1.fcsv")["L1-P2"].tolist() == [49.8834, -4.33769, 0]


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv"])
@pytest.mark.parametrize("system", [0, 1])
def test_slicer_reads_what_is_written_and_what_it_saves_is_read(tmp_path, suffix, system):
    slicer = pytest.importorskip("slicer")
    scene, node = slicer.vtkMRMLScene(), slicer.vtkMRMLMarkupsFiducialNode()
    reader = slicer.vtkMRMLMarkupsJsonStorageNode()
    writer = slicer.vtkMRMLMarkupsFiducialStorageNode() if suffix == ".fcsv" else slicer.vtkMRMLMarkupsJsonStorageNode()
    for added in (node, reader, writer):
        scene.AddNode(added)
    write_landmarks({**EXPECTED, "skipped": [1, 1, 1]}, tmp_path / "ours.mrk.json")
    reader.SetFileName(str(tmp_path / "ours.mrk.json"))
    assert reader.ReadData(node)
    assert list(node.GetNthControlPointPosition(0)) == EXPECTED["apex"]
    node.SetNthControlPointPositionMissing(2)
    writer.SetFileName(str(tmp_path / f"theirs{suffix}"))
    writer.SetCoordinateSystem(system)
    assert writer.WriteData(node)
    assert_expected(read_landmarks(tmp_path / f"theirs{suffix}"))


@pytest.mark.parametrize("unit", ["um", "cm", ["m", "UCUM", "meter"]])
def test_a_display_unit_moves_no_point_in_slicer_or_here(tmp_path, unit):
    slicer = pytest.importorskip("slicer")
    scene, node, reader = (
        slicer.vtkMRMLScene(),
        slicer.vtkMRMLMarkupsFiducialNode(),
        slicer.vtkMRMLMarkupsJsonStorageNode(),
    )
    scene.AddNode(node)
    scene.AddNode(reader)
    write_landmarks(EXPECTED, path := tmp_path / "points.mrk.json")
    path.write_text(path.read_text("utf-8").replace('"mm"', json.dumps(unit)), "utf-8")
    reader.SetFileName(str(path))
    assert reader.ReadData(node)
    assert list(node.GetNthControlPointPosition(0)) == read_landmarks(path)["apex"].tolist() == EXPECTED["apex"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("cell", ["\r", "\r\r", "node\r", '"node\r"'])
def test_carriage_returns_that_slicer_left_within_rows_change_nothing(tmp_path, newline, cell):
    text = (HEADER.format("5.6", "LPS") + LPS_ROWS).replace("\n", newline).replace(",,,", f",,{cell},")
    (tmp_path / "points.fcsv").write_bytes(text.encode())
    assert_expected(read_landmarks(tmp_path / "points.fcsv"))


names = st.text(min_size=1).map(str.strip).filter(bool)


@given(st.dictionaries(names, st.lists(st.floats(-1e4, 1e4), min_size=3, max_size=3), max_size=5))
def test_writing_then_reading_changes_nothing(tmp_path_factory, landmarks):
    path = tmp_path_factory.getbasetemp() / "written.mrk.json"
    write_landmarks(landmarks, path)
    assert {name: point.tolist() for name, point in read_landmarks(path).items()} == landmarks


@given(st.sampled_from(list(SAME)), st.integers(0, 400), st.integers(0, 9), st.text('",;#[]{}:\n\t-.e09', max_size=5))
def test_a_damaged_file_gives_finite_points_or_our_error(tmp_path_factory, name, start, n_lost, inserted):
    path, text = tmp_path_factory.getbasetemp() / name, SAME[name]
    start %= len(text)
    path.write_text(text[:start] + inserted + text[start + n_lost :], "utf-8")
    with suppress(ShapePriorError):
        assert all(point.shape == (3,) and np.isfinite(point).all() for point in read_landmarks(path).values())
