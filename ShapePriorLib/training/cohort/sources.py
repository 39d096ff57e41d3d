"""The cases to train on, from a table or from folders."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import ShapePriorError, require
from ...io.cohort import Case, read_cohort
from ...io.pairing import Pairing, pair_folders
from ...io.paths import PathLike


def gather_cases(
    table: PathLike | None,
    segmentations: PathLike | None = None,
    images: PathLike | None = None,
    landmarks: PathLike | None = None,
    label: str | None = None,
    space: str | None = None,
) -> Pairing:
    """`label` and `space` serve the cases that have none of their own."""
    if table:
        require(
            not (segmentations or images or landmarks),
            "Give either a table or folders. A table lists images and landmarks in its own columns.",
        )
        pairing = Pairing([replace(case, label=case.label or label or None) for case in read_cohort(table)], [])
    elif segmentations:
        pairing = pair_folders(images or None, segmentations, landmarks or None, label or None)
    else:
        raise ShapePriorError("Choose a folder of segmentations, or a cohort table.")
    return replace(pairing, cases=[replace(case, space=case.space or space or None) for case in pairing.cases])


def uses_landmark_files(cases: Sequence[Case]) -> bool:
    """A case without a landmark file is left out of a cohort that uses them, so most cases must have one."""
    return 2 * sum(case.landmarks is not None for case in cases) > len(cases)
