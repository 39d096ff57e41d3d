"""Parallel DICOM slices as one grid, with every slice at the position that its own header gives."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from ..errors import ShapePriorError
from ..geometry.arrays import Array, length, unit
from .dicom_headers import Frame
from .paths import quoted
from .space import swap_points

_LARGEST_SHIFT_VOXELS = 0.2  # Positions are stored as rounded decimals.
_AXIAL = np.array([1.0, 0, 0, 0, 1, 0])


@dataclass(frozen=True, eq=False)
class SliceStack:
    """Frames in order, and their grid. `samples` places each of the grid's slices among the frames, if they differ."""

    frames: list[Frame]
    ijk_to_ras: Array
    samples: Array | None = None


def is_oriented(frame: Frame) -> bool:
    cosines = frame.numbers("ImageOrientationPatient")
    return len(cosines) == 6 and bool(length(np.cross(cosines[:3], cosines[3:])) > 0.5)


def axes_of(frame: Frame) -> Array:
    """The RAS directions of a frame's rows and columns and its normal, one to a row. By default it is axial."""
    cosines = frame.numbers("ImageOrientationPatient") if is_oriented(frame) else _AXIAL
    return unit(swap_points(np.array([cosines[:3], cosines[3:], np.cross(cosines[:3], cosines[3:])])))


def pixel_size_mm(frame: Frame) -> Array | None:
    """The width and height that Pixel Spacing gives. It states the height first."""
    sizes = frame.numbers("PixelSpacing")
    return sizes[::-1] if len(sizes) == 2 and sizes.min() > 0 else None


def heights_of(frames: list[Frame]) -> Array:
    return np.asarray(_positions(frames) @ axes_of(frames[0])[2])


def same_place_mm(frame: Frame) -> float:
    size_mm = pixel_size_mm(frame)
    return 1e-3 if size_mm is None else 0.05 * float(size_mm.min())


def is_even(heights: Array) -> bool:
    """Whether ascending heights are a constant step apart."""
    even, step = np.linspace(heights[0], heights[-1], max(len(heights), 2), retstep=True)
    gaps = np.diff(heights)
    return len(gaps) < 2 or bool(
        np.abs(heights - even).max() <= _LARGEST_SHIFT_VOXELS * step and gaps.max() < 1.5 * gaps.min()
    )


def stack_slices(frames: list[Frame], size_mm: Array, path: Path) -> SliceStack:
    """A tilted gantry gives the grid a shear. Where the slices change thickness, it has the finest of their steps."""
    frames = [frames[index] for index in np.argsort(heights_of(frames), kind="stable")]
    axes, positions, heights = axes_of(frames[0]), _positions(frames), heights_of(frames)
    if np.diff(heights).min() <= same_place_mm(frames[0]):
        raise ShapePriorError(
            f"The DICOM series {quoted(path)} has several images at the same place, such as phases or echoes, that "
            "no file can pick between. Convert it with dcm2niix or Slicer, and save the volume that you want alone."
        )
    rise = (positions[-1] - positions[0]) / (heights[-1] - heights[0])
    if length(rise - axes[2]) * (heights[-1] - heights[0]) < _LARGEST_SHIFT_VOXELS * size_mm[0]:
        rise = axes[2]
    sideways = (positions - positions[0] - np.outer(heights - heights[0], rise)) @ axes[:2].T / size_mm
    even = is_even(heights)
    grid = np.linspace(heights[0], heights[-1], len(heights)) if even else _finest_grid(frames, heights)
    if grid is None or np.abs(sideways).max() > _LARGEST_SHIFT_VOXELS:
        raise _irregular(np.diff(heights), path)
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3, :2] = axes[:2].T * size_mm
    ijk_to_ras[:3, 2], ijk_to_ras[:3, 3] = rise * (grid[1] - grid[0]), positions[0] + rise * (grid[0] - heights[0])
    return SliceStack(frames, ijk_to_ras, None if even else np.interp(grid, heights, range(len(heights))))


def _positions(frames: list[Frame]) -> Array:
    return swap_points(np.array([frame.numbers("ImagePositionPatient") for frame in frames]))


def _finest_grid(frames: list[Frame], heights: Array) -> Array | None:
    """Heights that continue the finest run of slices over the whole series, if no slice is missing.

    That is so if each run of one thickness is evenly spaced, and the next starts within a step of it.
    """
    thicknesses = [float(frame.numbers("SliceThickness").sum().round(2)) for frame in frames]
    runs = np.split(heights, np.cumsum([len(list(run)) for _, run in groupby(thicknesses)])[:-1])
    if len(runs) == 1 or min(map(len, runs)) < 2 or not all(map(is_even, runs)):
        return None
    steps = np.array([np.diff(run).mean() for run in runs])
    joints = np.array([later[0] - earlier[-1] for earlier, later in pairwise(runs)])
    if (joints > 1.1 * np.maximum(steps[:-1], steps[1:])).any():
        return None
    start, step = runs[steps.argmin()][0], steps.min()
    first, last = np.rint((heights[[0, -1]] - start) / step)
    return np.asarray(start + step * np.arange(first, last + 1))


def _irregular(gaps_mm: Array, path: Path) -> ShapePriorError:
    usual_mm = np.sort(gaps_mm)[(len(gaps_mm) - 1) // 2]
    multiples = gaps_mm / usual_mm
    wide = multiples > 1.5
    is_another_step = (wide[2:] & wide[1:-1] & wide[:-2]).any()
    if wide.any() and not is_another_step and np.allclose(multiples, multiples.round().clip(1), atol=0.2):
        return ShapePriorError(
            f"The DICOM series {quoted(path)} has missing slices: there is a gap of {gaps_mm.max():.3g} mm after "
            f"slice {gaps_mm.argmax() + 1}, where slices are {usual_mm:.3g} mm apart. Copy the whole series again."
        )
    return ShapePriorError(
        f"The slices of the DICOM series {quoted(path)} are unevenly spaced or out of line ({gaps_mm.min():.3g} to "
        f"{gaps_mm.max():.3g} mm apart). If none is missing, "
        "load it in Slicer, harden its transform and save it as NRRD."
    )
