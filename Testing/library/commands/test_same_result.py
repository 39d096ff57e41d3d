"""However a scan and its landmarks were saved, the organ is found in the same place."""

import gzip
import json
import struct
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import save_series
from phantoms import phantom
from PIL import Image

import ShapePriorLib as sp
from ShapePriorLib.geometry.nearest import distances
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.itk_images import to_image
from ShapePriorLib.io.landmarks import write_landmarks
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.volumes import write_volume

RAS, LPS = np.ones(3), np.array([-1, -1, 1])


def markups(points, signs=LPS, more=(), **settings):
    listed = [{"label": name, "position": (point * signs).tolist()} for name, point in points.items()]
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": [*more, *listed], **settings}]})


def lines(header, layout, points, signs):
    return "\r\n".join([*header, *(layout.format(name, *point * signs) for name, point in points.items())])


def fcsv(version, system, points, signs, status=""):
    header = [f"# Markups fiducial file version = {version}", f"# CoordinateSystem = {system}"]
    return lines(header, "id,{1},{2},{3},0,0,0,1,1,1,0,{0},," + status, points, signs)


def renamed(points, name_of):
    return {name_of(number, name): point for number, (name, point) in enumerate(points.items(), 1)}


UNPLACED = [
    {"label": "spare", "position": "", "positionStatus": "undefined"},
    {"label": "top", "position": [0, 0, 0], "positionStatus": "missing"},
]
LANDMARKS = {
    "ras.json": lambda p: markups(p, RAS, coordinateSystem="RAS"),
    "micrometres.mrk.json": lambda p: markups(p, LPS, coordinateUnits="um"),
    "unplaced.mrk.json": lambda p: markups(p, more=UNPLACED),
    "extra.mrk.json": lambda p: markups({"lesion": np.full(3, 300.0)} | p),
    "reversed.mrk.json": lambda p: markups(dict(reversed(p.items()))),
    "spelling.mrk.json": lambda p: markups(renamed(p, lambda n, name: f" {name[0].upper()}{'- _'[n % 3]}{name[1:]}")),
    "default names.mrk.json": lambda p: markups(renamed(p, lambda n, _: f"F-{n}")),
    "default names sorted.mrk.json": lambda p: markups(dict(sorted(renamed(p, lambda n, _: f"F_1-{n + 6}").items()))),
    "one placed again.mrk.json": lambda p: markups(renamed(p, lambda n, _: f"F-{7 if n == 2 else n}")),
    "slicer3.fcsv": lambda p: lines(["# columns = label,x,y,z,sel,vis"], "{0},{1},{2},{3},1,1", p, RAS),
    "slicer4.fcsv": lambda p: fcsv("4.10", 0, p, RAS),
    "slicer5.fcsv": lambda p: fcsv("5.8", "LPS", p, LPS, ",2,0"),
    "table.csv": lambda p: lines(["label,l,p,s,defined"], "{0},{1},{2},{3},1", p, LPS),
    "european.csv": lambda p: lines(["\ufeffLabel;R;A;S"], "{0};{1};{2};{3}", p, RAS).replace(".", ","),
}


def reordered(volume, axes, flipped):
    array, matrix = np.flip(volume.array.transpose(axes), flipped), volume.ijk_to_ras[:, [*axes, 3]]
    matrix[:, 3] += matrix[:, flipped] * (array.shape[flipped] - 1)
    matrix[:, flipped] *= -1
    return sp.Volume(array, matrix)


def padded(volume, value):
    matrix = volume.ijk_to_ras.copy()
    matrix[:, 3] = matrix @ [-30, -4, -10, 1]
    return sp.Volume(np.pad(volume.array, [(30, 2), (4, 20), (10, 10)], constant_values=value), matrix)


def write_scaled(volume, path):
    write_volume(sp.Volume(np.round((volume.array - 50) * 16).astype(np.int16), volume.ijk_to_ras), "plain.nii")
    content = bytearray(Path("plain.nii").read_bytes())
    struct.pack_into("<2f", content, 112, 1 / 16, 50)
    Path(path).write_bytes(gzip.compress(content))


