"""Splitting cases by subject."""

from collections.abc import Sequence

import numpy as np

from ...errors import require
from ...geometry.arrays import Array
from ...io.cohort import Case


def subject_numbers(subjects: Sequence[str]) -> Array:
    """For each case, its subject's place in the order of first mention, which says nothing of the name."""
    numbers = {subject: number for number, subject in enumerate(dict.fromkeys(subjects))}
    return np.array([numbers[subject] for subject in subjects], np.int32)


def subject_folds(subjects: Sequence[str], n_folds: int) -> Array:
    """A fold number for each case: subjects are dealt out in turn."""
    return subject_numbers(subjects) % n_folds


def cohort_folds(cases: Sequence[Case], n_folds: int = 3) -> Array:
    """The cohort's own folds if every case has one, else new ones that share out the subjects with images evenly."""
    if any(case.fold is None for case in cases) or len({case.fold for case in cases}) < 2:
        order = np.argsort([case.image is None for case in cases], kind="stable")
        return subject_folds([cases[index].subject for index in order], n_folds)[np.argsort(order)]
    first: dict[str, Case] = {}
    for case in cases:
        other = first.setdefault(case.subject, case)
        require(
            other.fold == case.fold,
            f"The cases {other.name!r} and {case.name!r} are of one subject but in different folds. Put them in one.",
        )
    return np.array([case.fold for case in cases])
