"""The user's work in one scene: its present step, its history, and the job that is running."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakSet

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.fitting.history import History
from ShapePriorLib.parts.prior import GroupPrior
from ShapePriorLib.prior import Prior

from . import reopening
from .coordinates import Node, Scene
from .jobs import Job, refining
from .nodes import POINT_LISTS, SEGMENTATION, VOLUME, WorkNodes
from .points import free_mouse, stop_placing
from .saved import SavedWork, to_text
from .scan import Scan, has_voxels
from .step import Step
from .strokes import edited_as_wholes
from .watch import Watch

_WORK = "Work"


class Session:
    """Keeps the scene and the present `Step` in agreement.

    Events of the scene only call `on_stale`; the owner answers with `catch_up` once control is back with it. Slicer
    passes through inconsistent states within one operation, such as hardening a transform, and those are never seen.

    `step` is ahead of the `settled` one, and of the history, during a drag or a job. `waiting` is saved work whose
    prior was not found, and `notice` says what happened to the work without the user's asking.

    While it `refines_by_itself`, an unrefined outline starts a job whose result takes its place in the history. The
    owner calls `advance` for as long as there is a `job`. `tool` names what the mouse does in the slice views.
    """

    def __init__(self, scene: Scene, on_stale: Callable[[], None] = lambda: None) -> None:
        self.scene = scene
        self.nodes = WorkNodes(scene)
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
        self._left_as_is: WeakSet[Step] = WeakSet()
        self._saved_text: str | None = None
        self._placement: tuple[Any, ...] = ()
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
        self.cancel()
        self.stop_placing()
        self._watch.close()

    def catch_up(self) -> None:
        """Take in whatever has changed in the scene since the last call."""
        if self.scene.IsBatchProcessing():
            return
        if self.nodes.parameters.GetParameter(_WORK) != self._saved_text:
            self._open_saved_work()
        if self.waiting is None:
            self._follow_scan()
            self._follow_points()
        self._watch.follow(self.step.scan.node if self.step.scan else None)
        self._refine_if_due()

    def settle(self) -> None:
        """End any drag and cancel any job, so that `step` is the latest in the history."""
        self._watch.dragging = False
        self.catch_up()
        self._drop_job()

    def finish_refining(self) -> None:
        """Settle, on the refined outline if one is due."""
        self.settle()
        self._refine_if_due()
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
            self._drop_job()
            return
        self.settle()
        if self._history.can_undo and (step := self._history.undo()):
            self._return_to(step)

    def redo(self) -> None:
        self.settle()
        if self._history.can_redo and (step := self._history.redo()):
            self._return_to(step)

    def forget_history(self) -> None:
        self._history = History(self.settled)

    def start(self, make_job: Callable[[Step], Job]) -> None:
        self.settle()
        self.job, self.progress = make_job(self.step), None

    def advance(self) -> None:
        """Do one slice of the job. Its result becomes one step of the history; a failure changes nothing."""
        self.catch_up()
        if self.job is None or self.scene.IsBatchProcessing():
            return
        try:
            step, self.progress = next(self.job)
        except StopIteration:
            asked_for, self.job = self.busy, None
            self._left_as_is.add(self.step)
            if asked_for:
                self._commit(self.step)
            else:
                self._history.amend(self.step)
                self._return_to(self.step)
        except Exception:
            self.cancel()
            raise
        else:
            if step is not self.step:
                self._show(step)

    def cancel(self) -> None:
        """Stop the job, and go back to where it began."""
        self._left_as_is.add(self.settled)
        self._drop_job()

    def show_uncertainty(self, shown: bool) -> None:
        self.catch_up()
        self.shows_uncertainty = shown
        if self.waiting is None:
            self.nodes.show_fit(self.step, shown)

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

    def _refine_if_due(self) -> None:
        step, idle = self.settled, self.job is None and not self.dragging
        if self.refines_by_itself and idle and step.fit and not step.is_refined and step not in self._left_as_is:
            self.job = self._own_job = refining(step)
            self.progress = None

    def _drop_job(self) -> None:
        if self.job is not None:
            self.job = None
            if self.settled.scan is None or self.settled.scan.has_same_grid():
                self._show(self.settled)

    def _forget(self) -> None:
        self.job, self.waiting, self._saved_text, self._watch.dragging = None, None, None, False
        self.tool = None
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
        if prior := reopening.find_prior(saved):
            self.resume(saved.source, prior)
        elif not (saved.points.landmarks or saved.points.strokes or saved.fit_text):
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
        points = self.nodes.read(self.step)
        points = replace(points, strokes=edited_as_wholes(points.strokes, self.settled.points.strokes))
        moved = not points.matches(self.step.points)
        if moved or (self.job is None and not self.dragging and self.step is not self.settled):
            self.job = None
            if self.dragging:
                self.step = self.settled.with_points(points, quick=True)
                self.nodes.show_fit(self.step, self.shows_uncertainty)
            else:
                self._commit(self.settled.with_points(points))

    def _restart(self, step: Step) -> None:
        self.step = self.settled = step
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
        self._show(self.settled)
        self.nodes.remember(VOLUME, step.scan.node if step.scan else None)
        if step.segmentation:
            self.nodes.remember(SEGMENTATION, self.nodes.target(step))
        if self.waiting is None:
            self._saved_text = to_text(self.settled)
            self.nodes.parameters.SetParameter(_WORK, self._saved_text)
        self._refine_if_due()

    def _show(self, step: Step) -> None:
        self.step = step
        self._placement = step.scan.placement() if step.scan else ()
        if self.waiting is None:
            self.nodes.show_points(step)
            self.nodes.show_fit(step, self.shows_uncertainty)
        self._watch.follow(self.step.scan.node if self.step.scan else None)

    def _scan_of(self, node: Node | None) -> Scan | None:
        try:
            return Scan.of(node) if node is not None and node.GetScene() and has_voxels(node) else None
        except ShapePriorError as error:
            self.notice = str(error)
            return None
