"""What ITK's NIfTI reader leaves undone: it pads a truncated file with zeros, and refuses a sheared grid."""

import gzip
import math
import os
import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

import numpy as np
import SimpleITK as sitk

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array, apply_affine
from ..geometry.volume import Volume
from .itk_images import affine_of, read_header, tags_of
from .paths import quoted

NIFTI_SUFFIXES = (".nii", ".nii.gz", ".hdr")
_PERMISSIVE = "ITK_NIFTI_SFORM_PERMISSIVE"
_ENVIRONMENT_LOCK = threading.Lock()
_MILLIMETRES_IN_UNIT = {1: 1e3, 3: 1e-3}
_LARGEST_SHIFT_VOXELS = 0.25


def read_nifti(path: Path) -> tuple[sitk.Image, Array]:
    """The image and its voxel-to-RAS matrix.

    ITK chooses between the sform and the qform, as it does in Slicer, so that landmarks placed there match.
    """
    if _is_gzip(path) and path.with_suffix("").exists():
        # ITK would take the voxels from the uncompressed file of the same name, which may be another scan.
        with TemporaryDirectory() as folder:
            return read_nifti(Path(shutil.copy(path, folder)))
    with _accepting_shear(_has_only_sform(path)):
        reader = read_header(path, "NiftiImageIO")
        tags = tags_of(reader)
        _require_whole(path, tags)
        image = reader.Execute()
    if tags.get("ITK_sform_corrected") != "YES":
        return image, affine_of(image)
    header = _header(path)
    scale = _MILLIMETRES_IN_UNIT.get(header[123] & 7, 1.0)
    sform = np.frombuffer(header, f"{_byte_order(header)}f4", 12, 280).reshape(3, 4).astype(float)
    return image, np.vstack([scale * sform, [0, 0, 0, 1]])


def squared(volume: Volume) -> Volume | None:
    """The volume on axes at right angles, as Slicer needs them in NIfTI, or None if that would move its voxels."""
    left, _, right = np.linalg.svd(volume.ijk_to_ras[:3, :3] / volume.spacing_mm)
    ijk_to_ras = volume.ijk_to_ras.copy()
    ijk_to_ras[:3, :3] = left @ right * volume.spacing_mm
    square = Volume(volume.array, ijk_to_ras, volume.has_spacing)
    shifts = apply_affine(volume.ras_to_ijk, square.corners()) - apply_affine(volume.ras_to_ijk, volume.corners())
    return square if np.abs(shifts).max() <= _LARGEST_SHIFT_VOXELS else None


@contextmanager
def _accepting_shear(accepted: bool) -> Iterator[None]:
    """ITK takes this setting from the environment, which the threads of a Dask worker share."""
    with _ENVIRONMENT_LOCK:
        earlier = os.environ.get(_PERMISSIVE)
        os.environ[_PERMISSIVE] = "ON" if accepted else "OFF"
        try:
            yield
        finally:
            if earlier is None:
                del os.environ[_PERMISSIVE]
            else:
                os.environ[_PERMISSIVE] = earlier


def _has_only_sform(path: Path) -> bool:
    header = _header(path)
    qform_code, sform_code = np.frombuffer(header, f"{_byte_order(header)}i2", 2, 252)
    return bool(sform_code > 0 and qform_code <= 0)


def _header(path: Path) -> bytes:
    header = _read_at(path, 0, 348)
    require(len(header) == 348, f"{quoted(path)} is cut short or is not a NIfTI file. Copy it again.")
    return header


def _byte_order(header: bytes) -> str:
    return "<" if int.from_bytes(header[:4], "little") == 348 else ">"


def _require_whole(path: Path, tags: dict[str, str]) -> None:
    n_values = math.prod(int(tags[f"dim[{axis}]"]) for axis in range(1, int(tags["dim[0]"]) + 1))
    n_bytes = int(float(tags["vox_offset"])) + n_values * int(tags["bitpix"]) // 8
    if path.suffix.lower() == ".hdr":
        path = next(filter(Path.exists, map(path.with_suffix, (".img", ".IMG", ".img.gz"))), path)
        require(path.suffix.lower() != ".hdr", f"{quoted(path)} needs its .img file beside it.")
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 0))
        # A gzip file ends with its unpacked length, which saves unpacking a sound one twice.
        sound = _is_gzip(path) and int.from_bytes(file.read(), "little") == n_bytes
    require(
        sound or _read_at(path, n_bytes - 1, 2),
        f"{quoted(path)} is cut short: it lacks some of its voxels. Copy or download it again.",
    )


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _read_at(path: Path, start: int, n_bytes: int) -> bytes:
    try:
        with cast(IO[bytes], gzip.open(path)) if _is_gzip(path) else path.open("rb") as file:
            file.seek(start)
            return file.read(n_bytes)
    except (EOFError, OSError, zlib.error) as error:
        raise ShapePriorError(f"{quoted(path)} is cut short or damaged ({error}). Copy it again.") from error
