"""The fourth section: the accepted segments, and the ways on from them."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.fitting.size import Size
from ShapePriorLib.io.paths import MESH_SUFFIXES
from ShapePriorScene import results, starting
from ShapePriorScene.accepted import Accepted, accepted_on
from ShapePriorScene.coordinates import Node
from ShapePriorScene.nodes import SEGMENTATION
from ShapePriorScene.observers import Observers
from ShapePriorScene.segments import reference_volume
from ShapePriorScene.session import Session

from .section import Section
from .widgets import button, node_selector, row, set_visible, signals_blocked, two_column_list

_SEGMENTATION = slicer.vtkSegmentation
_EVENTS = _SEGMENTATION.SourceRepresentationModified, _SEGMENTATION.SegmentModified, _SEGMENTATION.SegmentRemoved
_MOST_ROWS = 5


class AcceptedSection(Section):
    """`state` changes whenever a listed segment or the selection does."""

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(_("4. Accepted"), session, on_change)
        self.segments: list[Accepted] = []
        self.state: tuple[Any, ...] = ()
        self.observers = Observers()
        self._selected_id = ""
        self._sizes: dict[Accepted, tuple[Any, Size]] = {}
        self.list = two_column_list()
        self.list.connect("itemSelectionChanged()", self._select)
        self.open = button(_("Open"), _("Go on with the selected segment's points and outline."), self._open)
        self.list.connect("itemDoubleClicked(QTreeWidgetItem*,int)", lambda *_: self.open.click())
        self.edit = button(_("Segment Editor"), _("Open the selected segment in Segment Editor."), self._edit)
        self.export = button(_("Export mesh…"), _("Save the outline, or else the selected segment's."), self._browse)
        self.segmentation = node_selector(
            session.scene, ["vtkMRMLSegmentationNode"], _("A new segmentation"), self._choose_segmentation
        )
        target = row(qt.QLabel(_("Accept into:")), self.segmentation, stretch=self.segmentation)
        self.add(self.list, row(self.open, self.edit, self.export), target)

    @property
    def selected(self) -> Accepted | None:
        """The one that was last chosen or accepted, or else the last in the list."""
        return next(
            iter([one for one in self.segments if one.segment_id == self._selected_id] or self.segments[-1:]), None
        )

    def select(self, segment_id: str) -> None:
        self._selected_id = segment_id

    def size_of(self, segment: Accepted) -> Size:
        return self._sizes[segment][1]

    def export_to(self, path: str) -> str:
        """Write the outline, or that of the selected segment. Returns the reason, if that fails."""
        return self.attempt(lambda session: results.export_mesh(results.step_to_export(session, self.selected), path))

    def refresh(self) -> None:
        super().refresh()
        session, step = self.session, self.session.step
        listed = {one: one for one in self.segments}
        self.segments = accepted_on(step.scan)
        for index, (one, _earlier) in enumerate(zip_longest(self.segments, listed)):
            self.observers.watch(str(index), one.node if one else None, _EVENTS, self._on_change)
        placement = step.scan.placement() if step.scan else ()
        versions = [(one.version(), placement) for one in self.segments]
        if (state := (versions, self._selected_id)) != self.state:
            self.state = state
            self._measure(versions)
            self._fill_list()
        else:
            self.segments = [listed[one] for one in self.segments]  # These have read their records.
        self.segmentation.setCurrentNode(session.nodes.target(step))
        self.segmentation.enabled = results.replaced_segment(session) is None
        self.open.enabled = self.edit.enabled = bool(self.segments)
        self.export.enabled = bool(step.fit or self.segments) and session.job is None

    def _measure(self, versions: list[Any]) -> None:
        known, self._sizes = self._sizes, {}
        for one, version in zip(self.segments, versions, strict=True):
            assert self.session.step.scan
            unchanged = one in known and known[one][0] == version
            self._sizes[one] = known[one] if unchanged else (version, one.size(self.session.step.scan))

    def _fill_list(self) -> None:
        with signals_blocked(self.list):
            while self.list.topLevelItemCount > len(self.segments):
                self.list.takeTopLevelItem(0)
            for index, one in enumerate(self.segments):
                item, swatch = self.list.topLevelItem(index) or qt.QTreeWidgetItem(self.list), qt.QPixmap(12, 12)
                swatch.fill(qt.QColor.fromRgbF(*one.segment.GetColor()))
                item.setIcon(0, qt.QIcon(swatch))
                item.setText(0, one.segment.GetName())
                size = self.size_of(one)
                whole = str(replace(size, partial=False))
                item.setText(1, _("{size}, partial").format(size=whole) if size.partial else whole)
                if one is self.selected:
                    self.list.setCurrentItem(item)
        set_visible(self.list, bool(self.segments))
        self.list.setFixedHeight(min(len(self.segments), _MOST_ROWS) * max(self.list.sizeHintForRow(0), 0) + 6)

    def _select(self) -> None:
        if selected := self.list.selectedItems():
            segment_id = self.segments[self.list.indexOfTopLevelItem(selected[0])].segment_id
            self.attempt(lambda session: self.select(segment_id))

    def _open(self) -> None:
        self.attempt(starting.open_segment, self.selected)

    def _choose_segmentation(self, node: Node | None) -> None:
        self.attempt(lambda session: session.nodes.remember(SEGMENTATION, node))

    def _browse(self) -> None:
        step, segment = self.session.step, self.selected
        assert step.scan
        stem = re.sub(r"[^\w-]+", "_", step.segment_name if step.fit else segment.given_name if segment else "")
        flat = step.scan.volume.dimension == 2
        suffixes = [suffix for suffix in MESH_SUFFIXES if not (flat and suffix in (".stl", ".ply"))]
        dialog = qt.QFileDialog(self.box, _("Export the mesh"), slicer.app.defaultScenePath)
        dialog.acceptMode = qt.QFileDialog.AcceptSave
        dialog.setNameFilters([f"{suffix[1:].upper()} (*{suffix})" for suffix in suffixes])
        # The dialog adds the extension itself, so that its warning about replacing a file is about the right one.
        dialog.defaultSuffix = suffixes[0]
        dialog.connect("filterSelected(QString)", lambda text: dialog.setDefaultSuffix(Path(text[:-1]).suffix))
        dialog.selectFile(stem)
        if dialog.exec_():
            self.export_to(dialog.selectedFiles()[0])
        dialog.deleteLater()

    def _edit(self) -> None:
        segment, scan = self.selected, self.session.step.scan
        assert segment and scan
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segment.node)
        editor.setSourceVolumeNode(reference_volume(segment.node) or scan.node)
        editor.setCurrentSegmentID(segment.segment_id)
