"""Radiographs and their masks as PNG, JPEG, TIFF and BMP files."""

import warnings
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image
from PIL.TiffImagePlugin import COMPRESSION, STRIPOFFSETS, TILEOFFSETS, ImageFileDirectory_v2

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..geometry.volume import Volume
from .checksums import unpacked_size
from .itk_images import ImageFile, read_header, read_image
from .paths import PathLike, quoted
from .space import swap_affine

_SIGNATURES = {b"\x89PNG": "PNG", b"\xff\xd8": "JPEG", b"BM": "BMP", b"II": "TIFF", b"MM": "TIFF"}
_DEFLATE = (8, 32946)
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
# One pixel per millimetre is ITK's default. The rest are what programs write for screens and printers.
_CUSTOMARY_DOTS_PER_INCH = np.array([25.4, 1, 72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 600])


def read_picture(path: Path) -> ImageFile:
    """A picture as ITK, and so Slicer, lays it out: rows as stored, whatever an EXIF orientation says.

    A stack of TIFF pages says nothing of how the patient lay.
    """
    kind = _kind_of(path)
    if kind == "TIFF":
        file = ImageFile.of(read_image(read_header(path, "TIFFImageIO")))
        _verify_tiff(path)
        return file._replace(has_orientation=False)
    try:
        with Image.open(path, formats=[kind]) as picture:
            picture.verify()  # The checksums of a PNG.
        with Image.open(path, formats=[kind]) as picture:
            picture.load()  # ITK fills the missing part of a truncated JPEG or BMP without complaint.
            if picture.mode == "LA":  # SimpleITK has no pixel type for grey with transparency.
                return ImageFile.of(sitk.GetImageFromArray(np.asarray(picture.getchannel("L"))))
    except Image.DecompressionBombError as error:
        raise ShapePriorError(f"Cannot read {quoted(path)}: it has too many pixels. Crop or shrink it.") from error
    except (OSError, SyntaxError, ValueError) as error:
        if "out of memory" in str(error):
            raise MemoryError from error
        raise ShapePriorError(f"Cannot read {quoted(path)}: it is damaged or cut short ({error}).") from error
    return ImageFile.of(read_image(read_header(path, f"{kind}ImageIO")))


def _kind_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(4)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    raise ShapePriorError(
        f"{quoted(path)} is not a PNG, JPEG, TIFF or BMP file, though it is named as one. Convert it."
    )


def _verify_tiff(path: Path) -> None:
    """Of TIFF's compressions only Deflate has checksums: one to a strip or tile, which libtiff may stop short of."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        header = file.read(8)
        tags = ImageFileDirectory_v2(header + file.read(8) if header[2] == 43 else header)  # BigTIFF's is longer.
        seen = {0, None}
        while tags.next not in seen:
            seen.add(tags.next)
            file.seek(tags.next or 0)
            tags.load(file)
            if tags.get(COMPRESSION) in _DEFLATE:
                for start in np.ravel(tags.get(STRIPOFFSETS) or tags.get(TILEOFFSETS, ())):
                    unpacked_size(path, int(start))


def grey(voxels: Array) -> Array:
    """The brightness of `[i, j, k, channel]` RGB or RGBA voxels."""
    red, green, blue = (voxels[..., channel] for channel in range(3))
    return red if np.array_equal(red, green) and np.array_equal(red, blue) else voxels[..., :3] @ _LUMINANCE


def states_pixel_size(volume: Volume) -> bool:
    """Whether a volume's spacing is the patient's, and not a default that a picture was given on the way.

    A radiograph keeps such a default when it is converted, so this looks at the geometry and not at the format.
    """
    if volume.dimension != 2 or volume.ijk_to_ras[:3, 3].any():
        return True
    dots_per_inch = 25.4 / volume.spacing_mm[volume.axes]
    return not np.isclose(dots_per_inch[:, None], _CUSTOMARY_DOTS_PER_INCH, rtol=1e-3).any(axis=1).all()


def as_picture(volume: Volume, path: PathLike) -> Volume:
    """A 2D mask as black and white, or an 8- or 16-bit radiograph as it is, if PNG can hold its place."""
    require(volume.array.shape[2] == 1, f"Cannot write {quoted(path)}: PNG holds one 2D image. Use .nrrd or .nii.gz.")
    upright = swap_affine(np.diag([*volume.spacing_mm, 1.0]))
    require(
        np.allclose(volume.ijk_to_ras[:3, [0, 1, 3]], upright[:3, [0, 1, 3]], atol=1e-4),
        f"Cannot write {quoted(path)}: PNG cannot hold this image's origin and directions. Use .nrrd or .nii.gz.",
    )
    array = volume.array
    if ((array == 0) | (array == 1)).all():
        array = array.astype(np.uint8) * np.uint8(255)
    require(array.dtype in (np.uint8, np.uint16), f"Cannot write {array.dtype} values to {quoted(path)}. Use .nrrd.")
    return Volume(array, upright, volume.has_spacing)
