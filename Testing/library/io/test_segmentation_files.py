import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.itk_images import to_image
from ShapePriorLib.io.segmentations import read_segmentation, write_segmentation
from ShapePriorLib.io.volumes import write_volume
from ShapePriorLib.prior import Code

KIDNEY = Code("SCT", "64033007", "Kidney")


@pytest.fixture
def labels(scan):
    return Volume((scan.array % 4).astype(np.uint8), scan.ijk_to_ras)


@pytest.mark.parametrize(
    ("label", "values"),
    [("All", [1, 2, 3]), ("2", [2]), ("2.0", [2]), ("1, 3", [1, 3]), ("1+3", [1, 3]), ("2-3", [2, 3])],
)
@pytest.mark.parametrize("scale", [1, 0.99999])
def test_a_labelmap_is_picked_by_value(labels, tmp_path, label, values, scale):
    write_volume(Volume(labels.array * scale, labels.ijk_to_ras), tmp_path / "labels.nii.gz")
    mask = read_segmentation(tmp_path / "labels.nii.gz", label)
    assert mask.array.dtype == bool
    np.testing.assert_array_equal(mask.array, np.isin(labels.array, values))


def test_nan_and_negative_padding_are_background(labels, tmp_path):
    write_volume(Volume(np.choose(labels.array, [0, 1, np.nan, -1024]), labels.ijk_to_ras), tmp_path / "mask.nrrd")
    np.testing.assert_array_equal(read_segmentation(tmp_path / "mask.nrrd").array, labels.array == 1)


def test_a_jpeg_mask_loses_its_ringing(tmp_path):
    disc = np.hypot(*np.ogrid[-30:30, -40:40]) < 22
    Image.fromarray(disc.astype(np.uint8) * 255).save(tmp_path / "mask.jpg")
    np.testing.assert_array_equal(read_segmentation(tmp_path / "mask.jpg").array[:, :, 0].T, disc)


def test_what_is_no_mask_of_the_organ_is_refused(scan, labels, tmp_path):
    path = tmp_path / "mask.nrrd"
    for volume, label, message in [
        (Volume(labels.array * 0, labels.ijk_to_ras), None, "is empty"),
        (labels, "7", "empty for the label '7'. It holds '1', '2', '3'"),
        (labels, "liver", "must be values"),
        (scan, None, "looks like a scan"),
    ]:
        write_volume(volume, path)
        with pytest.raises(ShapePriorError, match=message):
            read_segmentation(path, label)


@pytest.mark.parametrize("with_values", [True, False])
def test_overlapping_segments_are_picked_by_name(labels, tmp_path, with_values):
    masks = {"Left kidney": labels.array >= 2, "cyst, é": labels.array == 3}
    image = sitk.Compose([to_image(Volume(mask, labels.ijk_to_ras), {}) for mask in masks.values()])
    for index, name in enumerate(masks):
        tags = {"Name": name} | ({"Layer": str(index), "LabelValue": "1"} if with_values else {})
        for key, value in tags.items():
            image.SetMetaData(f"Segment{index}_{key}", value)
    sitk.WriteImage(image, path := tmp_path / "both.seg.nrrd")
    np.testing.assert_array_equal(read_segmentation(path, "left_kidney").array, masks["Left kidney"])
    np.testing.assert_array_equal(read_segmentation(path, "cyst, é").array, masks["cyst, é"])
    with pytest.raises(ShapePriorError, match="several segments: 'Left kidney', 'cyst, é'"):
        read_segmentation(path)
    with pytest.raises(ShapePriorError, match="no segment named 'liver'"):
        read_segmentation(path, "liver")


def test_layers_that_slicer_saved_agree_with_its_flat_file(shared_data):
    folder = shared_data / "formats/slicerio"
    flat = read_segmentation(folder / "Segmentation.seg.nrrd", "ribs")
    layered = read_segmentation(folder / "SegmentationOverlapping.seg.nrrd", "Ribs")
    np.testing.assert_array_equal(flat.array, layered.array)
    np.testing.assert_allclose(flat.ijk_to_ras, layered.ijk_to_ras)
    assert flat.array.sum() == (sitk.GetArrayFromImage(sitk.ReadImage(folder / "Segmentation.seg.nrrd")) == 1).sum()


def test_slicer_opens_a_segmentation_whole_and_its_cropped_copy_reads_back(scan, surface, tmp_path):
    slicer = pytest.importorskip("slicer")
    mask = rasterise(surface, scan)
    write_segmentation(mask, tmp_path / "ours.seg.nrrd", "Left kidney é\\n\nx", (255, 51, 0), KIDNEY, "left")
    scene = slicer.vtkMRMLScene()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "ours.seg.nrrd"))
    assert storage.ReadData(node)
    segment = node.GetSegmentation().GetNthSegment(0)
    assert segment.GetName() == "Left kidney é\\n x"
    np.testing.assert_allclose(segment.GetColor(), [1, 0.2, 0])
    assert "~SCT^64033007^Kidney~SCT^7771000^Left~" in segment.GetTerminology()
    reference = node.GetSegmentation().GetConversionParameter("Reference image geometry").strip(";").split(";")
    np.testing.assert_allclose(np.array(reference, float), [*scan.ijk_to_ras.ravel(), 0, 23, 0, 17, 0, 9])

    storage.SetFileName(str(tmp_path / "theirs.seg.nrrd"))
    storage.SetCropToMinimumExtent(True)
    assert storage.WriteData(node)
    assert sitk.ReadImage(tmp_path / "theirs.seg.nrrd").GetSize() != scan.array.shape
    read = read_segmentation(tmp_path / "theirs.seg.nrrd")
    np.testing.assert_array_equal(read.array, mask.array)
    np.testing.assert_allclose(read.ijk_to_ras, scan.ijk_to_ras, atol=1e-6)
