"""Where each format puts a scan, and that its mask lies on it in other programs too."""

import gzip

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.outputs import save_result
from ShapePriorLib.io.segmentations import read_segmentation, write_segmentation
from ShapePriorLib.io.volumes import read_volume, write_volume
from ShapePriorLib.prior import Protocol

SPACING = [0.8, 1.3, 2.5]


def save_nrrd(path, array, *fields):
    header = ["NRRD0004", "type: short", "endian: little", "encoding: raw", f"dimension: {array.ndim}"]
    header += [f"sizes: {' '.join(map(str, array.shape))}", *fields, "", ""]
    path.write_bytes("\n".join(header).encode() + array.astype("<i2").tobytes("F"))
    return path


def vectors(columns):
    return " ".join(f"({','.join(map(str, column))})" for column in columns.T.tolist())


@pytest.mark.parametrize(
    ("space", "signs"),
    [
        ("RAS", [1, 1, 1]),
        ("LAS", [-1, 1, 1]),
        ("left-anterior-superior", [-1, 1, 1]),
        ("left-posterior-superior", [-1, -1, 1]),
        ("right-anterior-superior-time", [1, 1, 1, 1]),
        ("LAST", [-1, 1, 1, 1]),
    ],
)
def test_an_nrrd_lies_where_its_space_says(scan, tmp_path, space, signs):
    n_axes = len(signs)
    directions, origin = np.eye(n_axes), np.zeros((n_axes, 1))
    directions[:3, :3], origin[:3] = np.hsplit(np.diag(signs[:3]) @ scan.ijk_to_ras[:3], [3])
    fields = f"space: {space}", f"space directions: {vectors(directions)}", f"space origin: {vectors(origin)}"
    array = scan.array.reshape(*scan.array.shape, *[1] * (n_axes - 3))
    volume = read_volume(save_nrrd(tmp_path / "scan.nrrd", array, *fields))
    segment = read_segmentation(save_nrrd(tmp_path / "a.seg.nrrd", array, *fields, "Segment0_Name:=Liver"))
    for read in (volume, segment):
        np.testing.assert_allclose(read.ijk_to_ras, scan.ijk_to_ras)
        assert read.has_orientation


@pytest.mark.parametrize("suffix", [".mgz", ".mgh"])
@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.int32, np.float32])
def test_a_freesurfer_volume_is_read_as_nibabel_reads_it(scan, tmp_path, suffix, kind):
    labels = (scan.array[:23, :, :9] // 700 * 17).astype(kind)
    nibabel.save(nibabel.MGHImage(labels, scan.ijk_to_ras), path := tmp_path / f"aseg{suffix}")
    volume = read_volume(path)
    np.testing.assert_array_equal(volume.array, labels, strict=True)
    np.testing.assert_allclose(volume.ijk_to_ras, nibabel.load(path).affine, atol=1e-4)
    np.testing.assert_array_equal(read_segmentation(path, "17").array, labels == 17)
    assert volume.has_orientation


def test_a_freesurfer_volume_may_lack_an_orientation_or_hold_several_frames(scan, tmp_path):
    contents = nibabel.MGHImage(scan.array, scan.ijk_to_ras).to_bytes()
    (tmp_path / "scan.mgh.gz").write_bytes(gzip.compress(contents[:28] + bytes(2) + contents[30:]))
    assert not read_volume(tmp_path / "scan.mgh.gz").has_orientation
    nibabel.save(nibabel.MGHImage(np.stack([scan.array] * 3, -1), scan.ijk_to_ras), tmp_path / "frames.mgz")
    with pytest.raises(ShapePriorError, match="holds 3 volumes"):
        read_volume(tmp_path / "frames.mgz")


def assert_overlays(mask_path, scan_path):
    mask, scan = sitk.ReadImage(mask_path), sitk.ReadImage(scan_path)
    for part in (sitk.Image.GetSize, sitk.Image.GetOrigin, sitk.Image.GetSpacing, sitk.Image.GetDirection):
        np.testing.assert_allclose(part(mask), part(scan), atol=1e-5)


@pytest.mark.parametrize("codes", [(1, 2), (1, 1), (2, 4), (0, 2), (1, 0)], ids=str)
@pytest.mark.parametrize(("suffix", "order"), [(".nii", ">"), (".nii.gz", "<")])
def test_a_mask_has_both_of_its_scans_matrices(scan, surface, tmp_path, codes, suffix, order):
    image = nibabel.Nifti1Image(scan.array, None, nibabel.Nifti1Header(endianness=order))
    image.header["descrip"] = b"Jane Doe"
    image.set_qform(scan.ijk_to_ras, codes[0])
    image.set_sform(scan.ijk_to_ras + np.outer([3, 0, 1, 0], [0, 0, 0, 1]), codes[1])
    nibabel.save(image, scan_path := tmp_path / "scan.nii")
    volume = read_volume(scan_path)
    save_result(path := tmp_path / f"mask{suffix}", surface, volume, Protocol("organ"), "Organ")
    mask, image = nibabel.load(path), nibabel.load(scan_path)
    np.testing.assert_equal(mask.get_qform(coded=True), image.get_qform(coded=True))
    np.testing.assert_equal(mask.get_sform(coded=True), image.get_sform(coded=True))
    np.testing.assert_array_equal(mask.dataobj, rasterise(surface, volume).array)
    assert_overlays(path, scan_path)
    assert volume.has_orientation and mask.header["descrip"] == b""


def test_a_volume_that_was_moved_is_not_written_under_its_old_header(scan, tmp_path):
    write_volume(scan, tmp_path / "scan.nii")
    volume = read_volume(tmp_path / "scan.nii")
    volume.ijk_to_ras[:3, 3] += 9
    write_volume(volume, tmp_path / "moved.nii")
    np.testing.assert_allclose(nibabel.load(tmp_path / "moved.nii").affine, volume.ijk_to_ras, atol=1e-4)


def save_unoriented(path, array):
    if path.suffix == ".nrrd":
        return save_nrrd(path, array, "spacings: 0.8 1.3 2.5")
    if path.suffix == ".mha":
        header = "NDims = 3\nDimSize = 24 18 10\nElementSpacing = 0.8 1.3 2.5\nElementType = MET_SHORT\n"
        path.write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + array.tobytes("F"))
    else:
        image = (nibabel.AnalyzeImage if path.suffix == ".hdr" else nibabel.Nifti1Image)(array, None)
        image.header.set_zooms(SPACING)
        nibabel.save(image, path)
    return path


