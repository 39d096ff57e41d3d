import shutil

import numpy as np
import pytest
from dicom_files import save, save_frames, save_series
from pydicom import dcmread, uid

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.volumes import read_volume


def assert_same(read, expected):
    np.testing.assert_allclose(read.array, expected.array)
    np.testing.assert_allclose(read.corners(), expected.corners(), atol=1e-3)


def test_a_series_is_read_from_its_folder_a_folder_above_or_any_file(scan, tmp_path):
    folder = tmp_path / "Zoë" / "SE1"
    paths = save_series(folder, scan)
    (folder / "notes.txt").write_text("not an image")
    shutil.copy(paths[2], folder / "copy of a slice.dcm")
    save(folder / "report.dcm", None, uid.RTStructureSetStorage, SeriesInstanceUID="1.2.3")
    for path in (folder, tmp_path, paths[4]):
        assert_same(read_volume(path), scan)


def test_each_slice_has_its_own_rescale(scan, tmp_path):
    save_series(tmp_path, scan, each=lambda k: {"RescaleSlope": 1 + k / 4, "RescaleIntercept": -1024})
    assert_same(read_volume(tmp_path), Volume(scan.array * (1 + np.arange(10) / 4) - 1024, scan.ijk_to_ras))


def test_a_tilted_gantry_keeps_every_slice_in_its_place(scan, tmp_path):
    ijk_to_ras = scan.ijk_to_ras.copy()
    ijk_to_ras[:3, 2] += 0.6 * ijk_to_ras[:3, 1]
    save_series(tmp_path, Volume(scan.array, ijk_to_ras))
    assert_same(read_volume(tmp_path), Volume(scan.array, ijk_to_ras))


def test_several_series_are_named_and_a_file_picks_one(scan, tmp_path):
    save_series(tmp_path, scan, each=lambda k: {"SeriesDescription": "arterial"})
    other = Volume(scan.array + 1, scan.ijk_to_ras)
    paths = save_series(tmp_path, other, "1.2.4", "V", each=lambda k: {"SeriesDescription": "venous"})
    with pytest.raises(ShapePriorError, match=r"several DICOM series.*arterial.*venous"):
        read_volume(tmp_path)
    assert_same(read_volume(paths[0]), other)


def test_phases_within_one_series_are_refused_and_a_file_picks_one(scan, tmp_path):
    save_series(tmp_path, scan, each=lambda k: {"AcquisitionNumber": 1})
    other = Volume(scan.array + 1, scan.ijk_to_ras)
    paths = save_series(tmp_path, other, prefix="V", each=lambda k: {"AcquisitionNumber": 2})
    with pytest.raises(ShapePriorError, match="same place"):
        read_volume(tmp_path)
    assert_same(read_volume(paths[3]), other)


def test_a_localiser_within_the_series_is_left_out(scan, tmp_path):
    save_series(tmp_path, scan)
    save_series(tmp_path, Volume(scan.array[:, :, :1], np.eye(4)), prefix="A")
    assert_same(read_volume(tmp_path), scan)


@pytest.mark.parametrize("lost", [[1], [5], [3, 4, 8]])
def test_missing_slices_are_refused(scan, tmp_path, lost):
    paths = save_series(tmp_path, scan)
    for k in lost:
        paths[k].unlink()
    with pytest.raises(ShapePriorError, match="missing slices"):
        read_volume(tmp_path)


def test_uneven_slices_are_refused(scan, tmp_path):
    save_series(tmp_path, scan, places=[0, 1, 2, 3, 4, 5, 6.4, 7.8, 9.2, 10.6])
    with pytest.raises(ShapePriorError, match="unevenly spaced"):
        read_volume(tmp_path)


def test_a_truncated_last_slice_is_not_passed_over(scan, tmp_path):
    last = save_series(tmp_path, scan)[-1]
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(ShapePriorError, match=f"{last.name}.*cut short"):
        read_volume(tmp_path)


def test_a_folder_without_images_is_refused(tmp_path):
    with pytest.raises(ShapePriorError, match="no readable DICOM"):
        read_volume(tmp_path)


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian]
)
@pytest.mark.parametrize("order", [list(range(10)), list(range(9, -1, -1)), [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]])
def test_frames_of_one_file_are_placed_by_their_own_positions(scan, tmp_path, order, syntax):
    path = save_frames(tmp_path / "ct.dcm", scan, order, syntax=syntax)
    assert_same(read_volume(path), Volume(scan.array * 2 - 10, scan.ijk_to_ras))


def test_frames_that_are_no_regular_scan_are_refused(scan, tmp_path):
    with pytest.raises(ShapePriorError, match="missing slices"):
        read_volume(save_frames(tmp_path / "gap.dcm", scan, [0, 1, 2, 4, 5]))
    with pytest.raises(ShapePriorError, match="scaled differently"):
        read_volume(save_frames(tmp_path / "pet.dcm", scan, [0, 1, 2], slope=lambda k: k + 1))
    with pytest.raises(ShapePriorError, match="no positions"):
        read_volume(save(tmp_path / "cine.dcm", scan.array.T, uid.XRayAngiographicImageStorage))


@pytest.mark.parametrize("kind", [uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation])
def test_a_radiograph_is_read_alone_with_bone_bright_and_the_detectors_spacing(scan, tmp_path, kind):
    pixels = scan.array[:, :, 0].T
    plain = read_volume(save(tmp_path / "a.dcm", pixels, kind, SeriesInstanceUID="1.2"))
    inverted = save(tmp_path / "b.dcm", 4095 - pixels, kind, "MONOCHROME1", ImagerPixelSpacing=[0.2, 0.3])
    assert_same(plain, Volume(scan.array[:, :, :1], np.diag([-1, -1, 1, 1])))
    assert_same(read_volume(inverted), Volume(scan.array[:, :, :1], np.diag([-0.3, -0.2, 1, 1])))
    assert read_volume(inverted).has_spacing and not plain.has_spacing


