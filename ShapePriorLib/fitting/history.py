"""Undo and redo."""

from typing import Generic, TypeVar

T = TypeVar("T")


class History(Generic[T]):
    """A line of immutable states, of which the last `limit` are kept."""

    def __init__(self, first: T | None = None, limit: int = 200) -> None:
        self._done: list[T] = [] if first is None else [first]
        self._undone: list[T] = []
        self._limit = limit

    @property
    def current(self) -> T | None:
        return self._done[-1] if self._done else None

    @property
    def can_undo(self) -> bool:
        return len(self._done) > 1

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def push(self, state: T) -> None:
        self._done, self._undone = [*self._done, state][-self._limit :], []

    def amend(self, state: T) -> None:
        """Put a state in the current one's place."""
        self._done[-1:] = [state]

    def undo(self) -> T | None:
        if self.can_undo:
            self._undone.append(self._done.pop())
        return self.current

    def redo(self) -> T | None:
        if self.can_redo:
            self._done.append(self._undone.pop())
        return self.current