@pytest.mark.parametrize("scan_suffix", [".hdr", ".nii", ".nrrd", ".mha"])
@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_the_mask_of_a_scan_without_an_orientation_overlays_it_and_claims_none(scan, tmp_path, scan_suffix, suffix):
    scan_path, path = save_unoriented(tmp_path / f"scan{scan_suffix}", scan.array), tmp_path / f"mask{suffix}"
    volume = read_volume(scan_path)
    write_volume(volume.with_array(volume.array > 1000), path)
    assert not any(read.has_orientation for read in (volume, volume.cropped(np.s_[1:5, 1:5, 1:5]), read_volume(path)))
    assert_overlays(path, scan_path)
    if scan_suffix in (".hdr", ".nii") and suffix == ".nii.gz":
        np.testing.assert_allclose(nibabel.load(path).affine, nibabel.load(scan_path).affine)


def test_a_grid_in_no_patients_space_is_written_only_where_it_can_say_so(scan, tmp_path):
    directions, origin = np.hsplit(scan.ijk_to_ras[:3], [3])
    fields = "space: scanner-xyz", f"space directions: {vectors(directions)}", f"space origin: {vectors(origin)}"
    volume = read_volume(save_nrrd(tmp_path / "scan.nrrd", scan.array, *fields))
    for name in ("mask.nii", "mask.mha"):
        with pytest.raises(ShapePriorError, match=r"no orientation.*\.nrrd"):
            write_volume(volume, tmp_path / name)
    write_segmentation(volume, path := tmp_path / "mask.seg.nrrd", "Organ", (1, 2, 3))
    assert_overlays(path, tmp_path / "scan.nrrd")
    assert not read_segmentation(path).has_orientation

    slicer = pytest.importorskip("slicer")
    scene, node, storage = (
        slicer.vtkMRMLScene(),
        slicer.vtkMRMLSegmentationNode(),
        slicer.vtkMRMLSegmentationStorageNode(),
    )
    scene.AddNode(node)
    scene.AddNode(storage)
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    labelmap = node.GetBinaryLabelmapInternalRepresentation("Segment_1")
    np.testing.assert_allclose(labelmap.GetOrigin(), volume.ijk_to_ras[:3, 3], atol=1e-4)


@pytest.mark.parametrize("suffix", [".nii", ".nrrd", ".mha"])
def test_what_itk_writes_has_an_orientation(scan, tmp_path, suffix):
    write_volume(Volume(scan.array, np.diag([-1.0, -1, 1, 1])), tmp_path / f"scan{suffix}")
    assert read_volume(tmp_path / f"scan{suffix}").has_orientation
