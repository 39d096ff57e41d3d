"""Volumes to and from SimpleITK's images."""

import locale
import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..geometry.volume import NiftiGrid, Volume
from .memory import memory_errors
from .paths import PathLike, quoted, require_unicode
from .space import swap_affine

MOST_VOXELS = 2_000_000_000
_NO_MEMORY = re.compile(r"bad.alloc|(failed to|couldn't|cannot) \w*alloc|(out of|insufficient) memory", re.IGNORECASE)
_MOST_COPIES = 3  # ITK holds a file's voxels as stored, as converted and as returned.


class ImageFile(NamedTuple):
    """What a file holds. `voxels` is `[i, j, k, value]`, and `n_channels` of its values make up one pixel."""

    voxels: Array
    ijk_to_ras: Array
    n_channels: int = 1
    has_orientation: bool = True
    nifti_grid: NiftiGrid | None = None

    @classmethod
    def of(cls, image: sitk.Image) -> "ImageFile":
        return cls(voxels_of(image), affine_of(image), image.GetNumberOfComponentsPerPixel())


class _Pixels:
    """Lends an image's memory to numpy, and keeps the image alive for as long as any array uses it."""

    def __init__(self, image: sitk.Image) -> None:
        self._image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


@contextmanager
def itk_errors(path: PathLike) -> Iterator[None]:
    """Report a failure to read in one line, in place of ITK's warnings and its C++ trace."""
    require_unicode(path)
    if sys.platform == "win32":
        # ITK passes UTF-8 names to the C library, which takes them so only under this locale. Set here, it reaches
        # every worker process. Windows before 2018 has no such locale.
        with suppress(locale.Error):
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    with memory_errors("read", path):
        try:
            yield
        except RuntimeError as error:
            if _NO_MEMORY.search(str(error).replace(str(path), "")):
                raise MemoryError from error
            reason = re.sub(r".*(ERROR:|\(0x\w+\):)\s*", "", str(error).strip().splitlines()[-1]).rstrip(". ")
            raise ShapePriorError(
                f"Cannot read {quoted(path)} as an image: it is damaged, cut short or of another format ({reason})."
            ) from error
        except OSError as error:
            raise ShapePriorError(
                f"Cannot read {quoted(error.filename or path)}: {error.strerror or error}."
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


def read_image(reader: sitk.ImageFileReader) -> sitk.Image:
    """The voxels under a header. Call within `itk_errors`."""
    n_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent() * reader.GetNumberOfComponents()
    with needing_memory(n_bytes * math.prod(reader.GetSize())):
        return reader.Execute()


@contextmanager
def needing_memory(n_bytes: int) -> Iterator[None]:
    """Several of ITK's readers give no reason when they cannot allocate. Asking for as much raises `MemoryError`."""
    try:
        yield
    except RuntimeError:
        np.empty(_MOST_COPIES * n_bytes, np.uint8)
        raise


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


def has_default_axes(volume: Volume) -> bool:
    """Whether the axes are those that ITK gives a file that states none."""
    return bool(np.allclose(swap_affine(volume.ijk_to_ras)[:3, :3] / volume.spacing_mm, np.eye(3), atol=1e-6))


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
