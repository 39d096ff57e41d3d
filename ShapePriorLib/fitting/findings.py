"""What the last step of refinement found at each vertex."""

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array

# Refinement ends with a step whose root mean square move is less than this share of the vertices' own errors.
_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False)
class Findings:
    """`errors_mm` is each vertex's mean error, and `guessed` how far it is the shape model's guess, from 0 to 1.

    `support` is the log odds that the surface lies on the organ, or None if no network judged it. `general` says that
    the general network did, and `sparse_error_mm` is the deformation's. `moved_mm` is how far the step moved each
    vertex outward, and is kept only while refinement goes on.
    """

    errors_mm: Array
    guessed: Array
    sparse_error_mm: Array
    support: float | None = None
    general: bool = False
    moved_mm: Array | None = None

    @property
    def has_converged(self) -> bool:
        return self.moved_mm is not None and bool(np.mean((self.moved_mm / self.errors_mm) ** 2) < _TOLERANCE**2)
