"""Work that is done a little at a time, so that a window can stay alive in between."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Steps: TypeAlias = Generator[float, None, T]
"""Yields the share of the work that is finished, and returns the result."""


def spanning(steps: Steps[T], start: float, stop: float) -> Steps[T]:
    """The steps of a sub-job that spans `start` to `stop` of the whole."""
    while True:
        try:
            done = next(steps)
        except StopIteration as end:
            return end.value
        yield start + done * (stop - start)


def finish(steps: Steps[T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
