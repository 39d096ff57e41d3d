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
from .formats import is_dicom, read_image_file
from .itk_images import has_default_axes, itk_errors, to_image
from .nifti import NIFTI_SUFFIXES, grid_header, squared, write_nifti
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
from .pictures import as_picture, grey, states_pixel_size
from .text_headers import remove_orientation


def read_volume(path: PathLike) -> Volume:
    """The scan or radiograph in an image file, a DICOM folder, or the DICOM series that a file belongs to.

    It lies where Slicer puts it. The array is a read-only view of what ITK read.
    """
    with itk_errors(path):
        if os.path.isdir(path) or is_dicom(existing_file(path)):
            from .dicom import read_dicom  # pydicom is slow to load.

            volume = read_dicom(Path(path))
        else:
            volume = _read_file(Path(path))
    # A radiograph is taken as it is shown.
    return replace(volume, source=os.path.abspath(path), has_orientation=volume.has_orientation or volume.dimension < 3)


def write_volume(volume: Volume, path: PathLike, tags: Mapping[str, str] | None = None) -> None:
    """Write a volume on its own grid, with `tags` in its header where the format has room for them.

    Formats of two files are refused, because two files cannot replace an earlier pair in one step.
    """
    suffix = require_suffix(path, (*MASK_SUFFIXES, SEGMENTATION_SUFFIX, ".png"), "write a volume to")
    volume = as_picture(volume, path) if suffix == ".png" else _placeable(volume, path)
    header = grid_header(volume) if suffix in NIFTI_SUFFIXES else None
    with atomic_path(path) as temporary, reading_back(), itk_errors(temporary):
        if header:
            write_nifti(volume.array, header, temporary)
        else:
            sitk.WriteImage(to_image(volume, tags or {}), str(temporary), useCompression=True)
            if not volume.has_orientation:
                remove_orientation(temporary)
        written = _read_file(temporary).array
        # NIfTI's reader gives zero for what is not finite.
        same = np.array_equal(written, volume.array) or (written == volume.array)[np.isfinite(volume.array)].all()
        require(same, "The voxels differ.")


def _placeable(volume: Volume, path: PathLike) -> Volume:
    """The volume as the format of `path` can hold it, if it can."""
    placeable = squared(volume) if suffix_of(path) in NIFTI_SUFFIXES else volume
    if placeable is not None and (volume.has_orientation or suffix_of(path) != ".mha" or has_default_axes(volume)):
        return placeable
    cause = (
        "the scan's grid is sheared, as by a tilted gantry, and Slicer cannot place such a NIfTI file"
        if volume.has_orientation
        else "the scan has no orientation, and this format cannot hold its grid without claiming one"
    )
    raise ShapePriorError(f"Cannot write {quoted(path)}: {cause}. Use .nrrd or .seg.nrrd.")


def _read_file(path: Path) -> Volume:
    file = read_image_file(path)
    voxels, n_values = file.voxels, file.voxels.shape[3]
    in_colour = n_values in (3, 4) and file.n_channels == n_values
    in_colour = in_colour and (suffix_of(path) in PICTURE_SUFFIXES or 1 in voxels.shape[:3])
    require(
        n_values == 1 or in_colour,
        f"{quoted(path)} holds {n_values} volumes, such as time points, channels or layers. Save the one to use alone.",
    )
    try:
        volume = Volume(grey(voxels) if in_colour else voxels[..., 0], file.ijk_to_ras, nifti_grid=file.nifti_grid)
    except ShapePriorError as error:
        raise ShapePriorError(f"Cannot use {quoted(path)}. {error}") from error
    return replace(volume, has_spacing=states_pixel_size(volume), has_orientation=file.has_orientation)
