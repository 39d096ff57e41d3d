"""Damage is noticed, and nothing else is taken for it."""

import bz2
import gzip
import locale
import os
import subprocess
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io import nifti, text_headers
from ShapePriorLib.io.itk_images import to_image
from ShapePriorLib.io.segmentations import read_segmentation
from ShapePriorLib.io.volumes import read_volume, write_volume

PACKED = {"a.nhdr": "a.raw.gz", "a.mhd": "a.zraw", "a.hdr": "a.img.gz"}


def save_packed(scan, path):
    if path.suffix == ".mgz":
        nibabel.save(nibabel.MGHImage(scan.array, scan.ijk_to_ras), path)
    elif path.name == "scaled.nii.gz":
        nibabel.save(nibabel.Nifti1Image(scan.array / 7 - 30, scan.ijk_to_ras, dtype=np.int16), path)
    elif path.suffix in (".png", ".tif"):
        picture = Image.fromarray((scan.array.reshape(60, -1) // 99).astype(np.uint8))
        picture.convert("LA" if path.stem == "clear" else "L").save(path, compression="tiff_adobe_deflate")
    else:
        sitk.WriteImage(to_image(scan, {"Segment0_Name": "Organ", "Segment0_LabelValue": "1"}), path, True)
    if path.suffix == ".hdr":
        path.with_suffix(".img.gz").write_bytes(gzip.compress(path.with_suffix(".img").read_bytes()))
        path.with_suffix(".img").unlink()
    return path


@pytest.mark.parametrize(
    "name",
    ["a.nii.gz", "scaled.nii.gz", "a.nrrd", "a.seg.nrrd", "a.mha", "a.mgz", "a.png", "clear.png", "a.tif", *PACKED],
)
def test_a_flipped_bit_in_compressed_voxels_is_noticed_or_harmless(scan, tmp_path, name):
    path = save_packed(Volume(scan.array // 400 * 333 + 1, scan.ijk_to_ras), tmp_path / name)
    read = read_segmentation if ".seg" in name else read_volume
    packed, expected = tmp_path / PACKED.get(name, name), read(path).array
    contents, n_refused = packed.read_bytes(), 0
    for place in np.linspace(0.4 * len(contents), len(contents) - (200 if name == "a.tif" else 13), 30).astype(int):
        packed.write_bytes(contents[:place] + bytes([contents[place] ^ 1 << place % 8]) + contents[place + 1 :])
        try:
            np.testing.assert_array_equal(read(path).array, expected)
        except ShapePriorError as error:
            assert "damaged" in str(error) or "cut short" in str(error)
            n_refused += 1
    assert n_refused > 25


@pytest.mark.parametrize("name", ["a.nii.gz", "scaled.nii.gz", "a.nrrd", "a.mha", *PACKED])
def test_a_sound_file_is_unpacked_only_once(scan, tmp_path, monkeypatch, name):
    for module in (nifti, text_headers):
        monkeypatch.setattr(module, "unpacked_size", lambda *_: pytest.fail("It was unpacked again."))
    assert read_volume(save_packed(scan, tmp_path / name)).array.shape == scan.array.shape


@pytest.mark.parametrize("field", ["s%02d.gz 0 9 1", "LIST\n" + "".join(f"s{k:02}.gz\n" for k in range(10))])
def test_each_of_several_data_files_is_checked(scan, tmp_path, field):
    header = f"NRRD0004\ntype: short\ndimension: 3\nsizes: 24 18 10\nendian: big\nencoding: gzip\ndata file: {field}\n"
    (tmp_path / "scan.nhdr").write_text(header.replace("\n\n", "\n"))
    for k in range(10):
        (tmp_path / f"s{k:02}.gz").write_bytes(gzip.compress(scan.array[:, :, k].astype(">i2").tobytes("F"), 0))
    np.testing.assert_array_equal(read_volume(tmp_path / "scan.nhdr").array, scan.array)
    contents = bytearray((tmp_path / "s09.gz").read_bytes())
    contents[100] ^= 1
    (tmp_path / "s09.gz").write_bytes(contents)
    with pytest.raises(ShapePriorError, match="damaged"):
        read_volume(tmp_path / "scan.nhdr")


def test_nifti_is_read_whether_or_not_its_name_admits_to_compression(scan, tmp_path):
    contents = nibabel.Nifti1Image(scan.array, scan.ijk_to_ras).to_bytes()
    for name, stored in [("plain.nii.gz", contents), ("packed.nii", gzip.compress(contents))]:
        (tmp_path / name).write_bytes(stored)
        np.testing.assert_array_equal(read_volume(tmp_path / name).array, scan.array)


PAGE = b"<!DOCTYPE html>\n<html lang='en'>" + b"Sign in to download this file.\n" * 20
FOREIGN = {
    **dict.fromkeys(["a.par", "a.zip", "a", "a.nii", "a.nii.gz", "a.hdr", "a.nrrd", "a.mha", "a.png", "a.dcm"], PAGE),
    "a.mgh": PAGE,
    "second.nii": nibabel.Nifti2Image(np.zeros((4, 4, 4), np.uint8), np.eye(4)).to_bytes(),
    "bzip.nrrd": b"NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2 2\nencoding: bzip2\n\n" + bz2.compress(bytes(4)),
}


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("read", [read_volume, read_segmentation])
def test_another_format_is_not_called_damaged(tmp_path, name, read):
    (tmp_path / name).write_bytes(FOREIGN[name])
    with pytest.raises(ShapePriorError, match="is not") as refusal:
        read(tmp_path / name)
    assert "damaged" not in str(refusal.value) and "cut short" not in str(refusal.value)


SHORT_OF_MEMORY = """
import resource, sys
from pathlib import Path
import numpy as np
from ShapePriorLib import ShapePriorError, Volume
from ShapePriorLib.io import dicom
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.volumes import read_volume, write_volume

def attempt(room_mb, action, *arguments):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + room_mb * 2**20, limits[1]))
    try:
        action(*arguments)
        print("done")
    except ShapePriorError as error:
        print(error)
    resource.setrlimit(resource.RLIMIT_AS, limits)

volume = Volume(np.zeros((6000, 6000, 1), np.uint8, "F"), np.diag([-1, -1, 1, 1]))
for path in sorted(Path(sys.argv[1]).iterdir()):
    for room_mb in (20, 50):
        attempt(room_mb, read_mesh if path.suffix == ".stl" else read_volume, path)
for suffix in (".nii.gz", ".nrrd", ".mha"):
    attempt(20, write_volume, volume, Path(sys.argv[1], "large" + suffix))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to a limit on its memory")
def test_lack_of_memory_is_called_that(tmp_path):
    image = sitk.Image([6000, 6000], sitk.sitkUInt8)
    for suffix in (".nii.gz", ".nrrd", ".mha", ".png", ".dcm"):
        sitk.WriteImage(image, tmp_path / f"large{suffix}", suffix != ".dcm")
    (tmp_path / "large.stl").write_bytes(bytes(80) + (500_000).to_bytes(4, "little") + bytes(25_000_000))
    sizes = {path: path.stat().st_size for path in tmp_path.iterdir()}
    run = subprocess.run([sys.executable, "-c", SHORT_OF_MEMORY, tmp_path], capture_output=True, text=True)
    lines = [line for line in run.stdout.splitlines() if line.startswith(("done", "Cannot", "'", "The"))]
    assert len(lines) == 15, run.stderr
    assert all("not enough free memory" in line for line in lines[:12:2] + lines[12:]), lines
    assert all("not enough free memory" in line or line == "done" for line in lines), lines
    assert {path: path.stat().st_size for path in tmp_path.iterdir()} == sizes


def test_on_windows_every_process_that_reads_or_writes_asks_for_utf8_names(scan, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(locale, "setlocale", lambda *arguments: asked.append(arguments))
    monkeypatch.setattr(sys, "platform", "win32")
    write_volume(scan, tmp_path / "頭.nrrd")
    read_volume(tmp_path / "頭.nrrd")
    assert asked == [(locale.LC_CTYPE, ".UTF8")] * 2


def test_workers_start_whatever_the_temporary_folder_is_called(tmp_path):
    (folder := tmp_path / "Zoë 頭").mkdir()
    script = (
        "import argparse, joblib, numpy; from ShapePriorLib.cli.parallel import parallelism\n"
        "with parallelism(argparse.Namespace(jobs=2, dask=None)):\n"
        "    print(*joblib.Parallel()(joblib.delayed(len)(numpy.ones(500_000)) for _ in range(2)))"
    )
    environment = os.environ | dict.fromkeys(["TMPDIR", "JOBLIB_TEMP_FOLDER"], str(folder))
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (run.stdout.split(), run.stderr) == (["500000"] * 2, "")
