"""A job's progress in the terminal."""

import _thread
import json
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ..progress import Progress

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
_REPEAT_SECONDS = 0.25


def progress_bar(as_json: bool = False) -> AbstractContextManager[Progress]:
    """For a person or, `as_json`, for a program that reads one object from each line."""
    return _json_progress() if as_json else _bar()


@contextmanager
def _bar() -> Iterator[Progress]:
    """A `Progress` that draws one bar on standard error, if that is a terminal, and clears it at the end."""
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format=_LAYOUT, disable=None, leave=False, smoothing=0, miniters=0) as bar:

        def show(stage: str, done: float) -> None:
            is_new = stage != getattr(bar, "desc", stage)
            bar.set_description_str(stage, refresh=is_new)
            bar.update(min(done, 1.0) - bar.n)

        yield show


@contextmanager
def _json_progress() -> Iterator[Progress]:
    """Also repeats itself, so that the run ends soon after its reader does."""
    last, finished = ("Starting", 0.0), threading.Event()

    def show(stage: str, done: float) -> None:
        nonlocal last
        is_new, last = stage != last[0], (stage, round(float(done), 4))
        if is_new:
            emit("progress", stage=stage, done=last[1])

    def repeat() -> None:
        try:
            while not finished.wait(_REPEAT_SECONDS):
                emit("progress", stage=last[0], done=last[1])
        except OSError:
            _thread.interrupt_main()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield show
    finally:
        finished.set()


def emit(event: str, **details: object) -> None:
    print(json.dumps({"event": event, **details}) + "\n", end="", flush=True)  # One write, as two threads report.
