"""The landmarks of the lung protocols, computed from an outline."""

import numpy as np

from ...geometry.arrays import Array
from ...geometry.mesh import Mesh

_MEDIAL_LEVELS = {
    "right": {"medial_wall": 0.5},
    "left": {"medial_upper": 0.3, "medial_middle": 0.55, "medial_lower": 0.8},
}


def lung_landmarks(outline: Mesh, side: str) -> dict[str, Array]:
    """Named `(2,)` points of an outline whose axes are the patient's right and up."""
    points = outline.points
    outward = 1 if side == "right" else -1
    lateral, up = outward * points[:, 0], points[:, 1]

    def wall(way_down: float, direction: int) -> Array:
        crossings = _crossings(outline, 1, up.max() - way_down * np.ptp(up))
        return crossings[(direction * crossings[:, 0]).argmax()]

    top = points[up > up.max() - 1e-3]
    landmarks = {
        "apex": top[np.abs(top[:, 0] - top[:, 0].mean()).argmin()],
        "costophrenic_angle": points[(lateral - up).argmax()],
        "lateral_wall": wall(0.5, outward),
    } | {name: wall(level, -outward) for name, level in _MEDIAL_LEVELS[side].items()}
    if side == "right":
        landmarks["cardiophrenic_angle"] = points[(lateral + up).argmin()]
        between = _crossings(outline, 0, (landmarks["costophrenic_angle"] + landmarks["cardiophrenic_angle"])[0] / 2)
        landmarks["base"] = between[between[:, 1].argmin()]
    return landmarks


def _crossings(outline: Mesh, axis: int, level: float) -> Array:
    start, end = outline.points[outline.cells.T]
    crosses = (start[:, axis] < level) != (end[:, axis] < level)
    start, end = start[crosses], end[crosses]
    return start + (end - start) * ((level - start[:, axis]) / (end - start)[:, axis])[:, None]
