"""Bringing cases that have no landmark files into one pose, so that their extreme points are the same places."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...geometry.arrays import Array
from .clouds import degrees_of
from .extremes import extreme_points
from .poses import find_poses

if TYPE_CHECKING:
    from .specimens import Specimen

NO_SHARED_POSE = (
    "The cases share no pose, so they were aligned by shape. Directions such as 'anterior' are then the shape's own "
    "axes and not the patient's: place your own landmarks on the mean shape."
)
UNKNOWN_POSE = (
    "The cases share no pose, and this one's shape does not tell one end from the other. "
    "Give each case a file of three or more landmarks, or bring them into one pose."
)


def upright(specimens: list["Specimen"]) -> tuple[list["Specimen"], list[str]]:
    """The cases in one pose, and the names of any whose shapes do not settle theirs.

    A case that is only tilted keeps its frame and its landmarks, and is matched by its `guides`.
    """
    poses, result = find_poses([one.surface for one in specimens]), []
    for one, rotation, turned in zip(specimens, poses.rotations, poses.turned, strict=True):
        if turned:
            result.append(_turned(one, rotation, poses.shared))
        elif degrees_of(rotation) > 10:
            points = extreme_points(one.surface.bare().moved_to(one.surface.points @ rotation.T))
            result.append(replace(one, tilted_extremes=points @ rotation))
        else:
            result.append(one)
    return result, [specimens[index].case.name for index in poses.doubtful]


def _turned(specimen: "Specimen", rotation: Array, has_pose: bool) -> "Specimen":
    surface = specimen.surface.bare().moved_to(specimen.surface.points @ rotation.T)
    note = f"it was turned by {degrees_of(rotation):.0f}° to lie like the others; check its orientation"
    return replace(
        specimen,
        frame=replace(specimen.frame, axes=rotation @ specimen.frame.axes),
        surface=surface.bare(),
        landmarks=extreme_points(surface),
        notes=(*specimen.notes, *[note] * has_pose),
        has_pose=has_pose,
    )
