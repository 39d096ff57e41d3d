"""The Segment Editor effect: the module's own controls, lent to the editor and aimed at its selected segment.

Slicer loads this file as a module with its folder's name, so that folder cannot be a package.
"""

from pathlib import Path
from typing import Any

import qt
import slicer
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect
from slicer.i18n import tr as _

_FILE = Path(__file__)


class ShapePriorEffect(AbstractScriptedSegmentEditorEffect):
    def __init__(self, effect: Any) -> None:
        effect.name, effect.title = "ShapePrior", _("ShapePrior")
        super().__init__(effect)
        self._panel: Any = None

    def clone(self) -> Any:
        import qSlicerSegmentationsEditorEffectsPythonQt as effects

        clone = effects.qSlicerSegmentEditorScriptedEffect(None)
        clone.setPythonSource(_FILE.as_posix())
        return clone

    def icon(self) -> Any:
        return qt.QIcon(str(_FILE.parents[1] / "Resources" / "Icons" / "ShapePrior.png"))

    def helpText(self) -> str:
        return _(
            "<html>Outline an organ from a few clicks, or repair the selected segment.<br>"
            "Accept puts the outline into the selected segment, as far as the masking settings allow.</html>"
        )

    def createCursor(self, widget: Any) -> Any:
        return slicer.util.mainWindow().cursor

    def setupOptionsFrame(self) -> None:
        self._frame = qt.QWidget()
        qt.QVBoxLayout(self._frame).setContentsMargins(0, 0, 0, 0)
        self.scriptedEffect.addOptionsWidget(self._frame)

    def activate(self) -> None:
        self._panel = slicer.util.getModuleWidget("ShapePrior").panel
        self._panel.lend(self._frame.layout())
        self.updateGUIFromMRML()

    def deactivate(self) -> None:
        if self._panel:
            self._panel.take_back()
            self._panel = None

    def cleanup(self) -> None:
        self.deactivate()

    def updateGUIFromMRML(self) -> None:
        if self._panel and (editor := self.scriptedEffect.parameterSetNode()):
            self._panel.aim(editor, self.scriptedEffect.saveStateForUndo)

    def sourceVolumeNodeChanged(self) -> None:
        self.updateGUIFromMRML()

    def interactionNodeModified(self, interaction_node: Any) -> None:
        """Placing landmarks does not end this effect, as it does the others."""
