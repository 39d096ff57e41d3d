"""Widgets that several of the module's sections use."""

from collections.abc import Callable, Sequence
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.io.space import SPACES
from ShapePriorPanel.section import Section
from ShapePriorPanel.widgets import ask, plain_label, set_tooltip, signals_blocked
from ShapePriorTrainerScene.bench import Bench

from .stage import Stage


class BenchSection(Section):
    """A section whose actions are handed the `Bench`."""

    def __init__(self, title: str, stage: Stage, on_change: Callable[[], None]) -> None:
        session: Any = stage.bench
        super().__init__(title, session, on_change)
        self.stage = stage
        self.bench: Bench = stage.bench


def table(headers: Sequence[str], n_rows: int) -> Any:
    """A table that is about so many rows high, selects whole rows and cannot be edited."""
    widget = qt.QTableWidget(0, len(headers))
    widget.setHorizontalHeaderLabels(list(headers))
    widget.horizontalHeader().setStretchLastSection(True)
    widget.horizontalHeader().setResizeContentsPrecision(20)
    widget.verticalHeader().hide()
    widget.verticalHeader().setDefaultSectionSize(widget.fontMetrics().height() + 6)
    widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.setWordWrap(False)
    widget.setFixedHeight((n_rows + 1.5) * widget.verticalHeader().defaultSectionSize)
    return widget


def fill(widget: Any, rows: Sequence[Sequence[str]]) -> None:
    with signals_blocked(widget):
        widget.setRowCount(len(rows))
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                widget.setItem(row, column, qt.QTableWidgetItem(text))
    for column in range(widget.columnCount - 1):
        widget.resizeColumnToContents(column)


def line(placeholder: str, tooltip: str, on_edited: Callable[[], Any]) -> Any:
    widget = qt.QLineEdit()
    widget.placeholderText = placeholder
    set_tooltip(widget, tooltip)
    widget.connect("editingFinished()", on_edited)
    return widget


class PathField:
    """A line for a path, and a button that opens `dialog` with the present one."""

    def __init__(
        self, placeholder: str, tooltip: str, dialog: Callable[[str], str], on_edited: Callable[[], Any]
    ) -> None:
        self.line = line(placeholder, tooltip, on_edited)
        self.widget = qt.QWidget()
        layout = qt.QHBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.line)
        self._on_edited = on_edited
        self.add_browser("…", dialog)

    def add_browser(self, text: str, dialog: Callable[[str], str]) -> None:
        browse = qt.QToolButton(self.widget)
        browse.text = text
        browse.connect("clicked()", lambda: self._browse(dialog))
        self.widget.layout().addWidget(browse)

    def _browse(self, dialog: Callable[[str], str]) -> None:
        if path := dialog(self.line.text):
            self.line.text = path
            self._on_edited()


def ask_folder(start: str) -> str:
    return str(qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Choose a folder"), start))


def ask_table(start: str) -> str:
    window = slicer.util.mainWindow()
    return str(qt.QFileDialog.getOpenFileName(window, _("Choose a table"), start, "CSV (*.csv *.tsv *.txt)"))


def ask_space() -> str:
    """RAS or LPS, or nothing if the user cancels."""
    question = _(
        "The meshes do not say whether they are in RAS or in LPS, and the wrong one would turn them back to front.\n\n"
        "Slicer and ITK write LPS. Most meshes that were made from NIfTI files are in RAS."
    )
    answer = ask(question, SPACES)
    return "" if answer is None else SPACES[answer]


def note() -> Any:
    label = plain_label()
    label.textInteractionFlags = qt.Qt.TextSelectableByMouse
    return label


def say(label: Any, text: str) -> None:
    label.text = text
    label.visible = bool(text)
