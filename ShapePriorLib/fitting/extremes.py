"""Extreme points, which need no names: where each one lies says which it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..geometry.arrays import axis_directions
from ..geometry.frame import Frame
from ..geometry.volume import Volume
from ..prior import Prior
from .naming import as_point, simplified

_DIRECTIONS = {"right", "left", "medial", "lateral", "anterior", "posterior", "superior", "inferior"}


def by_direction(landmarks: Mapping[str, Any], prior: Prior, volume: Volume | None) -> Mapping[str, Any]:
    """A whole set of extreme points under the prior's names, or else the landmarks as they are.

    A prior of no anatomy takes them under any names. Another unpaired one whose landmarks are extreme points takes them
    if they are named for directions, as other priors' are.
    """
    names, labels = prior.protocol.landmark_names, set(map(simplified, landmarks))
    as_directions = labels <= _DIRECTIONS and labels != set(map(simplified, names)) and not prior.protocol.paired
    if len(landmarks) != len(names) or not (prior.is_general or as_directions) or prior.atlas.extremes is None:
        return landmarks
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    points = np.array([as_point(point, f"The landmark {name!r}") for name, point in landmarks.items()])
    local = Frame.of_points(volume.corners() if volume else points, prior.dimension).to_model(points)
    reach = (local / (np.ptp(local, axis=0) + 1e-9)) @ axis_directions(prior.dimension)
    directions, rows = linear_sum_assignment(reach.T, maximize=True)
    return {
        names[prior.atlas.extremes[direction]]: points[row] for direction, row in zip(directions, rows, strict=True)
    }
