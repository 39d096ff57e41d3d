"""What image evidence is told about a mesh, and what it answers."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..geometry.arrays import Array
from ..geometry.mesh import Mesh

KINDS = ("surface", "inside", "outside")


@dataclass(frozen=True, eq=False)
class Hints:
    """What the user has said, in the working frame.

    `landmarks` are the clicks that lie on the surface. `bounds` is `(2d,)`: how far the organ reaches along each axis,
    positive then negative, or infinity where no extreme point says so. `corrections` holds the points of each of
    `KINDS`, and `uncorrected` the vertices as they were before those.
    """

    landmarks: Array = field(default_factory=lambda: np.empty((0, 0)))
    bounds: Array | None = None
    corrections: tuple[Array, ...] = ()
    uncorrected: Array | None = None


@dataclass(frozen=True, eq=False)
class Votes:
    """For each vertex: the `(n, d)` move that the image asks for, and that move's mean error in millimetres.

    `seen` is False where a vertex lies outside the scan, and `hidden` is the probability that the scan does not show
    the organ's boundary there. `support` is the log odds that the mesh lies on the organ at all, or None if the
    evidence cannot tell, and `foreign` the log odds that the scan is of another kind than the evidence knows.
    """

    moves: Array
    errors_mm: Array
    seen: Array
    hidden: Array
    support: float | None = None
    foreign: float = -np.inf


class Evidence(Protocol):
    def __call__(self, mesh: Mesh, hints: Hints) -> Votes:
        """Vote on a mesh in the working frame."""
