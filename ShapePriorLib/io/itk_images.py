"""Volumes to and from SimpleITK's images."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..geometry.volume import Volume
from .paths import PathLike, quoted, require_unicode
from .space import swap_affine

MOST_VOXELS = 2_000_000_000


class _Pixels:
    """Lends an image's memory to numpy, and keeps the image alive for as long as any array uses it."""

    def __init__(self, image: sitk.Image) -> None:
        self._image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


@contextmanager
def itk_errors(path: PathLike) -> Iterator[None]:
    """Report a failure to read in one line, in place of ITK's warnings and its C++ trace."""
    require_unicode(path)
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        yield
    except RuntimeError as error:
        reason = re.sub(r".*(ERROR:|\(0x\w+\):)\s*", "", str(error).strip().splitlines()[-1]).rstrip(". ")
        raise ShapePriorError(
            f"Cannot read {quoted(path)} as an image: it is damaged, cut short or of another format ({reason})."
        ) from error
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)


def read_header(path: Path, image_io: str = "") -> sitk.ImageFileReader:
    """A reader that knows the file's size, geometry and tags. Call within `itk_errors`."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    require_within_limit((*reader.GetSize(), reader.GetNumberOfComponents()), path)
    return reader


def require_within_limit(sizes: Sequence[int], path: PathLike) -> None:
    require(
        math.prod(sizes) <= MOST_VOXELS,
        f"{quoted(path)} has {math.prod(sizes):,} voxels, and the limit is {MOST_VOXELS:,}. Crop it around the organ.",
    )


def tags_of(source: sitk.Image | sitk.ImageFileReader) -> dict[str, str]:
    return {key: source.GetMetaData(key).strip(" \0") for key in source.GetMetaDataKeys()}


def voxels_of(image: sitk.Image) -> Array:
    """A read-only `[i, j, k, value]` view. The last axis holds colour channels, layers or time points."""
    size = (*image.GetSize(), 1)[:3] if image.GetDimension() == 2 else image.GetSize()[:3]
    n_channels = image.GetNumberOfComponentsPerPixel()
    pixels = np.asarray(_Pixels(image))
    if n_channels > 1 and math.prod(image.GetSize()[3:]) == 1:
        return pixels.reshape(*size[::-1], -1).transpose(2, 1, 0, 3)
    return np.moveaxis(pixels.reshape(-1, *size[::-1], n_channels), 0, 3).reshape(*size[::-1], -1).transpose(2, 1, 0, 3)


def affine_of(source: sitk.Image | sitk.ImageFileReader) -> Array:
    """The voxel-to-RAS matrix. A 2D image lies at S = 0 with 1 mm of thickness, as in Slicer."""
    n_axes = len(source.GetSize())
    kept = min(n_axes, 3)
    ijk_to_lps = np.eye(4)
    steps = np.reshape(source.GetDirection(), (n_axes, n_axes)) * source.GetSpacing()
    ijk_to_lps[:kept, :kept] = steps[:kept, :kept]
    ijk_to_lps[:kept, 3] = source.GetOrigin()[:kept]
    return swap_affine(ijk_to_lps)


def to_image(volume: Volume, tags: Mapping[str, str]) -> sitk.Image:
    array = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    ijk_to_lps = swap_affine(volume.ijk_to_ras)
    image = sitk.GetImageFromArray(array.T, isVector=False)
    image.SetSpacing(volume.spacing_mm.tolist())
    image.SetDirection((ijk_to_lps[:3, :3] / volume.spacing_mm).ravel().tolist())
    image.SetOrigin(ijk_to_lps[:3, 3].tolist())
    for key, value in tags.items():
        image.SetMetaData(key, value)
    return image
