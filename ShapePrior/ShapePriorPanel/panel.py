"""The whole panel, and its ties to Slicer's event loop."""

import gc
from collections.abc import Callable
from typing import Any

import numpy as np
import qt

from ShapePriorLib.errors import ShapePriorError, SideInDoubt
from ShapePriorLib.fitting.fit import Fit
from ShapePriorScene.accepted import Accepted
from ShapePriorScene.coordinates import Node, Scene
from ShapePriorScene.group_step import GroupStep
from ShapePriorScene.masking import Masking
from ShapePriorScene.observers import Observers
from ShapePriorScene.points import is_mouse_free
from ShapePriorScene.session import Session
from ShapePriorScene.step import Step

from . import views
from .accepted import AcceptedSection
from .accepting import AcceptingBar
from .correcting import CorrectingSection
from .growing import GrowingSection
from .inputs import VOLUME_TYPES, InputsSection
from .landmarks import LandmarksSection
from .more import MoreSection
from .recent import FIRST_PRIOR
from .widgets import finish_layout, scrolling

# How long a turn of the event loop waits for the worker, and how long the user must rest before Accept is prepared.
_TURN_S, _REST_MS = 0.02, 150
# After so long, a turn begins on no further model.
_DRAWING_S = 0.01


class Panel:
    """The session follows the scene for as long as Slicer runs; the widgets follow it only while they are in view."""

    def __init__(self, scene: Scene) -> None:
        self.widget = qt.QWidget()
        self._timer, self._job_timer, self._rest_timer = (qt.QTimer(self.widget) for _ in range(3))
        for timer, slot in (self._timer, self._turn), (self._job_timer, self._advance), (self._rest_timer, self._rest):
            timer.setSingleShot(True)
            timer.connect("timeout()", slot)
        self._in_view = False
        self._last_source = FIRST_PRIOR
        self._last_background: Node | None = None
        self._last_step = Step()
        self._last_fit: Fit | None = None
        self.fit_watchers: list[Callable[[], None]] = []
        self.session = session = Session(scene, self._timer.start)
        self._pointer = views.Pointer()
        self.inputs = InputsSection(session, self.refresh)
        self.landmarks = LandmarksSection(session, self.refresh, self._pointer)
        # The actions of three sections are slow enough to leave the refresh to a later turn.
        self.correcting = CorrectingSection(session, self._timer.start, self._pointer)
        self.accepted = AcceptedSection(session, self._timer.start)
        self.growing = GrowingSection(session, self.refresh, self.accepted, self.inputs.open_prior)
        self.more = MoreSection(session, self.refresh)
        self.accepting = AcceptingBar(session, self._timer.start, self.accepted)
        self._sections = (
            self.inputs,
            self.landmarks,
            self.correcting,
            self.accepted,
            self.growing,
            self.more,
            self.accepting,
        )
        self.scroll_area = scrolling([section.box for section in self._sections[:-1]])
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.scroll_area, 1)
        layout.addWidget(self.accepting.box)
        self._observers = Observers()
        self._aimed: tuple[Any, ...] = None, None, None

    @property
    def is_behind(self) -> bool:
        """Whether a change has yet to be taken in, or to be shown."""
        return bool(self._timer.active)

    @property
    def is_working(self) -> bool:
        return self.session.job is not None or self.is_behind

    def enter(self) -> None:
        self._in_view = True
        # A full collection would stop Slicer for 60 ms, nearly all spent on the modules that it has imported.
        gc.freeze()
        for kind in (
            "vtkMRMLInteractionNode",
            "vtkMRMLLayoutNode",
            "vtkMRMLSelectionNode",
            "vtkMRMLSliceCompositeNode",
        ):
            for index, node in enumerate(self.session.scene.GetNodesByClass(kind)):
                self._observers.watch(f"{kind} {index}", node, ["AnyEvent"], self._timer.start)
        self.update()

    def exit(self) -> None:
        self._in_view = False
        gc.unfreeze()
        self._observers.close()
        self.accepted.observers.close()
        self.session.stop_placing()
        self.correcting.mouse.listen(False)
        self.landmarks.quick.mouse.listen(False)
        self._pointer.hide()

    def lend(self, layout: Any) -> None:
        """Show the controls in Segment Editor, which keeps its own keys."""
        for section in self.inputs, self.landmarks, self.correcting, self.accepting:
            layout.addWidget(section.box)
        self._set_lent(True)
        self.enter()

    def take_back(self) -> None:
        self.exit()
        self.aim(None, lambda: None)
        for index, section in enumerate((self.inputs, self.landmarks, self.correcting)):
            self.scroll_area.widget().layout().insertWidget(index, section.box)
        self.widget.layout().addWidget(self.accepting.box)
        self._set_lent(False)

    def aim(self, editor: Node | None, before_change: Callable[[], object]) -> None:
        """Work on Segment Editor's source volume and selected segment, under its masking settings."""
        self.accepting.masking = Masking(editor, before_change)
        # Slicer does not tell an effect that another segment has been selected.
        self._observers.watch("editor", editor, ["ModifiedEvent"], lambda: self.aim(editor, before_change))
        volume, segmentation = editor and editor.GetSourceVolumeNode(), editor and editor.GetSegmentationNode()
        segment_id = editor and editor.GetSelectedSegmentID()
        if (volume, segmentation, segment_id) != self._aimed:
            is_new, self._aimed = volume is not self._aimed[0], (volume, segmentation, segment_id)
            segment = Accepted(segmentation, segment_id) if segmentation and segment_id else None
            self.landmarks.quick.segment = self.correcting.segment = self.accepting.segment = segment
            if volume and is_new and not self.session.waiting:
                self.inputs.use_volume(volume)
            self._timer.start()

    def close(self) -> None:
        self.exit()
        self.session.close()
        self.growing.close()
        for timer in self._timer, self._job_timer, self._rest_timer:
            timer.stop()

    def update(self) -> None:
        """Take in what has changed in the scene."""
        self.session.catch_up()
        self.session.draw()
        if not is_mouse_free(self.session.scene):
            self.session.tool = None
        if self._in_view and not self.session.scene.IsBatchProcessing():
            self._choose_defaults()
        self.refresh()

    def refresh(self) -> None:
        if self.session.job is not None and not self._job_timer.active:
            self._job_timer.start(0)
        if self.session.scene.IsBatchProcessing():
            return
        if self.session.settled.fit is not self._last_fit:
            self._last_fit = self.session.settled.fit
            for watcher in tuple(self.fit_watchers):
                watcher()
        if not self._in_view:
            return
        self._rest_timer.start(_REST_MS)
        step = self.session.step
        # Once a drag has begun, only the landmarks' states can change.
        in_mid_drag = self.session.dragging and self._last_step is not self.session.settled
        only_landmarks = in_mid_drag and step.fit and self._last_step.fit
        if only_landmarks and _findings(step) == _findings(self._last_step):
            self._last_step = step
            return
        for section in [self.landmarks] if only_landmarks else self._sections:
            section.refresh()
        finish_layout(self.inputs.box)
        self._point_out_next(step)
        self._last_source = step.source or self._last_source
        if not step.points.matches(self._last_step.points):
            self._pointer.hide()
        if step is not self._last_step:
            self._bring_into_view(self._last_step, step)
        self._last_step = step

    def _turn(self) -> None:
        """Models that have to be added or removed get turns of the event loop to themselves."""
        if self.session.outlines.unfinished and not self.session.scene.IsBatchProcessing():
            self.session.catch_up()
            self.session.draw(_DRAWING_S)
            self._timer.start()
        else:
            self.update()

    def _advance(self) -> None:
        """Work on the job for a moment in each turn of the event loop, so that Slicer stays responsive."""
        session, job = self.session, self.session.job
        if job is None:
            return
        try:
            session.advance(_TURN_S)
        except SideInDoubt:
            self.refresh()
            self.landmarks.quick.ask_side()
        except ShapePriorError as error:
            self.accepting.show_error(str(error))
        except Exception:
            self.refresh()
            raise
        else:
            if session.job is job:
                self.accepting.show_progress()
                self._job_timer.start(0)
            else:
                self.accepting.show_error("")

    def _rest(self) -> None:
        if self.session.prepare(_TURN_S):
            self._rest_timer.start(0)

    def _set_lent(self, is_lent: bool) -> None:
        self.inputs.volume_is_given = is_lent
        for section in self._sections:
            for shortcut in section.box.findChildren("QShortcut"):
                shortcut.enabled = not is_lent

    def _point_out_next(self, step: Step) -> None:
        """Highlight the button that the usual flow presses next."""
        find, click, place = self.landmarks.quick.find, self.landmarks.quick.click, self.landmarks.place
        due = place if place.enabled and not (isinstance(step, GroupStep) and step.fit) else self.accepting.accept
        if step.scan is None:
            due = self.inputs.demo
        elif step.prior and not (step.prior.is_general or step.is_begun or place.checked):
            due = find if step.prior.detector else place if isinstance(step, GroupStep) else click
        for widget in self.inputs.demo, find, click, place, self.accepting.accept:
            widget.setDefault(widget is due and widget.enabled)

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
        if newly_shown and usable and not (session.step.is_begun or self.inputs.volume_is_given):
            self.inputs.use_volume(background)
        if untouched:
            session.forget_history()

    def _bring_into_view(self, before: Step, step: Step) -> None:
        """Frame a new outline in 3D. Landmarks that came all at once were not clicked here, so show them too."""
        if step.scan is None or step.fit is None or self.session.dragging:
            return
        if before.fit and not step.points.landmarks:
            return
        all_new = not any(
            name in before.points.landmarks and (before.points.landmarks[name] == point).all()
            for name, point in step.points.landmarks.items()
        )
        if before.fit is None or all_new:
            whole = step.group if isinstance(step, GroupStep) and step.group else step.fit
            world = step.scan.to_node(whole.mesh.points, None)
            if before.other is None or before.other.segment_id != step.segment_id:
                other = [step.scan.to_node(step.other.fit.mesh.points, None)] if step.other and step.other.fit else []
                views.frame_in_3d(np.vstack([world, *other]))
            if all_new:
                views.jump_to(world.mean(axis=0))


def _findings(step: Step) -> tuple[Any, ...]:
    """All that the panel says of the landmarks and that a drag can change."""
    return tuple(step.points.landmarks), step.outliers, step.side_doubtful, step.fit and step.fit.side
