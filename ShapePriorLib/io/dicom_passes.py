"""Telling apart the phases, echoes and b-values that share a DICOM series. Each is one pass over the patient."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from ..geometry.arrays import Array
from .dicom_headers import KINDS, MEASURED, MOMENTS, SERIALS, Frame, numbers_in
from .slice_stacks import heights_of, is_even, same_place_mm

_Passes: TypeAlias = list[list[Frame]]
_WAVER = 1.02


def split_passes(stack: list[Frame]) -> _Passes:
    """Parallel slices by pass. Where the headers cannot tell passes apart, they stay together."""
    series = _Series(stack)
    if len(set(series.places.values())) == 1:
        return [[frame] for frame in stack]
    passes = series.by_kind() or series.by_rank() or series.by_moment()
    return [finer for frames in passes for finer in split_passes(frames)] or [stack]


def difference(frame: Frame, others: Iterable[Frame]) -> str:
    """What sets a frame's pass apart, for a message."""
    others = list(others)
    keys = [key for key in (*KINDS, *MOMENTS, *SERIALS) if any(other.text(key) != frame.text(key) for other in others)]
    return " ".join(f"{'b-value' if key[0].isdigit() else key} {frame.text(key)}" for key in keys[:1])


class _Series:
    """Slices with their heights and places. Places are numbered upward, and slices of one height share one."""

    def __init__(self, stack: list[Frame]) -> None:
        heights = heights_of(stack)
        order = np.argsort(heights, kind="stable")
        places = np.cumsum([0, *(np.diff(heights[order]) > same_place_mm(stack[0]))])
        self.stack = stack
        self.heights = dict(zip(stack, heights.tolist(), strict=True))
        self.places = {stack[index]: int(place) for index, place in zip(order, places, strict=True)}
        self.depth = int(np.bincount(places).max())

    def by_kind(self) -> _Passes:
        """By the first tag that has few values, each over the same part of the patient."""
        for key in KINDS:
            groups = self._groups(key)
            passes = self._chained(groups) if 1 < len(groups) <= len(self.stack) / 2 else []
            if len(passes) < 2:
                continue
            if self._parts_repeats(passes) if self.depth > 1 else self._are_interleaved(passes):
                return passes
        return []

    def by_rank(self) -> _Passes:
        """Where every place has as many images, the first of each, the second of each, and so on."""
        at_places = defaultdict(list)
        for frame, place in self.places.items():
            at_places[place].append(frame)
        if self.depth == 1 or self.depth * len(at_places) != len(self.stack):
            return []
        for key in (*MOMENTS, *SERIALS):
            table = np.array([[_moment(frame, key) for frame in frames] for frames in at_places.values()])
            ranks, table = np.argsort(table), np.sort(table)
            # Files are numbered pass by pass or place by place; any other order says nothing.
            if (np.diff(table) > 0).all() and (key in MOMENTS or _are_apart(table) or _are_apart(table.T)):
                rows = [[frames[i] for i in rank] for frames, rank in zip(at_places.values(), ranks, strict=True)]
                return [list(frames) for frames in zip(*rows, strict=True)]
        return []

    def by_moment(self) -> _Passes:
        """In order of time, with a new pass wherever the scan goes back over its ground."""
        for key in MOMENTS:
            passes = self._chained(self._groups(key))
            if len(passes) < 2 or min(map(len, passes)) < 2:
                continue
            if self.depth > 1:
                if self._parts_repeats(passes) and (len(passes) == self.depth or all(map(self._is_even, passes))):
                    return passes
            elif self._are_interleaved(passes) and not self._is_mr_in_packages():
                return passes
        return []

    def _groups(self, key: str) -> _Passes:
        """The slices by value, in its order. A measured value wavers, so its near neighbours count as the same."""
        alike = defaultdict(list)
        for frame in self.stack:
            alike[tuple(frame.numbers(key)) or frame.text(key)].append(frame)
        groups: _Passes = []
        for group in sorted(alike.values(), key=lambda group: np.nan_to_num(_moment(group[0], key))):
            if key in MEASURED and groups and _moment(group[0], key) < _WAVER * _moment(groups[-1][0], key):
                groups[-1] += group
            else:
                groups.append(group)
        return groups

    def _chained(self, groups: _Passes) -> _Passes:
        """Groups that follow on from each other, as the slabs of a step-and-shoot CT do, are one pass."""
        passes: _Passes = []
        low = high = 0
        for group in groups:
            first, last = (extreme(self.places[frame] for frame in group) for extreme in (min, max))
            # Slabs may share their outermost slice.
            goes_back = first < high and low < last if first < last and low < high else first <= high and low <= last
            if goes_back or not passes:
                passes.append(list(group))
                low, high = first, last
            else:
                passes[-1] += group
                low, high = min(low, first), max(high, last)
        return passes

    def _parts_repeats(self, passes: _Passes) -> bool:
        n_places = sum(len({self.places[frame] for frame in frames}) for frames in passes)
        return n_places > len(set(self.places.values()))

    def _are_interleaved(self, passes: _Passes) -> bool:
        """Each is regular or, if the slices are not regular together either, at least the fullest."""
        each_even = [len(frames) > 2 and self._is_even(frames) for frames in sorted(passes, key=len)]
        return all(each_even) or (each_even[-1] and not self._is_even(self.stack))

    def _is_mr_in_packages(self) -> bool:
        """MR takes odd slices and then even ones. Together they tile the patient, where two phases would overlap."""
        gap_mm = np.diff(sorted(self.heights.values())).mean()
        overlap = (self.stack[0].numbers("SliceThickness") > 1.5 * gap_mm).any()
        return self.stack[0].file.text("Modality") == "MR" and self._is_even(self.stack) and not overlap

    def _is_even(self, frames: list[Frame]) -> bool:
        return is_even(np.sort([self.heights[frame] for frame in frames]))


def _moment(frame: Frame, key: str) -> float:
    """NaN where it is not stated. A time of day counts on from its date, for a scan that runs past midnight."""
    numbers = numbers_in(frame.text(key).replace(":", ""))
    days = numbers_in(frame.file.text("AcquisitionDate")).sum() % 1e6 if key == "AcquisitionTime" else 0
    return float(numbers[0] + 1e6 * days) if len(numbers) else np.nan


def _are_apart(rows: Array) -> bool:
    spans = sorted(zip(rows.min(axis=1), rows.max(axis=1), strict=True))
    return all(earlier[1] < later[0] for earlier, later in pairwise(spans))
