"""Small Qt pieces. Text that may come from a user or a file is never taken for HTML."""

import html
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import qt
import slicer

GOOD, WARNING, ERROR, PLAIN = "60, 170, 80", "240, 170, 20", "225, 60, 50", "128, 128, 128"


def plain_label(text: str = "", bold: bool = False) -> Any:
    label = qt.QLabel()
    label.textFormat = qt.Qt.PlainText
    label.wordWrap = True
    label.text = text
    # Without a minimum of its own, one long word such as a path would widen the whole panel.
    label.minimumWidth = 40
    if bold:
        label.styleSheet = "font-weight: bold;"
    return label


def set_tooltip(widget: Any, text: str) -> None:
    widget.toolTip = f"<p>{html.escape(text)}</p>" if text else ""


def set_visible(widget: Any, visible: bool) -> None:
    """Qt 6 redraws a widget that is shown again."""
    if not visible or widget.isHidden():
        widget.visible = visible


class Notice:
    """A tinted message that takes no room while there is nothing to say. The tints suit light and dark styles."""

    def __init__(self) -> None:
        self.label = plain_label()
        self.label.hide()
        self._tint = ""

    def show(self, text: str, tint: str = WARNING) -> None:
        if text and tint != self._tint:
            self._tint = tint
            self.label.styleSheet = (
                f"QLabel {{ background: rgba({tint}, 45); border-left: 3px solid rgb({tint}); padding: 3px; }}"
            )
        self.label.text = text
        set_visible(self.label, bool(text))


def button(text: str, tooltip: str, on_click: Callable[[], Any], keys: Sequence[str] = (), latch: bool = False) -> Any:
    """A push button. Its keys work only while it is enabled and in view, so never in another module."""
    widget = qt.QPushButton(text)
    widget.checkable = latch
    widget.connect("clicked()", on_click)
    add_keys(widget, tooltip, keys)
    return widget


def add_keys(widget: Any, tooltip: str, keys: Sequence[str]) -> None:
    for key in keys:
        qt.QShortcut(qt.QKeySequence(key), widget).connect("activated()", widget.click)
    native = ", ".join(qt.QKeySequence(key).toString(qt.QKeySequence.NativeText) for key in keys)
    set_tooltip(widget, f"{tooltip} ({native})" if keys else tooltip)


def row(*widgets: Any, stretch: Any = None) -> Any:
    layout = qt.QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return layout


def combo_box(on_chosen: Callable[[int], Any]) -> Any:
    """A list that reports the user's choices only, and that long entries do not widen."""
    box = qt.QComboBox()
    box.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
    box.minimumContentsLength = 8
    box.connect("activated(int)", on_chosen)
    return box


def node_selector(scene: Any, node_types: Sequence[str], none_text: str, on_chosen: Callable[[Any], Any]) -> Any:
    """A selector that reports the user's choices only: Slicer's also changes by itself when a node is deleted."""
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = list(node_types)
    selector.showChildNodeTypes = False
    selector.addEnabled = selector.removeEnabled = False
    selector.noneEnabled = True
    selector.noneDisplay = none_text
    selector.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
    selector.setMRMLScene(scene)
    selector.connect("nodeActivated(vtkMRMLNode*)", on_chosen)
    return selector


def two_column_list() -> Any:
    """A list of names, each with a short state on its right."""
    widget = qt.QTreeWidget()
    widget.columnCount = 2
    widget.headerHidden = True
    widget.rootIsDecorated = False
    widget.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
    widget.header().stretchLastSection = False
    widget.header().setSectionResizeMode(0, qt.QHeaderView.Stretch)
    widget.header().setSectionResizeMode(1, qt.QHeaderView.ResizeToContents)
    widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
    return widget


def scrolling(widgets: Sequence[Any]) -> Any:
    """A column that takes whatever height is left, and scrolls if that is too little."""
    page, area = qt.QWidget(), qt.QScrollArea()
    layout = qt.QVBoxLayout(page)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget)
    layout.addStretch()
    area.setWidget(page)
    area.widgetResizable = True
    area.frameShape = qt.QFrame.NoFrame
    area.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
    area.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)
    area.minimumHeight = 80
    return area


def finish_layout(widget: Any) -> None:
    """Make room now for what has just appeared in a widget.

    Qt passes the need for room up by one parent in each turn of the event loop, and meanwhile draws controls over
    each other.
    """
    while widget is not None:
        qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.LayoutRequest)
        widget = widget.parentWidget()


def ask(question: str, answers: Sequence[str]) -> int | None:
    """The index of the user's answer. Enter and Escape both cancel, which gives None."""
    box = qt.QMessageBox(
        qt.QMessageBox.Question, "ShapePrior", question, qt.QMessageBox.Cancel, slicer.util.mainWindow()
    )
    box.setTextFormat(qt.Qt.PlainText)
    buttons = [box.addButton(answer, qt.QMessageBox.ActionRole) for answer in answers]
    box.setDefaultButton(qt.QMessageBox.Cancel)
    box.exec_()
    chosen = next((index for index, one in enumerate(buttons) if one == box.clickedButton()), None)
    box.deleteLater()
    return chosen


def agrees(question: str, action: str) -> bool:
    return ask(question, [action]) is not None


@contextmanager
def signals_blocked(widget: Any) -> Iterator[None]:
    before = widget.blockSignals(True)
    try:
        yield
    finally:
        widget.blockSignals(before)
