"""The landmarks that a cohort's files have in common."""

from collections import Counter
from collections.abc import Sequence

from ...errors import ShapePriorError
from ...fitting.naming import are_numbered, simplified, words_in
from ...io.cohort import Case
from ...io.landmarks import read_landmarks


def common_names(cases: Sequence[Case]) -> tuple[str, ...]:
    """The names that most of the readable files share, as first spelled, if need be without the specimens' own."""
    files = []
    for case in cases:
        try:
            files += [list(read_landmarks(case.landmarks))] if case.landmarks else []
        except ShapePriorError:
            continue  # Reported when the case is opened.
    names = _shared(files)
    return names if len(names) >= 3 else _shared([_without_specimen(labels) for labels in files])


def _shared(files: list[list[str]]) -> tuple[str, ...]:
    counts = Counter(simplified(name) for names in files for name in names)
    spelled = {simplified(name): name for names in files[::-1] for name in names}
    return tuple(spelled[key] for key, count in counts.items() if 2 * count > len(files))


def _without_specimen(labels: list[str]) -> list[str]:
    """The labels without the words that all begin or end with. Slicer numbers points after their list's name."""
    if len(labels) < 2 or are_numbered(labels):
        return [f"F-{number}" for number in range(1, len(labels) + 1)]
    words = [words_in(label) for label in labels]
    for end in (0, -1):
        while all(len(own) > 1 for own in words) and len({own[end].casefold() for own in words}) == 1:
            for own in words:
                own.pop(end)
    return ["_".join(own) for own in words]
