"""Everything that is regenerated, the most important first."""

from collections.abc import Callable
from pathlib import Path

from doc_tables import write_table

from . import accuracy, brains, own_priors, papers, robustness, starts, tubes
from .measuring import ROOT, Measurer

_RESULTS, _EXPERIMENTS = ROOT / "docs" / "results.md", ROOT / "docs" / "experiments.md"

# A part with a page yields the table of its name. The others write files of their own.
PARTS: dict[str, tuple[Path | None, Callable]] = {
    "folds": (None, accuracy.folds),
    "cross-validated": (_RESULTS, accuracy.cross_validated),
    "other-sites": (_RESULTS, accuracy.other_sites),
    "robot": (_RESULTS, robustness.robot),
    "one-click": (_RESULTS, starts.one_click),
    "headline": (ROOT / "README.md", accuracy.headline),
    "cards": (None, accuracy.cards),
    "no-click": (_RESULTS, starts.no_click),
    "subcortical": (_RESULTS, brains.subcortical),
    "damage": (_RESULTS, robustness.damage),
    "verdict": (_RESULTS, robustness.verdict),
    "masks": (_RESULTS, robustness.masks),
    "atrophy": (_RESULTS, robustness.atrophy),
    "faulty-clicks": (_RESULTS, starts.faulty_clicks),
    "small-cohort": (_RESULTS, own_priors.small_cohort),
    "added-cases": (_RESULTS, own_priors.added_cases),
    "tubes": (_RESULTS, tubes.tubes),
    "wrong-landmarks": (None, papers.plot("wrong-landmarks", "lung_right", "lung_left")),
    "start": (_EXPERIMENTS, papers.start),
    "reconstruction": (_EXPERIMENTS, papers.reconstruction),
    "landmarks": (None, papers.plot("landmarks")),
    "cases": (None, papers.plot("cases")),
    "forest": (None, papers.plot("forest", "synthetic-outflow-tract")),
}


def regenerate(part: str, measurer: Measurer) -> None:
    page, measure = PARTS[part]
    if page is None:
        measure(measurer)
        return
    rows = []
    for row in measure(measurer):
        print(*row, sep=" | ", flush=True)
        rows.append(row)
    if not measurer.trial:
        write_table(page, part, rows[0], rows[1:])
