"""Registers the module with Slicer. All else is imported when it is first used, so that Slicer starts no slower."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)
from vtkmodules.vtkCommonCore import vtkCommand

# Installed, the library lies beside this file. In a checkout it is one folder up, where Slicer does not look.
_CHECKOUT = Path(__file__).resolve().parents[1]
if (_CHECKOUT / "ShapePriorLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))


class ShapePrior(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ShapePrior")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Colors", "Markups", "Models", "Segmentations", "Terminologies"]
        parent.contributors = ["The ShapePrior project"]
        parent.helpText = _(
            "<p>Segments an organ from a few clicks, with a model of its shape.</p>"
            "<ol><li>Choose the volume and the anatomy.</li>"
            "<li>Press <b>Find</b>, <b>Click inside</b> the organ, or <b>Place points</b> as the panel describes.</li>"
            "<li>Where the outline is wrong, mark the true <b>Edge</b>, <b>Drag</b> it, or click "
            "<b>Inside</b> or <b>Outside</b>.</li>"
            "<li>Press <b>Accept</b> to get a segment.</li></ol>"
            "<p>Each button's tooltip gives its key. This is research software, not a medical device.</p>"
        )
        parent.acknowledgementText = _(
            "Implements ShapeForest (Grbić, Swee and Ionasec) and Sparse Shape Composition "
            "(Zhang, Zhan, Dewan, Huang, Metaxas and Zhou). "
            "The credit and licence of each prior's training data are under More in the panel."
        )
        slicer.app.connect("startupCompleted()", _register_effect)


def _register_effect() -> None:
    import qSlicerSegmentationsEditorEffectsPythonQt as effects

    effect = effects.qSlicerSegmentEditorScriptedEffect(None)
    effect.setPythonSource((Path(__file__).parent / "ShapePriorEditor" / "ShapePriorEffect.py").as_posix())
    effect.self().register()


class ShapePriorWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from ShapePriorPanel.panel import Panel

        super().setup()
        self.panel = Panel(slicer.mrmlScene)
        self.layout.addWidget(self.panel.widget, 1)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()

    def current_fit(self) -> Any:
        """The library's `Fit` as of the last finished action, or None. Of several parts, that of the one in hand."""
        return self.panel.session.settled.fit

    def fit_to_world(self, points: Any) -> Any:
        """Where `(n, 3)` RAS points of the current fit are seen, once the volume's transforms are applied."""
        scan = self.panel.session.settled.scan
        return scan.to_node(points, None) if scan else points

    def watch_fit(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Call back whenever `current_fit` changes, whichever module is in view. Returns a function that ends this."""
        self.panel.fit_watchers.append(callback)
        return lambda: self.panel.fit_watchers.remove(callback)


class ShapePriorFileReader:
    """Opens a `.shapeprior` file that is dropped on Slicer or chosen in Add Data."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def description(self) -> str:
        return _("Shape prior")

    def fileType(self) -> str:
        return "ShapePriorFile"

    def extensions(self) -> list[str]:
        return [_("Shape prior") + " (*.shapeprior)"]

    def canLoadFileConfidence(self, path: str) -> float:
        return 0.9 if path.lower().endswith(".shapeprior") else 0.0

    def load(self, properties: dict[str, Any]) -> bool:
        if slicer.util.mainWindow():
            slicer.util.selectModule("ShapePrior")
        problem = slicer.util.getModuleWidget("ShapePrior").panel.inputs.open_prior(properties["fileName"])
        if problem:
            self.parent.userMessages().AddMessage(vtkCommand.ErrorEvent, problem)
        self.parent.loadedNodes = []
        return not problem


class ShapePriorTest(ScriptedLoadableModuleTest):
    """Drives the panel with real clicks, offline. It closes the scene."""

    def test_clinician_module(self) -> None:
        from ShapePriorSelfTest.runner import run_all

        run_all()