VOLUMES = {
    "left-handed.nii.gz": lambda v, path: write_volume(reordered(v, (0, 1, 2), 1), path),
    "other axes é.mha": lambda v, path: write_volume(reordered(v, (2, 0, 1), 0), path),
    "integers.nrrd": lambda v, path: write_volume(sp.Volume((v.array * 100).astype(np.uint16), v.ijk_to_ras), path),
    "tiny floats.nii": lambda v, path: write_volume(sp.Volume(v.array.astype(float) * 1e-6, v.ijk_to_ras), path),
    "scaled.nii.gz": write_scaled,
    "four axes.nii.gz": lambda v, path: sitk.WriteImage(sitk.JoinSeries([to_image(v, {})]), path),
    "NaN.nrrd": lambda v, path: write_volume(padded(v, np.nan), path),
    "zeros.nrrd": lambda v, path: write_volume(padded(v, 0), path),
    "padding.nrrd": lambda v, path: write_volume(padded(v, -2000), path),
    "dicom": lambda v, path: save_series(Path(path), sp.Volume(v.array * 10, v.ijk_to_ras)),
}


@pytest.fixture
def fitted(shapeprior):
    def run(scan, landmarks, prior):
        result = shapeprior("segment", scan, landmarks, "--prior", prior, "-o", "out.vtp", "-o", "out.nrrd")
        assert result.status == 0 and "Misplaced: none" in result.out, result
        assert np.allclose(sp.read_volume("out.nrrd").corners(), sp.read_volume(scan).corners(), atol=1e-3)
        return read_mesh("out.vtp"), result.out

    return run


@pytest.fixture(scope="module")
def clean(phantom_prior):
    case = phantom(100)
    return sp.segment(case.volume, case.landmarks, phantom_prior).mesh


@pytest.mark.parametrize("name", LANDMARKS)
def test_landmarks(fitted, bean, bean_file, clean, name):
    Path(name).write_bytes(LANDMARKS[name](bean.landmarks).encode())
    np.testing.assert_allclose(fitted("scan.nrrd", name, bean_file)[0].points, clean.points, atol=1e-3)


@pytest.mark.parametrize("name", VOLUMES)
def test_volumes(fitted, bean, bean_file, clean, name):
    VOLUMES[name](bean.volume, name)
    mesh = fitted(name, "clicks.mrk.json", bean_file)[0]
    assert distances(clean, mesh.points).mean() < 0.1 * bean.volume.spacing_mm.min()


def test_an_organ_that_the_scan_cuts_off(fitted, bean, bean_file):
    box = (slice(0, 42), slice(0, 32), slice(0, 32))
    write_volume(bean.volume.cropped(box), "cut.nrrd")
    assert not bean.volume.cropped(box).contains(bean.landmarks["front"][None])[0]
    mesh, text = fitted("cut.nrrd", "clicks.mrk.json", bean_file)
    assert "partial" in text and overlap(mesh, bean.mask.cropped(box)).dice > 0.93


@pytest.mark.parametrize("names", [["top"], ["front", "outer"], ["back", "bottom"]])
def test_one_or_two_landmarks_far_outside_are_named_and_do_no_harm(phantom_prior, names):
    case = phantom(100)
    wild = {name: np.array([400.0, -300, 200]) * sign for name, sign in zip(names, (1, [-1, 1, 2]), strict=False)}
    fit = sp.segment(case.volume, case.landmarks | wild, phantom_prior)
    assert set(fit.outliers) == set(names) and overlap(fit.mesh, case.mask).dice > 0.93


@pytest.mark.parametrize("name", ["grey.png", "rgb.png", "inverted.png", "sixteen bits.tif", "lossy.jpg"])
def test_radiographs_without_pixel_spacing(fitted, leaf_file, name):
    case = phantom(100, 2)
    greys = case.volume.array[:, :, 0].T.clip(0, 255).astype(np.uint8)
    pixels = {"rgb.png": np.dstack([greys] * 3), "inverted.png": 255 - greys, "sixteen bits.tif": greys * np.uint16(99)}
    Image.fromarray(pixels.get(name, greys)).save(name)
    to_pixels = np.diag([-1, -1, 1, 1]) @ case.volume.ras_to_ijk
    write_landmarks({key: (to_pixels @ [*point, 1])[:3] for key, point in case.landmarks.items()}, "clicks.mrk.json")
    mesh, text = fitted(name, "clicks.mrk.json", leaf_file)
    assert "pixels" in text and overlap(mesh, sp.Volume(case.mask.array, np.diag([-1, -1, 1, 1]))).dice > 0.95
