"""The third section: correcting the outline."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorScene import actions
from ShapePriorScene.nodes import CORRECTIONS
from ShapePriorScene.points import is_placing
from ShapePriorScene.session import Session

from .section import Section
from .views import Pointer
from .widgets import PLAIN, WARNING, Notice, add_keys, button, row


class CorrectingSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None], pointer: Pointer) -> None:
        super().__init__(_("3. Correct"), session, on_change)
        self._pointer = pointer
        self.correct = button(
            _("Correct"), _("Click the true edge wherever the outline is wrong."), self._correct, ["C"], latch=True
        )
        self.look = button(_("Where to look next"), _("Move the slices to the most doubtful place."), self._look, ["N"])
        self.uncertainty = qt.QCheckBox(_("Uncertainty"))
        self.uncertainty.connect("clicked(bool)", lambda shown: self.attempt(Session.show_uncertainty, shown))
        add_keys(self.uncertainty, _("Colour the outline by how far off it may be: the 90% band."), ["U"])
        self.notice = Notice()
        self.add(row(self.correct, self.look, self.uncertainty), self.notice.label)

    def refresh(self) -> None:
        super().refresh()
        session, step = self.session, self.session.step
        self.correct.checked = is_placing(session.nodes.find(CORRECTIONS))
        self.correct.enabled = step.fit is not None or self.correct.checked
        self.look.enabled = step.fit is not None
        self.uncertainty.checked = session.shows_uncertainty
        if step.fit and step.problem:
            self.notice.show(step.problem, WARNING)
        else:
            self.notice.show(_("Click the true edge where the outline is wrong.") * self.correct.checked, PLAIN)

    def _correct(self) -> None:
        if self.correct.checked:
            self.attempt(actions.start_placing, CORRECTIONS)
        else:
            self.attempt(Session.stop_placing)

    def _look(self) -> None:
        step = self.session.step
        if step.scan and step.fit:
            self._pointer.show(step.scan.to_node(step.fit.most_doubtful_point()[None], None)[0])
