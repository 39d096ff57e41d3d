"""The collapsed section: what is seldom needed."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorScene import actions
from ShapePriorScene.coordinates import Node
from ShapePriorScene.points import POINT_LIST
from ShapePriorScene.session import Session

from .section import Section
from .widgets import node_selector, plain_label, row, set_tooltip
from .wording import card_details


class MoreSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(_("More: use a point list, about this prior"), session, on_change)
        self.point_list = node_selector(session.scene, [POINT_LIST], _("Choose a point list"), self._use)
        set_tooltip(self.point_list, _("Copy the landmarks from a list, by name. The list itself is not changed."))
        self.details = plain_label()
        self.details.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.add(row(qt.QLabel(_("Landmarks from:")), self.point_list, stretch=self.point_list), self.details)
        self.box.collapsed = True

    def refresh(self) -> None:
        super().refresh()
        step = self.session.step
        self.point_list.setCurrentNode(None)
        self.point_list.enabled = bool(step.scan and step.prior)
        self.details.text = card_details(step.prior) if step.prior else ""

    def _use(self, node: Node | None) -> None:
        if node is not None:
            self.attempt(actions.use_point_list, node)
