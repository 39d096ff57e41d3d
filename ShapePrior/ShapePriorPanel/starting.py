"""The second section: the quick ways to a first outline."""

from collections.abc import Callable

from slicer.i18n import tr as _

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.prior import SIDES
from ShapePriorScene import actions, starting
from ShapePriorScene.accepted import Accepted, all_segments
from ShapePriorScene.group_step import GroupStep
from ShapePriorScene.session import Session

from . import views
from .mouse import Gesture, Mouse
from .naming import ask_name
from .section import Section
from .widgets import PLAIN, Notice, ask, button, combo_box, row, set_visible
from .wording import side_name

ONE_CLICK = "one click"


class StartingSection(Section):
    """Repair takes the `segment` that Segment Editor has selected, or else the one chosen here."""

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        super().__init__(None, session, on_change)
        self.segment: Accepted | None = None
        self.mouse = Mouse(session, lambda _gesture: None, self._clicked)
        self._point: Array | None = None
        self._listed: list[tuple[Accepted, str]] = []
        self._chosen: Accepted | None = None
        self.find = button(
            _("Find"), _("Search the scan for the organ."), lambda: self.attempt(starting.start_finding), ["F"]
        )
        self.click = button(
            _("Click inside"), _("Outline the organ from one click inside it."), self._take, ["A"], latch=True
        )
        self.name = button(
            _("Name…"), _("Say what this is, in Slicer's terminology."), lambda: self.attempt(name_organ)
        )
        self.repair = button(
            _("Repair"), _("Start from an existing segment. It stays as it is until you accept."), self._repair
        )
        self.segments = combo_box(lambda index: setattr(self, "_chosen", self._listed[index][0]))
        self.notice = Notice()
        self.layout.setContentsMargins(0, 0, 0, 0)
        self.add(row(self.find, self.click, self.name, self.repair, self.segments), self.notice.label)

    def refresh(self) -> None:
        super().refresh()
        session, step = self.session, self.session.step
        ready, general = bool(step.scan and step.prior) and not session.busy, bool(step.prior and step.prior.is_general)
        set_visible(self.find, step.prior is None or step.prior.detector is not None)
        of_parts = isinstance(step, GroupStep)
        set_visible(self.click, bool(step.prior and step.prior.detector) if of_parts else not general)
        set_visible(self.name, general)
        self.find.enabled = self.click.enabled = self.name.enabled = self.repair.enabled = ready
        self.name.text = (
            _("Name: {name}…").format(name=step.naming.name.replace("&", "&&")) if step.naming else _("Name…")
        )
        self.click.checked = session.tool == ONE_CLICK
        self.mouse.listen(self.click.checked)
        self.notice.show(_("Click near the middle of the organ, in any slice.") * self.click.checked, PLAIN)
        self._list_segments()

    def ask_side(self) -> None:
        """Go on from the click that could not tell left from right."""
        question = _("Which side of the patient is this? The image does not tell.")
        if (answer := ask(question, [side_name(side) for side in SIDES])) is not None:
            self.attempt(starting.start_finding_at, self._point, SIDES[answer])

    def _list_segments(self) -> None:
        segments = all_segments(self.session.scene)
        several = len({one.node for one in segments}) > 1
        listed = [(one, one.segment.GetName() + f" ({one.node.GetName()})" * several) for one in segments]
        if listed != self._listed:
            self._listed = listed
            self.segments.clear()
            self.segments.addItems([text for _segment, text in listed])
        editor = self.session.scene.GetFirstNodeByClass("vtkMRMLSegmentEditorNode")
        selected = editor and Accepted(editor.GetSegmentationNode(), editor.GetSelectedSegmentID())
        self.segments.currentIndex = next(
            (segments.index(one) for one in (self._chosen, selected) if one in segments), len(segments) - 1
        )
        offered = bool(segments) and not isinstance(self.session.step, GroupStep)
        set_visible(self.repair, offered)
        set_visible(self.segments, offered and self.segment is None)

    def _take(self) -> None:
        self.attempt(Session.take_tool, ONE_CLICK if self.click.checked else None)
        if self.click.checked and (scan := self.session.step.scan):
            views.show_volume(scan.node, fit=True)

    def _clicked(self, gesture: Gesture) -> None:
        self._point = gesture.path[0]
        self.attempt(starting.start_finding_at, self._point)

    def _repair(self) -> None:
        self.attempt(starting.start_repairing, self.segment or self._listed[self.segments.currentIndex][0])


def name_organ(session: Session) -> bool:
    """Whether the user gave a name."""
    if naming := ask_name(session.step.naming):
        actions.choose_name(session, naming)
    return naming is not None
