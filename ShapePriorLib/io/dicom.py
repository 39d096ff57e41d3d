"""DICOM images as a volume."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import require
from ..geometry.arrays import Array
from ..geometry.volume import Volume
from .dicom_headers import DicomFile, Frame, numbers_in
from .dicom_passes import split_passes
from .dicom_pixels import read_affine, read_pixels
from .dicom_series import find_series
from .itk_images import require_within_limit
from .paths import quoted
from .pictures import states_pixel_size
from .slice_stacks import is_oriented, pixel_size_mm, stack_slices

_ALIKE_IN_A_FILE = ("ImageOrientationPatient", "PixelSpacing", "RescaleSlope", "RescaleIntercept")


def read_dicom(path: Path) -> Volume:
    """The series in a folder, or the one that a file belongs to. Values are rescaled, and MONOCHROME1 is inverted."""
    frames = find_series(path)
    first = frames[0]
    require(
        first.file.text("Modality") != "SEG" and "MOSAIC" not in first.file.text("ImageType"),
        f"{quoted(path)} is a DICOM segmentation or a mosaic. Convert it to NRRD or NIfTI.",
    )
    files = list(dict.fromkeys(frame.file for frame in frames))
    require_within_limit((*first.file.size[:2], sum(file.size[2] for file in files)), path)
    if len(frames) > 1 and all(file.is_placed for file in files):
        volume = _read_slices(frames, path)
    else:
        require(
            len(files) == 1 and (first.file.size[2] == 1 or _states_only_a_step(first.file)),
            f"The frames of {quoted(path)} have no positions, so they are not a 3D scan. "
            "Export the frame or volume that you want.",
        )
        volume = _read_alone(first)
    return replace(volume, has_orientation=is_oriented(first))


def _states_only_a_step(file: DicomFile) -> bool:
    """As nuclear medicine and dose files do."""
    own_positions = len({frame.text("ImagePositionPatient") for frame in file.frames}) > 1
    return not own_positions and bool(file.text("SpacingBetweenSlices") or file.text("GridFrameOffsetVector"))


def _as_itk_places(frame: Frame) -> Array:
    """The file's own matrix, with Pixel Spacing where it is stated: for a radiograph, ITK ignores that calibration."""
    ijk_to_ras = read_affine(frame.file)
    if (size_mm := pixel_size_mm(frame)) is not None:
        ijk_to_ras[:3, :2] *= size_mm / np.linalg.norm(ijk_to_ras[:3, :2], axis=0)
    return ijk_to_ras


def _read_alone(frame: Frame) -> Volume:
    ijk_to_ras = _as_itk_places(frame)
    volume = Volume(read_pixels(frame.file), ijk_to_ras)
    stated = [*frame.numbers("PixelSpacing"), *numbers_in(frame.file.text("ImagerPixelSpacing"))]
    has_spacing = volume.dimension == 3 or np.isclose(stated, volume.spacing_mm[0]).any()
    has_spacing = has_spacing or (states_pixel_size(volume) and not np.allclose(volume.spacing_mm[:2], 1))
    return replace(volume, has_spacing=bool(has_spacing))


def _read_slices(frames: list[Frame], path: Path) -> Volume:
    if any(frame.file.size[2] > 1 for frame in frames):
        _require_one_volume(frames, path)
    size_mm = pixel_size_mm(frames[0])
    if size_mm is None:
        size_mm = np.linalg.norm(_as_itk_places(frames[0])[:3, :2], axis=0)
    stack = stack_slices(frames, size_mm, path)
    if stack.samples is None:
        return Volume(_voxels(stack.frames), stack.ijk_to_ras)
    require_within_limit((*frames[0].file.size[:2], len(stack.samples)), path)
    return Volume(_interpolated(_voxels(stack.frames), stack.samples), stack.ijk_to_ras)


def _require_one_volume(frames: list[Frame], path: Path) -> None:
    """ITK gives all the frames of a file the rescale of the first."""
    for key in _ALIKE_IN_A_FILE:
        values = [frame.numbers(key) for frame in frames]
        require(
            len(set(map(len, values))) == 1 and np.allclose(values, values[0], rtol=1e-4, atol=1e-5),
            f"The frames of {quoted(path)} are turned or scaled differently. Convert it to NIfTI or NRRD.",
        )
    require(
        len(split_passes(frames)) == 1,
        f"The frames of {quoted(path)} hold several phases or echoes at the same place. "
        "Convert it with dcm2niix or Slicer, and save the volume that you want alone.",
    )


def _voxels(frames: list[Frame]) -> Array:
    slices = defaultdict(list)
    for k, frame in enumerate(frames):
        slices[frame.file].append((k, frame.index))
    if len(slices) == 1 and all(k == index for k, index in slices[frames[0].file]):
        return read_pixels(frames[0].file)
    array = np.zeros((*frames[0].file.size[:2], len(frames)), bool, order="F")
    for file, pairs in slices.items():
        pixels = read_pixels(file)
        # Each file has its own rescale, and with it its own type.
        needed = np.result_type(array, pixels)
        array = array.astype(np.float32 if needed.kind == "f" else needed, copy=False)
        for k, index in pairs:
            array[:, :, k] = pixels[:, :, index]
    return array


def _interpolated(array: Array, samples: Array) -> Array:
    """Slices at fractional indices, linearly."""
    result = np.empty((*array.shape[:2], len(samples)), array.dtype, order="F")
    for k, sample in enumerate(samples.round(3)):
        below, weight = int(sample), sample % 1
        plane = (1 - weight) * array[:, :, below] + weight * array[:, :, below + (weight > 0)]
        result[:, :, k] = plane if array.dtype.kind == "f" else np.rint(plane)
    return result
