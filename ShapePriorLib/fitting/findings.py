"""What the last step of refinement found at each vertex."""

from dataclasses import dataclass

from ..geometry.arrays import Array


@dataclass(frozen=True, eq=False)
class Findings:
    """`errors_mm` is each vertex's mean error, and `guessed` how far it is the shape model's guess, from 0 to 1.

    `support` is the log odds that the surface lies on the organ, or None if no network judged it. `general` says that
    the general network did, and `sparse_error_mm` is the deformation's.
    """

    errors_mm: Array
    guessed: Array
    sparse_error_mm: Array
    support: float | None = None
    general: bool = False
