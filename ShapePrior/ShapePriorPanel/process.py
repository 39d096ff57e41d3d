"""Slicer's own Python in a process of its own, so that the window stays alive."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

import ShapePriorLib
from ShapePriorScene.following import reason_in

_SOME_NOT_DONE = 3


class Process:
    """Calls `on_output` with what it prints, then `on_end` once, with None or with the reason why it failed."""

    def __init__(self, on_output: Callable[[bytes], None], on_end: Callable[[str | None], object]) -> None:
        self._on_output, self._on_end = on_output, on_end
        self._is_batch = False
        self._process = qt.QProcess()
        # `python -m` looks for the library here.
        self._process.setWorkingDirectory(str(Path(ShapePriorLib.__file__).parents[1]))
        self._process.connect("readyReadStandardOutput()", self._read)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._finished)
        self._process.connect("errorOccurred(QProcess::ProcessError)", self._failed)
        self._killer = qt.QTimer()
        self._killer.setSingleShot(True)
        self._killer.connect("timeout()", self._process.kill)

    @property
    def id(self) -> int:
        """0 while nothing runs."""
        return int(self._process.processId())

    def start(self, module: str, arguments: list[str]) -> None:
        self._is_batch = arguments[0] == "batch"
        self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", ["-X", "utf8", "-m", module, *arguments])

    def stop(self) -> None:
        """This may end only Slicer's launcher. The command notices that nobody reads its reports, and ends too."""
        self._process.terminate()
        self._killer.start(1000)

    def close(self) -> None:
        self._process.blockSignals(True)
        self._process.terminate()
        if not self._process.waitForFinished(1000):
            self._process.kill()

    def _read(self) -> None:
        self._on_output(bytes(self._process.readAllStandardOutput().data()))

    def _finished(self, code: int, status: int) -> None:
        self._killer.stop()
        self._read()
        errors = bytes(self._process.readAllStandardError().data()).decode(errors="replace")
        if errors.strip():
            logging.info(errors)
        if status != qt.QProcess.NormalExit:
            self._on_end(_("The process was ended from outside, perhaps for lack of memory."))
        else:
            self._on_end(
                reason_in(errors) or _("The process failed without a message.") if not self._ended_well(code) else None
            )

    def _ended_well(self, code: int) -> bool:
        """A batch in which some cases failed has still run to its end."""
        return code == 0 or (code == _SOME_NOT_DONE and self._is_batch)

    def _failed(self, error: int) -> None:
        if error == qt.QProcess.FailedToStart:
            self._on_end(_("PythonSlicer could not be started: {why}").format(why=self._process.errorString()))
