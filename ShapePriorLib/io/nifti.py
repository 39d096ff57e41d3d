"""NIfTI and Analyze files. ITK pads a truncated one with zeros, refuses a sheared grid and keeps only one matrix."""

import gzip
import math
import os
import shutil
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, apply_affine
from ..geometry.volume import NiftiGrid, Volume
from .checksums import ends_with_checksum_of, in_chunks, is_gzip, unpacked_size, unpacking
from .itk_images import ImageFile, has_default_axes, read_header, read_image, tags_of
from .paths import quoted

NIFTI_SUFFIXES = (".nii", ".nii.gz", ".hdr")
_PERMISSIVE = "ITK_NIFTI_SFORM_PERMISSIVE"
_ENVIRONMENT_LOCK = threading.Lock()
_MILLIMETRES_IN_UNIT = {1: 1e3, 3: 1e-3}
_LARGEST_SHIFT_VOXELS = 0.25
_HEADER_BYTES = 348
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
# Where a header keeps qfac and the spacing; the unit; and both codes, the quaternion and the sform's rows.
_PIXDIM, _UNITS, _FORMS = slice(76, 92), 123, slice(252, 328)


def read_nifti(path: Path) -> ImageFile:
    """ITK chooses between the sform and the qform, as it does in Slicer, so that landmarks placed there match."""
    header = _header(path)
    named_packed = path.suffix.lower() == ".gz"
    if path.with_suffix("").is_file() if named_packed else path.suffix.lower() == ".nii" and is_gzip(path):
        # ITK goes by the name, and prefers the voxels of an uncompressed namesake, which may be another scan.
        with TemporaryDirectory() as folder:
            return read_nifti(Path(shutil.copyfile(path, Path(folder, "scan.nii.gz"))))
    order = _byte_order(header)
    qform_code, sform_code = struct.unpack_from(f"{order}2h", header, _FORMS.start)
    with _accepting_shear(sform_code > 0 and qform_code <= 0):
        reader = read_header(path, "NiftiImageIO")
        tags, data_path = tags_of(reader), _data_path(path)
        n_values = math.prod(int(tags[f"dim[{axis}]"]) for axis in range(1, int(tags["dim[0]"]) + 1))
        start = int(float(tags["vox_offset"]))
        n_bytes = start + n_values * int(tags["bitpix"]) // 8
        cut_short = f"{quoted(data_path)} is cut short: it lacks some of its voxels. Copy or download it again."
        require(is_gzip(data_path) or data_path.stat().st_size >= n_bytes, cut_short)
        file = ImageFile.of(read_image(reader))
    if is_gzip(data_path):
        sound = ends_with_checksum_of(data_path, _as_stored(file.voxels, header, _start(data_path, start)), True)
        require(sound or unpacked_size(data_path) >= n_bytes, cut_short)

    ijk_to_ras = file.ijk_to_ras
    if tags.get("ITK_sform_corrected") == "YES":
        sform = np.frombuffer(header, f"{order}f4", 12, 280).reshape(3, 4).astype(float)
        ijk_to_ras = np.vstack([_MILLIMETRES_IN_UNIT.get(header[_UNITS] & 7, 1.0) * sform, [0, 0, 0, 1]])
    grid = NiftiGrid(ijk_to_ras.copy(), _grid_header(header))
    return file._replace(ijk_to_ras=ijk_to_ras, has_orientation=_is_oriented(grid.header), nifti_grid=grid)


def squared(volume: Volume) -> Volume | None:
    """The volume as NIfTI can hold it for Slicer, on axes at right angles, or None if that would move its voxels.

    Without an orientation, NIfTI holds no origin either.
    """
    if _own_header(volume):
        return volume
    if not volume.has_orientation:
        return volume if has_default_axes(volume) and np.allclose(volume.ijk_to_ras[:3, 3], 0, atol=1e-4) else None
    left, _, right = np.linalg.svd(volume.ijk_to_ras[:3, :3] / volume.spacing_mm)
    ijk_to_ras = volume.ijk_to_ras.copy()
    ijk_to_ras[:3, :3] = left @ right * volume.spacing_mm
    square = replace(volume, ijk_to_ras=ijk_to_ras)
    shifts = apply_affine(volume.ras_to_ijk, square.corners()) - apply_affine(volume.ras_to_ijk, volume.corners())
    return square if np.abs(shifts).max() <= _LARGEST_SHIFT_VOXELS else None


