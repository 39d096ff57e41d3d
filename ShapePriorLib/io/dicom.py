"""DICOM images as a volume, with every slice at the position that its own header gives."""

import mmap
import re
import struct
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array, length, unit
from ..geometry.volume import Volume
from .dicom_series import DicomFile, find_series
from .itk_images import require_within_limit, voxels_of
from .paths import quoted
from .pictures import grey, states_pixel_size
from .space import swap_points
from .tables import parse_number

_SAME_PLACE_MM = 1e-3
_LARGEST_SHIFT_VOXELS = 0.2  # Positions are stored as rounded decimals.
# The tag of a functional group of a multi-frame file, and of a decimal string within it.
_POSITION = (0x0020, 0x9113), (0x0020, 0x0032)
_ORIENTATION = (0x0020, 0x9116), (0x0020, 0x0037)
_PIXEL_SPACING = (0x0028, 0x9110), (0x0028, 0x0030)
_INTERCEPT = (0x0028, 0x9145), (0x0028, 0x1052)
_SLOPE = (0x0028, 0x9145), (0x0028, 0x1053)


def read_dicom(path: Path) -> Volume:
    """The series in a folder, or the one that a file belongs to. Values are rescaled, and MONOCHROME1 is inverted."""
    files = find_series(path)
    first = files[0]
    require(
        first.tag("0008|0060") != "SEG" and "MOSAIC" not in first.tag("0008|0008"),
        f"{quoted(path)} is a DICOM segmentation or a mosaic. Convert it to NRRD or NIfTI.",
    )
    if len(files) > 1:
        return _read_slices(files, path)
    if first.size[2] > 1:
        return _read_frames(first)
    volume = Volume(_pixels(first), first.ijk_to_ras)
    stated = [parse_number(text.strip()) for key in ("0028|0030", "0018|1164") for text in first.tag(key).split("\\")]
    has_spacing = any(size and np.isclose(size, volume.spacing_mm[0]) for size in stated)
    has_spacing = has_spacing or (states_pixel_size(volume) and not np.allclose(volume.spacing_mm[:2], 1))
    return Volume(volume.array, volume.ijk_to_ras, bool(has_spacing))


def _read_slices(files: list[DicomFile], path: Path) -> Volume:
    shape = (*files[0].size[:2], len(files))
    require_within_limit(shape, path)
    order, ijk_to_ras = _stack(np.array([file.ijk_to_ras[:3, 3] for file in files]), files[0].ijk_to_ras, path)
    array = np.zeros(shape, bool, order="F")
    for k, index in enumerate(order):
        pixels = _pixels(files[index])
        # Each slice has its own rescale, and with it its own type.
        needed = np.result_type(array, pixels)
        array = array.astype(np.float32 if needed.kind == "f" else needed, copy=False)
        array[:, :, k] = pixels[:, :, 0]
    return Volume(array, ijk_to_ras)


def _read_frames(file: DicomFile) -> Volume:
    """ITK assumes that frames are in order and evenly spaced, and drops their pixel size where they are not."""
    with file.path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        positions = _frame_values(contents, _POSITION, 3)
        spacings = _frame_values(contents, _PIXEL_SPACING, 2)
        others = [_frame_values(contents, *kind) for kind in ((_ORIENTATION, 6), (_INTERCEPT, 1), (_SLOPE, 1))]
    require(
        all(np.allclose(values, values[:1], rtol=1e-4, atol=1e-5) for values in (spacings, *others)),
        f"The frames of {quoted(file.path)} are turned or scaled differently. Convert it to NIfTI or NRRD.",
    )
    if len(positions) != file.size[2]:
        require(
            not len(positions) and (file.tag("0018|0088") or file.tag("3004|000c")),
            f"The {file.size[2]} frames of {quoted(file.path)} have no positions, so they are not a 3D scan. "
            "Export the frame or volume that you want.",
        )
        return Volume(_pixels(file), file.ijk_to_ras)
    frame_to_ras = file.ijk_to_ras.copy()
    if len(spacings):
        frame_to_ras[:3, :2] = unit(frame_to_ras[:3, :2].T).T * spacings[0, ::-1]
    order, ijk_to_ras = _stack(swap_points(positions), frame_to_ras, file.path)
    pixels = _pixels(file)
    return Volume(pixels if (np.diff(order) == 1).all() else pixels.T[order].T, ijk_to_ras)


