"""Which voxels of a labelmap are the organ."""

import re
from dataclasses import replace

import numpy as np
from PIL import Image

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..geometry.volume import Volume
from .blurred_masks import MOST_FLAT_VALUES, Neighbourhoods
from .organ_parts import are_parts_of_one_organ
from .paths import PICTURE_SUFFIXES, PathLike, listed, quoted, suffix_of
from .volumes import read_volume

ALL = "all"
_SLIP_VOXELS = 10  # A label on fewer voxels than this is a slip of the brush.


class AmbiguousError(ShapePriorError):
    """A segmentation that does not say what the organ is. Where many of a cohort's are, the rest prove nothing."""


def read_labelmap(path: PathLike, label: str) -> tuple[Volume, list[str]]:
    """The boolean mask of the values that `label` names, or else of the only organ; and what had to be inferred."""
    return organ_in(read_volume(path), label, path)


def labels_in(path: PathLike) -> tuple[Volume, list[float]]:
    """A labelmap's values as `read_labelmap` takes them, and those that are labels."""
    volume = read_volume(path)
    values = _values_of(volume, path, None)
    background, flat = max(_border_value(values, volume.axes), 0), values.ravel("K")
    present, counts = np.unique(flat[flat != background if background else flat > 0], return_counts=True)
    labelmap = replace(volume, array=values)
    if len(present) > 1 and _blurred_level(path, np.abs(values - np.float32(background)), present, None):
        return organ_in(volume, "", path)[0], [1]
    return labelmap, present[counts >= min(_SLIP_VOXELS, counts.max(initial=0))].astype(float).tolist()


def _values_of(volume: Volume, path: PathLike, ranges: list[range] | None) -> Array:
    if suffix_of(path) in PICTURE_SUFFIXES and volume.source:
        return _picture_values(path, volume.array, ranges)
    if volume.array.dtype.kind == "f":
        return np.round(np.nan_to_num(volume.array, posinf=0, neginf=0), 2)  # Rounding undoes a scale factor's error.
    return volume.array


def organ_in(volume: Volume, label: str, path: PathLike) -> tuple[Volume, list[str]]:
    """`read_labelmap` for a volume that is at hand, and is called `path` in messages."""
    ranges = None if label.casefold() in ("", ALL) else _ranges(label, path)
    values = _values_of(volume, path, ranges)
    background = max(_border_value(values, volume.axes), 0)
    heights = np.abs(values.astype(np.float32) - np.float32(background)) if background else values
    notes = [f"its background is {background:g}, not 0"] * bool(background)

    flat = values.ravel("K")
    found = flat[flat != background if background else flat > 0]
    if not found.size or found.min() == found.max():
        present, counts = found[:1], np.full(len(found[:1]), found.size)
    else:
        present, counts = np.unique(found, return_counts=True)
    if len(present) > 1 and (level := _blurred_level(path, heights, present, ranges)):
        value = background + level * (1 if present[-1] > background else -1)
        slack = max(0.03 * level, 0.5)
        if ranges is None or any(one.start - slack <= value <= one.stop - 1 + slack for one in ranges):
            return replace(volume, array=heights >= level / 2), [*notes, "its blurred edge was cut halfway"]
        raise _absent(path, label, np.array([round(value)]))
    if ranges is not None:
        mask = _within(values, ranges)
        if not mask.any():
            raise _absent(path, label, present)
        require(
            not (background and _within(np.array([background]), ranges).any()),
            f"The label {background:g} is the background of {quoted(path)}. Choose from {_listed(present)}.",
        )
        return replace(volume, array=mask), []
    labels = present[counts >= min(_SLIP_VOXELS, counts.max(initial=0))]
    if len(labels) > 1 and not label:
        if len(labels) > 2 or not are_parts_of_one_organ(replace(volume, array=values), *labels):
            raise AmbiguousError(
                f"{quoted(path)} has several labels: {_listed(labels)}. Give the organ's as the label (--label): "
                f"one such as {labels[0]:g}, several such as {labels[0]:g},{labels[1]:g}, or '{ALL}'. "
                "To train one prior of several, give each as a part (--part)."
            )
        notes.append(f"the labels {labels[0]:g} and {labels[1]:g} were joined as parts of one organ")
    return replace(volume, array=heights > 0), notes


