"""The fourth section: the size, the segment and the mesh file."""

import re
from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.io.paths import MESH_SUFFIXES
from ShapePriorScene import results
from ShapePriorScene.coordinates import Node
from ShapePriorScene.nodes import SEGMENTATION
from ShapePriorScene.segments import reference_volume
from ShapePriorScene.session import Session
from ShapePriorScene.step import Step

from .section import Section
from .widgets import button, node_selector, plain_label, row


class AcceptingSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(_("4. Accept"), session, on_change)
        self._accepted: Step | None = None
        self._segment_id = ""
        self._measured: tuple[object, ...] = ()
        self.size = plain_label(bold=True)
        self.segmentation = node_selector(
            session.scene, ["vtkMRMLSegmentationNode"], _("A new segmentation"), self._choose_segmentation
        )
        self.accept = button(
            _("Accept"),
            _("Add the outline as a segment, and get ready for the next organ."),
            lambda: self.attempt(self._accept),
            ["Ctrl+Return"],
        )
        self.export = button(_("Export mesh…"), _("Save the outline as a mesh file."), self._browse)
        self.edit = button(_("Segment Editor"), _("Open the accepted segment in Segment Editor."), self._edit)
        target = row(qt.QLabel(_("Into:")), self.segmentation, stretch=self.segmentation)
        self.add(self.size, target, row(self.accept, self.export, self.edit))

    def export_to(self, path: str) -> str:
        """Write the outline, or the one just accepted. Returns the reason, if that fails."""
        return self.attempt(lambda session: results.export_mesh(self._result or session.step, path))

    def refresh(self) -> None:
        super().refresh()
        session, step = self.session, self.session.step
        target = session.nodes.find(SEGMENTATION)
        if step.points.landmarks or target is None or not target.GetSegmentation().GetSegment(self._segment_id):
            self._accepted = None
        self.segmentation.setCurrentNode(target)
        self.accept.enabled = step.fit is not None and session.job is None
        self.export.enabled = self._result is not None and session.job is None
        self.edit.enabled = target is not None
        # An organ that the scan cuts off is measured by counting voxels: too slow for each move of the mouse.
        if session.job is None and not session.dragging and self._measured != (step, self._accepted):
            self._measured = step, self._accepted
            self.size.text = self._size_line()

    @property
    def _result(self) -> Step | None:
        return self.session.step if self.session.step.fit else self._accepted

    def _size_line(self) -> str:
        step = self._result
        if step is None or step.fit is None:
            return _("No outline yet.")
        name = _("Side unclear") if step.fit.side_doubtful else step.fit.segment_name
        line = _("Accepted. {name}: {size}") if step is self._accepted else _("{name}: {size}")
        return line.format(name=name, size=results.size_of(step))

    def _choose_segmentation(self, node: Node | None) -> None:
        self.attempt(lambda session: session.nodes.remember(SEGMENTATION, node))

    def _accept(self, session: Session) -> None:
        step = session.step
        self._segment_id = results.accept(session)[1]
        self._accepted = step

    def _browse(self) -> None:
        assert self._result and self._result.fit
        stem = re.sub(r"[^\w-]+", "_", self._result.fit.segment_name)
        flat = self._result.fit.mesh.dimension == 2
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
        target = self.session.nodes.find(SEGMENTATION)
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(target)
        editor.setSourceVolumeNode(reference_volume(target))
        if self._accepted:
            editor.setCurrentSegmentID(self._segment_id)
