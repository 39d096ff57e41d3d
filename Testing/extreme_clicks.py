"""Clicks on a mask's extreme points, simulated from its voxels. They share no code with training's own landmarks."""

import numpy as np

from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.geometry.overlap import boundary_points

NAMES = ("right", "left", "anterior", "posterior", "superior", "inferior")


def extreme_clicks(mask, slip_mm, rng):
    """The middle of the last slice in each direction, slipped along the boundary, and moved by a third as much."""
    voxels, boundary, clicks = np.argwhere(mask.array), boundary_points(mask), {}
    directions = mask.ijk_to_ras[:3, :3] / mask.spacing_mm
    for name, wanted in zip(NAMES, np.kron(np.eye(3), [[1], [-1]]), strict=True):
        axis = np.abs(wanted @ directions).argmax()
        reach = voxels[:, axis] * np.sign(wanted @ directions[:, axis])
        aim = apply_affine(mask.ijk_to_ras, voxels[reach == reach.max()].mean(axis=0)) + rng.normal(0, slip_mm, 3)
        clicks[name] = boundary[np.linalg.norm(boundary - aim, axis=1).argmin()] + rng.normal(0, slip_mm / 3, 3)
    return clicks
