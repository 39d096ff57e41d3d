"""What ITK makes of one DICOM file: its pixels, unpacked and rescaled, and its geometry."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import SimpleITK as sitk

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from .dicom_headers import DicomFile
from .itk_images import affine_of, needing_memory, read_header, require_within_limit, voxels_of
from .paths import quoted
from .pictures import grey

# Within the standard's root for transfer syntaxes: video, JPEG XL and High-Throughput JPEG 2000.
_NEWER_COMPRESSIONS = ("1.2.840.10008.1.2.4.1", "1.2.840.10008.1.2.4.2")
_PIXEL_BYTES = 4


def read_pixels(file: DicomFile) -> Array:
    """`[column, row, frame]` values. MONOCHROME1 is inverted, and colour becomes brightness."""
    with _opening(file):
        voxels = voxels_of(sitk.ReadImage(str(file.path), imageIO="GDCMImageIO"))
    require(voxels.shape[:3] == file.size, f"The DICOM file {quoted(file.path)} is damaged. Copy it again.")
    return voxels[..., 0] if voxels.shape[3] == 1 else grey(voxels)


def read_affine(file: DicomFile) -> Array:
    """The voxel-to-RAS matrix that ITK gives the file alone, from whichever tags its modality uses."""
    with _opening(file):
        return affine_of(read_header(file.path, "GDCMImageIO"))


@contextmanager
def _opening(file: DicomFile) -> Iterator[None]:
    require_within_limit(file.size, file.path)
    try:
        with needing_memory(_PIXEL_BYTES * math.prod(file.size)):
            yield
    except RuntimeError as error:
        if file.syntax.startswith(_NEWER_COMPRESSIONS) or (file.syntax and not file.syntax.is_transfer_syntax):
            raise ShapePriorError(
                f"{quoted(file.path)} is compressed as {file.syntax.name}, which is not read. "
                "Export the series without compression."
            ) from error
        raise
