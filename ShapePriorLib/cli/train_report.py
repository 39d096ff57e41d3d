"""What `shapeprior train` says while it runs: to a person, or to another program."""

import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from ..io.pairing import Pairing
from ..io.paths import listed, quoted
from ..parts.prior import GroupPrior
from ..prior import Prior
from ..progress import Progress
from ..training.review import TABLE_FILE, USED, Review
from .columns import aligned
from .progress import emit, progress_bar

_MOST_ROWS = 40
_FILE_COLUMNS = ("segmentation", "image", "landmarks")


@dataclass(frozen=True)
class TextReport:
    work: Path

    def pairing(self, pairing: Pairing) -> None:
        cases = pairing.cases
        columns = [column for column in _FILE_COLUMNS if any(getattr(case, column) for case in cases)]
        files = {case.name: [getattr(case, column) for column in columns] for case in cases}
        # Of a long list, the cases that lack a file are the ones to see.
        shown = set(sorted(files, key=lambda name: all(files[name]))[:_MOST_ROWS])
        rows = [[name, *(path.name if path else "-" for path in files[name])] for name in files if name in shown]
        lines = aligned([["case", *columns], *rows])
        if len(cases) > len(rows):
            lines.append(f"and {len(cases) - len(rows)} more")
        if pairing.unmatched:
            lines.append(f"These belong to no segmentation: {listed(path.name for path in pairing.unmatched)}.")
        n_subjects, n_images = len({case.subject for case in cases}), sum(bool(case.image) for case in cases)
        _say(*lines, f"{len(cases)} cases from {n_subjects} subjects, {n_images} with images.", "")

    def progress(self) -> AbstractContextManager[Progress]:
        return progress_bar()

    def review(self, review: Review, part: str = "") -> None:
        lines = [f"{part}: " * bool(part) + review.summary(), *review.remarks]
        for case in review.cases:
            if case.needs_a_look and case.status == USED:
                figures = f"outlier score {case.outlier_score:.1f}, slip {case.slip:.2f}, {case.n_folded} folded"
                lines.append(f"Look at {quoted(case.name)}: {'; '.join([figures, *case.notes])}")
            elif case.needs_a_look:
                lines.append(f"{case.status.capitalize()} {quoted(case.name)}: {' '.join(case.notes[:1])}")
        if count := sum(bool(case.notes) and not case.needs_a_look for case in review.cases):
            lines.append(f"{count} of the other cases {'has' if count == 1 else 'have'} notes.")
        _say(*lines, f"The quality table is {quoted(self.work / TABLE_FILE)}.", "")

    def result(self, prior: Prior | GroupPrior, path: str) -> None:
        accuracy = aligned([[f"  {label}", f"{value:.3f}"] for label, value in prior.card.accuracy.items()])
        is_group = isinstance(prior, GroupPrior)
        names = ", ".join(prior.part_names if isinstance(prior, GroupPrior) else prior.protocol.landmark_names)
        _say(
            f"Saved {quoted(path)}, with the {'parts' if is_group else 'landmarks'} {names}.",
            prior.card.validation,
            *accuracy,
        )


@dataclass(frozen=True)
class JsonReport:
    """Each line is an object whose `event` is `cases`, `progress`, `reviewed` or `saved`."""

    work: Path

    def pairing(self, pairing: Pairing) -> None:
        emit("cases", count=len(pairing.cases), unmatched=[str(path) for path in pairing.unmatched])

    def progress(self) -> AbstractContextManager[Progress]:
        return progress_bar(as_json=True)

    def review(self, review: Review, part: str = "") -> None:
        details = {"summary": review.summary(), "remarks": review.remarks, "table": str(self.work / TABLE_FILE)}
        emit("reviewed", **details, **({"part": part} if part else {}))

    def result(self, prior: Prior | GroupPrior, path: str) -> None:
        emit("saved", path=path, validation=prior.card.validation, accuracy=prior.card.accuracy)


def _say(*lines: str) -> None:
    from tqdm import tqdm

    tqdm.write("\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines))
    sys.stdout.flush()