def _frame_values(contents: mmap.mmap, tags: tuple[tuple[int, int], ...], n_numbers: int) -> Array:
    """Each occurrence of a group's decimal string. SimpleITK shows nothing within sequences, so tags are searched for.

    After a little-endian tag come four bytes, which start with the length or with "DS" and the length.
    """
    group, element = (re.escape(struct.pack("<2H", *tag)) for tag in tags)
    rows = []
    for found in re.finditer(group + rb".{8,100}?" + element + rb"(?:DS(..)|(..)\x00\x00)", contents, re.DOTALL):
        text = contents[found.end() : found.end() + int.from_bytes(found[1] or found[2], "little")]
        rows.append([parse_number(number.strip(" \0")) for number in text.decode("latin-1").split("\\")])
    return np.reshape([row for row in rows if len(row) == n_numbers and None not in row], (-1, n_numbers))


def _pixels(file: DicomFile) -> Array:
    voxels = voxels_of(sitk.ReadImage(str(file.path), imageIO="GDCMImageIO"))
    return voxels[..., 0] if voxels.shape[3] == 1 else grey(voxels)


def _stack(positions: Array, slice_to_ras: Array, path: Path) -> tuple[Array, Array]:
    """The order of slices at RAS `positions`, and their voxel-to-RAS matrix. A tilted gantry gives it a shear."""
    normal = unit(np.cross(slice_to_ras[:3, 0], slice_to_ras[:3, 1]))
    order = np.argsort(positions @ normal, kind="stable")
    positions = positions[order]
    gaps_mm = np.diff(positions @ normal)
    require(
        gaps_mm.min() > _SAME_PLACE_MM,
        f"The DICOM series {quoted(path)} has several images at the same place, such as phases or echoes. "
        "Give one file of the phase that you want, or export that phase alone.",
    )
    step = (positions[-1] - positions[0]) / len(gaps_mm)
    upright = normal * (step @ normal)
    if length(step - upright) * len(gaps_mm) < _LARGEST_SHIFT_VOXELS * length(slice_to_ras[:3, 0]):
        step = upright
    ijk_to_ras = slice_to_ras.copy()
    ijk_to_ras[:3, 2], ijk_to_ras[:3, 3] = step, positions[0]

    shifts = np.linalg.solve(ijk_to_ras[:3, :3], (positions - positions[0] - np.outer(range(len(order)), step)).T)
    if np.abs(shifts).max() <= _LARGEST_SHIFT_VOXELS and gaps_mm.max() < 1.5 * gaps_mm.min():
        return order, ijk_to_ras
    usual_mm = np.sort(gaps_mm)[(len(gaps_mm) - 1) // 2]
    multiples = gaps_mm / usual_mm
    if multiples.max() > 1.5 and np.allclose(multiples, multiples.round().clip(1), atol=0.2):
        raise ShapePriorError(
            f"The DICOM series {quoted(path)} has missing slices: there is a gap of {gaps_mm.max():.3g} mm after "
            f"slice {gaps_mm.argmax() + 1}, where slices are {usual_mm:.3g} mm apart. Copy the whole series again."
        )
    raise ShapePriorError(
        f"The slices of the DICOM series {quoted(path)} are unevenly spaced or out of line ({gaps_mm.min():.3g} to "
        f"{gaps_mm.max():.3g} mm apart). If none is missing, "
        "load it in Slicer, harden its transform and save it as NRRD."
    )
