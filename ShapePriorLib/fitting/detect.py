"""Finding an organ, and so its landmarks, on a whole scan."""

from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..boundary.model import lacks_hounsfield_units
from ..detection.candidates import Candidate, Finder, View
from ..detection.detector import Detector
from ..detection.lattice import Lattice, shrink
from ..errors import ShapePriorError, require
from ..geometry.arrays import Array, length, radius
from ..geometry.frame import Frame
from ..geometry.nearest import signed_distances
from ..geometry.sampling import Grid
from ..geometry.volume import Volume
from ..prior import Prior
from ..steps import Steps, finish, spanning
from .checks import check_volume
from .initialise import frames_for
from .naming import as_point
from .one_click import around
from .verify import verify

_STRIDE = 2
_N_PEAKS, _N_VERIFIED = 8, 3
# An organ must reach this share of the detector's usual score, and a weak detector's organ at least the floor.
_LEAST_SHARE, _SCORE_FLOOR = 0.65, 0.15
# Places with less than this share of the best one's votes are not looked at.
_LEAST_VOTES = 0.3
_MOST_CENTRES = 10_000_000


def detect_landmarks(volume: Volume, prior: Prior, side: str | None = None, near: Any = None) -> dict[str, Array]:
    """Find the organ, and return all of the prior's landmarks as RAS points. Raises if the organ is not there.

    For a paired prior, `side` picks the side; without it the clearer one is returned. `near` is a RAS point
    inside the organ, with which any prior of an anatomy can find it.
    """
    return finish(search(volume, prior, side, near))


def search(volume: Volume, prior: Prior, side: str | None = None, near: Any = None) -> Steps[dict[str, Array]]:
    """`detect_landmarks` in steps of a few tens of milliseconds, each of which yields the share that is done."""
    require(isinstance(prior, Prior), f"{prior!r} is not a prior. Open one with load_prior.")
    require(volume is not None, "Finding an organ needs a scan. Open one with read_volume.")
    check_volume(volume, prior)
    name, detector = prior.protocol.name, prior.detector
    require(not prior.is_general, "This prior knows no anatomy, so it needs the organ's extreme points. Place those.")
    require(
        detector is not None or near is not None,
        f"The {name} prior has no landmark detector. Click once inside the organ (--at), or place the landmarks.",
    )
    require(
        volume.has_orientation,
        "The scan's file gives no orientation, so the organ and its side cannot be found. Convert the scan again from "
        "DICOM, or place the landmarks by hand and give the side.",
    )
    frames = frames_for(Frame.of_volume(volume), prior, side, volume)
    if near is None:
        return (yield from _detected(volume, prior, frames, side))
    point = as_point(near, "The click")
    require(
        volume.contains(point[None])[0], f"The point {point.round(1).tolist()} lies outside the scan. It must be RAS."
    )
    # A detector takes in the whole organ at once, but knows only its own kind of scan.
    with suppress(ShapePriorError):
        if detector is not None:
            reach_mm = 3 * prior.atlas.size_mm if volume.has_spacing else 1e9
            part = volume.cropped(volume.box_around(point[None], reach_mm))
            return (yield from spanning(_detected(part, prior, frames, side, point), 0, 0.5))
    require(
        volume.has_spacing,
        "This image has no pixel size, so one click does not say how large the organ is. Place the landmarks.",
    )
    return (yield from spanning(around(point, volume, prior, frames), 0.5 * (detector is not None), 1))


def _detected(
    volume: Volume, prior: Prior, frames: list[Frame], side: str | None, near: Array | None = None
) -> Steps[dict[str, Array]]:
    assert prior.detector is not None
    name = prior.protocol.name
    candidates = yield from spanning(candidates_in(volume, prior, prior.detector, frames, near), 0, 0.7)
    for done, candidate in enumerate(candidates):
        span = 0.7 + 0.3 * np.array([done, done + 1]) / len(candidates)
        if landmarks := (yield from spanning(verify(candidate, volume, prior), *span.tolist())):
            return landmarks
    organ = f"{side} {name}" if side and prior.protocol.paired else name
    kind = f"is {prior.protocol.modality} and " if prior.protocol.modality else ""
    raise ShapePriorError(
        f"No {organ} was found in this scan. Check that the scan {kind}shows the whole organ, or place the landmarks "
        "by hand."
    )


