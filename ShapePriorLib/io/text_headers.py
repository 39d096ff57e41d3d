"""NRRD and MetaImage files. ITK reads their voxels; their text headers say what it leaves out or gets wrong."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import require
from ..geometry.arrays import Array
from .checksums import ends_with_checksum_of, in_chunks, is_gzip, unpacked_size
from .itk_images import ImageFile, read_header, read_image
from .paths import quoted
from .tables import parse_number

_MOST_HEADER_BYTES = 1 << 24
_SIGNS_TO_RAS = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}
_DIRECTION_FIELDS = ("transformmatrix", "orientation", "rotation")


def read_nrrd_header(path: Path) -> sitk.ImageFileReader:
    """Call within `itk_errors`, as all of these."""
    require(b"NRRD".startswith(_start(path, 4)), _misnamed(path, "an NRRD"))
    require(
        _header(path, ": ", "datafile")[0].get("encoding", "").lower() not in ("bz2", "bzip2"),
        f"{quoted(path)} is compressed with bzip2, which is not read. Save it with gzip or without compression.",
    )
    return read_header(path, "NrrdImageIO")


def read_nrrd(path: Path) -> ImageFile:
    """The matrix is the header's own: SimpleITK 2.5 turns LAS space about, and 2.6 takes RAS with time for LPS."""
    reader = read_nrrd_header(path)
    fields, listed, end = _header(path, ": ", "datafile")
    file = ImageFile.of(read_image(reader))
    if fields.get("encoding", "").lower() in ("gz", "gzip"):
        skipped = int(parse_number(fields.get("lineskip", "")) or 0)
        for part, start in _data_files(path, fields.get("datafile"), listed, end):
            _verify(part, _after_lines(part, start, skipped), file, gzipped=True)

    words = re.split(r"[- ]", fields.get("space", "").lower())
    signs = _SIGNS_TO_RAS.get((words[0] if len(words) == 1 else "".join(word[:1] for word in words))[:3])
    directions, origin = (_vectors(fields.get(key, "")) for key in ("spacedirections", "spaceorigin"))
    if signs is None or len(directions) < 3:
        return file._replace(has_orientation=False)
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3] = np.diag(signs) @ np.column_stack([*directions[:3], origin[0] if len(origin) else np.zeros(3)])
    return file._replace(ijk_to_ras=ijk_to_ras)


def read_metaimage(path: Path) -> ImageFile:
    """A matrix of directions is in LPS, as ITK writes it. ITK lays out a file without one as RAI, whatever it says."""
    require(re.search(rb"ObjectType|NDims", _start(path, 1 << 16)), _misnamed(path, "a MetaImage"))
    fields, listed, end = _header(path, "=", "elementdatafile")
    file = ImageFile.of(read_image(read_header(path, "MetaImageIO")))
    name = fields.get("elementdatafile", "LOCAL")
    for part, start in _data_files(path, None if name.upper() == "LOCAL" else name, listed, end):
        # For a file that is missing, ITK takes a compressed one of the same name.
        packed = [other for suffix in (".gz", ".Z") if (other := Path(f"{part}{suffix}")).exists()]
        if packed and not part.exists():
            _verify(packed[0], 0, file, is_gzip(packed[0]))
        elif fields.get("compresseddata", "").startswith(("T", "t", "1")):
            _verify(part, max(start, int(parse_number(fields.get("headersize", "")) or 0)), file, gzipped=False)
    stated = any(key in fields for key in _DIRECTION_FIELDS) or fields.get("anatomicalorientation") == "RAI"
    return file._replace(has_orientation=stated)


def remove_orientation(path: Path) -> None:
    """Take the claim to lie in LPS out of a file that ITK wrote, and leave every voxel where it is."""
    contents = path.read_bytes()
    if contents.startswith(b"NRRD"):
        contents = contents.replace(b"\nspace: left-posterior-superior", b"\nspace dimension: 3", 1)
    else:
        contents = re.sub(rb"\n(TransformMatrix|AnatomicalOrientation) = [^\n]*", b"", contents, count=2)
    path.write_bytes(contents)


def _header(path: Path, separator: str, last_field: str) -> tuple[dict[str, str], list[str], int]:
    """The fields by names in lower case without spaces, the data files of a `LIST`, and the header's length."""
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while (line := file.readline(_MOST_HEADER_BYTES)) and file.tell() < _MOST_HEADER_BYTES:
            if separator == ": " and not line.strip():
                break
            key, _, value = line.decode(errors="surrogateescape").partition(separator)
            name = key.replace(" ", "").strip().lower()
            fields[name] = value.strip()
            if name == last_field and fields[name].startswith("LIST"):
                names = file.read(_MOST_HEADER_BYTES).decode(errors="surrogateescape").splitlines()
                return fields, [name.strip() for name in names if name.strip()], 0
            if name == last_field and separator == "=":
                break
        return fields, [], file.tell()


def _data_files(path: Path, field: str | None, listed: list[str], end: int) -> list[tuple[Path, int]]:
    """Each file that holds voxels, and where they start. Both formats can number them: `slice%03d.gz 1 40 1`."""
    if field is None:
        return [(path, end)]
    names: Iterable[str] = listed or [field]
    if numbered := re.fullmatch(r"([^%]*%\d*d[^%]*?)\s+(-?\d+)\s+(-?\d+)\s+(-?[1-9]\d*)(\s+\d+)?", field):
        first, last, step = map(int, numbered.groups()[1:4])
        names = (numbered[1] % number for number in range(first, last + np.sign(step), step))
    return [(path.parent / name, 0) for name in names]


def _verify(path: Path, start: int, file: ImageFile, gzipped: bool) -> None:
    if not ends_with_checksum_of(path, in_chunks(file.voxels), gzipped):
        unpacked_size(path, start)


def _after_lines(path: Path, start: int, n_lines: int) -> int:
    with path.open("rb") as file:
        file.seek(start)
        return start + sum(len(file.readline()) for _ in range(n_lines))


def _vectors(text: str) -> Array:
    """The first three numbers of each vector such as `(1,0,0)`."""
    rows = [[parse_number(cell.strip()) for cell in row.split(",")[:3]] for row in re.findall(r"\((.*?)\)", text)]
    return np.reshape([row for row in rows if len(row) == 3 and None not in row], (-1, 3))


def _start(path: Path, n_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(n_bytes)


def _misnamed(path: Path, kind: str) -> str:
    return f"{quoted(path)} is not {kind} file, though it is named as one. Give it its own extension, or convert it."
