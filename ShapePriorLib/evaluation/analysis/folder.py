"""An analysis's folder. A new analysis moves the one before it aside, whole, and replaces nobody else's file."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from filelock import FileLock

from ...errors import ShapePriorError, require
from ...io.outputs import check_output
from ...io.paths import PathLike, quoted, safe_file_name
from ..batch_inputs import digest_of
from .exports import file_names, writers
from .record import RECORD, load_analysis
from .result import Analysis

ARCHIVE, WORK = "earlier-analyses", ".analysis"


def check_folder(folder: PathLike, cases: Sequence[str], inputs: Sequence[PathLike | None] = ()) -> None:
    """Refuse a folder in which an analysis of these cases cannot be written, or would displace a file of the user's."""
    folder = Path(folder)
    earlier, sources = _earlier(folder)[1], {os.path.realpath(path) for path in inputs if path is not None}
    for name in [*file_names(cases), *earlier]:
        path = folder / name
        check_output(path, [path] if os.path.realpath(path) in sources else [])
        require(
            name in earlier or not os.path.lexists(path),
            f"{quoted(path)} is not from an earlier analysis, so it is kept. Move it away, or choose another folder.",
        )
    check_output(folder / ARCHIVE / RECORD, [])


def save_analysis(analysis: Analysis, folder: PathLike, inputs: Sequence[PathLike | None] = ()) -> None:
    """Write every file of the analysis. Another that is writing to the folder is waited for."""
    folder, cases = Path(folder), [member.name for member in analysis.members]
    drafts, files = folder / WORK / "drafts", writers(analysis)
    check_output(folder / WORK / RECORD, [])
    drafts.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(drafts.parent / "lock"):
        shutil.rmtree(drafts, ignore_errors=True)
        try:
            drafts.mkdir()
            for name, write in files.items():
                write(drafts / name)
            check_folder(folder, cases, inputs)
            _make_way(folder, drafts)
            # The record says which files are the analysis's, so it comes first and leaves last.
            for name in files:
                _move(drafts / name, folder / name)
        except OSError as error:
            raise ShapePriorError(
                f"Cannot write to {quoted(folder)}: {error.strerror or error}. Close its files, and check the disk."
            ) from error
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def earlier_analyses(folder: PathLike) -> list[Path]:
    """The folders of the analyses that later ones moved aside."""
    return sorted(path.parent for path in Path(folder).glob(f"{ARCHIVE}/*/{RECORD}"))


def _earlier(folder: Path) -> tuple[str, list[str]]:
    """What the analysis in the folder tested, and those of its files that are there."""
    if not (folder / RECORD).is_file():
        return "", []
    analysis = load_analysis(folder)
    names = file_names([member.name for member in analysis.members])
    return analysis.comparison.by, [name for name in names if os.path.lexists(folder / name)]


def _make_way(folder: Path, drafts: Path) -> None:
    """Move the earlier analysis aside, edits and all, unless the new one is the same to the byte."""
    by, names = _earlier(folder)
    if all(_are_same(folder / name, drafts / name) for name in names):
        return
    # The name depends on the analysis alone, so a move that was cut short is finished by the next run.
    stem = f"{safe_file_name(by)}-{digest_of(folder / RECORD)[:8]}"
    for number in count(1):
        archive = folder / ARCHIVE / (stem if number == 1 else f"{stem}-{number}")
        if all(not os.path.lexists(archive / name) or _are_same(folder / name, archive / name) for name in names):
            break
    for name in reversed(names):
        _move(folder / name, archive / name)


def _are_same(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)
