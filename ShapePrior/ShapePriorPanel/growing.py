"""Teaching the user's own prior an accepted segment."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorLib.io.paths import safe_file_name
from ShapePriorLib.io.prior_file import SUFFIX, load_prior, shipped_priors
from ShapePriorScene import growing
from ShapePriorScene.accepted import Accepted
from ShapePriorScene.group_step import GroupStep
from ShapePriorScene.session import Session

from .accepted import AcceptedSection
from .background import Background
from .section import Section
from .widgets import button, plain_label, row, set_visible

_MOST_SHOWN = 8


class GrowingSection(Section):
    """A prior that has grown is opened as soon as no outline is in hand, which it would otherwise replace."""

    def __init__(
        self, session: Session, on_change: Callable[[], None], accepted: AcceptedSection, use: Callable[[str], object]
    ) -> None:
        super().__init__(None, session, on_change)
        self.add_case = button(
            _("Add to my prior"),
            _("Learn the selected segment and its scan, so that the next case is easier."),
            lambda: self.attempt(self._add),
        )
        self.take_back = button(
            _("Take back"), _("Remove the case that was added last."), lambda: self.attempt(self._take_back)
        )
        self.history, self.background = plain_label(), Background(lambda why: self.attempt(self._end, why))
        self._accepted, self._use = accepted, use
        self._folder: TemporaryDirectory[str] | None = None
        self._output = ""
        self._segment: Accepted | None = None
        self._added: dict[str, Accepted] = {}
        self._waiting: tuple[str, str] | None = None
        self._began_with = ""
        self.add(row(self.add_case, self.take_back, stretch=self.add_case), self.background.widget, self.history)

    def refresh(self) -> None:
        super().refresh()
        step, idle = self.session.step, self.background.run is None
        if self._waiting and not (step.is_begun or self.session.job):
            qt.QTimer.singleShot(0, self._open_grown)
        growth = step.prior.growth if step.prior else None
        set_visible(self.add_case, self._accepted.selected is not None and not isinstance(step, GroupStep))
        self.add_case.enabled = idle and step.prior is not None
        set_visible(self.take_back, bool(growth and growth.earlier))
        self.take_back.enabled = idle and not self._waiting
        recent = ", ".join(f"{dice:.2f}" for dice in (growth.predictions if growth else ())[-_MOST_SHOWN:])
        self.history.text = _("Dice on each added case, before it was learned: {figures}").format(figures=recent)
        set_visible(self.history, bool(recent))

    def close(self) -> None:
        self.background.process.close()
        self._drop_files()

    def ask_file(self, name: str) -> str:
        start = str(Path(slicer.app.defaultScenePath).absolute() / f"{safe_file_name(f'my {name}')}{SUFFIX}")
        title, kind = _("Name a new prior, or choose one of yours to add to"), _("Shape prior") + f" (*{SUFFIX})"
        return str(
            qt.QFileDialog.getSaveFileName(self.box, title, start, kind, "", qt.QFileDialog.DontConfirmOverwrite)
        )

    def _add(self, session: Session) -> None:
        step, segment = session.step, self._accepted.selected
        assert segment and step.scan
        output = self._waiting[1] if self._waiting and self._waiting[0] == step.source else step.source
        if output in shipped_priors():
            if not (chosen := self.ask_file(growing.organ_of(segment)[0])):
                return
            output = os.path.abspath(chosen if chosen.lower().endswith(SUFFIX) else chosen + SUFFIX)
        source = output if os.path.exists(output) else step.source
        if Background.may_run("add"):
            self._folder = TemporaryDirectory(ignore_cleanup_errors=True)
            folder = Path(self._folder.name)
            self._start(
                growing.adding_arguments(segment, step.scan, source, load_prior(source), output, folder), output
            )
            self._segment = segment

    def _take_back(self, session: Session) -> None:
        if Background.may_run("add"):
            source = session.step.source
            self._start(["add", source, "--take-back", f"--output={source}"], source)

    def _start(self, arguments: list[str], output: str) -> None:
        self._output, self._segment, self._began_with = output, None, self.session.step.source
        self.background.start(arguments)

    def _end(self, session: Session, why: str) -> None:
        self._drop_files()
        require(not why, why.partition(".nrrd'. ")[2] or why)
        if os.path.exists(self._output):
            self._waiting = self._began_with, self._output
        if self.background.cancelled:
            return
        if earlier := self._segment or self._added.pop(self._output, None):
            growing.mark_learned(earlier, self._output, self._segment is not None)
        if self._segment:
            self._added[self._output] = self._segment

    def _open_grown(self) -> None:
        step = self.session.step
        if self._waiting and not (step.is_begun or self.session.job):
            (began_with, path), self._waiting = self._waiting, None
            if step.source in (began_with, path):
                self._use(path)

    def _drop_files(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()
