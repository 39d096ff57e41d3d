"""Whatever a file holds, our readers give a usable result or a `ShapePriorError` of one line."""

import copy
import json
from contextlib import contextmanager

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from phantoms import phantom
from prior_files import places_in, put_together, taken_apart

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.volumes import write_volume

ODD_VALUES = [None, True, 0, -1, 1e-300, 1e308, 10**400, float("nan"), "", "\ud800", "atlas.cells", [], [[]], {}]
values = st.sampled_from(ODD_VALUES) | st.integers(-5, 300) | st.floats() | st.text(max_size=4)
CASE = phantom(100, 2)


@contextmanager
def our_error_at_worst():
    try:
        yield
    except sp.ShapePriorError as error:
        assert len(str(error).splitlines()) == 1


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file"


@pytest.fixture(scope="module")
def parts(outline_prior, path):
    return taken_apart(outline_prior, path)


def changed(document, data):
    document = copy.deepcopy(document)
    places = places_in(document)
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.integers(0, 5)):
        container[key] = data.draw(values)
    else:
        del container[key]
    return document


def fit_with(path, method):
    with our_error_at_worst():
        fit = sp.segment(CASE.volume, CASE.landmarks, sp.load_prior(path), method)
        assert np.isfinite(fit.mesh.points).all()


methods = st.sampled_from(["shapeforest", "ssc"])


@given(st.data(), methods)
def test_a_prior_with_any_value_in_its_document(parts, path, data, method):
    fit_with(put_together(path, changed(parts[0], data), parts[1]), method)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data(), methods)
def test_a_prior_with_any_numbers_in_an_array(parts, path, data, method):
    document, arrays = parts
    name = data.draw(st.sampled_from(sorted(arrays)))
    array = arrays[name].copy()
    start, step = data.draw(st.integers(0, array.size - 1)), data.draw(st.sampled_from([1, 3, array.size]))
    array.flat[start * (step > 1) :: step] = data.draw(st.sampled_from([0, 1, -1, 7, 1e-9, 1e5, 1e9]))
    fit_with(put_together(path, document, arrays | {name: array}), method)


@given(st.data())
def test_damage_to_a_priors_bytes_is_noticed_or_harmless(parts, path, data):
    document, arrays = parts
    content = bytearray(put_together(path, document, arrays).read_bytes())
    # The zip's own structure is at the two ends.
    place = data.draw(st.integers(-3000, 3000) | st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    with our_error_at_worst():
        read_document, read_arrays = taken_apart(sp.load_prior(path), path)
        assert read_document == document and all(np.array_equal(read_arrays[name], arrays[name]) for name in arrays)


POINTS = [{"label": name, "position": [1, 2, n], "positionStatus": "defined"} for n, name in enumerate("ab")]
MARKUPS = {
    "markups": [{"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": POINTS}]
}


@settings(max_examples=3 * settings.default.max_examples)
@given(st.data())
def test_markups_with_any_value(path, data):
    path.with_suffix(".json").write_text(json.dumps(changed(MARKUPS, data)))
    with our_error_at_worst():
        assert np.isfinite(list(sp.read_landmarks(path.with_suffix(".json")).values())).all()


HEADERS = ["label,r,a,s,defined", "case;segmentation;fold;side", "# CoordinateSystem = 0", "# columns = id,x,y,z"]
CELLS = ["1", "-2,5", "1e999", "a", "left", "C:\\a", "~x", "é", '"', "#", " ", "\x1b", "x" * 300, *",,;;\t\n\n\r"]
tables = st.tuples(st.sampled_from(HEADERS), st.lists(st.sampled_from(CELLS), max_size=30).map("".join))


@settings(max_examples=3 * settings.default.max_examples)
@given(tables.map("\n".join).map(str.encode) | st.binary(max_size=40), st.sampled_from([".csv", ".fcsv"]))
def test_any_table(path, content, suffix):
    path.with_suffix(suffix).write_bytes(content)
    with our_error_at_worst():
        assert np.isfinite(list(sp.read_landmarks(path.with_suffix(suffix)).values())).all()
    with our_error_at_worst():
        names = [case.name for case in read_cohort(path.with_suffix(suffix))]
        assert len(set(names)) == len(names) > 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=3 * settings.default.max_examples)
@given(st.sampled_from([".mgh", ".nii", ".nrrd"]), st.integers(0, 350), st.integers(0, 255))
def test_any_byte_in_a_scans_header(path, suffix, place, value):
    path, array = path.with_suffix(suffix), np.arange(210, dtype=np.int16).reshape(5, 6, 7)
    if suffix == ".mgh":
        nibabel.save(nibabel.MGHImage(array, np.eye(4)), path)
    else:
        write_volume(sp.Volume(array, np.eye(4)), path)
    content = bytearray(path.read_bytes())
    content[place] = value
    path.write_bytes(content)
    with our_error_at_worst():
        assert np.isfinite(sp.read_volume(path).corners()).all()


coordinates = st.floats(-60, 60) | st.sampled_from([0, 1e-300, 9e6])


@given(st.dictionaries(st.sampled_from(list(CASE.landmarks)), st.tuples(*[coordinates] * 3), min_size=1), st.booleans())
def test_landmarks_anywhere(outline_prior, moved, with_scan):
    with our_error_at_worst():
        fit = sp.segment(CASE.volume if with_scan else None, CASE.landmarks | moved, outline_prior, refine=with_scan)
        assert np.isfinite(fit.mesh.points).all()