def _blurred_level(path: PathLike, heights: Array, present: Array, ranges: list[range] | None) -> float:
    """The value of a single structure whose edge is blurred, or 0 for a crisp labelmap. Anything else is refused."""
    around = Neighbourhoods.of(heights)
    is_fractional = bool((present % 1).any())
    if (len(present) > 2 or is_fractional) and (level := around.blurred_level(suffix_of(path) in (".jpg", ".jpeg"))):
        return level
    if is_fractional and present[0] > 0 and present[-1] <= 1:
        return 1.0  # A map of probabilities, however unsure.
    require(
        len(present) <= MOST_FLAT_VALUES or not around.is_textured(),
        f"{quoted(path)} looks like a scan, not a mask. Check that images and segmentations are not swapped.",
    )
    # Of two whole values, the lower may be a thin wall or a blurred edge. That matters only if it is wanted alone.
    may_be_mixed = len(present) > 2 or (ranges is not None and not _within(present[-1:], ranges).any())
    if (is_fractional and len(present) > 2) or (may_be_mixed and around.is_graded()):
        raise AmbiguousError(
            f"The labels of {quoted(path)} run into each other, as after linear resampling. "
            "Resample the original labelmap with nearest-neighbour interpolation."
        )
    return 0.0


def _picture_values(path: PathLike, brightness: Array, ranges: list[range] | None) -> Array:
    """A palette's indices are the labels, and its colours only show them. Other pictures have their brightness."""
    brightness = np.round(brightness, 2) if brightness.max() <= 1 else np.rint(brightness.astype(np.float32))
    try:
        with Image.open(path) as picture:
            if picture.mode != "P" or brightness.shape[2] > 1 or len(picture.getcolors() or ()) > MOST_FLAT_VALUES:
                return brightness
            indices = np.asarray(picture).T[..., None]
    except OSError:
        return brightness  # A TIFF file that only ITK reads.
    # Programs that shrink files give a plain black and white mask a palette too.
    return brightness if ranges and not _within(indices, ranges).any() and 255 in ranges[0] else indices


def _border_value(values: Array, axes: list[int]) -> float:
    """The value that fills most of the volume's border and of its corners, or else 0."""
    if not axes:
        return 0
    border = np.concatenate([np.moveaxis(values, axis, 0)[end].ravel() for axis in axes for end in (0, -1)])
    if not border.any():
        return 0
    value = np.sort(border)[len(border) // 2]
    corners = values[np.ix_(*[[0, -1]] * 3)]
    return float(value) if np.mean(border == value) > 0.6 and np.mean(corners == value) > 0.5 else 0


def _ranges(label: str, path: PathLike) -> list[range]:
    ranges = []
    for part in re.split(r"[,;+\s]+", re.sub(r"\s*[-–]\s*", "-", label).strip(",;+ ")):
        bounds = re.fullmatch(r"([0-9]{1,9})(?:\.0+|-([0-9]{1,9}))?", part)
        if bounds is None:
            raise ShapePriorError(
                f"{quoted(path)} is a labelmap, so the label must be values such as 1 or 1,2, or '{ALL}', "
                f"and not {quoted(label)}."
            )
        ranges.append(range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1))
    return ranges


def _within(values: Array, ranges: list[range]) -> Array:
    mask = np.zeros_like(values, bool)
    for one in ranges:
        mask |= (values >= one.start) & (values <= one.stop - 1)
    return mask


def _listed(labels: Array) -> str:
    return listed((f"{value:g}" for value in labels), most=30) or "no labels"


def _absent(path: PathLike, label: str, present: Array) -> ShapePriorError:
    return ShapePriorError(
        f"The mask {quoted(path)} is empty for the label {quoted(label)}. It holds {_listed(present)}."
    )
