"""Cases that do not belong: landmarks away from their surface, or an organ unlike the rest."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from ...errors import require
from ...geometry.arrays import Array, radius
from ...geometry.frame import Frame
from ...geometry.mesh import Mesh
from ...geometry.nearest import closest_points, distances, signed_distances
from ...geometry.volume import Volume

if TYPE_CHECKING:
    from .specimens import Specimen


def off_islands(surface: Mesh, landmarks: Array, frame: Frame, mask: Volume) -> Array:
    """The landmarks, with any that lie on a part of the mask that was left out moved to the nearest of the surface."""
    above, margin_mm = signed_distances(surface, landmarks)[0], 2 * mask.spacing_mm[mask.axes].max()
    stranded = [
        height > 2 * margin_mm and mask.array[mask.box_around(point[None], margin_mm / 2)].any()
        for point, height in zip(frame.to_ras(landmarks), above, strict=True)
    ]
    return np.where(np.array(stranded)[:, None], closest_points(surface, landmarks).of(surface.points), landmarks)


def check_near(surface: Mesh, landmarks: Array, frame: Frame, names: tuple[str, ...]) -> None:
    gaps, size = distances(surface, landmarks), radius(surface.points)
    swapped = distances(surface, frame.to_model(frame.to_ras(landmarks) * [-1, -1, 1]))
    require(
        gaps.mean() < 0.1 * size or swapped.mean() > 0.3 * gaps.mean(),
        "Its landmarks fit the surface only with RAS and LPS swapped. Correct the file's coordinate system.",
    )
    require(gaps.max() < 1.5 * size, f"Its landmark {names[gaps.argmax()]!r} is {gaps.max():.0f} mm from the surface.")


def misfits(specimens: list["Specimen"], names: tuple[str, ...]) -> dict[str, str]:
    """Cases that are not of the same kind as the rest, or whose landmarks are much further from the surface."""
    dimension = Counter(specimen.surface.dimension for specimen in specimens).most_common(1)[0][0]
    reasons = {
        s.case.name: f"It is not {dimension}D, as the others are."
        for s in specimens
        if s.surface.dimension != dimension
    }
    alike = [specimen for specimen in specimens if specimen.surface.dimension == dimension]
    sizes = np.array([radius(specimen.surface.points) for specimen in alike])
    gaps = np.array([distances(specimen.surface, specimen.landmarks) for specimen in alike])
    usual = np.median(gaps, axis=0)
    limits = usual + 8 * np.median(np.abs(gaps - usual), axis=0) + 0.25 * np.median(sizes)
    for specimen, ratio, is_apart, gap in zip(alike, sizes / np.median(sizes), _apart(sizes), gaps, strict=True):
        if is_apart and not 1 / 3 < ratio < 3:
            reasons[specimen.case.name] = f"It is {ratio:.2g} times the usual size. Check its spacing and its label."
        elif names and (gap > limits).any():
            worst = int((gap - limits).argmax())
            reasons[specimen.case.name] = f"Its landmark {names[worst]!r} is {gap[worst]:.0f} mm from the surface."
    return reasons


def _apart(sizes: Array) -> Array:
    """Which sizes a doubling separates from the median. Organs that grow, as a fetus's do, come in every size."""
    ordered = np.sort(sizes)
    breaks = ordered[1:][ordered[1:] > 2 * ordered[:-1]]
    groups = np.searchsorted(breaks, sizes, side="right")
    return np.asarray(groups != np.searchsorted(breaks, np.median(sizes), side="right"))
