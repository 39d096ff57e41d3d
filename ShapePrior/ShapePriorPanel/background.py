"""A `shapeprior` command that runs while the user goes on working, with its progress and a way to cancel it."""

import importlib
import time
from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorScene.following import Following, missing_requirements

from .process import Process
from .widgets import agrees, button, plain_label, row


class Background:
    """Calls `on_end` with the reason why the command failed, or with none if it ended well or was `cancelled`.

    `on_event` is given the name of each thing that the command reports, and "progress" about once a second.
    """

    def __init__(
        self, on_end: Callable[[str], object], on_event: Callable[[str], object] = lambda event: None, hint: str = ""
    ) -> None:
        self.run: Following | None = None
        self.cancelled = False
        self.bar, self.status = qt.QProgressBar(), plain_label()
        self.cancel = button(_("Cancel"), hint or _("Stop. Earlier results stay as they are."), self._cancel)
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(self.bar, self.cancel, stretch=self.bar))
        layout.addWidget(self.status)
        self.process = Process(self._read, self._end)
        # Without a graphics card each redraw of the window takes processor time from the command.
        self._redraw = qt.QTimer(self.widget)
        self._redraw.setSingleShot(True)
        self._redraw.connect("timeout()", self._tick)
        self._on_end, self._on_event = on_end, on_event
        self._after_install: list[str] | None = None
        self._show()

    @staticmethod
    def may_run(command: str) -> bool:
        """Whether Slicer has the packages that a command needs, or the user lets `start` install them."""
        missing = missing_requirements(command)
        question = _("This needs these Python packages: {names}.\n\nDownload them and install them into Slicer?")
        return not missing or agrees(question.format(names=", ".join(missing)), _("Install"))

    def start(self, arguments: list[str], run: Following | None = None) -> None:
        """Call it only after `may_run`."""
        missing = missing_requirements(arguments[0])
        self.run, self.cancelled, self._after_install = run or Following(), False, arguments if missing else None
        if missing:
            self.process.start("pip", ["install", "--no-input", "--disable-pip-version-check", *missing])
        else:
            self.process.start("ShapePriorLib", arguments)
        self._show()

    def _read(self, output: bytes) -> None:
        if self.run is not None:
            for event in self.run.read(output, time.monotonic()):
                if event != "progress":
                    self._on_event(event)
            if not self._redraw.active:
                self._redraw.start(1000)

    def _tick(self) -> None:
        self._show()
        if self.run is not None:
            self._on_event("progress")

    def _end(self, reason: str | None) -> None:
        arguments, self._after_install = self._after_install, None
        if arguments and reason is None:
            importlib.invalidate_caches()
            self.process.start("ShapePriorLib", arguments)
            return
        if arguments:
            reason = _("The packages could not be installed. Check the network. {why}").format(why=reason)
        self.run = None
        self._show()
        self._on_end("" if self.cancelled else reason or "")

    def _cancel(self) -> None:
        self.cancelled, self.cancel.enabled = True, False
        self.process.stop()

    def _show(self) -> None:
        run = self.run
        self.widget.setVisible(run is not None or self.cancelled)
        self.bar.visible = self.cancel.visible = run is not None
        # pip must not be stopped while it replaces files.
        self.cancel.enabled = self._after_install is None and not self.cancelled
        self.bar.maximum = 100 if run and run.stage else 0
        self.bar.value = round(100 * run.done) if run else 0
        if run is None:
            self.status.text = _("Cancelled.") if self.cancelled else ""
        else:
            self.status.text = _("Installing packages…") if self._after_install else _progress_text(run)


def _progress_text(run: Following) -> str:
    stage, seconds = run.stage or _("Starting"), run.seconds_left
    if seconds is None:
        return f"{stage}…"
    if seconds < 90:
        return _("{stage}. About {count} s left.").format(stage=stage, count=5 * int(seconds / 5 + 1))
    return _("{stage}. About {count} min left.").format(stage=stage, count=round(seconds / 60))
