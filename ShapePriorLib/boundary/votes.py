"""What image evidence has to say about a mesh."""

from dataclasses import dataclass
from typing import Protocol

from ..geometry.arrays import Array
from ..geometry.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Votes:
    """For each vertex: the `(n, d)` move that the image asks for, and that move's mean error in millimetres.

    `seen` is False where a vertex lies outside the scan. `support` is the log odds that the mesh lies on the organ at
    all, or None if the evidence cannot tell.
    """

    moves: Array
    errors_mm: Array
    seen: Array
    support: float | None = None


class Evidence(Protocol):
    def __call__(self, mesh: Mesh, marks: Array) -> Votes:
        """Vote on a mesh in the working frame, given `(c, d)` points that the user placed on or near the surface."""
