"""A stand-in for the person at the screen: mouse and key events, sent to the real widgets and views."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import qt
import slicer

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.volume import Volume
from ShapePriorScene.coordinates import Node
from ShapePriorScene.scan import Scan


def pause(seconds: float = 0.03) -> None:
    """Let timers fire and views draw."""
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec_()
    slicer.app.processEvents()
    # The panel may take several turns of the event loop to show a change.
    widget, deadline = getattr(slicer.modules, "ShapePriorWidget", None), time.monotonic() + 30
    while widget and widget.panel.is_behind:
        assert time.monotonic() < deadline, "The panel never comes to rest."
        slicer.app.processEvents()


def wait_until(condition: Callable[[], Any], seconds: float = 120.0) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Still waiting after {seconds:g} s."
        pause(0.01)
    pause()


def click(widget: Any, where: Any, press: int = qt.QEvent.MouseButtonPress) -> None:
    for kind, held in ((press, qt.Qt.LeftButton), (qt.QEvent.MouseButtonRelease, qt.Qt.NoButton)):
        qt.QApplication.sendEvent(
            widget, qt.QMouseEvent(kind, qt.QPointF(where), qt.Qt.LeftButton, held, qt.Qt.NoModifier)
        )


def press(button: Any, wait: bool = True) -> None:
    assert button.visible and button.enabled, f"The button '{button.text}' cannot be pressed."
    click(button, qt.QPoint(10, button.height // 2))
    if wait:
        pause()


def double_click(button: Any) -> None:
    """The second click goes to whatever has come to lie under the pointer."""
    window = slicer.util.mainWindow()
    where = button.mapTo(window, qt.QPoint(button.width // 2, button.height // 2))
    press(button)
    under = window.childAt(where)
    click(under, under.mapFrom(window, where), qt.QEvent.MouseButtonDblClick)
    pause()


def click_row(tree: Any, row: int) -> None:
    click(tree.viewport(), tree.visualItemRect(tree.topLevelItem(row)).center())
    pause()


@contextmanager
def answering(answer: str) -> Iterator[list[str]]:
    """Press this button of each question that is asked within the block, and collect the questions."""
    questions: list[str] = []

    def reply() -> None:
        if (box := qt.QApplication.activeModalWidget()) is not None:
            questions.append(box.text)
            chosen = [one for one in box.buttons() if one.text.replace("&", "") == answer]
            press(chosen[0] if chosen else box.button(qt.QMessageBox.Cancel), wait=False)

    timer = qt.QTimer()
    timer.connect("timeout()", reply)
    timer.start(50)
    try:
        yield questions
    finally:
        timer.stop()


@contextmanager
def naming(term: str) -> Iterator[None]:
    """Search for a term in the terminology browser that opens within the block, and choose it."""

    def reply() -> None:
        dialog = qt.QApplication.activeModalWidget()
        if dialog is not None and dialog.inherits("QMessageBox"):
            press(dialog.button(qt.QMessageBox.Cancel), wait=False)
        elif dialog is not None:
            timer.stop()
            slicer.util.findChild(dialog, "SearchBox_Type").text = term
            pause(0.5)
            table = slicer.util.findChild(dialog, "tableWidget_Type")
            for item in table.findItems(term, qt.Qt.MatchExactly)[:1]:
                click(table.viewport(), table.visualItemRect(item).center())
            buttons = dialog.findChild("QDialogButtonBox")
            ok = buttons.button(qt.QDialogButtonBox.Ok)
            press(ok if ok.enabled else buttons.button(qt.QDialogButtonBox.Cancel), wait=False)

    timer = qt.QTimer()
    timer.connect("timeout()", reply)
    timer.start(50)
    try:
        yield
    finally:
        timer.stop()


def overlapping_controls(panel: Any) -> list[str]:
    """The widgets in view that cover a sibling, or that are lower than they need to be."""
    found = []
    for parent in [panel, *panel.findChildren("ctkCollapsibleButton")]:
        widgets = [one for one in parent.children() if one.isWidgetType() and one.visible]
        for index, one in enumerate(widgets):
            squeezed = one.inherits("QLabel") and one.wordWrap and one.height < one.heightForWidth(one.width)
            cut_off = one.geometry.bottom() > parent.height
            if squeezed or cut_off or any(one.geometry.intersects(other.geometry) for other in widgets[:index]):
                found.append(f"{one.className()} at {one.geometry}")
    return found


@contextmanager
def window_of(width: int, height: int) -> Iterator[None]:
    window = slicer.util.mainWindow()
    before = window.width, window.height
    window.resize(width, height)
    pause(0.3)
    try:
        yield
    finally:
        window.resize(*before)
        pause(0.3)


def type_key(key: int, modifiers: int = 0) -> None:
    window = slicer.util.mainWindow()
    window.activateWindow()
    pause()
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        qt.QApplication.sendEvent(window, qt.QKeyEvent(kind, key, modifiers))
    pause()


def pick(box: Any, text: str) -> None:
    """Choose an entry of a combo box or of a node selector."""
    box = box if box.inherits("QComboBox") else box.findChild("QComboBox")
    index = box.findText(text)
    assert index >= 0, f"'{text}' is not among {[box.itemText(row) for row in range(box.count)]}."
    box.currentIndex = index
    box.activated(index)
    pause()


class User:
    """Starts from an empty scene, with the module in view."""

    def __init__(self) -> None:
        slicer.mrmlScene.Clear()
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        slicer.util.selectModule("ShapePrior")
        self.panel = slicer.util.getModuleWidget("ShapePrior").panel
        self.session = self.panel.session
        self.session.refines_by_itself = self.panel.more.box.collapsed = True
        pause()

    def click_at(self, world_point: Array, view: str = "Red") -> None:
        """Scroll a slice view to a point, and click it."""
        self.drag(world_point, world_point, view, steps=1)

    def drag(self, start: Array, end: Array, view: str = "Red", steps: int = 6) -> None:
        widget = self.hover(start, view)
        first, last = pixel_of(widget, start), pixel_of(widget, end)
        slicer.util.clickAndDrag(widget, start=first, end=last, steps=steps)
        pause()
        wait_until(lambda: not self.panel.is_working)

    def hover(self, world_point: Array, view: str = "Red") -> Any:
        widget = slicer.app.layoutManager().sliceWidget(view)
        widget.mrmlSliceNode().JumpSliceByOffsetting(*world_point)
        pause()
        pixel = pixel_of(widget, world_point)
        slicer.util.clickAndDrag(widget, button="None", start=pixel, end=pixel, steps=1)
        pause()
        return widget

    def delete_at(self, world_point: Array) -> None:
        """Press Delete with the mouse over a point."""
        view = self.hover(world_point).sliceView().findChild("ctkVTKOpenGLNativeWidget")
        for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
            qt.QApplication.sendEvent(view, qt.QKeyEvent(kind, qt.Qt.Key_Delete, qt.Qt.NoModifier))
        pause()
        wait_until(lambda: not self.panel.is_working)

    def take_effect(self, segmentation: Node, volume: Node) -> Any:
        """Open Segment Editor on a segmentation, and press the effect's button."""
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(volume)
        pause()
        press(next(one for one in editor.findChildren("QToolButton") if one.objectName == "ShapePrior"))
        return editor

    def place(self, landmarks: Mapping[str, Array], view: str = "Red") -> None:
        """Click whichever landmark the panel asks for, as long as it is one of these."""
        section = self.panel.landmarks
        if not section.place.checked:
            press(section.place)
        while section.place.checked and (name := section.current) in landmarks:
            self.click_at(landmarks[name], view)
            assert name in self.session.step.points.landmarks, f"The click did not place {name}."

    def run(self, button: Any) -> None:
        """Press a button that starts a job, and wait for its end."""
        press(button)
        wait_until(lambda: not self.panel.is_working)

    def refine_by_hand(self) -> None:
        """Open More, and stop the outline from refining by itself."""
        self.panel.more.box.collapsed = False
        pause()
        press(self.panel.more.by_itself)

    def wait_out_double_click(self) -> None:
        pause(1.1 * slicer.app.doubleClickInterval / 1000)

    def press_accept(self) -> None:
        self.wait_out_double_click()
        self.run(self.panel.accepting.accept)

    def accept(self) -> tuple[Node, str]:
        segment_id = self.session.step.segment_id
        self.press_accept()
        assert not self.panel.accepting.error.label.visible, self.panel.accepting.error.label.text
        segment = self.panel.accepted.selected
        assert segment and segment.segment_id == segment_id != self.session.step.segment_id, "Nothing was accepted."
        return segment.node, segment_id

    def paint(self, start: Array, end: Array) -> None:
        """Paint a stroke on the selected segment in Segment Editor, and come back."""
        press(self.panel.accepted.edit)
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setActiveEffectByName("Paint")
        self.drag(start, end)
        editor.setActiveEffectByName("")
        slicer.util.selectModule("ShapePrior")
        pause()


def pixel_of(widget: Any, world_point: Array) -> tuple[int, int]:
    x, y, _, _ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS()), [*world_point, 1])
    return round(x), round(y)


def segment_mask(node: Node, segment_id: str, volume_node: Node) -> Volume:
    """A segment on a volume's grid, as Slicer itself exports it."""
    array = slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, volume_node)
    return Volume(array.T > 0, Scan.of(volume_node).volume.ijk_to_ras)
