"""Registers the module with Slicer. The ShapePrior module, which loads first, makes the library importable."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from ShapePriorTrainerPanel import layouts


class ShapePriorTrainer(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ShapePrior Trainer")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["ShapePrior", "Plots", "Tables", "Volumes"]
        parent.contributors = ["The ShapePrior project"]
        parent.helpText = _(
            "<p>Trains a prior on your own segmentations, and shows what a prior has learned.</p>"
            "<ol><li>Choose the folders, and read the list of paired files.</li>"
            "<li>Press <b>Check cases</b>. Click a row to see a case, and untick it to leave it out.</li>"
            "<li>Keep the extreme points as landmarks, or place your own on the mean shape.</li>"
            "<li>Press <b>Train</b>.</li></ol>"
            "<p>The <b>Inspect</b> tab shows the shape model, how each method sees the current fit, and where "
            "groups differ. The <b>Study</b> tab segments a cohort, and opens its cases for review.</p>"
        )
        parent.acknowledgementText = _("Part of the ShapePrior extension. Research software, not a medical device.")
        slicer.app.connect("startupCompleted()", layouts.guard)


class ShapePriorTrainerWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from ShapePriorTrainerPanel.panel import Panel

        super().setup()
        self.panel = Panel(slicer.mrmlScene)
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()


class ShapePriorTrainerTest(ScriptedLoadableModuleTest):
    """Trains, inspects and runs a study with real clicks. It closes the scene, and asks before it installs."""

    def test_trainer_module(self) -> None:
        from ShapePriorSelfTest.runner import run_all
        from ShapePriorTrainerSelfTest import CASES

        run_all(cases=CASES)