def candidates_in(
    volume: Volume, prior: Prior, detector: Detector, frames: list[Frame], near: Array | None
) -> Steps[list[Candidate]]:
    """The few distinct shapes that are worth verifying, best first."""
    finder, units, peaks = Finder(detector, prior.atlas), _units_mm(volume, prior), []
    for done, unit_mm in enumerate(units):
        span = 0.7 * done / len(units), 0.7 * (done + 1) / len(units)
        peaks += yield from spanning(_peaks(volume, finder, frames, unit_mm), *span)
    peaks = sorted(peaks, key=lambda peak: -peak[0])[:_N_PEAKS]
    peaks = [peak for peak in peaks if peak[0] >= _LEAST_VOTES * peaks[0][0]]
    candidates = []
    for done, (_, centre, view) in enumerate(peaks):
        share = 0.7 + 0.3 * done / len(peaks)
        candidates.append((yield from spanning(finder.settle(view, centre), share, share)))
    kept: list[Candidate] = []
    least = max(_LEAST_SHARE * detector.usual_score, _SCORE_FLOOR)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if (
            candidate.score >= least
            and _holds(candidate, prior, near)
            and not any(_are_alike(candidate, other) for other in kept)
        ):
            kept.append(candidate)
    return kept[:_N_VERIFIED]


def _peaks(
    volume: Volume, finder: Finder, frames: list[Frame], unit_mm: float
) -> Steps[list[tuple[float, Array, View]]]:
    """The votes, the centre and the view of the likeliest places for an organ of one size."""
    window, step_mm = finder.detector.window, finder.detector.step_mm * unit_mm
    margin_mm = finder.atlas.size_mm * unit_mm / 2
    lattices = [Lattice.around(frame.to_model(volume.corners()), margin_mm, step_mm, _STRIDE) for frame in frames]
    extent = " × ".join(f"{size:.0f}" for size in (volume.spacing_mm * volume.array.shape)[volume.axes])
    require(
        prod(lattices[0].shape) <= _MOST_CENTRES,
        f"The scan spans {extent} mm, too much to search for so small an organ. Check its spacing, or crop it.",
    )
    coarse = yield from spanning(shrink(volume, step_mm / 2, window, step_mm), 0, 0.1)
    # MR would otherwise pass for CT: within a soft-tissue window, a brain is a fair likeness of a liver.
    require(
        not lacks_hounsfield_units(coarse.array, window),
        "Nothing was found: this prior needs CT in Hounsfield units, and the scan shows neither fat nor air. "
        "Choose the original CT, or another prior.",
    )
    views = []
    for frame, lattice in zip(frames, lattices, strict=True):
        grid = Grid.of_volume(coarse, frame)
        views.append((View(frame, grid, unit_mm), lattice))
        if volume.dimension == 2 and window is None:
            # Radiographs are stored with bone either white or black.
            views.append((View(frame, replace(grid, array=-grid.array), unit_mm), lattice))
    peaks = []
    for done, (view, lattice) in enumerate(views):
        span = 0.1 + 0.9 * done / len(views), 0.1 + 0.9 * (done + 1) / len(views)
        found = yield from spanning(finder.peaks(view, lattice, _N_PEAKS), *span)
        peaks += [(votes, centre, view) for votes, centre in found]
    return peaks


def _units_mm(volume: Volume, prior: Prior) -> list[float]:
    """The lengths to try for one of the prior's millimetres. Without spacing, the organ may fill any part of a scan."""
    if volume.has_spacing:
        return [1.0] if volume.dimension == 3 else [0.75, 1.0]
    filling = (volume.spacing_mm * volume.array.shape)[volume.axes].max() / np.ptp(prior.atlas.mean, axis=0).max()
    return (filling / 1.25 ** np.arange(8)).tolist()


def _holds(candidate: Candidate, prior: Prior, point: Array | None) -> bool:
    if point is None:
        return True
    mesh = prior.atlas.mesh_of(candidate.shape)
    return bool(signed_distances(mesh, candidate.view.frame.to_model(point[None]))[0][0] < 0.2 * radius(mesh.points))


def _are_alike(one: Candidate, other: Candidate) -> bool:
    gaps = length(one.view.frame.to_ras(one.shape) - other.view.frame.to_ras(other.shape))
    return bool(gaps.mean() < 0.25 * radius(one.shape))
