"""The named segments of a Slicer segmentation file. Segments that overlap lie in separate layers."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import require
from ..geometry.volume import Volume
from .itk_images import MOST_VOXELS, ImageFile, itk_errors, tags_of
from .labelmaps import ALL, AmbiguousError
from .paths import SEGMENTATION_SUFFIX, PathLike, existing_file, listed, quoted, suffix_of
from .pictures import states_pixel_size
from .tables import parse_number
from .text_headers import read_nrrd, read_nrrd_header

_SUFFIXES = (SEGMENTATION_SUFFIX, ".nrrd", ".nhdr")


@dataclass(frozen=True)
class _Segment:
    """Before Slicer 4.11 each segment had a layer to itself and no value."""

    name: str
    layer: int
    value: int | None


def read_segments(path: PathLike, label: str) -> Volume | None:
    """The union of the segments that `label` names, or None if the file is not a Slicer segmentation."""
    if suffix_of(path) not in _SUFFIXES:
        return None
    with itk_errors(path):
        tags = tags_of(read_nrrd_header(existing_file(path)))
        segments = _segments(tags, path)
        if not segments:
            return None
        chosen = _choose(segments, label, path)
        file = read_nrrd(existing_file(path))
    return _union(chosen, file, tags, path)


def each_segment(path: PathLike) -> Iterator[tuple[dict[str, str], Volume]] | None:
    """Each segment's header fields, such as `Name`, and its mask; or None if the file is not a Slicer segmentation."""
    if suffix_of(path) not in _SUFFIXES:
        return None
    with itk_errors(path):
        tags = tags_of(read_nrrd_header(existing_file(path)))
        if not (segments := _segments(tags, path)):
            return None
        file = read_nrrd(existing_file(path))
    prefixes = (f"Segment{number}_" for number in range(len(segments)))
    fields = ({key.removeprefix(one): text for key, text in tags.items() if key.startswith(one)} for one in prefixes)
    return zip(fields, (_union([segment], file, tags, path) for segment in segments), strict=True)


def _union(chosen: list[_Segment], file: ImageFile, tags: dict[str, str], path: PathLike) -> Volume:
    layers = file.voxels
    mask = np.zeros(layers.shape[:3], bool, order="F")
    for segment in chosen:
        require(segment.layer < layers.shape[3], f"{quoted(path)} lacks the layer of {quoted(segment.name)}.")
        layer = layers[..., segment.layer]
        mask |= layer > 0 if segment.value is None else layer == segment.value
    volume = _uncropped(Volume(mask, file.ijk_to_ras), tags.get("Segmentation_ConversionParameters", ""))
    return replace(
        volume, has_spacing=states_pixel_size(volume), has_orientation=file.has_orientation or volume.dimension < 3
    )


def _segments(tags: dict[str, str], path: PathLike) -> list[_Segment]:
    segments: list[_Segment] = []
    while (prefix := f"Segment{len(segments)}_") + "ID" in tags or prefix + "Name" in tags:
        name = tags.get(prefix + "Name") or tags.get(prefix + "ID", "")
        value = tags.get(prefix + "LabelValue")
        layer = tags.get(prefix + "Layer", "0" if value else str(len(segments)))
        require((layer + (value or "")).isdecimal(), f"The segment {quoted(name)} of {quoted(path)} is damaged.")
        segments.append(_Segment(name, int(layer or 0), int(value) if value else None))
    return segments


def _choose(segments: list[_Segment], label: str, path: PathLike) -> list[_Segment]:
    names = listed((segment.name for segment in segments), most=20)
    if not label:
        if len(segments) > 1:
            raise AmbiguousError(
                f"{quoted(path)} has several segments: {names}. Name the one to use as the label (--label), "
                f"or several joined by '+', or give '{ALL}'."
            )
        return segments
    is_one_name = any(_plain(segment.name) == _plain(label) for segment in segments)
    if _plain(label) == ALL and not is_one_name:
        return segments
    chosen = []
    for part in [label] if is_one_name else re.split(r"[,;+]", label):
        found = [segment for segment in segments if segment.name == part.strip()]
        found = found or [segment for segment in segments if _plain(segment.name) == _plain(part)]
        found = found or [segment for segment in segments if str(segment.value) == part.strip()]
        require(found, f"{quoted(path)} has no segment named {quoted(part.strip())}. It has {names}.")
        require(
            len(found) == 1, f"{quoted(part.strip())} fits several segments of {quoted(path)}. Give each its own name."
        )
        chosen += found
    return chosen


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def _uncropped(mask: Volume, parameters: str) -> Volume:
    """The mask on its scan's whole grid. Slicer may crop a file to its segments, which would then look cut off."""
    found = re.search(r"Reference image geometry\|([^|]*)", parameters)
    numbers = np.array([parse_number(text) for text in found[1].strip(";").split(";")] if found else [], float)
    if len(numbers) != 22 or not np.isfinite(numbers).all():
        return mask
    reference_to_ijk = mask.ras_to_ijk @ numbers[:16].reshape(4, 4)
    offset = reference_to_ijk[:3, 3].round()
    if not np.allclose(reference_to_ijk[:3], np.column_stack([np.eye(3), offset]), atol=1e-2):
        return mask
    before = np.maximum(-(numbers[16::2] + offset), 0)
    after = np.maximum(numbers[17::2] + offset + 1 - mask.array.shape, 0)
    if not (before + after).any() or np.prod(before + after + mask.array.shape) > MOST_VOXELS:
        return mask
    ijk_to_ras = mask.ijk_to_ras.copy()
    ijk_to_ras[:3, 3] -= ijk_to_ras[:3, :3] @ before
    return Volume(np.pad(mask.array, np.column_stack([before, after]).astype(int)), ijk_to_ras)
