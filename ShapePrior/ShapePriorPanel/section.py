"""What the panel's sections have in common."""

from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer

from ShapePriorLib.errors import ShapePriorError
from ShapePriorScene.session import Session

from .widgets import ERROR, Notice


class Section:
    """A collapsible group of widgets. An error shows in the section whose button caused it, until the work moves on."""

    def __init__(self, title: str, session: Session, on_change: Callable[[], None]) -> None:
        self.session = session
        self.box = ctk.ctkCollapsibleButton()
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
            self._failed_step = self.session.step
            self.error.show(message, ERROR)
            self._on_change()
        if message:
            qt.QTimer.singleShot(0, self._scroll_to_error)
        return message

    def refresh(self) -> None:
        if self.session.step is not self._failed_step:
            self._failed_step = None
            self.error.show("")

    def _scroll_to_error(self) -> None:
        if slicer.util.mainWindow() and self.error.label.visible:
            self.box.collapsed = False
            module_panel = slicer.util.findChild(slicer.util.mainWindow(), "ModulePanel")
            module_panel.findChild("QScrollArea").ensureWidgetVisible(self.error.label)


class JobBar:
    """The progress of a section's job, with Cancel. It takes the place of the section's buttons while the job runs."""

    def __init__(self, section: Section, buttons: Any, cancel: Any) -> None:
        self.job: object = None
        self._session = section.session
        self._bar = qt.QProgressBar()
        self.widget = qt.QStackedWidget()
        self.widget.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Fixed)
        running = qt.QHBoxLayout()
        running.addWidget(self._bar, 1)
        running.addWidget(cancel)
        for layout in (buttons, running):
            page = qt.QWidget()
            layout.setContentsMargins(0, 0, 0, 0)
            page.setLayout(layout)
            self.widget.addWidget(page)
        self._section = section
        self._timer = qt.QTimer(self.widget)
        self._timer.connect("timeout()", self._tick)

    def start(self, action: Callable[..., Any], *arguments: Any) -> None:
        """Start a job, and do one slice of it in each turn of the event loop, so that Slicer stays responsive."""
        if not self._section.attempt(action, *arguments):
            self.job = self._session.job
            self._timer.start(1)
            self.refresh()

    def refresh(self) -> None:
        running = self.job is not None and self.job is self._session.job
        self.widget.currentIndex = int(running)
        progress = self._session.progress
        self._bar.maximum = 0 if running and progress is None else 100
        self._bar.value = round(100 * (progress or 0))

    def _tick(self) -> None:
        if self.job is self._session.job:
            self._section.attempt(Session.advance)
        if self.job is not self._session.job:
            self.job = None
            self._timer.stop()
