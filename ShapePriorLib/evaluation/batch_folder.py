"""A batch's folder belongs to one cohort and one organ, and to one run at a time."""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ..errors import ShapePriorError, require
from ..geometry.arrays import length, radius
from ..io.cohort import Case
from ..io.landmarks import read_landmarks
from ..io.paths import listed, quoted
from .batch_case import Job, points_file
from .batch_edits import lies_on, measure
from .batch_inputs import Inputs, places_of, scan_digest
from .batch_ledger import RECORDS, Ledger, file_stem


class BusyError(ShapePriorError):
    """Another run holds the folder."""


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Hold the folder, and yield an empty one for drafts. The system lifts the lock however the process ends."""
    drafts = folder / RECORDS / "drafts"
    drafts.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(drafts.parent / ".lock").acquire(blocking=False)
    except Timeout:
        raise BusyError(
            f"Another batch is writing to {quoted(folder)}. Wait for it to end, or choose another folder."
        ) from None
    with lock:
        shutil.rmtree(drafts, ignore_errors=True)
        try:
            (own := drafts / secrets.token_hex(4)).mkdir(parents=True)
            yield own
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def require_same_study(cases: Sequence[Case], job: Job) -> None:
    """A cohort may gain, lose and mend cases, but more of the finished ones that it names must be its own than not."""
    if not (held := {ledger.stem: ledger for ledger in Ledger.all_in(job.folder)}):
        return
    remedy = "Choose another folder, so that they are not replaced."
    organs = {ledger.inputs.organ for ledger in held.values()} - {"", job.organ}
    require(not organs, f"{quoted(job.folder)} holds the results for another organ, {listed(organs)}. {remedy}")
    named = [(case, held[stem]) for case in cases if (stem := file_stem(case.name)) in held]
    n_own = 0
    for case, ledger in named:
        n_own += not (_is_another(case, ledger.inputs, job) if ledger.inputs.scan else _lies_apart(case, ledger, job))
        if 2 * n_own > len(named):
            return
    raise ShapePriorError(
        f"{quoted(job.folder)} holds the results of another cohort, or of the other side: "
        f"{listed(ledger.inputs.name or stem for stem, ledger in held.items())}. {remedy}"
    )


def _is_another(case: Case, earlier: Inputs, job: Job) -> bool:
    """Whether a case shares only its name with an earlier one. A file that cannot be read is no evidence."""
    if {case.side, earlier.side} == {"left", "right"}:
        return True

    def is_elsewhere(path: Path, places: list[str]) -> bool:
        return bool(places) and set(places).isdisjoint(places_of(path, job.folder))

    with suppress(ShapePriorError, OSError):
        image = case.file("image")
        if is_elsewhere(image, earlier.scan_places) and scan_digest(image) != earlier.scan:
            return True
        if (points := points_file(case, job.options)) and is_elsewhere(points, earlier.clicks_places):
            before, now = (np.array(list(clicks.values())) for clicks in (earlier.clicks, read_landmarks(points)))
            return bool(now.size and length(now.mean(axis=0) - before.mean(axis=0)) > radius(before))
    return False


def _lies_apart(case: Case, ledger: Ledger, job: Job) -> bool:
    """`_is_another` for a folder written by version 0.1, where only the result tells of the inputs."""
    with suppress(ShapePriorError, OSError):
        if not lies_on(result := job.folder / ledger.results()[0], case.file("image")):
            return True
        if points := points_file(case, job.options):
            now = np.array(list(read_landmarks(points).values()))
            return bool(now.size and length(now.mean(axis=0) - measure(result).moments[1:]) > 1.5 * radius(now))
    return False
