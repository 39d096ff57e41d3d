"""Checks that Slicer and the library read pictures and DICOM files alike: the same values at the same places.

Slicer --additional-module-paths ShapePrior --python-script Testing/desktop/same_as_readers.py

If they did not, landmarks saved from Slicer would fall on other pixels on the command line.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import slicer
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).parent))

from launch import run_and_exit

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorScene.scan import Scan

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40)).astype(np.uint8)


def pictures(folder):
    grey, turned = Image.fromarray(PIXELS), Image.Exif()
    turned[0x0112] = 6
    for name, picture, options in [
        ("grey.png", grey, {}),
        ("deep.png", Image.fromarray(PIXELS.astype(np.uint16) * 16), {}),
        ("colour.png", grey.convert("RGB"), {}),
        ("alpha.png", grey.convert("RGBA"), {}),
        ("palette.png", grey.convert("P"), {}),
        ("dots.png", grey, {"dpi": (72, 72)}),
        ("grey.jpg", grey, {}),
        ("colour.jpg", grey.convert("RGB"), {}),
        ("screen.jpg", grey, {"dpi": (96, 96)}),
        ("scanned.jpg", grey, {"dpi": (145, 145)}),
        ("turned.jpg", grey, {"exif": turned}),
        ("grey.tif", grey, {}),
        ("scanned.tif", grey, {"dpi": (145, 145)}),
        ("grey.bmp", grey, {}),
    ]:
        picture.save(folder / name, **options)
        yield folder / name


def save_dicom(path, kind, modality, pixels=PIXELS, photometric="MONOCHROME2", **values):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.SOPClassUID, file.Modality, file.PatientID, file.PatientName = kind, modality, "1", "Phantom"
    file.StudyInstanceUID, file.SeriesInstanceUID = "1.2.3", uid.generate_uid(entropy_srcs=[str(path.parent)])
    file.set_pixel_data(pixels.astype(np.uint16), photometric, 12)
    file.update(values)
    path.parent.mkdir(exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def radiographs(folder):
    cr, dx = uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation
    capture, imager = uid.SecondaryCaptureImageStorage, {"ImagerPixelSpacing": [0.15, 0.175]}
    yield save_dicom(folder / "cr" / "cr.dcm", cr, "CR", **imager)
    yield save_dicom(folder / "cr2" / "cr-pixel-spacing.dcm", cr, "CR", PixelSpacing=[0.15, 0.175])
    yield save_dicom(folder / "dx" / "dx.dcm", dx, "DX", **imager)
    yield save_dicom(folder / "both" / "dx-both-spacings.dcm", dx, "DX", PixelSpacing=[0.14, 0.16], **imager)
    yield save_dicom(folder / "round" / "dx-200-dpi.dcm", dx, "DX", ImagerPixelSpacing=[0.127, 0.127])
    yield save_dicom(folder / "inverted" / "dx-inverted.dcm", dx, "DX", photometric="MONOCHROME1", **imager)
    yield save_dicom(folder / "capture" / "capture.dcm", capture, "OT", PixelSpacing=[0.15, 0.175])
    yield save_dicom(folder / "bare" / "capture-bare.dcm", capture, "OT")


def series(folder):
    """An oblique CT whose file names do not follow its slices."""
    axes = Rotation.from_euler("xyz", [20, -10, 30], degrees=True).as_matrix().T
    for k, number in enumerate(np.random.default_rng(0).permutation(7)):
        place = {
            "ImagePositionPatient": (np.array([5, -40, 70]) + 2.5 * k * axes[2]).round(6).tolist(),
            "ImageOrientationPatient": axes[:2].ravel().round(6).tolist(),
            "PixelSpacing": [0.7, 0.9],
            "RescaleIntercept": -1024,
            "RescaleSlope": 1,
        }
        path = save_dicom(folder / "ct" / f"ct{number}.dcm", uid.CTImageStorage, "CT", np.roll(PIXELS, k), **place)
    return path


def through_the_database(path):
    from DICOMLib import DICOMUtils

    with DICOMUtils.TemporaryDICOMDatabase() as database:
        DICOMUtils.importDicom(str(path.parent), database)
        return slicer.mrmlScene.GetNodeByID(DICOMUtils.loadPatientByUID(database.patients()[0])[0])


def difference(seen, read):
    ijk = np.argwhere(np.ones(read.array.shape))
    there = apply_affine(seen.ras_to_ijk @ read.ijk_to_ras, ijk)
    if seen.array.shape != read.array.shape or np.abs(there - there.round()).max() > 0.01:
        return f"other grids:\n{seen.ijk_to_ras}\n{read.ijk_to_ras}"
    if not seen.contains(read.corners()).all():
        return "other places"
    if not np.allclose(seen.array[tuple(there.round().astype(int).T)], read.array.ravel(), atol=1):
        return "other values"
    return "" if seen.has_spacing == read.has_spacing else f"has_spacing is {seen.has_spacing} in Slicer"


def main():
    differences = []
    # A Slicer that has no DICOM database of its own leaves an empty one in the working folder.
    with tempfile.TemporaryDirectory() as name, chdir(name):
        folder = Path(name)
        ct = series(folder)
        for path in (*pictures(folder), *radiographs(folder), ct):
            # Add Data stacks a series by its file names, and so gets this one wrong.
            nodes = {} if path == ct else {"Add Data": slicer.util.loadVolume(str(path), {"singleFile": True})}
            if path.suffix == ".dcm":
                nodes["DICOM module"] = through_the_database(path)
            for way, node in nodes.items():
                differences.append(difference(Scan.of(node).volume, sp.read_volume(path)))
                print(f"{path.name}, {way}: {differences[-1] or 'the same'}")
    assert not any(differences)


run_and_exit(main)
