import gc
import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.itk_images import to_image
from ShapePriorLib.io.volumes import read_volume, write_volume

FORMATS = [".nii", ".nii.gz", ".nrrd", ".mha"]
PIXELS = np.add.outer(np.arange(30) * 2, np.arange(40) * 4).astype(np.uint8)


def assert_same(read, expected):
    np.testing.assert_array_equal(read.array, expected.array)
    np.testing.assert_allclose(read.ijk_to_ras, expected.ijk_to_ras, atol=1e-4)


def edited_nifti(volume, path, *edits):
    write_volume(volume, path)
    contents = bytearray(path.read_bytes())
    for layout, offset, *values in edits:
        struct.pack_into(layout, contents, offset, *values)
    path.write_bytes(contents)
    return path


def sheared(volume, amount):
    shear = np.eye(4)
    shear[1, 2] = amount
    return Volume(volume.array, volume.ijk_to_ras @ shear)


@pytest.mark.parametrize("suffix", [*FORMATS, ".NII.GZ"])
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (2, 0, 1)])
def test_any_axis_order_and_handedness_survives_a_path_with_accents(scan, tmp_path, suffix, axes):
    volume = Volume(scan.array.transpose(axes), scan.ijk_to_ras[:, [*axes, 3]])
    path = tmp_path / "Müller 頭" / f"scan é 1.5T{suffix}"
    write_volume(volume, path)
    assert_same(read_volume(path), volume)


def test_voxels_lie_where_itk_says_in_lps(scan, tmp_path):
    write_volume(scan, tmp_path / "scan.nrrd")
    image = sitk.ReadImage(tmp_path / "scan.nrrd")
    assert image[3, 5, 7] == scan.array[3, 5, 7]
    ras = (scan.ijk_to_ras @ [3, 5, 7, 1])[:3]
    np.testing.assert_allclose(image.TransformIndexToPhysicalPoint((3, 5, 7)), ras * [-1, -1, 1])


def test_the_array_is_a_view_that_outlives_its_volume(scan, tmp_path):
    write_volume(scan, tmp_path / "scan.nrrd")
    array = read_volume(tmp_path / "scan.nrrd").array
    gc.collect()
    overwriting = [sitk.Image(scan.array.shape, sitk.sitkInt16) for _ in range(20)]
    assert overwriting and not array.flags.owndata and array.flags.f_contiguous
    np.testing.assert_array_equal(array, scan.array)


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr", ".hdr"])
def test_formats_of_two_files_are_read_but_not_written(scan, tmp_path, suffix):
    with pytest.raises(ShapePriorError, match="must end in"):
        write_volume(scan, tmp_path / f"scan{suffix}")
    assert not list(tmp_path.iterdir())
    sitk.WriteImage(to_image(scan, {}), tmp_path / f"scan{suffix}")
    assert_same(read_volume(tmp_path / f"scan{suffix}"), scan)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_trailing_dimension_of_one_is_dropped_and_a_longer_one_refused(scan, tmp_path, suffix):
    path, image = tmp_path / f"scan{suffix}", to_image(scan, {})
    sitk.WriteImage(sitk.JoinSeries([image]), path)
    assert_same(read_volume(path), scan)
    sitk.WriteImage(sitk.JoinSeries([image] * 3), path)
    with pytest.raises(ShapePriorError, match="holds 3 volumes"):
        read_volume(path)


def test_nan_is_left_in(scan, tmp_path):
    volume = Volume(np.where(scan.array > 100, scan.array, np.nan), scan.ijk_to_ras)
    write_volume(volume, tmp_path / "scan.nrrd")
    assert_same(read_volume(tmp_path / "scan.nrrd"), volume)


def test_scaled_nifti_values_are_applied(scan, tmp_path):
    path = edited_nifti(scan, tmp_path / "scan.nii", ("<2f", 112, 0.5, -1024))
    np.testing.assert_allclose(read_volume(path).array, scan.array * 0.5 - 1024)


def test_a_sheared_sform_without_a_qform_is_taken_exactly(scan, tmp_path):
    tilted = sheared(scan, 0.4)
    edits = ("<2h", 252, 0, 2), ("<12f", 280, *tilted.ijk_to_ras[:3].ravel())
    assert_same(read_volume(edited_nifti(scan, tmp_path / "scan.nii", *edits)), tilted)


