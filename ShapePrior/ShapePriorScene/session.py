"""The user's work in one scene: its present step, its history, and the job that is running."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import Any
from weakref import WeakSet

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.fitting.history import History
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior
from ShapePriorLib.steps import Steps

from . import reopening
from .coordinates import Node, Scene
from .derived import preparing_to_accept
from .jobs import Job, correcting, ready_to_show, refining
from .nodes import POINT_LISTS, SEGMENTATION, VOLUME, WorkNodes
from .outlines import Outlines
from .points import free_mouse, stop_placing
from .saved import SavedWork, to_text
from .scan import Scan, has_voxels
from .step import Step
from .strokes import edited_as_wholes
from .watch import Watch
from .worker import Worker

_WORK = "Work"


class Session:
    """Keeps the scene and the present `Step` in agreement.

    Events of the scene only call `on_stale`; the owner answers with `catch_up` once control is back with it. Slicer
    passes through inconsistent states within one operation, such as hardening a transform, and those are never seen.

    `step` is ahead of the `settled` one, and of the history, during a drag. `waiting` is saved work whose
    prior was not found, and `notice` says what happened to the work without the user's asking.

    While it `refines_by_itself`, an unrefined outline starts a job whose result takes its place in the history, and
    so does any whose corrections are due. The owner calls `advance` for as long as there is a `job`, and may call
    `prepare` while there is none. `tool` names what the mouse does in the slice views.

    A change is whole at once in the history, the point lists and the saved text. Only adding and removing models is
    left to `draw`, which the owner calls after `catch_up`.
    """

    def __init__(self, scene: Scene, on_stale: Callable[[], None] = lambda: None) -> None:
        self.scene = scene
        self.nodes = WorkNodes(scene)
        self.outlines = Outlines(self.nodes)
        self.step = Step()
        self.waiting: SavedWork | None = None
        self.notice = ""
        self.job: Job | None = None
        self.tool: str | None = None
        self.progress: float | None = None
        self.shows_uncertainty = False
        self.refines_by_itself = True
        self.settled = self.step
        self._history = History(self.step)
        self._own_job: Job | None = None
        self._worker = Worker()
        self._preparing: Steps[None] = preparing_to_accept(self.step)
        self._left_as_is: WeakSet[Step] = WeakSet()
        self._saved_text: str | None = None
        self._placement: tuple[Any, ...] = ()
        self._agreed: tuple[Step, int] | None = None
        self._on_stale = on_stale
        self._watch = Watch(self.nodes, on_stale, self._forget)
        self.catch_up()

    @property
    def dragging(self) -> bool:
        return self._watch.dragging

    @property
    def busy(self) -> bool:
        """Whether a job is running that the user started."""
        return self.job is not None and self.job is not self._own_job

    def close(self) -> None:
        self.job = None
        self.stop_placing()
        self._watch.close()
        self._worker.close()

    def catch_up(self) -> None:
        """Take in whatever has changed in the scene since the last call."""
        if self.scene.IsBatchProcessing():
            return
        self._watch.is_stale = False
        if self.nodes.parameters.GetParameter(_WORK) != self._saved_text:
            self._open_saved_work()
        if self.waiting is None:
            self._follow_scan()
            self._follow_points()
        self._watch.follow(self.step.scan.node if self.step.scan else None)
        self._refine_if_due()

    def draw(self, seconds: float = inf) -> None:
        """Go on for so long with the outlines, if they are unfinished."""
        if self.outlines.unfinished and self.waiting is None and not self.scene.IsBatchProcessing():
            self._show_outlines(seconds)

    def settle(self) -> None:
        """End any drag and drop any job, so that `step` is the latest in the history."""
        self._watch.dragging = False
        self.catch_up()
        self.job = None

    def finish_refining(self) -> None:
        """Settle, on the refined and corrected outline if one is due."""
        self._watch.dragging, self.job = False, None if self.busy else self.job
        self.catch_up()
        while self.job is not None and not self.scene.IsBatchProcessing():
            self.advance()

    def apply(self, change: Callable[[Step], Step]) -> None:
        """Make one change that Undo takes back. If `change` raises, the work stays as it was."""
        self.settle()
        try:
            self._commit(change(self.step))
        finally:
            self._refine_if_due()

    def turn_to(self, step: Step) -> None:
        """Show the settled work in another way, which is nothing for Undo to take back."""
        if self.settled in self._left_as_is:
            self._left_as_is.add(step)
        self._history.amend(step)
        self._return_to(step)

    @property
    def can_undo(self) -> bool:
        return self.busy or self._history.can_undo

    @property
    def can_redo(self) -> bool:
        return self._history.can_redo

    def undo(self) -> None:
        if self.busy:
            self.job = None
            self._refine_if_due()
            return
        self.settle()
        if self._history.can_undo and (step := self._history.undo()):
            self._return_to(step)
        self._refine_if_due()

    def redo(self) -> None:
        self.settle()
        if self._history.can_redo and (step := self._history.redo()):
            self._return_to(step)
        self._refine_if_due()

    def forget_history(self) -> None:
        self._history = History(self.settled)

    def start(self, make_job: Callable[[Step], Job]) -> None:
        self.settle()
        try:
            self.job, self.progress = ready_to_show(make_job(self.step)), None
        finally:
            self._refine_if_due()

    def advance(self, seconds: float | None = None) -> None:
        """Do one slice of the job, or work on it for so long. Its result is one step of the history.

        A failure changes nothing, but takes back a correction that caused it.
        """
        if self._watch.is_stale:
            self.catch_up()
        if self.job is None or self.scene.IsBatchProcessing():
            return
        try:
            self.progress = self._worker.advance(self.job, seconds) or self.progress
        except StopIteration as end:
            asked_for, self.job = self.busy, None
            if asked_for or self._would_refine(self.settled):
                self._left_as_is.add(end.value)
            (self._commit if asked_for else self.turn_to)(end.value)
        except Exception:
            if not self.busy and not self._would_refine(self.settled):
                earlier = self._history.undo() if self._history.can_undo else None
                self._return_to(earlier or replace(self.settled, corrections_due=False))
            else:
                self.cancel()
            raise

    def prepare(self, seconds: float) -> bool:
        """Work for so long on what Accept will need. Returns whether to call again."""
        if self.job is not None or self.dragging:
            return False
        try:
            self._worker.advance(self._preparing, seconds)
        except StopIteration:
            return False
        return True

    def cancel(self) -> None:
        """Stop the job, and keep the outline from which it began. Corrections are still met."""
        self._left_as_is.add(self.settled)
        self.job = None
        self._refine_if_due()

    def show_uncertainty(self, shown: bool) -> None:
        self.catch_up()
        self.shows_uncertainty = shown
        if self.waiting is None:
            self._show_outlines(inf)

    def stop_placing(self) -> None:
        self.tool = None
        for role in POINT_LISTS:
            stop_placing(self.nodes.find(role))

    def take_tool(self, tool: str | None) -> None:
        self.stop_placing()
        if tool:
            free_mouse(self.scene)
        self.tool = tool

    def resume(self, source: str, prior: Prior | GroupPrior) -> None:
        """Go on with the saved work, now that its prior is at hand."""
        saved, self.waiting = self.waiting, None
        assert saved is not None
        step = saved.without_fit(self._scan_of(self.nodes.find(VOLUME)), source, prior)
        points = self.nodes.read(step)
        step, self.notice = reopening.restore(saved, step, self.nodes)
        self._restart(step)
        if not self.notice:
            self._left_as_is.add(step)
        if step.scan and not points.matches(step.points):
            self._history.push(step := step.with_points(points))
        self._return_to(step)

    def abandon_waiting_work(self) -> None:
        reopening.set_aside(self.nodes)
        self.waiting = None

    def _would_refine(self, step: Step) -> bool:
        return self.refines_by_itself and not step.is_refined and step not in self._left_as_is

    def _refine_if_due(self) -> None:
        step = self.settled
        if self.job is None and not self.dragging and step.fit and (self._would_refine(step) or step.corrections_due):
            self.job = self._own_job = ready_to_show(refining(step) if self._would_refine(step) else correcting(step))
            self.progress = None

    def _forget(self) -> None:
        self.job, self.waiting, self._saved_text, self._watch.dragging = None, None, None, False
        self.tool, self.outlines.unfinished = None, False
        self._restart(Step())

    def _open_saved_work(self) -> None:
        self._forget()
        self._saved_text, self.notice = self.nodes.parameters.GetParameter(_WORK), ""
        self._restart(Step(self._scan_of(self.nodes.find(VOLUME))))
        if not self._saved_text:
            return
        try:
            self.waiting = saved = SavedWork.from_text(self._saved_text)
        except ShapePriorError as error:
            self.abandon_waiting_work()
            self.notice = str(error)
            return
        if found := reopening.find_prior(saved, self.scene):
            self.resume(*found)
        elif not (saved.points.landmarks or saved.points.strokes or saved.fit):
            self.waiting = None

    def _follow_scan(self) -> None:
        scan = self.settled.scan
        if scan is None:
            return
        if not scan.has_same_grid():
            # The points stay where they are in the world. Earlier steps refer to voxels that are gone.
            self.job = None
            step = self.settled.on_other_scan(self._scan_of(scan.node))
            self._restart(replace(step, points=self.nodes.read(step)).refitted())
            self._return_to(self.step)
        elif scan.placement() != self._placement or not scan.has_same_voxels():
            self.job = None
            self._return_to(self.settled)

    def _follow_points(self) -> None:
        if self._agreed == (self.step, self._watch.n_events):
            return
        points = self.nodes.read(self.step)
        points = replace(points, strokes=edited_as_wholes(points.strokes, self.settled.points.strokes))
        moved = not points.matches(self.step.points)
        if moved and self.dragging:
            self.job, self.step = None, self.settled.with_points(points, quick=True)
            self.outlines.show_drag(self.settled, self.step, self.shows_uncertainty)
        elif moved or (not self.dragging and self.step is not self.settled):
            # The last fit of a drag serves, unless its extreme points have yet to be named.
            serves = not moved and self.step.prior and not self.step.prior.is_general
            self.job = None
            self._commit(self.step if serves else self.settled.with_points(points))
        elif self.step is self.settled:
            self._agreed = self.step, self._watch.n_events

    def _restart(self, step: Step) -> None:
        self.step = self.settled = step
        self._preparing = preparing_to_accept(step)
        self.forget_history()

    def _commit(self, step: Step) -> None:
        if step is not self.settled:
            self.notice = ""
            self._history.push(step)
            self._return_to(step)

    def _return_to(self, step: Step) -> None:
        if step.scan is not None and not step.scan.has_same_grid():
            # Undo has reached a volume that was deleted or resampled while another one was in use.
            step = replace(step.cleared(), scan=self._scan_of(step.scan.node))
        self.job, self.settled = None, step.on_present_scan()
        self._preparing = preparing_to_accept(self.settled)
        self._show(self.settled)
        self.nodes.remember(VOLUME, step.scan.node if step.scan else None)
        if step.segmentation:
            self.nodes.remember(SEGMENTATION, self.nodes.target(step))
        if self.waiting is None:
            self._saved_text = to_text(self.settled)
            self.nodes.parameters.SetParameter(_WORK, self._saved_text)
        self._refine_if_due()

    def _show(self, step: Step) -> None:
        # An outline that has been dragged stays there until the correction is made.
        stays, self.step = step.corrections_due and step.fit is self.step.fit, step
        self._placement = step.scan.placement() if step.scan else ()
        if self.waiting is None:
            self.nodes.show_points(step)
            if not stays:
                self._show_outlines(0)
            self._agreed = step, self._watch.n_events
        self._watch.follow(self.step.scan.node if self.step.scan else None)

    def _show_outlines(self, seconds: float) -> None:
        self.outlines.show(self.step, self.shows_uncertainty, seconds)
        if self.outlines.unfinished:
            self._on_stale()

    def _scan_of(self, node: Node | None) -> Scan | None:
        try:
            return Scan.of(node) if node is not None and node.GetScene() and has_voxels(node) else None
        except ShapePriorError as error:
            self.notice = str(error)
            return None
