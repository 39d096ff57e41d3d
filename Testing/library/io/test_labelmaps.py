"""Masks that are not plainly one organ give the same voxels as a clean one, or a refusal that says what to do."""

import numpy as np
import pytest
import SimpleITK as sitk
from faces import dice
from PIL import Image
from scipy.ndimage import zoom

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.itk_images import to_image
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.segmentations import read_organ, read_segmentation
from ShapePriorLib.io.volumes import read_volume, write_volume

PLACES = np.indices((60, 36, 30)).transpose(1, 2, 3, 0)
AFFINE = np.array([[-1.5, 0, 0, 20], [0, -1.2, 0, -7], [0, 0, 2, 31], [0, 0, 0, 1]])


def ellipsoid(centre, radii):
    return (((PLACES - centre) / radii) ** 2).sum(axis=-1) < 1


ORGAN = ellipsoid((20, 18, 15), (14, 11, 9))
TOUCHING, APART = (ellipsoid((x, 18, 15), (9, 8, 7)) & ~ORGAN for x in (40, 48))


@pytest.fixture
def saved(tmp_path):
    def save(array, name="mask.nrrd"):
        write_volume(Volume(array.astype(np.int16) if array.dtype.kind in "bi" else array, AFFINE), tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("other", [TOUCHING, APART], ids=["touching", "apart"])
def test_two_organs_must_be_chosen_between(saved, other):
    path = saved(3 * ORGAN + 7 * other)
    with pytest.raises(ShapePriorError, match=r"several labels: '3', '7'.*--label.*3,7.*'all'"):
        read_segmentation(path)
    np.testing.assert_array_equal(read_segmentation(path, "3").array, ORGAN)
    np.testing.assert_array_equal(read_segmentation(path, "all").array, ORGAN | other)


def test_an_organ_within_a_body_is_not_taken_for_the_body(saved):
    with pytest.raises(ShapePriorError, match="several labels"):
        read_segmentation(saved(1 * ellipsoid((25, 18, 15), (24, 16, 13)) + ORGAN))


def test_two_parts_of_one_organ_are_joined_and_noted(saved):
    mask, notes = read_organ(saved(ORGAN * (1 + (PLACES[..., 0] > 24))))
    np.testing.assert_array_equal(mask.array, ORGAN)
    assert notes == ["the labels 1 and 2 were joined as parts of one organ"]


@pytest.mark.parametrize("cohort", ["hippocampus", "prostate"])
def test_real_organs_in_two_parts_are_read_whole(shared_data, cohort):
    for path in sorted((shared_data / cohort / "labels").iterdir())[::4]:
        np.testing.assert_array_equal(read_segmentation(path).array, read_volume(path).array > 0)


@pytest.mark.parametrize(
    ("cohort", "kept"), [("abdomen_mr", (1, 2, 3, 4)), ("abdomen_mr", (1, 2)), ("brain_labels", (16, 17))]
)
def test_real_neighbours_are_not_joined(shared_data, tmp_path, cohort, kept):
    labels = read_volume(min((shared_data / cohort / "labels").iterdir()))
    write_volume(Volume(labels.array * np.isin(labels.array, kept), labels.ijk_to_ras), tmp_path / "some.nrrd")
    with pytest.raises(ShapePriorError, match="several labels"):
        read_segmentation(tmp_path / "some.nrrd")


@pytest.mark.parametrize(("background", "organ"), [(1, 2), (255, 0), (1, 0), (2, 1), (-1000, 1), (0.5, 3)])
def test_the_background_is_what_fills_the_border(saved, background, organ):
    path = saved(np.where(ORGAN, organ, background))
    np.testing.assert_array_equal(read_segmentation(path).array, ORGAN)
    np.testing.assert_array_equal(read_segmentation(path, str(organ)).array, ORGAN)


def test_the_background_is_refused_as_the_organ(saved):
    with pytest.raises(ShapePriorError, match=r"1 is the background.*Choose from '2'"):
        read_segmentation(saved(ORGAN + 1), "1")


def test_a_mask_that_is_cropped_to_its_organ_keeps_its_meaning(saved):
    tight = ORGAN[9:32, 10:27, 8:23]
    np.testing.assert_array_equal(read_segmentation(saved(tight)).array, tight)


@pytest.mark.parametrize(("value", "kind"), [(1, float), (5, float), (255, float), (5, np.uint8), (255, np.uint8)])
@pytest.mark.parametrize(("factor", "order"), [(1.7, 1), (0.7, 1), (1.3, 3)])
def test_an_interpolated_mask_is_cut_halfway(saved, value, kind, factor, order):
    shares = zoom(ORGAN.astype(float), factor, order=order)
    path = saved(shares * value if kind is float else np.rint(shares * value).clip(0, 255).astype(kind))
    for label in (None, str(value)):
        assert dice(read_segmentation(path, label).array, shares > 0.5) > 0.995


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("label", [None, "1", "4"])
def test_labels_that_were_interpolated_into_each_other_are_refused(saved, rounded, label):
    mixed = zoom(4.0 * ORGAN + APART, 1.5, order=1)
    with pytest.raises(ShapePriorError, match="nearest-neighbour"):
        read_segmentation(saved(np.rint(mixed).astype(np.uint8) if rounded else mixed), label)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
def test_a_palette_picture_is_read_by_its_indices(tmp_path, suffix):
    for name, indices in {"one": 1 * ORGAN, "two": ORGAN + 2 * APART}.items():
        picture = Image.fromarray(indices[:, :, 15].T.astype(np.uint8))
        picture.putpalette([68, 1, 84, 0, 0, 0, 253, 231, 37])
        picture.save(tmp_path / f"{name}{suffix}")
    np.testing.assert_array_equal(read_segmentation(tmp_path / f"one{suffix}").array[..., 0], ORGAN[:, :, 15])
    np.testing.assert_array_equal(read_segmentation(tmp_path / f"two{suffix}", "2").array[..., 0], APART[:, :, 15])
    with pytest.raises(ShapePriorError, match="several labels: '1', '2'"):
        read_segmentation(tmp_path / f"two{suffix}")


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_dark_organ_on_white_is_the_organ(tmp_path, suffix):
    Image.fromarray(np.where(ORGAN[:, :, 15].T, 0, 255).astype(np.uint8)).convert("RGB").save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read_segmentation(tmp_path / f"a{suffix}").array[..., 0], ORGAN[:, :, 15])


def test_a_vtk_labelmap_is_a_labelmap(tmp_path):
    sitk.WriteImage(to_image(Volume((ORGAN + 2 * APART).astype(np.uint8), AFFINE), {}), tmp_path / "labels.vtk")
    mask = read_segmentation(tmp_path / "labels.vtk", "1")
    np.testing.assert_array_equal(mask.array, ORGAN)
    np.testing.assert_allclose(mask.ijk_to_ras, AFFINE)
    with pytest.raises(ShapePriorError, match="grid of voxels"):
        read_mesh(tmp_path / "labels.vtk")
