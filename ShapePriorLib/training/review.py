"""The quality table: what became of each case. Reading one needs none of the training packages."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..geometry.arrays import Array
from ..geometry.frame import Frame
from ..geometry.mesh import Mesh
from ..io.tables import write_table
from .workspace import read_record, write_record

USED, EXCLUDED, LEFT_OUT = "used", "excluded", "left out"
UNUSUAL_SCORE, UNUSUAL_SLIP = 3.5, 0.35
TABLE_FILE, MEAN_FILE, _RECORD_FILE = "quality.csv", "mean-shape.vtp", "review.npz"


@dataclass(frozen=True, eq=False)
class CaseReview:
    """A case, how well the template matched it, and the matched RAS vertices. Figures are None if it got none."""

    name: str
    status: str
    notes: tuple[str, ...] = ()
    side: str | None = None
    dice: float | None = None
    n_folded: int | None = None
    outlier_score: float | None = None
    vertices: Array | None = None
    is_mirrored: bool = False
    landmarks: Array | None = None
    image: str | None = None
    segmentation: str | None = None
    label: str | None = None
    space: str | None = None
    slip: float | None = None

    @property
    def needs_a_look(self) -> bool:
        is_unusual = (self.outlier_score or 0) > UNUSUAL_SCORE or (self.slip or 0) > UNUSUAL_SLIP
        return self.status == LEFT_OUT or bool(self.n_folded) or is_unusual


@dataclass(frozen=True, eq=False)
class Review:
    """Every listed case, remarks on the cohort as a whole, and the mean shape with its landmarks, in `mean_frame`."""

    cases: tuple[CaseReview, ...]
    remarks: tuple[str, ...]
    landmark_names: tuple[str, ...]
    mean: Mesh
    mean_landmarks: Array

    def with_status(self, status: str) -> list[CaseReview]:
        return [case for case in self.cases if case.status == status]

    def mesh_of(self, case: CaseReview) -> Mesh | None:
        """The template on the case, in RAS."""
        if case.vertices is None:
            return None
        return (self.mean.flipped() if case.is_mirrored else self.mean).moved_to(case.vertices)

    def summary(self) -> str:
        used = self.with_status(USED)
        counts = [
            f"{len(cases)} {status}" for status in (USED, EXCLUDED, LEFT_OUT) if (cases := self.with_status(status))
        ]
        text = f"{len(self.cases)} cases: {', '.join(counts)}."
        if not used:
            return text
        dice, folded = [case.dice or 0.0 for case in used], sum(case.n_folded or 0 for case in used)
        return (
            f"{text} The meshes match their masks at mean Dice {np.mean(dice):.3f} (lowest {min(dice):.3f}), "
            f"with {folded} folded {'triangles' if self.mean.dimension == 3 else 'segments'}."
        )


def mean_frame(dimension: int) -> Frame:
    """Where a mean shape is shown in RAS: about the origin, and an outline in the axial plane."""
    return Frame(np.eye(3)[:dimension], np.zeros(3))


def save_review(review: Review, folder: Path) -> None:
    """Write the table for people, the mean shape to place landmarks on, and the whole for `load_review`."""
    from ..io.meshes import write_mesh  # VTK is slow to load.

    rows = [
        {
            "case": case.name,
            "status": case.status,
            "side": case.side,
            "dice": case.dice and round(case.dice, 4),
            "folded_triangles": case.n_folded,
            "outlier_score": case.outlier_score and round(case.outlier_score, 2),
            "slip": case.slip and round(case.slip, 3),
            "notes": "; ".join(case.notes),
        }
        for case in review.cases
    ]
    write_table(rows, folder / TABLE_FILE)
    write_mesh(review.mean, folder / MEAN_FILE)
    write_record(review, folder / _RECORD_FILE)


def load_review(folder: Path) -> Review | None:
    """The review of the last run in a work folder, if there is one."""
    return read_record(folder / _RECORD_FILE, Review)
