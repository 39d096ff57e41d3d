"""VTK observers that can be replaced and removed together."""

from collections.abc import Callable, Iterable
from typing import Any


class Observers:
    """Each subject is watched in a named role; watching another subject in that role lets the first one go."""

    def __init__(self) -> None:
        self._watched: dict[str, tuple[Any, list[int]]] = {}

    def watch(self, role: str, subject: Any, events: Iterable[int | str], callback: Callable[[], None]) -> None:
        earlier, tags = self._watched.get(role, (None, []))
        if earlier is subject:
            return
        for tag in tags:
            earlier.RemoveObserver(tag)
        tags = [subject.AddObserver(event, lambda *_: callback()) for event in events] if subject is not None else []
        self._watched[role] = subject, tags

    def close(self) -> None:
        for subject, tags in self._watched.values():
            for tag in tags:
                subject.RemoveObserver(tag)
        self._watched.clear()
