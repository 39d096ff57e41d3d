"""Landmarks placed once on the mean shape, and carried to every case through the correspondence."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...errors import require
from ...fitting.naming import simplified
from ...geometry.arrays import Array, length, radius
from ...geometry.mesh import Mesh
from ...geometry.nearest import closest_points
from ...geometry.procrustes import align, generalised_procrustes
from ...io.landmarks import read_landmarks, write_landmarks
from ...io.paths import PathLike, quoted, suffix_of
from ...io.tables import read_text
from ...prior import Landmark
from ..review import mean_frame

if TYPE_CHECKING:
    from .corresponded import Corresponded

# In the organ's radii: a point nearer than the first is meant to be on the surface, and one past the second is astray.
ON_SURFACE, _FURTHEST = 0.06, 1.0


@dataclass(frozen=True, eq=False)
class MeanLandmarks:
    """Named and described landmarks, and their `(m, 3)` RAS places on the mean shape as training shows it."""

    landmarks: tuple[Landmark, ...]
    points: Array

    def __post_init__(self) -> None:
        names = [simplified(landmark.name) for landmark in self.landmarks]
        require(len(names) >= 3, f"Place at least three landmarks on the mean shape; there are {len(names)}.")
        require(all(names) and len(set(names)) == len(names), "Give each landmark on the mean shape its own name.")
        require(self.points.shape == (len(names), 3) and np.isfinite(self.points).all(), "Place every landmark.")
        spreads = np.linalg.svd(self.points - self.points.mean(axis=0), compute_uv=False)
        require(spreads[1] > 0.03 * spreads[0], "The landmarks on the mean shape lie on one line. Spread them out.")


def read_mean_landmarks(path: PathLike, described: Sequence[Landmark] = ()) -> MeanLandmarks:
    """A landmark file. Instructions are those of `described`, or else the points' descriptions in a markups file."""
    points, instructions = read_landmarks(path), {}
    if suffix_of(path).endswith(".json"):
        entries = [one for markup in json.loads(read_text(path))["markups"] for one in markup.get("controlPoints", [])]
        instructions = {simplified(str(one.get("label"))): str(one.get("description") or "") for one in entries}
    instructions |= {simplified(one.name): one.instruction for one in described if one.instruction}
    landmarks = tuple(Landmark(name, " ".join(instructions.get(simplified(name), "").split())) for name in points)
    return MeanLandmarks(landmarks, np.array(list(points.values())).reshape(-1, 3))


def write_mean_landmarks(placed: MeanLandmarks, path: PathLike) -> None:
    instructions = {landmark.name: landmark.instruction for landmark in placed.landmarks}
    write_landmarks(dict(zip(instructions, placed.points, strict=True)), path, instructions)


def mean_shape(cases: Sequence["Corresponded"]) -> tuple[Mesh, Array]:
    """The mean mesh and landmarks, in the frame that the prior's own mean will have."""
    poses = generalised_procrustes(np.array([case.mesh.points for case in cases]))
    mean = np.mean([pose(case.shape) for pose, case in zip(poses, cases, strict=True)], axis=0)
    count = len(cases[0].mesh.points)
    return cases[0].mesh.moved_to(mean[:count]), mean[count:]


def carry(placed: MeanLandmarks, mean: Mesh, cases: Sequence["Corresponded"]) -> list["Corresponded"]:
    """The cases with these landmarks instead of their own. Their clicks were aimed at the old ones, so they go."""
    points = mean_frame(mean.dimension).to_model(placed.points)
    places = closest_points(mean, points)
    offsets = points - places.of(mean.points)
    gaps, size_mm = length(offsets), radius(mean.points)
    require(
        gaps.max() < _FURTHEST * size_mm,
        f"The landmark {quoted(placed.landmarks[gaps.argmax()].name)} is {gaps.max():.0f} mm from the mean shape. "
        "Place the landmarks on the mean shape, not on a case.",
    )
    offsets[gaps < ON_SURFACE * size_mm] = 0

    def carried(case: "Corresponded") -> "Corresponded":
        pose = align(mean.points, case.mesh.points)
        landmarks = places.of(case.mesh.points) + pose(offsets) - pose.translation
        return replace(case, specimen=replace(case.specimen, landmarks=landmarks, clicks=None))

    return [carried(case) for case in cases]
