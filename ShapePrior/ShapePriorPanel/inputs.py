"""The first section: the volume and the anatomy."""

from collections.abc import Callable
from pathlib import PureWindowsPath

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.io.prior_file import shipped_priors
from ShapePriorScene import actions
from ShapePriorScene.coordinates import Node
from ShapePriorScene.guidance import show_in_ct_window
from ShapePriorScene.session import Session

from . import views
from .anatomies import AnatomyList
from .recent import opened_priors, remember_prior
from .section import Section
from .widgets import Notice, button, node_selector, plain_label, row, set_visible
from .wording import card_line

VOLUME_TYPES = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")


class InputsSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(_("1. Scan and anatomy"), session, on_change)
        self.volume = node_selector(session.scene, VOLUME_TYPES, _("Load a scan, or try the demo"), self._choose_volume)
        self.demo = button(_("Demo"), _("Load the ICBM152 T1 brain that comes with the extension."), self._load_demo)
        self._anatomies = AnatomyList(self.open_prior)
        self.anatomy = self._anatomies.box
        self.open = button(_("Open…"), _("Open a .shapeprior file. You can also drop one on Slicer."), self._browse)
        for path, name in opened_priors().items():
            self._anatomies.add_file(path, name)
        self.volume_is_given = False
        self.card = plain_label()
        self.notice = Notice()
        self.locate = button(_("Locate the prior…"), _("Find the file that this scene was made with."), self._browse)
        form = qt.QFormLayout()
        form.addRow(_("Volume:"), row(self.volume, self.demo, stretch=self.volume))
        form.addRow(_("Anatomy:"), row(self.anatomy, self.open, stretch=self.anatomy))
        self.add(form, self.card, self.notice.label, self.locate)

    def open_prior(self, source: str, must_resume: bool = False) -> str:
        """Choose a prior by name or path. Returns the reason, if it cannot be opened."""
        problem, step = self.attempt(actions.choose_prior, source, must_resume), self.session.step
        if not problem and step.prior:
            show_in_ct_window(step)
            if step.source not in shipped_priors(with_groups=True):
                remember_prior(step.source, step.prior.protocol.name)
        return problem

    def use_volume(self, node: Node | None) -> None:
        """Choose a volume. A window that the user or the file has set stays."""
        display = node.GetDisplayNode() if node else None
        if not self.attempt(actions.choose_volume, node) and display and display.GetAutoWindowLevel():
            show_in_ct_window(self.session.step)

    def refresh(self) -> None:
        super().refresh()
        step, waiting = self.session.step, self.session.waiting
        self.volume.setCurrentNode(step.scan.node if step.scan else None)
        if step.prior:
            self._anatomies.add_file(step.source, step.prior.protocol.name)
        self._anatomies.select(step.source if step.prior else None)
        self.card.text = card_line(step.whole_prior) if step.whole_prior else ""
        set_visible(self.card, step.prior is not None)
        self.volume.enabled = waiting is None and not self.volume_is_given
        self.demo.enabled = not self.volume_is_given
        set_visible(self.locate, waiting is not None)
        self.notice.show(self._what_to_say())

    def _what_to_say(self) -> str:
        session, scan = self.session, self.session.step.scan
        if session.waiting:
            # The scene may come from any system, and Windows paths know both kinds of slash.
            return _(
                "This scene was made with the prior '{file}', which is not on this computer. "
                "Your points and outline are kept. Locate the file to go on."
            ).format(file=PureWindowsPath(session.waiting.source).name)
        if scan and views.background_volume() and not views.is_shown(scan.node):
            return _("The views show another volume than '{name}', which is the one being segmented.").format(
                name=scan.node.GetName()
            )
        if scan and not session.notice and abs(scan.magnification - 1) > 1e-3:
            return _(
                "Sizes here use the radiograph's calibrated Pixel Spacing. Slicer's own rulers use the detector's, "
                "and read {factor:.2f} times as long."
            ).format(factor=scan.magnification)
        return session.notice

    def _choose_volume(self, node: Node | None) -> None:
        if node is not None:
            views.show_volume(node, fit=not self.session.step.is_begun)
        self.use_volume(node)

    def _browse(self) -> None:
        path = qt.QFileDialog.getOpenFileName(self.box, _("Open a prior"), "", _("Shape prior") + " (*.shapeprior)")
        if path:
            self.open_prior(path, must_resume=self.session.waiting is not None)

    def _load_demo(self) -> None:
        from ShapePriorLib.demo import DEMO_IMAGE, DEMO_PRIOR, demo_landmarks  # Brings SimpleITK, slow to import.

        loaded = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        node = next((node for node in loaded if node.GetAttribute("ShapePrior.Demo")), None)
        if node is None:
            node = slicer.util.loadVolume(str(DEMO_IMAGE), {"name": "Demo brain", "singleFile": True})
            node.SetAttribute("ShapePrior.Demo", "true")
            # Slicer's own window, made wide by the background, leaves grey and white matter nearly alike.
            brightest = node.GetImageData().GetScalarRange()[1]
            node.GetDisplayNode().AutoWindowLevelOff()
            node.GetDisplayNode().SetWindowLevelMinMax(0.35 * brightest, brightest)
        self.open_prior(DEMO_PRIOR)
        if self.session.step.points.landmarks:
            self.attempt(actions.clear_all)
        self._choose_volume(node)
        views.zoom_to(np.mean(list(demo_landmarks("left").values()), axis=0), height_mm=110)
