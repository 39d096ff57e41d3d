"""The list of a prior's parts: each one's size and verdict, which is in hand, and which are absent."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import qt
from slicer.i18n import tr as _

from ShapePriorScene import actions, results
from ShapePriorScene.group_step import GroupStep
from ShapePriorScene.session import Session

from . import views
from .section import Section
from .widgets import set_tooltip, set_visible, signals_blocked, two_column_list

_MOST_ROWS = 14


class PartsSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(None, session, on_change)
        self.list = two_column_list()
        self.list.columnCount = 3
        self.list.header().setSectionResizeMode(2, qt.QHeaderView.ResizeToContents)
        set_tooltip(self.list, _("Select the part to correct. Untick one that the patient does not have."))
        self.list.connect("itemSelectionChanged()", self._select)
        self.list.connect("itemChanged(QTreeWidgetItem*,int)", self._tick)
        self._shown: tuple[Any, ...] = ()
        self.layout.setContentsMargins(0, 0, 0, 0)
        self.add(self.list)

    def refresh(self) -> None:
        super().refresh()
        session, step = self.session, self.session.step
        set_visible(self.box, isinstance(step, GroupStep) and step.group is not None)
        self.list.enabled = session.job is None
        if not (isinstance(step, GroupStep) and step.group and step.scan) or session.dragging:
            return
        parts = step.group_prior.parts
        with signals_blocked(self.list):
            while self.list.topLevelItemCount > len(parts):
                self.list.takeTopLevelItem(0)
            shown = step.group, step.scan.placement()
            for index, part in enumerate(parts):
                item = self.list.topLevelItem(index) or qt.QTreeWidgetItem(self.list)
                item.setCheckState(0, qt.Qt.Checked if part.name in step.group.parts else qt.Qt.Unchecked)
                if shown != self._shown:
                    _describe(item, step, index)
                if part.name == step.part:
                    self.list.setCurrentItem(item)
        self._shown = shown
        self.list.setFixedHeight(min(len(parts), _MOST_ROWS) * max(self.list.sizeHintForRow(0), 0) + 6)

    def _name_of(self, item: Any) -> str:
        step = self.session.step
        assert isinstance(step, GroupStep)
        return step.group_prior.part_names[self.list.indexOfTopLevelItem(item)]

    def _select(self) -> None:
        for item in self.list.selectedItems():
            if item.checkState(0) == qt.Qt.Checked and not self.attempt(actions.choose_part, self._name_of(item)):
                step = self.session.step
                assert step.scan
                views.jump_to(step.scan.to_node(step.in_hand.mesh.points, None).mean(axis=0))

    def _tick(self, item: Any, _column: int) -> None:
        self.attempt(actions.mark_part, self._name_of(item), item.checkState(0) == qt.Qt.Checked)


def _describe(item: Any, step: GroupStep, index: int) -> None:
    assert step.group
    about, swatch = step.group_prior.parts[index], qt.QPixmap(12, 12)
    swatch.fill(qt.QColor(*about.colour))
    part, flagged = step.group.parts.get(about.name), False
    if part is None:
        size, state = "", _("absent")
        why = _("Absent: {why}.").format(why=step.group.absent[about.name])
    else:
        verdict, flagged = part.verdict, bool(part.verdict.reasons)
        size = str(results.size_of(replace(step, part=about.name).showing(step.group)))
        state = _("not supported") if flagged else _("supported") if verdict.supported else _("not checked")
        why = " ".join(verdict.reasons) or verdict.unchecked
    item.setIcon(0, qt.QIcon(swatch))
    for column, text in enumerate((about.segment_name, size, state)):
        item.setText(column, text)
    item.setToolTip(2, why)
    item.setForeground(2, qt.QBrush(qt.QColor(225, 60, 50)) if flagged else qt.QBrush())
