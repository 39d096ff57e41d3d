"""Choosing and naming the structures of label maps that hold several."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorPanel.background import Background
from ShapePriorPanel.widgets import button, signals_blocked
from ShapePriorScene.following import Following
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.labels import LabelRow

from .cases import CasesSection
from .parts import BenchSection, fill, note, say, table
from .stage import Stage

_NAME = 2


class LabelsSection(BenchSection):
    def __init__(self, stage: Stage, on_change: Callable[[], None], cases: CasesSection) -> None:
        super().__init__(_("Several structures"), stage, on_change)
        self.list = button(_("List labels"), _("Read which structures the segmentations hold."), self.start)
        self.table = table([_("Label"), _("Cases"), _("Name of the part")], 5)
        self.table.setEditTriggers(qt.QAbstractItemView.DoubleClicked | qt.QAbstractItemView.AnyKeyPressed)
        self.table.connect("itemChanged(QTableWidgetItem*)", lambda item: self.attempt(self._edit, item.row()))
        self.background, self.hint = Background(lambda why: self.attempt(self._end, why)), note()
        self._cases, self._run, self._listed = cases, Following(), self.bench.pairing
        self._shown: tuple[LabelRow, ...] = ()
        self.add(self.list, self.background.widget, self.table, self.hint)
        self.box.collapsed = True

    def start(self) -> None:
        if self.background.run is None and not self._cases.take_form():
            self.list_labels()

    def list_labels(self) -> None:
        self.box.collapsed = False
        self.attempt(self._start)

    def refresh(self) -> None:
        super().refresh()
        bench, rows = self.bench, self.bench.step.labels
        self.list.enabled = bool(bench.pairing.cases) and bench.run is None and self.background.run is None
        self.table.visible, self.table.enabled = bool(rows), bench.run is None and not bench.step.source.label
        if rows != self._shown:
            self._shown = rows
            fill(self.table, [(row.label, str(row.n_cases), row.name) for row in rows])
            with signals_blocked(self.table):
                for index, row in enumerate(rows):
                    for item in (self.table.item(index, column) for column in range(_NAME)):
                        item.setFlags(item.flags() & ~qt.Qt.ItemIsEditable)
                    self.table.item(index, 0).setCheckState(qt.Qt.Checked if row.chosen else qt.Qt.Unchecked)
        hint = _("The ticked labels become the parts of one prior. Labels with the same name become one part.")
        say(self.hint, (_("Clear the Label field to train several.") if bench.step.source.label else hint) * bool(rows))

    def _start(self, bench: Bench) -> None:
        if self.background.run is None and Background.may_run("train"):
            self._run, self._listed = Following(), bench.pairing
            self.background.start(bench.step.source.listing_arguments(), self._run)

    def _end(self, bench: Bench, why: str) -> None:
        require(not why or self._listed != bench.pairing, why)
        for event in self._run.events:
            bench.take_labels(event, self._listed)

    def _edit(self, bench: Bench, index: int) -> None:
        first, name = (self.table.item(index, column) for column in (0, _NAME))
        bench.choose_label(index, first.checkState() == qt.Qt.Checked, name.text())
        self._shown = bench.step.labels
