"""How long jobs report on themselves."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Progress: TypeAlias = Callable[[str, float], None]
"""Called with what is being done, and the share of the whole job that is finished."""


def silent(stage: str, done: float) -> None:
    """The `Progress` that reports nothing."""


def part_of(progress: Progress, start: float, stop: float, prefix: str = "") -> Progress:
    """The `Progress` of a sub-job that spans `start` to `stop` of the whole."""
    return lambda stage, done: progress(prefix + stage, start + done * (stop - start))


def counted(items: Iterable[T], total: int, stage: str, progress: Progress) -> Iterator[T]:
    progress(stage, 0.0)
    for number, item in enumerate(items, 1):
        yield item
        progress(stage, number / total)
