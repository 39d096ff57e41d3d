"""From corresponded cases to a prior."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from joblib import delayed, effective_n_jobs

from ..errors import require
from ..prior import Growth, ModelCard, Prior, Protocol
from ..progress import Progress, part_of, silent
from .atlas import learn_atlas
from .background import in_background
from .boundary import learn_boundary, window_of
from .correspondence.corresponded import Corresponded
from .detector import learn_detector

# A fold of fewer cases than this would say little about the whole cohort's prior.
FEWEST_CASES = 5
FEWEST_IMAGES = 3


@dataclass(frozen=True)
class Settings:
    """`effort` scales the time spent on the images. None leaves a choice to the cohort.

    A `thorough` boundary network learns from every vertex at every step, which takes twice as long.
    """

    seed: int = 0
    effort: float = 1.0
    n_points: int | None = None
    intensities: str | None = None
    detector: bool = True
    thorough: bool = False

    def __post_init__(self) -> None:
        require(self.seed >= 0, f"The seed must not be negative, but is {self.seed}.")
        require(0 < self.effort <= 100, f"The effort must be above 0 and at most 100, not {self.effort}.")
        require(self.n_points is None or 32 <= self.n_points <= 50_000, "A mesh may have from 32 to 50,000 vertices.")
        require(self.intensities in (None, "absolute", "relative"), "Intensities are 'absolute' or 'relative'.")


def require_enough(n_cases: int) -> None:
    require(n_cases, "A prior needs at least one usable case whose shape may be stored, and there is none. Add cases.")


def learn_prior(
    cases: list[Corresponded], protocol: Protocol, settings: Settings, progress: Progress = silent
) -> Prior:
    """The shape models and, where enough cases have images, the boundary model and the detector."""
    rng = np.random.default_rng(settings.seed)
    subjects = {case.specimen.case.subject for case in cases}
    stored = [case for case in cases if not case.specimen.case.withhold]
    require_enough(len(stored))
    n_images = sum(case.specimen.image is not None for case in cases)
    progress("Learning the shapes", 0.0)
    atlas = learn_atlas(stored, rng)
    growth = Growth(n_copies=n_copies) if (n_copies := len(atlas.shapes) - len(stored)) else None
    if n_images < FEWEST_IMAGES:
        return Prior(protocol, ModelCard(len(cases), len(subjects), 0), atlas, growth=growth)
    n_updates = max(round(settings.effort * (100 + 90 * np.sqrt(min(n_images, 400)))), 10)
    window = window_of([case.specimen.image for case in cases if case.specimen.image], settings.intensities)
    # A worker learns the detector meanwhile, and cannot report on it. With one job it is learned here, afterwards.
    alone = effective_n_jobs(None) == 1
    share = 0.8 if alone and settings.detector else 1.0
    finding = part_of(progress, share, 1) if alone else silent
    calls = [delayed(learn_detector)(cases, atlas, window, settings.effort, rng.spawn(1)[0], finding)]
    with in_background(calls) if settings.detector else nullcontext([None]) as detectors:
        learning, paired = part_of(progress, 0.03, share), protocol.paired
        boundary = learn_boundary(
            cases, atlas, n_updates, rng, window=window, paired=paired, thorough=settings.thorough, progress=learning
        )
        (detector,) = detectors
    return Prior(protocol, ModelCard(len(cases), len(subjects), n_images), atlas, boundary, detector, growth=growth)
