"""What the panel's sections have in common."""

from collections.abc import Callable
from typing import Any

import ctk
import qt

from ShapePriorLib.errors import ShapePriorError
from ShapePriorScene.session import Session

from .widgets import ERROR, Notice


class Section:
    """A collapsible group of widgets. An error shows in the section whose button caused it, until the work moves on."""

    def __init__(self, title: str | None, session: Session, on_change: Callable[[], None]) -> None:
        self.session = session
        self.box = qt.QWidget() if title is None else ctk.ctkCollapsibleButton()
        if title is not None:
            self.box.text = title
        self.layout = qt.QVBoxLayout(self.box)
        self.layout.setContentsMargins(6, 4, 4, 4)
        self.layout.setSpacing(4)
        self.error = Notice()
        self._failed_step: object = None
        self._on_change = on_change

    def add(self, *parts: Any) -> None:
        """Lay out the section's widgets and rows from top to bottom, with the error below them."""
        for part in (*parts, self.error.label):
            (self.layout.addLayout if part.inherits("QLayout") else self.layout.addWidget)(part)

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> str:
        """Call `action(session, *arguments)` and bring the panel up to date. Returns the error's message, if any."""
        message = ""
        try:
            action(self.session, *arguments)
        except ShapePriorError as error:
            message = str(error)
        finally:
            self.show_error(message)
        return message

    def show_error(self, message: str) -> None:
        """Show an error, or none, and bring the panel up to date."""
        self._failed_step = self.session.step
        self.error.show(message, ERROR)
        self._on_change()
        if message:
            qt.QTimer.singleShot(0, self._scroll_to_error)

    def refresh(self) -> None:
        if self.session.step is not self._failed_step:
            self._failed_step = None
            self.error.show("")

    def _scroll_to_error(self) -> None:
        area = self.box.parent()
        while area is not None and not area.inherits("QScrollArea"):
            area = area.parent()
        if area is not None and self.error.label.visible:
            area.ensureWidgetVisible(self.error.label)
