"""The worklist, docked beside the views, so that a case is corrected with all of the ShapePrior module's tools."""

import time
from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.errors import ShapePriorError, require
from ShapePriorLib.evaluation.batch_review import ACCEPTED, REJECTED
from ShapePriorLib.evaluation.batch_table import NOT_REACHED, Outcome
from ShapePriorLib.evaluation.worklist import Worklist
from ShapePriorLib.io.cohort import Case
from ShapePriorPanel.widgets import ERROR, GOOD, PLAIN, Notice, agrees, button, row, signals_blocked
from ShapePriorScene.following import missing_requirements
from ShapePriorTrainerScene.case_view import window_around
from ShapePriorTrainerScene.reviewing import Reviewing

from .parts import fill, table
from .stage import show_scan


class WorklistDock:
    """`entries` are the cases as listed, and `states` what is said of each."""

    def __init__(self, folder: Path, on_change: Callable[[], None]) -> None:
        self.worklist, self._on_change = Worklist(folder), on_change
        self.reviewing: Reviewing | None = None
        self.entries: list[Outcome] = []
        self.states: list[str] = []
        self._rows: list[list[str]] = []
        self._deaf_until = 0.0
        self.table = table([_("Case"), _("Quality"), _("State")], 6)
        self.table.maximumHeight = 100_000
        self.table.horizontalHeader().setDefaultSectionSize(60)
        self.table.horizontalHeaderItem(1).setToolTip(_("The Dice that the fit expects of itself."))
        self.table.connect("cellClicked(int,int)", lambda at, column: self._attempt(self._open, self.entries[at].case))
        self.accept = button(
            _("Accept (G)"), _("Keep the outline as it is now, and go on."), self._press(self._accept), ["G"]
        )
        self.reject = button(_("Reject (X)"), _("Leave the case out, and go on."), self._press(self._reject), ["X"])
        self.later = button(_("Later (L)"), _("Go on without deciding."), self._press(self._go_on), ["L"])
        self.notice, page = Notice(), qt.QWidget()
        layout = qt.QVBoxLayout(page)
        layout.addLayout(row(self.accept, self.reject, self.later))
        layout.addWidget(self.table, 1)
        layout.addWidget(self.notice.label)
        self.widget = qt.QDockWidget(_("ShapePrior worklist"), slicer.util.mainWindow())
        self.widget.objectName = "ShapePriorWorklist"
        self.widget.setWidget(page)
        slicer.util.mainWindow().addDockWidget(qt.Qt.RightDockWidgetArea, self.widget)
        self.widget.hide()
        for shortcut in page.findChildren("QShortcut"):
            shortcut.autoRepeat = False

    @property
    def case(self) -> Case | None:
        return self.reviewing.case if self.reviewing else None

    def begin(self) -> None:
        require(not missing_requirements("batch"), _("Reviewing needs the packages that Run installs. Press it once."))
        self.widget.show()
        if self.reviewing and self.reviewing.is_open and self.reviewing.has_changes:
            self._attempt(self._show)
        else:
            self._attempt(self._go_on, True)

    def close(self) -> None:
        if not (slicer.util.mainWindow() and self.widget):
            return  # Slicer is closing.
        if self.reviewing and not self.reviewing.has_changes:
            self.reviewing.close()
        slicer.util.mainWindow().removeDockWidget(self.widget)
        self.widget.deleteLater()

    def refresh(self) -> None:
        self.entries = self.worklist.entries()
        self.states = [_state(one) for one in self.entries]
        qualities = ("–" if (value := one.facts.get("quality")) is None else f"{value:.3f}" for one in self.entries)
        rows = [[one.case.name, *texts] for one, *texts in zip(self.entries, qualities, self.states, strict=True)]
        if rows != self._rows:
            self._rows = rows
            fill(self.table, rows)
        names = [one.case.name for one in self.entries]
        with signals_blocked(self.table):
            self.table.clearSelection()
            if self.case and self.case.name in names:
                self.table.selectRow(names.index(self.case.name))
        self.accept.enabled = self.reject.enabled = self.case is not None

    def _press(self, action: Callable[[], None]) -> Callable[[], None]:
        """A second press before the views have drawn the next case would decide on it unseen."""

        def press() -> None:
            if time.monotonic() >= self._deaf_until:
                self._attempt(action)
                slicer.util.forceRenderAllViews()
            self._deaf_until = time.monotonic() + max(slicer.app.doubleClickInterval / 1000, 0.6)

        return press

    def _attempt(self, action: Callable[..., None], *arguments: object) -> None:
        try:
            action(*arguments)
        except ShapePriorError as error:
            self.notice.show(str(error), ERROR)
        self.refresh()
        self._on_change()

    def _accept(self) -> None:
        assert self.reviewing
        self.reviewing.accept()
        self._go_on(decided=True)

    def _reject(self) -> None:
        assert self.case
        self.worklist.reject(self.case)
        self._go_on(decided=True)

    def _go_on(self, from_the_top: bool = False, decided: bool = False) -> None:
        """Open the next case in the list that waits for a decision."""
        names = [one.case.name for one in self.entries]
        at = names.index(self.case.name) + 1 if self.case and self.case.name in names and not from_the_top else 0
        waiting = {one.case.name: one.case for one in self.worklist.entries() if _is_due(one)}
        if decided and self.reviewing:
            self.reviewing.close()
        if following := [waiting[name] for name in [*names[at:], *waiting] if name in waiting]:
            self._open(following[0])
        else:
            self.notice.show(_("Every finished case is reviewed, and the table is up to date."), GOOD)

    def _open(self, case: Case) -> None:
        slicer.util.selectModule("ShapePrior")
        panel = slicer.util.getModuleWidget("ShapePrior").panel
        self.reviewing = reviewing = self.reviewing or Reviewing(self.worklist, panel.session)
        question = _("The outline in hand has changes that are not accepted. Discard them?")
        if reviewing.has_changes and not agrees(question, _("Discard")):
            return
        try:
            reviewing.open(case)
        except ShapePriorError:
            # It can still be rejected.
            reviewing.close()
            reviewing.case = case
            raise
        self._show()

    def _show(self) -> None:
        slicer.util.selectModule("ShapePrior")
        reviewing, panel = self.reviewing, slicer.util.getModuleWidget("ShapePrior").panel
        assert reviewing and reviewing.case
        step, case = panel.session.step, reviewing.case
        extent = step.fit.mesh.points if step.fit else None
        show_scan(reviewing.image, reviewing.mask, extent, window_around(step.scan.volume, extent))
        panel.update()
        error = next(one.error for one in self.worklist.outcomes() if one.case.name == case.name)
        edited = _("The shaded mask was edited. It is what you accept, unless you change the outline.")
        self.notice.show(edited if reviewing.mask else error, PLAIN)


def _is_due(one: Outcome) -> bool:
    return not one.decision and one.error != NOT_REACHED


def _state(one: Outcome) -> str:
    if one.decision == ACCEPTED:
        return _("corrected") if one.facts["edited"] == "yes" else _("accepted")
    if one.decision == REJECTED:
        return _("rejected")
    if one.error:
        return _("not segmented yet") if one.error == NOT_REACHED else _("failed")
    return _("doubtful") if one.doubtful else _("to review")
