"""The collapsed section: what is seldom needed."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorLib.fitting.methods import METHODS
from ShapePriorScene import actions
from ShapePriorScene.coordinates import Node
from ShapePriorScene.points import POINT_LIST
from ShapePriorScene.session import Session

from .section import Section
from .widgets import button, combo_box, node_selector, plain_label, row, set_tooltip, signals_blocked
from .wording import card_details

# The others are the papers' baselines, for the Trainer to compare.
USUAL_METHODS = ("shapeforest", "ssc", "pca")


class MoreSection(Section):
    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(_("More: method, refinement, about this prior"), session, on_change)
        self._methods: list[str] = []
        self.method = combo_box(lambda index: self.attempt(actions.choose_method, self._methods[index]))
        self.point_list = node_selector(session.scene, [POINT_LIST], _("Choose a point list"), self._use)
        set_tooltip(self.point_list, _("Copy the landmarks from a list, by name. The list itself is not changed."))
        self.refine = button(_("Refine"), _("Move the outline onto the image, to the end."), self._refine, ["E"])
        self.step = button(_("One step"), _("Refine by one step."), lambda: self._refine(1), ["Shift+E"])
        self.by_itself = qt.QCheckBox(_("Refine by itself"))
        self.by_itself.connect("clicked(bool)", lambda on: self.attempt(actions.refine_by_itself, on))
        set_tooltip(self.by_itself, _("Untick to see what the method makes of the points alone."))
        self.balance = qt.QSlider(qt.Qt.Horizontal)
        self.balance.setRange(0, 10)
        self.balance.pageStep, self.balance.tickInterval = 1, 5
        self.balance.tickPosition = qt.QSlider.TicksBelow
        self.balance.tracking = False
        self.balance.connect("valueChanged(int)", self._rebalance)
        set_tooltip(self.balance, _("What refinement trusts more. Move towards Shape for a noisy scan."))
        self.details = plain_label()
        self.details.textInteractionFlags = qt.Qt.TextSelectableByMouse
        form = qt.QFormLayout()
        form.addRow(_("Method:"), self.method)
        form.addRow(_("Landmarks from:"), self.point_list)
        balance = row(qt.QLabel(_("Shape")), self.balance, qt.QLabel(_("Image")), stretch=self.balance)
        self.add(form, row(self.refine, self.step, self.by_itself), balance, self.details)
        self.box.collapsed = True

    def refresh(self) -> None:
        super().refresh()
        session, step = self.session, self.session.step
        if (methods := list(dict.fromkeys([*USUAL_METHODS, step.method]))) != self._methods:
            self._methods = methods
            self.method.clear()
            for index, name in enumerate(methods):
                self.method.addItem(METHODS[name].label)
                self.method.setItemData(index, METHODS[name].summary, qt.Qt.ToolTipRole)
        self.method.currentIndex = methods.index(step.method)
        self.method.enabled = session.waiting is None
        set_tooltip(self.method, METHODS[step.method].summary)
        self.point_list.setCurrentNode(None)
        self.point_list.enabled = bool(step.scan and step.prior)
        self.refine.enabled = self.step.enabled = self.balance.enabled = step.fit is not None
        self.by_itself.checked = session.refines_by_itself
        if not (session.busy or self.balance.sliderDown):
            with signals_blocked(self.balance):
                self.balance.value = round(step.image_weight * self.balance.maximum)
        self.details.text = card_details(step.whole_prior) if step.whole_prior else ""

    def _use(self, node: Node | None) -> None:
        if node is not None:
            self.attempt(actions.use_point_list, node)

    def _refine(self, n_steps: int | None = None) -> None:
        self.attempt(actions.start_refining, self.balance.value / self.balance.maximum, n_steps)

    def _rebalance(self, value: int) -> None:
        self.attempt(actions.choose_image_weight, value / self.balance.maximum)
