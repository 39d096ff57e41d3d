"""The whole panel, and its ties to Slicer's event loop."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.io.prior_file import shipped_priors
from ShapePriorScene import actions
from ShapePriorScene.coordinates import Node, Scene
from ShapePriorScene.observers import Observers
from ShapePriorScene.session import Session
from ShapePriorScene.step import Step

from . import views
from .accepting import AcceptingSection
from .inputs import VOLUME_TYPES, InputsSection
from .landmarks import LandmarksSection
from .more import MoreSection
from .refining import RefiningSection
from .widgets import button, row


class Panel:
    """The session follows the scene for as long as Slicer runs; the widgets follow it only while they are in view."""

    def __init__(self, scene: Scene) -> None:
        self.widget = qt.QWidget()
        self._timer = qt.QTimer(self.widget)
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self.update)
        self._in_view = False
        self._last_source = next(iter(shipped_priors()), "")
        self._last_background: Node | None = None
        self._last_step = Step()
        self._last_fit: Fit | None = None
        self.fit_watchers: list[Callable[[], None]] = []
        self.session = session = Session(scene, self._timer.start)
        self._pointer = views.Pointer()
        self.inputs = InputsSection(session, self.refresh)
        self.landmarks = LandmarksSection(session, self.refresh, self._pointer)
        self.refining = RefiningSection(session, self.refresh, self._pointer)
        self.accepting = AcceptingSection(session, self.refresh)
        self.more = MoreSection(session, self.refresh)
        self._sections = self.inputs, self.landmarks, self.refining, self.accepting, self.more
        attempt = self.landmarks.attempt
        self.undo = button(_("Undo"), _("Take back the last change."), lambda: attempt(Session.undo), ["Ctrl+Z"])
        self.redo = button(_("Redo"), _("Do it again."), lambda: attempt(Session.redo), ["Ctrl+Y", "Ctrl+Shift+Z"])
        self.restart = button(_("Start over"), _("Clear all points."), lambda: attempt(actions.clear_all))
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for section in self._sections[:-1]:
            layout.addWidget(section.box)
        history = row(self.undo, self.redo, self.restart)
        history.setContentsMargins(6, 0, 4, 2)
        layout.addLayout(history)
        layout.addWidget(self.more.box)
        self._observers = Observers()

    def enter(self) -> None:
        self._in_view = True
        for kind in ("vtkMRMLInteractionNode", "vtkMRMLSelectionNode", "vtkMRMLSliceCompositeNode"):
            for index, node in enumerate(self.session.scene.GetNodesByClass(kind)):
                self._observers.watch(f"{kind} {index}", node, ["AnyEvent"], self._timer.start)
        self.update()

    def exit(self) -> None:
        self._in_view = False
        self._observers.close()
        self.session.stop_placing()
        self._pointer.hide()

    def close(self) -> None:
        self.exit()
        self.session.close()
        self._timer.stop()

    def update(self) -> None:
        """Take in what has changed in the scene."""
        self.session.catch_up()
        if self._in_view and not self.session.scene.IsBatchProcessing():
            self._choose_defaults()
        self.refresh()

    def refresh(self) -> None:
        if self.session.scene.IsBatchProcessing():
            return
        if self.session.settled.fit is not self._last_fit:
            self._last_fit = self.session.settled.fit
            for watcher in tuple(self.fit_watchers):
                watcher()
        if not self._in_view:
            return
        session, step = self.session, self.session.step
        for section in self._sections:
            section.refresh()
        self.undo.enabled, self.redo.enabled = session.can_undo, session.can_redo
        self.restart.enabled = bool(step.points.landmarks or step.points.skipped or len(step.points.corrections))
        self._point_out_next(step)
        self._last_source = step.source or self._last_source
        if step is not self._last_step:
            self._pointer.hide()
            self._bring_into_view(self._last_step, step)
        self._last_step = step

    def _point_out_next(self, step: Step) -> None:
        """Highlight the button that the usual flow presses next."""
        usual = self.inputs.demo, self.landmarks.place, self.refining.refine, self.accepting.accept
        finished = bool(step.fit and step.fit.finished)
        due = 0 if step.scan is None else 3 if finished else 1 if self.landmarks.place.enabled else 2
        for index, widget in enumerate(usual):
            widget.setDefault(index == due and widget.enabled)

    def _choose_defaults(self) -> None:
        """Until there is work to lose, segment the volume that is on show, with the anatomy last used."""
        session, background = self.session, views.background_volume()
        newly_shown, self._last_background = background is not self._last_background, background
        if session.waiting:
            return
        untouched = not session.can_undo and not session.can_redo
        if session.step.prior is None and (source := self._last_source):
            self._last_source = ""  # A file that has gone is reported once.
            self.inputs.open_prior(source)
        usable = background is not None and background.GetClassName() in VOLUME_TYPES
        if newly_shown and usable and not session.step.points.landmarks:
            self.inputs.attempt(actions.choose_volume, background)
        if untouched:
            session.forget_history()

    def _bring_into_view(self, before: Step, step: Step) -> None:
        """Frame a new outline in 3D. Landmarks that came all at once were not clicked here, so show them too."""
        if step.scan is None or step.fit is None or self.session.dragging:
            return
        all_new = not any(
            name in before.points.landmarks and (before.points.landmarks[name] == point).all()
            for name, point in step.points.landmarks.items()
        )
        if before.fit is None or all_new:
            world = step.scan.to_node(step.fit.mesh.points, None)
            views.frame_in_3d(world)
            if all_new:
                views.jump_to(world.mean(axis=0))
