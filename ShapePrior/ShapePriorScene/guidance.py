"""Helping the eye: where a landmark is expected, and the grey values to show."""

import numpy as np

from ShapePriorLib.geometry.arrays import Array, length, radius
from ShapePriorLib.geometry.frame import Frame

from .step import Step

_SOFT_TISSUE_HU = (-135.0, 215.0)
_AIR_HU = -500
_N_PLACES = 12


def expected_landmark(step: Step, name: str) -> Array | None:
    """Where a landmark is, or else where the placed ones put it, in the scan's frame. None before the first click."""
    placed = step.points.landmarks
    if step.scan is None or step.prior is None or not placed:
        return None
    if name in placed:
        return placed[name]
    if step.prior.is_general:
        return np.mean(list(placed.values()), axis=0)
    if step.fit:
        return step.fit.predicted_landmarks[name]
    # Too few for a fit: the mean shape, upright, is laid over the clicks.
    volume, frame = step.scan.volume, Frame.of_volume(step.scan.volume)
    frame = frame.mirrored() if likely_side(step) != step.prior.protocol.side else frame
    mean = dict(zip(step.names, step.prior.atlas.mean_landmarks, strict=True))
    clicks, usual = frame.to_model(np.array(list(placed.values()))), np.array([mean[one] for one in placed])
    scale = 1.0
    if not volume.has_spacing:
        half_picture = np.ptp(frame.to_model(volume.corners()), axis=0).max() / 2
        size = np.ptp(step.prior.atlas.mean, axis=0).max()
        scale = radius(clicks) / radius(usual) if len(placed) > 1 else half_picture / size
    point = frame.to_ras(clicks.mean(axis=0) + scale * (mean[name] - usual.mean(axis=0)))
    corners = volume.corners()
    return np.asarray(np.clip(point, corners.min(axis=0), corners.max(axis=0)))


def next_to_look_at(step: Step, seen: list[Array]) -> Array:
    """The most doubtful place away from those `seen`, to which it is added. After the last, it begins again."""
    assert step.fit
    places, apart_mm = step.fit.doubtful_points(_N_PLACES), 0.2 * radius(step.fit.mesh.points)
    unseen = [place for place in places if all(length(place - one) > apart_mm for one in seen)]
    if not unseen:
        seen.clear()
    seen.append(unseen[0] if unseen else places[0])
    return seen[-1]


def likely_side(step: Step) -> str | None:
    """The side that is chosen, that is fitted, or that the first clicks lie on."""
    assert step.prior
    protocol, placed = step.prior.protocol, step.points.landmarks
    if side := step.side or (step.fit.side if step.fit else None):
        return side
    if not (protocol.paired and placed and step.scan):
        return protocol.side
    return "left" if np.mean(list(placed.values()), axis=0)[0] < step.scan.volume.corners()[:, 0].mean() else "right"


def show_in_ct_window(step: Step) -> None:
    """For a CT prior on a scan in Hounsfield units, show the range that the prior looks at, or a wider one."""
    if step.scan is None or step.prior is None or not step.scan.node.IsA("vtkMRMLScalarVolumeNode"):
        return
    display, learned = step.scan.node.GetDisplayNode(), step.prior.boundary.window if step.prior.boundary else None
    is_for_ct = learned is not None or "CT" in step.prior.protocol.modality.upper().replace("-", " ").split()
    if display and is_for_ct and step.scan.node.GetImageData().GetScalarRange()[0] < _AIR_HU:
        width = max(np.ptp(learned or _SOFT_TISSUE_HU), np.ptp(_SOFT_TISSUE_HU))
        low, high = np.mean(learned or _SOFT_TISSUE_HU) + width * np.array([-0.5, 0.5])
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(low, high)
