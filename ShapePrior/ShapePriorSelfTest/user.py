"""A stand-in for the person at the screen: mouse and key events, sent to the real widgets and views."""

import time
from collections.abc import Callable, Mapping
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


def wait_until(condition: Callable[[], Any], seconds: float = 120.0) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Still waiting after {seconds:g} s."
        pause(0.01)
    pause()


def press(button: Any, wait: bool = True) -> None:
    assert button.visible and button.enabled, f"The button '{button.text}' cannot be pressed."
    where = qt.QPointF(10, button.height / 2)
    for kind, held in ((qt.QEvent.MouseButtonPress, qt.Qt.LeftButton), (qt.QEvent.MouseButtonRelease, qt.Qt.NoButton)):
        qt.QApplication.sendEvent(button, qt.QMouseEvent(kind, where, qt.Qt.LeftButton, held, qt.Qt.NoModifier))
    if wait:
        pause()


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
        pause()

    def click_at(self, world_point: Array, view: str = "Red") -> None:
        """Scroll a slice view to a point, and click it."""
        self.drag(world_point, world_point, view, steps=1)

    def drag(self, start: Array, end: Array, view: str = "Red", steps: int = 6) -> None:
        widget = slicer.app.layoutManager().sliceWidget(view)
        widget.mrmlSliceNode().JumpSliceByOffsetting(*start)
        pause()
        ras_to_xy = np.linalg.inv(slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS()))
        first, last = (tuple(round(value) for value in (ras_to_xy @ [*point, 1])[:2]) for point in (start, end))
        slicer.util.clickAndDrag(widget, button="None", start=first, end=first, steps=1)
        pause()
        slicer.util.clickAndDrag(widget, start=first, end=last, steps=steps)
        pause()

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
        wait_until(lambda: self.session.job is None)

    def accept(self) -> tuple[Node, str]:
        press(self.panel.accepting.accept)
        assert not self.panel.accepting.error.label.visible, self.panel.accepting.error.label.text
        node = self.panel.accepting.segmentation.currentNode()
        return node, node.GetSegmentation().GetSegmentIDs()[-1]


def segment_mask(node: Node, segment_id: str, volume_node: Node) -> Volume:
    """A segment on a volume's grid, as Slicer itself exports it."""
    array = slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, volume_node)
    return Volume(array.T > 0, Scan.of(volume_node).volume.ijk_to_ras)
