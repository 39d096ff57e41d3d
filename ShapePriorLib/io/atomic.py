"""Writing a file so that a kill or a full disk leaves the earlier one whole."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ..errors import ShapePriorError, require
from .memory import OutOfMemory, memory_errors
from .paths import PathLike, quoted, require_unicode, suffix_of

Writer: TypeAlias = Callable[[Path], object]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A temporary path beside `path`, with its extension, that takes its place if the block ends without error.

    Missing folders are made. A symbolic link is written through, and an earlier file's permissions are kept.
    """
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".partial-{secrets.token_hex(6)}{suffix_of(path)}"
    require_replaceable(path)
    require_unicode(temporary)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Made here so that a folder that cannot be written is reported in the system's words, not a C++ library's.
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        with memory_errors("write", path):
            yield temporary
        with temporary.open("rb+", buffering=0) as file:
            # A writer that ran out of room and said nothing has left none for one more byte.
            size = file.seek(0, os.SEEK_END)
            file.write(b"\0")
            file.truncate(size)
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise ShapePriorError(
            f"Cannot write {quoted(path)}: {error.strerror or error}. Any earlier file of that name is unchanged."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_together(writers: Mapping[Path, Writer]) -> None:
    """Call each writer on a temporary path and, once all have succeeded, put the files in place, the last first."""
    with ExitStack() as stack:
        for path, write in writers.items():
            temporary = stack.enter_context(atomic_path(path))
            try:
                write(temporary)
            except ShapePriorError as error:
                raise ShapePriorError(str(error).replace(quoted(temporary), quoted(path))) from error


def require_replaceable(path: PathLike) -> None:
    """Refuse a path that names a folder, a device or a read-only file."""
    target = os.path.realpath(path)
    if os.path.exists(target):
        require(os.path.isfile(target), f"Cannot write {quoted(path)}: it is a folder or a device. Give a file name.")
        require(os.access(target, os.W_OK), f"Cannot write {quoted(path)}: it is read-only. Choose another name.")


def write_text(text: str, path: PathLike, encoding: str = "utf-8") -> None:
    """Write `text` atomically, with its line endings as they are."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode(encoding, errors="replace"))


@contextmanager
def reading_back() -> Iterator[None]:
    """Within `atomic_path`, around a check of what was written: ITK and VTK can pass over a full disk in silence."""
    try:
        yield
    except OutOfMemory:
        raise
    except (ShapePriorError, RuntimeError) as error:
        raise OSError("it was not written whole, so the disk may be full") from error
