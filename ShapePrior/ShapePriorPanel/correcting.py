"""The third section: correcting the outline."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import qt
from slicer.i18n import tr as _

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.fitting.regions import Region
from ShapePriorLib.geometry.arrays import Array
from ShapePriorScene import starting
from ShapePriorScene.accepted import Accepted
from ShapePriorScene.colours import STROKES
from ShapePriorScene.correcting import Grip, add_stroke
from ShapePriorScene.guidance import next_to_look_at
from ShapePriorScene.points import spoken
from ShapePriorScene.session import Session
from ShapePriorScene.strokes import EDGE, INSIDE, OUTSIDE

from .mouse import Gesture, Mouse
from .parts import PartsSection
from .section import Section
from .views import Pointer
from .widgets import PLAIN, WARNING, Notice, add_keys, button, row, set_visible, two_column_list

DRAG = "drag"
_MOST_ROWS = 3


class CorrectingSection(Section):
    """While there is no outline, a tool starts from the `segment` that Segment Editor has selected."""

    def __init__(self, session: Session, on_change: Callable[[], None], pointer: Pointer) -> None:
        super().__init__(_("3. Correct"), session, on_change)
        self.segment: Accepted | None = None
        self.mouse = Mouse(session, self._move, self._end)
        self._pointer = pointer
        self._grip: Grip | None = None
        self._seen: tuple[str, list[Array]] = "", []
        self._regions: tuple[Region, ...] = ()
        tools = {
            EDGE: (_("Edge"), "C", _("Click the true edge, or draw along it.")),
            DRAG: (_("Drag"), "D", _("Drag the outline to where it belongs.")),
            INSIDE: (_("Inside"), "I", _("Click or scribble on what the outline has left out.")),
            OUTSIDE: (_("Outside"), "O", _("Click or scribble on what does not belong to the organ.")),
        }
        self._hints = {tool: hint for tool, (_text, _key, hint) in tools.items()}
        self.tools = {
            tool: button(text, hint, lambda tool=tool: self.attempt(self._take, tool), [key], latch=True)  # type: ignore[misc]
            for tool, (text, key, hint) in tools.items()
        }
        self.look = button(_("Where to look next"), _("Move the slices to the next doubtful place."), self._look, ["N"])
        self.uncertainty = qt.QCheckBox(_("Uncertainty"))
        self.uncertainty.connect("clicked(bool)", lambda shown: self.attempt(Session.show_uncertainty, shown))
        add_keys(self.uncertainty, _("Colour the outline by how far off it may be: the 90% band."), ["U"])
        self.regions = two_column_list()
        self.regions.toolTip = _("Here the outline is the shape model's guess, and is drawn red. Click to go there.")
        self.regions.connect("itemClicked(QTreeWidgetItem*,int)", self._go_to_region)
        self.notice = Notice()
        self.parts = PartsSection(session, on_change)
        self.add(
            row(*self.tools.values()), row(self.look, self.uncertainty), self.parts.box, self.regions, self.notice.label
        )

    def refresh(self) -> None:
        super().refresh()
        self.parts.refresh()
        session, step = self.session, self.session.step
        for tool, widget in self.tools.items():
            widget.checked = session.tool == tool
            widget.enabled = step.fit is not None or self.segment is not None or widget.checked
        self.mouse.listen(session.tool in self.tools)
        self.mouse.colour = STROKES.get(session.tool or "")
        if self._grip and session.tool != DRAG:
            self._let_go()
        self.look.enabled = step.fit is not None
        self.uncertainty.checked = session.shows_uncertainty
        self._list_regions(step.fit.verdict.regions if step.fit else ())
        if step.fit and step.problem:
            self.notice.show(step.problem, WARNING)
        else:
            self.notice.show(self._hints.get(session.tool or "", ""), PLAIN)

    def _take(self, session: Session, tool: str) -> None:
        wanted = session.tool != tool
        if wanted and session.step.fit is None and self.segment:
            starting.start_from_segment(session, self.segment)
        session.take_tool(tool if wanted else None)

    def _move(self, gesture: Gesture) -> None:
        step = self.session.step
        if self.session.tool == DRAG and step.fit and self.session.job is None:
            with suppress(ShapePriorError):  # It is reported when the button is let go.
                self._grip = self._grip or Grip.near(step, gesture.path[0], gesture.normal)
                self.session.outlines.preview(self._grip.pulled_to(gesture.path[-1]))

    def _end(self, gesture: Gesture) -> None:
        self.attempt(self._correct, gesture)
        self._let_go()

    def _correct(self, session: Session, gesture: Gesture) -> None:
        path, normal = gesture.path, gesture.normal
        if session.tool != DRAG:
            add_stroke(session, session.tool or EDGE, path, normal)
        elif len(path) > 1 and session.step.fit:
            add_stroke(session, EDGE, path[-1:], normal, Grip.near(session.step, path[0], normal).point)

    def _let_go(self) -> None:
        if self._grip:
            self._grip = None
            if not self.session.step.corrections_due:
                self.session.show_uncertainty(self.session.shows_uncertainty)

    def _look(self) -> None:
        step = self.session.step
        if self._seen[0] != step.segment_id:
            self._seen = step.segment_id, []
        if step.fit:
            self._point_at(next_to_look_at(step, self._seen[1]))

    def _list_regions(self, regions: tuple[Region, ...]) -> None:
        set_visible(self.regions, bool(regions))
        if regions != self._regions:
            self._regions = regions
            self.regions.clear()
            for region in regions:
                item = qt.QTreeWidgetItem(self.regions)
                item.setText(0, _("Guessed near “{name}”").format(name=spoken(region.near)))
                item.setText(1, f"{region.size} ({region.share:.0%})")
            self.regions.setFixedHeight(min(len(regions), _MOST_ROWS) * max(self.regions.sizeHintForRow(0), 0) + 6)

    def _go_to_region(self, item: object, _column: int) -> None:
        self._point_at(np.array(self._regions[self.regions.indexOfTopLevelItem(item)].centre))

    def _point_at(self, point: Array) -> None:
        if scan := self.session.step.scan:
            self._pointer.show(scan.to_node(point[None], None)[0])