@pytest.mark.parametrize("kind", [uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation])
@pytest.mark.parametrize("detector", [{}, {"ImagerPixelSpacing": [0.2, 0.3]}])
def test_a_radiographs_calibrated_spacing_counts_before_the_detectors(scan, tmp_path, kind, detector):
    volume = read_volume(save(tmp_path / "a.dcm", scan.array[:, :, 0].T, kind, PixelSpacing=[0.18, 0.27], **detector))
    assert_same(volume, Volume(scan.array[:, :, :1], np.diag([-0.27, -0.18, 1, 1])))
    assert volume.has_spacing and volume.has_orientation


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless])
def test_a_file_that_is_cut_anywhere_is_refused_alone_or_at_the_end_of_its_series(scan, tmp_path, syntax):
    slices = save_series(tmp_path / "series", scan.cropped(np.s_[0:24, 0:18, 0:3]))
    frames = save_frames(tmp_path / "frames.dcm", scan, [0, 1, 2])
    for path, given in [(slices[-1], [slices[-1].parent, slices[0]]), (frames, [frames])]:
        file = dcmread(path)
        if syntax.is_compressed:
            file.compress(syntax)
        file.file_meta.TransferSyntaxUID = syntax
        file.save_as(path, enforce_file_format=True)
        contents = path.read_bytes()
        assert read_volume(given[0]).array.shape == (24, 18, 3)
        for n_bytes in [*range(0, len(contents) - 12, len(contents) // 20), len(contents) - 12]:
            path.write_bytes(contents[:n_bytes])
            for start in given:
                with pytest.raises(ShapePriorError, match=r"cut short|is empty"):
                    read_volume(start)


def save_parts(folder, scan, parts, **values):
    return [
        save_frames(
            folder / f"{n}.dcm", scan, part, ConcatenationUID="1.7", ConcatenationFrameOffsetNumber=part[0], **values
        )
        for n, part in enumerate(parts)
    ]


@pytest.mark.parametrize("total", [{}, {"InConcatenationTotalNumber": 3}])
def test_any_part_of_a_concatenation_gives_the_whole_scan_or_none(scan, tmp_path, total):
    paths = save_parts(tmp_path, scan, [[0, 1, 2, 3, 4], [5, 6, 7, 8], [9]], **total)
    for path in (tmp_path, *paths):
        assert_same(read_volume(path), Volume(scan.array * 2 - 10, scan.ijk_to_ras))
    for lost in paths[2 if total else 1], paths[1 if total else 2]:
        lost.unlink()
        with pytest.raises(ShapePriorError, match="concatenation, and another is missing"):
            read_volume(paths[0])


@pytest.mark.parametrize("thin", [[12, 13, 14, 15, 16], [11.5, 12.5, 13.5, 14.5, 15.5]])
def test_slices_of_two_thicknesses_are_read_at_the_finer_step_in_their_places(scan, tmp_path, thin):
    places = np.array([0, 2, 4, 6, 8, 10, *thin])
    ramp = Volume(scan.array[:, :, :1] + 40 * places, scan.ijk_to_ras)
    paths = save_series(tmp_path, ramp, places=places, each=lambda k: {"SliceThickness": 5 if k < 6 else 2.5})
    volume = read_volume(tmp_path)
    grid = scan.ras_to_ijk @ volume.ijk_to_ras
    heights = grid[2, 3] + np.arange(volume.array.shape[2])
    np.testing.assert_allclose(grid[:3, :3], np.eye(3), atol=1e-4)
    np.testing.assert_allclose(heights[-5:], thin, atol=1e-4)
    assert abs(heights[0]) < 0.501
    np.testing.assert_allclose(volume.array, scan.array[:, :, :1] + 40 * heights.clip(0), atol=0.01)
    for lost in (2, 5, 6, 8):
        contents = paths[lost].read_bytes()
        paths[lost].unlink()
        with pytest.raises(ShapePriorError, match="missing"):
            read_volume(tmp_path)
        paths[lost].write_bytes(contents)


def test_slices_without_an_orientation_say_so(scan, tmp_path):
    axial = Volume(scan.array, np.diag([-0.8, -1.3, 2.5, 1]))
    save_series(tmp_path / "a", axial)
    save_series(tmp_path / "b", axial, each=lambda k: {"ImageOrientationPatient": None})
    assert_same(read_volume(tmp_path / "b"), axial)
    assert read_volume(tmp_path / "a").has_orientation and not read_volume(tmp_path / "b").has_orientation


def test_dicom_that_is_sound_but_not_read_is_not_called_damaged(scan, tmp_path):
    with pytest.raises(ShapePriorError, match="RT Structure Set, which holds no image"):
        read_volume(save(tmp_path / "contours.dcm", None, uid.RTStructureSetStorage, Modality="RTSTRUCT"))
    video = dcmread(save(tmp_path / "video.dcm", scan.array[:, :, 0], uid.SecondaryCaptureImageStorage))
    video.compress(uid.RLELossless)
    video.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    video.save_as(tmp_path / "video.dcm")
    with pytest.raises(ShapePriorError, match=r"compressed as MPEG-4.*not read"):
        read_volume(tmp_path / "video.dcm")
