"""What a DICOM file says of its images. pydicom reads this, because ITK shows nothing within sequences."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.multival import MultiValue
from pydicom.tag import Tag
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian

from ..geometry.arrays import Array
from .tables import parse_number

# What differs between images of one place that show different things: measured values, and then labels. The numbers
# are Siemens's, Philips's and GE's own tags for the b-value.
MEASURED = ("EchoTime", "EffectiveEchoTime", "InversionTime", "FlipAngle", "DiffusionBValue", "0019100C", "20011003")
KINDS = (
    *MEASURED,
    *("00431039", "ImageType", "FrameType", "EchoNumbers", "DiffusionGradientOrientation", "SequenceName"),
    *("TemporalPositionIdentifier", "TemporalPositionIndex", "ConvolutionKernel", "SeriesDescription"),
    "ContrastBolusAgent",
)
# What counts up as a scan goes on.
MOMENTS = ("AcquisitionNumber", "FrameAcquisitionNumber", "TriggerTime", "AcquisitionTime")
SERIALS = ("InstanceNumber", "ContentTime")
_FILE_KEYS = (
    *("SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "Modality", "ImageType"),
    *("SpacingBetweenSlices", "GridFrameOffsetVector", "ImagerPixelSpacing", "AcquisitionDate"),
    *("ConcatenationUID", "InConcatenationTotalNumber", "ConcatenationFrameOffsetNumber"),
)
_GEOMETRY = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness")
_FRAME_KEYS = (*_GEOMETRY, "RescaleSlope", "RescaleIntercept", *KINDS, *MOMENTS, *SERIALS)
_TAGS = {key: Tag(key) for key in (*_FILE_KEYS, *_FRAME_KEYS)}
_PIXEL_DATA = [Tag(key) for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")]
_PROJECTIONS = ("CR", "DX", "MG", "RG", "IO", "PX")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_DAMAGE = (
    *(InvalidDicomError, BytesLengthException, EOFError, OSError, ValueError, TypeError, LookupError),
    *(AttributeError, NotImplementedError, OverflowError, RecursionError, struct.error, zlib.error),
)


@dataclass(frozen=True, eq=False)
class DicomFile:
    """One file's header, as text by keyword. `size` is its columns, rows and frames."""

    path: Path
    sop_class: UID
    syntax: UID
    values: dict[str, str]
    size: tuple[int, ...] = (0, 0, 0)
    frame_values: Sequence[dict[str, str]] = ()
    has_pixels: bool = False

    @classmethod
    def read(cls, path: Path) -> "DicomFile":
        """As much as can be read. A file that is cut short anywhere has no pixels."""
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            try:
                return cls._of(dcmread(stream, defer_size=4096, force=True), path)
            except _DAMAGE:
                return cls(path, _class_in_preamble(path), UID(""), {})

    @classmethod
    def _of(cls, header: Dataset, path: Path) -> "DicomFile":
        sop_class = UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or "")
        syntax, values = UID(header.file_meta.get("TransferSyntaxUID") or ""), _texts([header], _FILE_KEYS)
        size = tuple(int(header.get(key) or 0) for key in ("Columns", "Rows", "NumberOfFrames"))
        size = (*size[:2], size[2] or 1)
        if not _has_all_pixels(header, size, syntax, path):
            return cls(path, sop_class, syntax, values, size)
        common = _texts([header, *_macros(header.get("SharedFunctionalGroupsSequence") or [])], _FRAME_KEYS)
        for detector in header.get("DetectorInformationSequence") or []:
            common = _texts([detector], ["ImageOrientationPatient"]) | common
        groups = header.get("PerFrameFunctionalGroupsSequence") or []
        frame_values = [common | _texts(_macros([group]), _FRAME_KEYS) for group in groups] or [common]
        return cls(path, sop_class, syntax, values, size, frame_values, True)

    def text(self, key: str) -> str:
        return self.values.get(key, "")

    @property
    def frames(self) -> list["Frame"]:
        """One for each frame, or one for all where they have no headers of their own."""
        return [Frame(self, index, values) for index, values in enumerate(self.frame_values)]

    @property
    def is_placed(self) -> bool:
        """Whether each frame is a slice at a position of its own, as a radiograph or a cine loop is not."""
        return (
            len(self.frame_values) == self.size[2]
            and self.text("Modality") not in _PROJECTIONS
            and all(len(frame.numbers("ImagePositionPatient")) == 3 for frame in self.frames)
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """One 2D image of a file."""

    file: DicomFile
    index: int
    values: dict[str, str]

    def text(self, key: str) -> str:
        return self.values.get(key, "")

    def numbers(self, key: str) -> Array:
        return numbers_in(self.text(key))


def numbers_in(text: str) -> Array:
    """The numbers of a value, or none unless all are finite."""
    numbers = [parse_number(part.strip()) for part in text.split("\\")]
    return np.array(numbers if all(number is not None and math.isfinite(number) for number in numbers) else [], float)


def _class_in_preamble(path: Path) -> UID:
    try:
        return UID(read_file_meta_info(path).get("MediaStorageSOPClassUID") or "")
    except _DAMAGE:
        return UID("")


def _has_all_pixels(header: Dataset, size: tuple[int, ...], syntax: UID, path: Path) -> bool:
    """SimpleITK 2.5 reads a file that ends within its pixels, and makes up the rest."""
    stored: Any = next(filter(None, map(dict(header.items()).get, _PIXEL_DATA)), None)  # As stored, and not yet read.
    if not hasattr(stored, "length") or not all(size):
        return False
    deflated = syntax == DeflatedExplicitVRLittleEndian
    if stored.length == _UNDEFINED_LENGTH:  # Compressed: pydicom has found the mark at their end.
        return True
    n_samples = 2 if header.get("PhotometricInterpretation") == "YBR_FULL_422" else header.get("SamplesPerPixel") or 1
    n_bytes = math.prod(size) * n_samples * (header.get("BitsAllocated") or 0) // 8
    return bool(stored.length >= n_bytes and (deflated or stored.value_tell + n_bytes <= path.stat().st_size))


def _macros(groups: Iterable[Dataset]) -> list[Dataset]:
    """The items within functional groups. A maker's private ones repeat standard tags with other meanings."""
    sequences = [group[tag] for group in groups for tag in sorted(group.keys()) if not tag.is_private]
    return [item for sequence in sequences if sequence.VR == "SQ" for item in sequence.value[:1]]


def _texts(datasets: Iterable[Dataset], keys: Iterable[str]) -> dict[str, str]:
    """The values that are stated, with backslashes between their parts. A later dataset overrides an earlier."""
    wanted = {_TAGS[key]: key for key in keys}
    texts = {}
    for dataset in datasets:
        for tag in wanted.keys() & dataset.keys():
            try:
                value = dataset[tag].value
            except _DAMAGE:  # Such as a private tag that its maker uses for something else.
                continue
            parts = value if isinstance(value, MultiValue | list) else [] if value is None else [value]
            texts[wanted[tag]] = "\\".join(str(part).strip() for part in parts)
    return {key: text for key, text in texts.items() if text}
