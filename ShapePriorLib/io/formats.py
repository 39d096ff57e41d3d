"""Which reader an image file needs."""

from contextlib import suppress
from pathlib import Path

import SimpleITK as sitk

from ..errors import require
from .checksums import is_gzip, unpacked_size
from .itk_images import ImageFile, read_header, read_image
from .mgh import read_mgh
from .nifti import NIFTI_SUFFIXES, read_nifti
from .paths import KNOWN_SUFFIXES, MGH_SUFFIXES, PICTURE_SUFFIXES, SEGMENTATION_SUFFIX, quoted, suffix_of
from .pictures import read_picture
from .text_headers import read_metaimage, read_nrrd

_READERS = {
    **dict.fromkeys(NIFTI_SUFFIXES, read_nifti),
    **dict.fromkeys((".nrrd", ".nhdr", SEGMENTATION_SUFFIX), read_nrrd),
    **dict.fromkeys((".mha", ".mhd"), read_metaimage),
    **dict.fromkeys(MGH_SUFFIXES, read_mgh),
    **dict.fromkeys(PICTURE_SUFFIXES, read_picture),
}


def is_dicom(path: Path) -> bool:
    """DICOM files often have no extension, or the end of a UID for one."""
    if suffix_of(path) in KNOWN_SUFFIXES:
        return suffix_of(path) == ".dcm"
    with suppress(OSError), path.open("rb") as file:
        if file.read(132)[128:] == b"DICM":
            return True
    return bool(sitk.ImageFileReader.GetImageIOFromFileName(str(path)) == "GDCMImageIO")


def read_image_file(path: Path) -> ImageFile:
    """Any image file but DICOM. Call within `itk_errors`."""
    if path.name.lower().endswith((".img", ".img.gz")):
        stem = path.name[: path.name.lower().rindex(".img")]
        for header in filter(Path.exists, (path.with_name(stem + suffix) for suffix in (".hdr", ".HDR"))):
            return read_nifti(header)
    return _READERS.get(suffix_of(path), _read_other)(path)


def _read_other(path: Path) -> ImageFile:
    """Whatever else ITK opens, such as `.vtk` or GIPL. Of these, it takes directions only from MINC and HDF5."""
    image_io = sitk.ImageFileReader.GetImageIOFromFileName(str(path))
    require(
        image_io,
        f"{quoted(path)} is not in an image format that ShapePrior reads. "
        "Unpack it if it is an archive, or convert it to NIfTI, NRRD or MetaImage.",
    )
    if is_gzip(path):
        unpacked_size(path)
    file = ImageFile.of(read_image(read_header(path, image_io)))
    return file._replace(has_orientation=image_io in ("MINCImageIO", "HDF5ImageIO"))
