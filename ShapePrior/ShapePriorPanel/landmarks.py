"""The second section: starting, and placing the landmarks."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ShapePriorLib.prior import SIDES
from ShapePriorScene import actions
from ShapePriorScene.group_step import GroupStep
from ShapePriorScene.guidance import expected_landmark, likely_side
from ShapePriorScene.nodes import LANDMARKS
from ShapePriorScene.points import is_placing, spoken
from ShapePriorScene.session import Session
from ShapePriorScene.step import Step

from . import views
from .guide import Guide
from .section import Section
from .starting import StartingSection
from .widgets import ERROR, WARNING, Notice, button, plain_label, row, set_visible, signals_blocked, two_column_list
from .wording import listed, side_name

_SIDE_CHOICES = (None, *SIDES)


class LandmarksSection(Section):
    """`current` is the landmark that is described, and that Skip, Clear and Jump act on."""

    def __init__(self, session: Session, on_change: Callable[[], None], pointer: views.Pointer) -> None:
        super().__init__(_("2. Start"), session, on_change)
        self.current: str | None = None
        self._pointer = pointer
        self._seen: tuple[object, ...] = ()
        self.list = two_column_list()
        self.list.setFixedHeight(height := 6 * (self.list.fontMetrics().height() + 3) + 6)
        self.list.connect("itemSelectionChanged()", self._select)
        self.guide = Guide(270, height)
        self.instruction = plain_label(bold=True)
        self.instruction.minimumHeight = 2 * self.instruction.fontMetrics().lineSpacing()
        self.place = button(
            _("Place points"), _("Click the landmarks in turn in the views."), self._place, ["P"], latch=True
        )
        self.skip = button(_("Skip"), _("Do without this landmark."), lambda: self._edit(actions.skip_landmark), ["K"])
        self.clear = button(_("Clear"), _("Place this landmark again."), self._clear)
        self.jump = button(_("Jump"), _("Move the slices to this landmark, placed or predicted."), self._jump, ["J"])
        self.list.connect("itemDoubleClicked(QTreeWidgetItem*,int)", lambda *_: self.jump.click())
        self.quick = StartingSection(session, on_change)
        self.sides = [qt.QRadioButton(side_name(side) if side else "") for side in _SIDE_CHOICES]
        for side, radio in zip(_SIDE_CHOICES, self.sides, strict=True):
            radio.connect("clicked()", lambda side=side: self.attempt(actions.choose_side, side))
        self.side_row = qt.QWidget()
        self.side_row.setLayout(row(qt.QLabel(_("Side:")), *self.sides))
        self.side_row.layout().setContentsMargins(0, 0, 0, 0)
        self.side_row.layout().addStretch()
        self.notice = Notice()
        pictured = row(self.list, self.guide.label, stretch=self.list)
        buttons = row(self.place, self.skip, self.clear, self.jump)
        self.add(self.quick.box, buttons, self.instruction, pictured, self.side_row, self.notice.label)

    def refresh(self) -> None:
        super().refresh()
        self.quick.refresh()
        session, step = self.session, self.session.step
        placing, upcoming = is_placing(session.nodes.find(LANDMARKS)), actions.next_landmark(session)
        outliers = step.outliers
        seen = step.names, tuple(step.points.landmarks), step.points.skipped, outliers
        if placing or seen != self._seen:
            self.current = upcoming or next(iter(outliers), None)
            self._seen = seen
        self._fill_list(step)
        self.instruction.text = self._instruction(step, placing)
        self.guide.show(
            step.prior, likely_side(step) if step.prior else None, None if _unsorted(step) else self.current
        )
        # Parts that can be found need no landmarks, and their own list needs the room.
        unasked = (
            isinstance(step, GroupStep) and step.group_prior.joint.detector and not (placing or step.points.landmarks)
        )
        for widget in self.instruction, self.list, self.guide.label:
            set_visible(widget, not unasked)
        ready = bool(step.scan and step.prior)
        self.place.checked = placing
        self.place.enabled = ready and upcoming is not None
        self.skip.enabled = ready and self.current is not None and self.current not in step.points.skipped
        set_visible(self.skip, not (unasked or (step.prior and step.prior.is_general)))
        self.clear.enabled = self.current in step.points.landmarks or self.current in step.points.skipped
        self.jump.enabled = ready and bool(self.current and step.points.landmarks)
        set_visible(self.side_row, bool(step.prior and step.prior.protocol.paired))
        found = step.fit.side if step.fit and step.side is None and not step.fit.side_doubtful else None
        self.sides[0].text = _("Automatic ({side})").format(side=side_name(found).lower()) if found else _("Automatic")
        self.sides[_SIDE_CHOICES.index(step.side)].checked = True
        self.notice.show(self._what_to_say(step, placing), ERROR if step.problem else WARNING)

    def _fill_list(self, step: Step) -> None:
        with signals_blocked(self.list):
            if self.list.topLevelItemCount != len(step.names):
                self.list.clear()
                for _name in step.names:
                    qt.QTreeWidgetItem(self.list)
            for index, name in enumerate(step.names):
                item, wrong = self.list.topLevelItem(index), name in step.outliers
                state = "✓" if name in step.points.landmarks else _("skipped") if name in step.points.skipped else ""
                item.setText(0, _("Point {n}").format(n=index + 1) if _unsorted(step) else spoken(name))
                item.setText(1, _("check") if wrong else state)
                item.setForeground(1, qt.QBrush(qt.QColor(225, 60, 50)) if wrong else qt.QBrush())
                if name == self.current:
                    self.list.setCurrentItem(item)
            if self.current is None:
                self.list.clearSelection()

    def _instruction(self, step: Step, placing: bool) -> str:
        if step.prior is None:
            return ""
        if self.current is None:
            return _("The landmarks are done. Drag any of them to adjust it.")
        if _unsorted(step):
            return _("Click the outermost points on the edge, in any order: {names}.").format(
                names=", ".join(step.names)
            )
        landmark = step.prior.protocol.landmarks[step.names.index(self.current)]
        opening = _("Click “{name}”.") if placing else _("{name}.")
        return f"{opening.format(name=spoken(landmark.name))} {landmark.instruction}".strip()

    def _what_to_say(self, step: Step, placing: bool) -> str:
        if step.fit is None:
            return step.problem
        lines = []
        if step.outliers:
            lines.append(_("Seems misplaced (red): {names}. Drag it or clear it.").format(names=listed(step.outliers)))
        if step.side_doubtful and step.scan and not step.scan.volume.has_orientation:
            lines.append(_("The scan's file does not say which way the patient lies. Choose Left or Right."))
        elif step.side_doubtful:
            more = _("The side is unclear so far. Place more landmarks, or choose Left or Right.")
            lines.append(more if placing else _("Which side is this? The landmarks do not tell. Choose Left or Right."))
        return "\n".join(lines)

    def _select(self) -> None:
        if not (selected := self.list.selectedItems()):
            return
        points = self.session.step.points
        self.current = name = self.session.step.names[self.list.indexOfTopLevelItem(selected[0])]
        if name in points.landmarks or name in points.skipped:
            self.attempt(Session.stop_placing)
        else:
            self.attempt(actions.aim_at, name)

    def _place(self) -> None:
        if not self.place.checked:
            self.attempt(Session.stop_placing)
        elif not self.attempt(actions.start_placing) and (scan := self.session.step.scan):
            views.show_volume(scan.node, fit=not self.session.step.points.landmarks)

    def _edit(self, action: Callable[[Session, str], None]) -> None:
        self.attempt(action, self.current)

    def _clear(self) -> None:
        self._edit(actions.clear_landmark)
        if not self.place.checked:
            self.place.click()

    def _jump(self) -> None:
        step = self.session.step
        if step.scan and self.current and (point := expected_landmark(step, self.current)) is not None:
            self._pointer.hide()
            go = views.jump_to if self.current in step.points.landmarks else self._pointer.show
            go(step.scan.to_node(point[None], None)[0])


def _unsorted(step: Step) -> bool:
    """Whether the points are extreme points that do not have their names yet."""
    return bool(step.prior and step.prior.is_general and step.fit is None)
