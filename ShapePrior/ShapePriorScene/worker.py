"""Long computations on another thread, so that no single step of the library can freeze the window.

Slicer's main thread keeps Python's lock even while it is idle. The other thread therefore runs while the main one waits
for it, which it does for a few milliseconds in each turn of the event loop.
"""

import gc
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ShapePriorLib.steps import Steps


class Worker:
    """Runs one step at a time. The steps must not touch the scene or Qt."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "ShapePrior")
        # Held here so that the nodes which abandoned steps refer to are never freed on the other thread.
        self._running: tuple[Steps[Any], Future[float]] | None = None

    def advance(self, steps: Steps[Any], seconds: float | None = None) -> float | None:
        """Like `next`, but goes on for this long, and gives None if no step has ended by then.

        The end of the steps is then left to the next call, so that the wait and the use of the result do not add up.
        """
        done, deadline = None, time.monotonic() + (seconds or 0)
        while True:
            self._running = running, future = self._running or (steps, self._thread.submit(_run, steps, deadline))
            had_ended = future.done()
            if not wait([future], None if seconds is None else max(deadline - time.monotonic(), 0)).done:
                return done
            if running is steps and seconds is not None and future.exception() and not had_ended:
                return done
            self._running = None
            if running is steps:
                done = future.result()
                if time.monotonic() >= deadline:
                    return done

    def close(self) -> None:
        self._thread.shutdown()
        self._running = None


def _run(steps: Steps[Any], deadline: float) -> float:
    """A collection on this thread would destroy Qt's and VTK's unused objects, which only the main one may."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        while True:
            done = next(steps)
            if time.monotonic() >= deadline:
                return done
    finally:
        if was_enabled:
            gc.enable()
