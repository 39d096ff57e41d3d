"""Scans, radiographs and masks, read from and written to image files."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import ShapePriorError, require
from ..geometry.volume import Volume
from .atomic import atomic_path, reading_back
from .dicom import read_dicom
from .dicom_series import is_dicom
from .itk_images import affine_of, itk_errors, read_header, to_image, voxels_of
from .nifti import NIFTI_SUFFIXES, read_nifti, squared
from .paths import (
    MASK_SUFFIXES,
    PICTURE_SUFFIXES,
    SEGMENTATION_SUFFIX,
    PathLike,
    existing_file,
    quoted,
    require_suffix,
    suffix_of,
)
from .pictures import as_picture, grey, read_picture, states_pixel_size


def read_volume(path: PathLike) -> Volume:
    """The scan or radiograph in an image file, a DICOM folder, or the DICOM series that a file belongs to.

    It lies where Slicer puts it. The array is a read-only view of what ITK read.
    """
    with itk_errors(path):
        read = read_dicom if os.path.isdir(path) or is_dicom(existing_file(path)) else _read_file
        return replace(read(Path(path)), source=os.path.abspath(path))


def write_volume(volume: Volume, path: PathLike, tags: Mapping[str, str] | None = None) -> None:
    """Write a volume on its own grid, with `tags` in its header where the format has room for them.

    Formats of two files are refused, because two files cannot replace an earlier pair in one step.
    """
    suffix = require_suffix(path, (*MASK_SUFFIXES, SEGMENTATION_SUFFIX, ".png"), "write a volume to")
    if suffix == ".png":
        volume = as_picture(volume, path)
    elif suffix in NIFTI_SUFFIXES:
        square = squared(volume)
        if square is None:
            raise ShapePriorError(
                f"Cannot write {quoted(path)}: the scan's grid is sheared, as by a tilted gantry, "
                "and Slicer cannot place such a NIfTI file. Use .nrrd or .seg.nrrd."
            )
        volume = square
    with atomic_path(path) as temporary, reading_back(), itk_errors(temporary):
        sitk.WriteImage(to_image(volume, tags or {}), str(temporary), useCompression=True)
        written = _read_file(temporary).array
        # NIfTI's reader gives zero for what is not finite.
        same = np.array_equal(written, volume.array) or (written == volume.array)[np.isfinite(volume.array)].all()
        require(same, "The voxels differ.")


def _read_file(path: Path) -> Volume:
    suffix = suffix_of(path)
    if suffix == ".img" and path.with_suffix(".hdr").exists():
        return _read_file(path.with_suffix(".hdr"))
    if suffix in NIFTI_SUFFIXES:
        image, ijk_to_ras = read_nifti(path)
    else:
        image = read_picture(path) if suffix in PICTURE_SUFFIXES else read_header(path).Execute()
        ijk_to_ras = affine_of(image)
    voxels = voxels_of(image)
    n_values = voxels.shape[3]
    in_colour = n_values in (3, 4) and image.GetNumberOfComponentsPerPixel() == n_values
    in_colour = in_colour and (suffix in PICTURE_SUFFIXES or 1 in voxels.shape[:3])
    require(
        n_values == 1 or in_colour,
        f"{quoted(path)} holds {n_values} volumes, such as time points, channels or layers. Save the one to use alone.",
    )
    try:
        volume = Volume(grey(voxels) if in_colour else voxels[..., 0], ijk_to_ras)
    except ShapePriorError as error:
        raise ShapePriorError(f"Cannot use {quoted(path)}. {error}") from error
    return replace(volume, has_spacing=states_pixel_size(volume))
