"""Scans, radiographs and masks, read from and written to image files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import require
from ..geometry.volume import Volume
from .atomic import atomic_path, reading_back
from .itk_images import affine_of, itk_errors, read_header, to_image, voxels_of
from .paths import MASK_SUFFIXES, SEGMENTATION_SUFFIX, PathLike, existing_file, quoted, require_suffix


def read_volume(path: PathLike) -> Volume:
    """The scan in an image file."""
    with itk_errors(path):
        image = read_header(existing_file(path)).Execute()
    voxels = voxels_of(image)
    require(voxels.shape[3] == 1, f"{quoted(path)} holds {voxels.shape[3]} values per voxel.")
    return Volume(voxels[..., 0], affine_of(image))


def write_volume(volume: Volume, path: PathLike, tags: Mapping[str, str] | None = None) -> None:
    """Write a volume on its own grid."""
    require_suffix(path, (*MASK_SUFFIXES, SEGMENTATION_SUFFIX), "write a volume to")
    with atomic_path(path) as temporary, reading_back():
        sitk.WriteImage(to_image(volume, tags or {}), str(temporary), useCompression=True)
        require(np.array_equal(read_volume(Path(temporary)).array, volume.array, equal_nan=True), "Voxels differ.")
