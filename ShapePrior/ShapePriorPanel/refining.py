"""The third section: refining against the image, correcting, and judging the result."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorScene import actions
from ShapePriorScene.nodes import CORRECTIONS
from ShapePriorScene.points import is_placing
from ShapePriorScene.session import Session

from .section import JobBar, Section
from .views import Pointer
from .widgets import ERROR, GOOD, PLAIN, WARNING, Notice, add_keys, button, row, set_tooltip


class RefiningSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None], pointer: Pointer) -> None:
        super().__init__(_("3. Refine and correct"), session, on_change)
        self._pointer = pointer
        self.refine = button(_("Refine"), _("Move the outline onto the image, to the end."), self._refine, ["E"])
        self.step = button(_("One step"), _("Refine by one step."), lambda: self._refine(1), ["Shift+E"])
        self.cancel = button(_("Cancel"), _("Stop, and go back."), lambda: self.attempt(Session.cancel), ["Esc"])
        self.balance = qt.QSlider(qt.Qt.Horizontal)
        self.balance.setRange(0, 10)
        self.balance.value, self.balance.pageStep, self.balance.tickInterval = 5, 1, 5
        self.balance.tickPosition = qt.QSlider.TicksBelow
        self.balance.tracking = False
        self.balance.connect("valueChanged(int)", self._rebalance)
        set_tooltip(self.balance, _("What refinement trusts more. Move towards Shape for a noisy scan."))
        controls = row(
            self.refine, self.step, qt.QLabel(_("Shape")), self.balance, qt.QLabel(_("Image")), stretch=self.balance
        )
        controls.insertSpacing(2, 8)
        self.job_bar = JobBar(self, controls, self.cancel)
        self.correct = button(
            _("Correct"), _("Click the true edge wherever the outline is wrong."), self._correct, ["C"], latch=True
        )
        self.look = button(_("Where to look next"), _("Move the slices to the most doubtful place."), self._look, ["N"])
        self.uncertainty = qt.QCheckBox(_("Uncertainty"))
        self.uncertainty.connect("clicked(bool)", lambda shown: self.attempt(Session.show_uncertainty, shown))
        add_keys(self.uncertainty, _("Colour the outline by how far off it may be: the 90% band."), ["U"])
        self.verdict = Notice()
        self.add(self.job_bar.widget, row(self.correct, self.look, self.uncertainty), self.verdict.label)

    def refresh(self) -> None:
        super().refresh()
        session, fit = self.session, self.session.step.fit
        for widget in (self.refine, self.step, self.correct, self.look):
            widget.enabled = fit is not None
        self.correct.checked = is_placing(session.nodes.find(CORRECTIONS))
        self.correct.enabled |= self.correct.checked
        self.uncertainty.checked = session.shows_uncertainty
        self.job_bar.refresh()
        if fit is None:
            self.verdict.show("")
        elif session.job is not None or session.dragging:
            self.verdict.show(_("Fitting…"), PLAIN)
        elif session.step.problem:
            self.verdict.show(session.step.problem, WARNING)
        elif fit.verdict.reasons:
            self.verdict.show(" ".join([_("Do not trust this outline."), *fit.verdict.reasons]), ERROR)
        elif self.correct.checked:
            self.verdict.show(_("Click the true edge where the outline is wrong."), PLAIN)
        elif fit.finished:
            self.verdict.show(_("Refined. No sign of a failed fit; check it in the slices."), GOOD)
        else:
            self.verdict.show(_("Partly refined.") if fit.step else _("From the points only, not yet refined."), PLAIN)

    def _refine(self, n_steps: int | None = None) -> None:
        self.job_bar.start(actions.start_refining, self.balance.value / self.balance.maximum, n_steps)

    def _rebalance(self, _value: int) -> None:
        if (fit := self.session.step.fit) and fit.finished:
            self._refine()

    def _correct(self) -> None:
        if self.correct.checked:
            self.attempt(actions.start_placing, CORRECTIONS)
        else:
            self.attempt(Session.stop_placing)

    def _look(self) -> None:
        step = self.session.step
        if step.scan and step.fit:
            self._pointer.show(step.scan.to_node(step.fit.most_doubtful_point()[None], None)[0])