@pytest.mark.parametrize(("sform_code", "shear"), [(1, 0), (2, 0), (1, 0.4)])
def test_a_qform_and_sform_that_disagree_are_settled_as_in_slicer(scan, tmp_path, sform_code, shear):
    slicer, vtk = pytest.importorskip("slicer"), pytest.importorskip("vtk")
    sform = sheared(scan, shear).ijk_to_ras[:3] + np.outer([10, 20, 30], [0, 0, 0, 1])
    path = edited_nifti(scan, tmp_path / "scan.nii", ("<2h", 252, 1, sform_code), ("<12f", 280, *sform.ravel()))
    node, storage, matrix = (
        slicer.vtkMRMLScalarVolumeNode(),
        slicer.vtkMRMLVolumeArchetypeStorageNode(),
        vtk.vtkMatrix4x4(),
    )
    scene = slicer.vtkMRMLScene()
    scene.AddNode(node)
    scene.AddNode(storage)
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    node.GetIJKToRASMatrix(matrix)
    np.testing.assert_allclose(read_volume(path).ijk_to_ras.ravel(), matrix.GetData(), atol=1e-4)


def test_a_sheared_grid_is_written_exactly_or_not_at_all(scan, tmp_path):
    tilted = sheared(scan, 0.4)
    with pytest.raises(ShapePriorError, match=r"sheared.*\.nrrd"):
        write_volume(tilted, tmp_path / "mask.nii.gz")
    for name in ("mask.nrrd", "mask.mha"):
        write_volume(tilted, tmp_path / name)
        assert_same(read_volume(tmp_path / name), tilted)


@pytest.mark.parametrize("suffix", [*FORMATS, ".png", ".jpg", ".tif", ".bmp"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_truncated_file_is_refused_in_one_line(tmp_path, suffix, kept):
    path = tmp_path / f"image{suffix}"
    sitk.WriteImage(sitk.GetImageFromArray(np.random.default_rng(0).integers(0, 255, (90, 80), np.uint8)), path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ShapePriorError, match=r"cut short|empty") as refusal:
        read_volume(path)
    assert "\n" not in str(refusal.value) and path.name in str(refusal.value)


def test_nifti_packed_in_several_gzip_members_is_whole(scan, tmp_path):
    contents = edited_nifti(scan, tmp_path / "scan.nii").read_bytes()
    (tmp_path / "packed.nii.gz").write_bytes(gzip.compress(contents[:1000]) + gzip.compress(contents[1000:]))
    assert_same(read_volume(tmp_path / "packed.nii.gz"), scan)


def test_a_compressed_nifti_is_not_mistaken_for_its_uncompressed_namesake(scan, tmp_path):
    write_volume(Volume(scan.array + 1, scan.ijk_to_ras), tmp_path / "scan.nii")
    write_volume(scan, tmp_path / "scan.nii.gz")
    assert_same(read_volume(tmp_path / "scan.nii.gz"), scan)


def test_a_header_past_the_limit_is_refused_before_its_voxels_are_read(scan, tmp_path):
    with pytest.raises(ShapePriorError, match="the limit is"):
        read_volume(edited_nifti(scan, tmp_path / "scan.nii", ("<3h", 42, 30000, 30000, 30000)))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.png", mode) for mode in ("L", "LA", "RGB", "RGBA", "P", "I;16")),
        ("a.tif", "L"),
        ("a.TIFF", "RGB"),
        ("a.bmp", "L"),
    ],
)
def test_a_picture_is_one_grey_slice_without_spacing(tmp_path, name, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / name)
    volume = read_volume(tmp_path / name)
    assert_same(volume, Volume(PIXELS.T[:, :, None], np.diag([-1, -1, 1, 1])))
    assert not volume.has_spacing


def test_a_print_resolution_sets_the_layout_but_is_no_pixel_size(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", dpi=(96, 96), quality=100)
    volume = read_volume(tmp_path / "a.jpg")
    np.testing.assert_allclose(volume.spacing_mm[:2], 25.4 / 96)
    np.testing.assert_allclose(volume.array[:, :, 0].T, PIXELS, atol=2)
    assert not volume.has_spacing


def test_a_2d_mask_is_a_black_and_white_png_that_keeps_its_spacing(scan, tmp_path):
    mask = Volume(PIXELS.T[:, :, None] > 100, np.diag([-0.7, -0.4, 1, 1]))
    write_volume(mask, tmp_path / "mask.png")
    np.testing.assert_array_equal(np.asarray(Image.open(tmp_path / "mask.png")), (PIXELS > 100) * 255)
    np.testing.assert_allclose(read_volume(tmp_path / "mask.png").ijk_to_ras, mask.ijk_to_ras, atol=1e-6)
    assert read_volume(tmp_path / "mask.png").has_spacing
    with pytest.raises(ShapePriorError, match="origin and directions"):
        write_volume(Volume(mask.array, scan.ijk_to_ras), tmp_path / "mask.png")
    with pytest.raises(ShapePriorError, match="one 2D image"):
        write_volume(scan, tmp_path / "mask.png")
