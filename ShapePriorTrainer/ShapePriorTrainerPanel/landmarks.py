"""The third section: the landmarks that users of the prior will be asked for."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorPanel.widgets import button, combo_box, row
from ShapePriorScene import points
from ShapePriorScene.observers import Observers
from ShapePriorTrainerScene.bench import Bench

from .parts import BenchSection, fill, note, say, table
from .stage import Stage

_MARKUPS = slicer.vtkMRMLMarkupsNode
_EVENTS = _MARKUPS.PointPositionDefinedEvent, _MARKUPS.PointRemovedEvent, _MARKUPS.PointModifiedEvent
_SCENE_EVENTS = slicer.vtkMRMLScene.NodeRemovedEvent, slicer.vtkMRMLScene.EndBatchProcessEvent


class LandmarksSection(BenchSection):
    def __init__(self, stage: Stage, on_change: Callable[[], None], on_stale: Callable[[], None]) -> None:
        super().__init__(_("3. Landmarks"), stage, on_change)
        self.kind = combo_box(lambda index: self.attempt(self._choose, index == 1))
        self.kind.addItems(["", _("My own, placed on the mean shape")])
        self.place = button(_("Place"), _("Click each landmark on the mean shape."), self._toggle, latch=True)
        self.show = button(
            _("Show"), _("Show the mean shape. Drag a point to move it."), lambda: self.attempt(self._show)
        )
        self.remove = button(_("Remove"), _("Remove the selected landmark."), lambda: self.attempt(self._remove))
        self.table = table([_("Name"), _("How to find it")], 6)
        self.table.setEditTriggers(qt.QAbstractItemView.DoubleClicked | qt.QAbstractItemView.AnyKeyPressed)
        self.table.connect("itemChanged(QTableWidgetItem*)", lambda item: self.attempt(self._describe, item))
        self.table.connect("itemSelectionChanged()", on_stale)
        self.hint = note()
        self.observers = Observers()
        self.observers.watch("scene", stage.bench.gallery.scene, _SCENE_EVENTS, on_stale)
        self._on_stale = on_stale
        self._rows: list[tuple[str, str]] = []
        self.add(self.kind, row(self.place, self.show, self.remove), self.table, self.hint)

    def refresh(self) -> None:
        super().refresh()
        bench, node = self.bench, self.bench.points.find()
        self.kind.enabled = not bench.step.parts
        own, has_mean = bench.step.own_landmarks and not bench.step.parts, bench.review is not None
        self.observers.watch("points", node, _EVENTS, self._on_stale)
        mouse = bench.gallery.scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        self.observers.watch("mouse", mouse, ["AnyEvent"], self._on_stale)
        from_files = bench.has_landmark_files and not bench.step.parts
        self.kind.setItemText(0, _("The cases' landmark files") if from_files else _("Extreme points"))
        self.kind.currentIndex = int(own)
        for widget in self.place, self.show, self.remove, self.table:
            widget.visible = own
        self.place.enabled = self.show.enabled = has_mean
        self.place.checked = points.is_placing(node)
        self.remove.enabled = bool(self.table.selectedItems())
        if (rows := bench.points.rows()) != self._rows:
            self._rows = rows
            fill(self.table, rows)
        advice = _("Place about six, spread over the organ. Double-click a cell to name or describe one.")
        say(self.hint, "" if not own else advice if has_mean else _("Press Check cases to get the mean shape."))

    def _choose(self, bench: Bench, own: bool) -> None:
        bench.change(own_landmarks=own)
        if own and bench.review is not None:
            self.stage.show_mean()
        else:
            bench.points.hide()

    def _show(self, bench: Bench) -> None:
        self.stage.show_mean()

    def _toggle(self) -> None:
        if self.place.checked:
            self.stage.show_mean()
            points.start_placing(self.bench.points.find())
        else:
            points.stop_placing(self.bench.points.find())
        self._on_stale()

    def _remove(self, bench: Bench) -> None:
        bench.points.remove(self.table.currentRow())

    def _describe(self, bench: Bench, item: Any) -> None:
        name, description = (self.table.item(item.row(), column).text() for column in range(2))
        self._rows[item.row()] = name, description
        bench.points.describe(item.row(), name, description)
        self.table.resizeColumnToContents(0)
