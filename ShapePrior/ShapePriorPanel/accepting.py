"""The foot of the panel, which is always in view: the verdict, the size, the history and Accept."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.prior import SIDES
from ShapePriorScene import actions, results, starting
from ShapePriorScene.accepted import Accepted
from ShapePriorScene.group_results import flagged_parts
from ShapePriorScene.group_step import GroupStep
from ShapePriorScene.masking import NO_MASKING, WouldErase
from ShapePriorScene.originals import original_of
from ShapePriorScene.segments import own_name
from ShapePriorScene.session import Session

from .accepted import AcceptedSection
from .section import Section
from .starting import name_organ
from .widgets import ERROR, GOOD, PLAIN, WARNING, Notice, agrees, ask, button, plain_label, row, set_visible
from .wording import listed, side_name

_REDRAW_S = 0.3


class _SingleClicks(qt.QObject):
    """Drops the second half of a double click, which Qt knows by when it was made and not by when it is handled."""

    def eventFilter(self, watched: qt.QObject, event: qt.QEvent) -> bool:
        return bool(event.type() == qt.QEvent.MouseButtonDblClick)


class AcceptingBar(Section):
    """Its buttons are the lowest row and all else grows upward, so none slides under the pointer.

    In Segment Editor, a new outline goes into the selected `segment`, as far as the editor's `masking` lets it.
    """

    def __init__(self, session: Session, on_change: Callable[[], None], accepted: AcceptedSection) -> None:
        super().__init__(None, session, on_change)
        self.segment: Accepted | None = None
        self.masking = NO_MASKING
        self._accepted = accepted
        self._measured: tuple[object, ...] = ()
        self._deaf_until = 0.0
        self._next_redraw: float | None = None
        self.verdict, self.size, self.bar = Notice(), plain_label(bold=True), qt.QProgressBar()
        self.cancel = button(_("Cancel"), _("Stop, and go back."), lambda: self.attempt(Session.cancel), ["Esc"])
        self.undo = button(_("Undo"), _("Take back the last change."), lambda: self.attempt(Session.undo), ["Ctrl+Z"])
        self.redo = button(_("Redo"), _("Do it again."), lambda: self.attempt(Session.redo), ["Ctrl+Y", "Ctrl+Shift+Z"])
        self.restart = button(_("Start over"), _("Clear all points."), lambda: self.attempt(actions.clear_all))
        self.accept = button(
            _("Accept"), _("Make the outline a segment, and go on to the next organ."), self._press, ["Ctrl+Return"]
        )
        self._single_clicks = _SingleClicks(self.accept)
        self.accept.installEventFilter(self._single_clicks)
        self.size.minimumHeight = self.cancel.sizeHint.height()
        self.layout.addWidget(self.error.label)
        self.layout.addWidget(self.verdict.label)
        self.layout.addLayout(row(self.size, self.bar, self.cancel, stretch=self.bar))
        self.layout.addLayout(row(self.undo, self.redo, self.restart, self.accept))

    def refresh(self) -> None:
        super().refresh()
        session, step, running = self.session, self.session.step, self.session.job is not None
        set_visible(self.size, not running)
        set_visible(self.bar, running)
        set_visible(self.cancel, running)
        if not running:
            self.bar.value, self._next_redraw = 0, None
        self.undo.enabled, self.redo.enabled = session.can_undo, session.can_redo
        self.restart.enabled = bool(step.is_begun or step.points.skipped or step.points.strokes)
        self.accept.enabled = step.fit is not None and not session.busy
        self.verdict.show(*self._verdict())
        # An organ that the scan cuts off is measured by counting voxels: too slow for each move of the mouse.
        if not running and not session.dragging and self._measured != (shown := (step, self._accepted.state)):
            self._measured = shown
            self.size.text = self._size_line()

    def show_progress(self) -> None:
        """Seldom, and not at all for a short job, since each redraw of the window takes time from it."""
        now = time.monotonic()
        if self._next_redraw is not None and now < self._next_redraw:
            return
        if self._next_redraw is not None:
            self.bar.value = round(100 * (self.session.progress or 0))
        self._next_redraw = now + _REDRAW_S

    def _verdict(self) -> tuple[str, str]:
        session, step, segment = self.session, self.session.step, self._accepted.selected
        if step.fit is None:
            warning = segment.warning if segment and not step.points.landmarks else ""
            return warning and _("Do not trust this segment. {reasons}").format(reasons=warning), ERROR
        if session.job is not None or session.dragging:
            return _("Fitting…"), PLAIN
        verdict = step.in_hand.verdict
        if verdict.reasons:
            return " ".join([_("Do not trust this outline."), *verdict.reasons, *verdict.notes]), ERROR
        if verdict.supported:
            said = " ".join([_("Supported by the image. Check it in the slices."), *verdict.notes])
            return said, WARNING if verdict.regions or step.fit.n_unmet else GOOD
        return " ".join([_("Not checked. {why}").format(why=verdict.unchecked), *verdict.notes]), WARNING

    def _size_line(self) -> str:
        step, segment = self.session.step, self._accepted.selected
        if step.fit is None:
            if segment is None or step.points.landmarks:
                return _("No outline yet.")
            return _("Accepted. {name}: {size}").format(
                name=segment.segment.GetName(), size=self._accepted.size_of(segment)
            )
        name = (
            _("Side unclear")
            if step.side_doubtful
            else own_name(results.replaced_segment(self.session)) or step.segment_name
        )
        parts = [_("{name}: {size}").format(name=name, size=results.size_of(step))]
        if isinstance(step, GroupStep) and step.group:
            counts = _("Accept takes all {parts} parts ({flagged} not supported)")
            parts.append(counts.format(parts=len(step.group.parts), flagged=len(flagged_parts(step))))
        if results.replaced_segment(self.session):
            parts.append(_("Replaces its segment"))
        if step.other and step.other.fit:
            following = _("the other side") if step.other.side_doubtful else step.other.segment_name
            parts.append(_("Next: {name}").format(name=following))
        return ". ".join(parts)

    def _press(self) -> None:
        # A second press, of the key too, would accept the next outline unseen.
        if time.monotonic() >= self._deaf_until:
            self.attempt(self._accept)
        self._deaf_until = time.monotonic() + slicer.app.doubleClickInterval / 1000

    def _accept(self, session: Session) -> None:
        session.finish_refining()
        if session.step.side_doubtful and not self._confirms_side():
            return
        reasons, keep_edits = session.step.fit.verdict.reasons if session.step.fit else (), None
        question = _("Do not trust this outline. {reasons}\n\nAccept it as a segment marked “not supported”?")
        if isinstance(session.step, GroupStep):
            reasons = (listed(flagged),) if (flagged := flagged_parts(session.step)) else ()
            question = _("Do not trust these parts: {reasons}.\n\nAccept all, with those marked “not supported”?")
        if reasons and not agrees(question.format(reasons=" ".join(reasons)), _("Accept anyway")):
            return
        if not (self._confirms_target() and self._has_name()):
            return
        if results.would_meet_edits(session, self.masking):
            question = _(
                "This segment has been edited or masked since its outline was made. "
                "Keep what was painted and erased, on top of the new outline?"
            )
            if (answer := ask(question, [_("Keep the edits"), _("Discard the edits")])) is None:
                return
            keep_edits = answer == 0
        accept = partial(results.accept, session, bool(reasons), keep_edits)
        try:
            self._accepted.select(accept(self.masking)[1])
        except WouldErase as error:
            question = _(
                "The outline covers most of {names}, and Masking is set to overwrite other segments. "
                "Erase what it covers, or let them overlap?"
            ).format(names=", ".join(f"“{name}”" for name in error.names))
            if (answer := ask(question, [_("Overwrite"), _("Allow overlap")])) is not None:
                self._accepted.select(accept(replace(self.masking, erases=answer == 0))[1])

    def _confirms_target(self) -> bool:
        segment = self.segment
        if segment is None or results.replaced_segment(self.session):
            return True
        question = _("Replace what '{name}' holds with this outline?").format(name=segment.segment.GetName())
        replaces = not isinstance(self.session.step, GroupStep)
        if (
            replaces
            and original_of(segment.node, segment.segment_id).inside.any()
            and not agrees(question, _("Replace"))
        ):
            return False
        starting.aim_at_segment(self.session, segment)
        return True

    def _has_name(self) -> bool:
        step, earlier = self.session.step, results.replaced_segment(self.session)
        named = step.naming or own_name(earlier) or not (step.prior and step.prior.is_general)
        return bool(named) or name_organ(self.session)

    def _confirms_side(self) -> bool:
        """Ask for the side. The other one than is drawn gives a new outline, which the user has yet to see."""
        step = self.session.step
        assert step.scan and step.fit
        why = _("Neither the landmarks nor the image tell.")
        if not step.scan.volume.has_orientation:
            why = _("The scan's file does not say which way the patient lies, so the views may be mirrored.")
        answer = ask(_("Which side of the patient is this? {why}").format(why=why), [side_name(side) for side in SIDES])
        if answer is not None:
            actions.choose_side(self.session, SIDES[answer])
        return answer is not None and SIDES[answer] == step.fit.side
