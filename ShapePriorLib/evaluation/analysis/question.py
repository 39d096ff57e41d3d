"""What an analysis is asked."""

from dataclasses import dataclass

from ...errors import require

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Question:
    """Does shape go with the column `by`, allowing for the columns in `covariates`?

    `groups` picks two of the column's values, the reference first; `continuous` reads it as a quantity. `within` says
    whether each subject is compared with itself, and None leaves that to the table. `subject` is the column that tells
    people apart, if that is not 'subject'. `label`, `paired` and `space` open the segmentations as they do in training.
    """

    by: str
    covariates: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    continuous: bool = False
    within: bool | None = None
    keep_size: bool = True
    subject: str | None = None
    label: str | None = None
    paired: str | None = None
    space: str | None = None
    n_permutations: int = 9999
    seed: int = 0

    def __post_init__(self) -> None:
        require(not isinstance(self.covariates, str), "Give the covariates as a list of column names.")
        require(len(self.groups) in (0, 2), "Give two groups to compare, the reference first.")
        require(not (self.groups and self.continuous), "Choose either two groups or a continuous variable.")
        require(
            99 <= self.n_permutations <= 1_000_000,
            f"A test takes from 99 to 1,000,000 permutations, not {self.n_permutations:,}.",
        )
        require(self.seed >= 0, f"The seed must not be negative, but is {self.seed}.")