def grid_header(volume: Volume) -> bytes | None:
    """The header that places a `squared` volume as every reader places its scan, or None if ITK's own will do."""
    header = _own_header(volume)
    if header or volume.has_orientation:
        return header
    blank = bytearray(_HEADER_BYTES)
    struct.pack_into("<i36xh34x4f", blank, 0, _HEADER_BYTES, 3, 1, *volume.spacing_mm)
    blank[_UNITS] = 2  # Millimetres.
    return bytes(blank)


def write_nifti(array: Array, grid: bytes, path: Path) -> None:
    """Write voxels under a `grid_header`. ITK would put one matrix in both the qform and the sform."""
    header, order = bytearray(grid), _byte_order(grid)
    codes = {name: code for code, name in _TYPES.items()}
    stored = np.dtype("u1" if array.dtype == bool else array.dtype if array.dtype.str[1:] in codes else "f8")
    n_axes = 2 if struct.unpack_from(f"{order}h", grid, 40) == (2,) and array.shape[2] == 1 else 3
    struct.pack_into(f"{order}8h", header, 40, n_axes, *array.shape, 1, 1, 1, 1)
    struct.pack_into(f"{order}2h", header, 70, codes[stored.str[1:]], 8 * stored.itemsize)
    struct.pack_into(f"{order}2f", header, 108, _HEADER_BYTES + 4, 1)
    header[344:] = b"n+1\0\0\0\0\0"
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 2, raw, 0) if path.suffix == ".gz" else raw as file:
        file.write(header)
        for plane in array.T:
            file.write(plane.astype(order + stored.str[1:], order="C").data)


def _own_header(volume: Volume) -> bytes | None:
    """The header of the file that the volume's grid came from, unless the grid has changed since."""
    grid = volume.nifti_grid
    if grid is None or not np.array_equal(grid.ijk_to_ras, volume.ijk_to_ras):
        return None
    return grid.header if volume.dimension < 3 or _is_oriented(grid.header) == volume.has_orientation else None


def _grid_header(header: bytes) -> bytes:
    """A header with nothing left but its geometry. Analyze uses the place of the matrices for other things."""
    grid = bytearray(_HEADER_BYTES)
    grid[:4], grid[40:42], grid[_PIXDIM] = header[:4], header[40:42], header[_PIXDIM]
    if header[344:347] in (b"n+1", b"ni1"):
        grid[_UNITS], grid[_FORMS] = header[_UNITS] & 7, header[_FORMS]
    return bytes(grid)


def _is_oriented(grid: bytes) -> bool:
    return bool(max(struct.unpack_from(f"{_byte_order(grid)}2h", grid, _FORMS.start)) > 0)


def _as_stored(voxels: Array, header: bytes, before: bytes) -> Iterator[bytes | Array]:
    """The bytes that a sound file most likely holds, with ITK's scaling undone."""
    order = _byte_order(header)
    stored = np.dtype(order + _TYPES.get(struct.unpack_from(f"{order}h", header, 70)[0], "u1"))
    slope, intercept = np.nan_to_num(struct.unpack_from(f"{order}2f", header, 112)).tolist()
    yield before
    for chunk in in_chunks(voxels):
        with np.errstate(all="ignore"):
            if chunk.dtype.kind == "f" and stored.kind != "f":
                chunk = np.rint((chunk - intercept) / (slope or 1))
            chunk = chunk.astype(stored, copy=False)
        yield chunk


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


def _header(path: Path) -> bytes:
    header = _start(path, _HEADER_BYTES)
    sizes = {int.from_bytes(header[:4], "little"), int.from_bytes(header[:4], "big")}
    require(540 not in sizes, f"{quoted(path)} is NIfTI-2, which is not read. Save it as NIfTI-1 or NRRD.")
    if _HEADER_BYTES not in sizes and is_gzip(path):
        unpacked_size(path)
    require(
        _HEADER_BYTES in sizes or len(header) < 4,
        f"{quoted(path)} is not a NIfTI or Analyze file, though it is named as one. Convert it to NIfTI or NRRD.",
    )
    require(len(header) == _HEADER_BYTES, f"{quoted(path)} is cut short. Copy it again.")
    return header


def _byte_order(header: bytes) -> str:
    return "<" if int.from_bytes(header[:4], "little") == _HEADER_BYTES else ">"


def _data_path(path: Path) -> Path:
    if path.suffix.lower() != ".hdr":
        return path
    found = next(filter(Path.exists, map(path.with_suffix, (".img", ".IMG", ".img.gz", ".IMG.GZ"))), path)
    require(found != path, f"{quoted(path)} needs its .img file beside it.")
    return found


def _start(path: Path, n_bytes: int) -> bytes:
    with unpacking(path), gzip.open(path) if is_gzip(path) else path.open("rb") as file:
        return file.read(max(n_bytes, 0))
