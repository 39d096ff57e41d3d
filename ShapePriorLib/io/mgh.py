"""FreeSurfer's `.mgh` and `.mgz` volumes, which Slicer opens and SimpleITK does not."""

import gzip
import struct
from pathlib import Path

import numpy as np

from ..errors import require
from .checksums import in_chunks, is_gzip, unpacking
from .itk_images import ImageFile, require_within_limit
from .paths import quoted

_HEADER_BYTES = 284
_TYPES = {0: np.uint8, 1: np.int32, 3: np.float32, 4: np.int16, 10: np.uint16}
# Spacing, the three axes' directions and the centre, as FreeSurfer assumes them where a file gives none.
_CORONAL = (1, 1, 1, -1, 0, 0, 0, 0, -1, 0, 1, 0, 0, 0, 0)


def read_mgh(path: Path) -> ImageFile:
    """In scanner RAS, as in Slicer and nibabel, and not in the frame of FreeSurfer's surfaces."""
    cut_short = f"{quoted(path)} is cut short: it lacks some of its voxels. Copy or download it again."
    with unpacking(path), gzip.open(path) if is_gzip(path) else path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        require(len(header) == _HEADER_BYTES, cut_short)
        version, *shape, kind, _, has_orientation = struct.unpack_from(">7ih", header)
        require(
            version & 0xFF == 1 and kind in _TYPES and min(shape) > 0,  # FreeSurfer 8 keeps an intent in the version.
            f"{quoted(path)} is not a kind of FreeSurfer volume that is read. Convert it to NIfTI with mri_convert.",
        )
        require_within_limit(shape, path)
        voxels = np.empty(shape, _TYPES[kind], order="F")
        for chunk in in_chunks(voxels):
            stored = file.read(chunk.nbytes)
            require(len(stored) == chunk.nbytes, cut_short)
            chunk[:] = np.frombuffer(stored, voxels.dtype.newbyteorder(">"))
        while file.read(1 << 20):  # The checksum comes after the scan's parameters and history.
            pass
    voxels.flags.writeable = False

    geometry = np.reshape(struct.unpack_from(">15f", header, 30) if has_orientation > 0 else _CORONAL, (5, 3))
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3, :3] = geometry[1:4].T * geometry[0]
    ijk_to_ras[:3, 3] = geometry[4] - ijk_to_ras[:3, :3] @ shape[:3] / 2
    return ImageFile(voxels, ijk_to_ras, has_orientation=has_orientation > 0)
