"""The score plot. It stays in the panel while the views show the case of a point that was clicked."""

import html
from collections.abc import Callable

import numpy as np
import qt
from slicer.i18n import tr as _

from ShapePriorLib.evaluation.analysis.result import Analysis
from ShapePriorPanel.widgets import row
from ShapePriorTrainerScene.exhibitions import BLUE, ORANGE

from .parts import note

_WIDTH, _HEIGHT, _RADIUS = 340, 190, 5


class ScorePlot:
    """Hands `on_click` the number of a member. `points` are their items, in order."""

    def __init__(self, on_click: Callable[[int], object]) -> None:
        self.points: list[qt.QGraphicsEllipseItem] = []
        self.widget, self.legend = qt.QWidget(), note()
        self.scene = qt.QGraphicsScene(self.widget)
        self.scene.connect("selectionChanged()", self._selected)
        self.view = qt.QGraphicsView(self.scene)
        self.view.setRenderHint(qt.QPainter.Antialiasing)
        self.view.setFixedHeight(_HEIGHT + 6 * _RADIUS)
        self.modes = qt.QSpinBox(), qt.QSpinBox()
        for box, title in zip(self.modes, (_("Across: mode "), _("Up: mode ")), strict=True):
            box.prefix, box.minimum = title, 1
            box.connect("valueChanged(int)", lambda value: self._draw())
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row(*self.modes))
        layout.addWidget(self.view)
        layout.addWidget(self.legend)
        self._analysis: Analysis | None = None
        self._on_click = on_click

    def show(self, analysis: Analysis) -> None:
        self._analysis = None
        for number, box in enumerate(self.modes, 1):
            box.maximum = analysis.scores.shape[1]
            box.value = number
        self._analysis = analysis
        text = _("Blue is {0} and orange {1}. The rings are at 1 and 2 SD. Click a point to open its case.")
        self.legend.text = text.format(*analysis.end_names)
        self._draw()

    def _draw(self) -> None:
        self.points = []
        self.scene.clear()
        if (analysis := self._analysis) is None:
            return
        scores = analysis.scores[:, [box.value - 1 for box in self.modes]]
        unit = np.array([_WIDTH, _HEIGHT]) / 2 / np.maximum(np.abs(scores).max(axis=0), 2)
        grey, (low, high) = qt.QPen(qt.QColor(128, 128, 128, 110)), analysis.span
        self.scene.setSceneRect(
            -_WIDTH / 2 - _RADIUS, -_HEIGHT / 2 - _RADIUS, _WIDTH + 2 * _RADIUS, _HEIGHT + 2 * _RADIUS
        )
        self.scene.addLine(-_WIDTH / 2, 0, _WIDTH / 2, 0, grey)
        self.scene.addLine(0, -_HEIGHT / 2, 0, _HEIGHT / 2, grey)
        for across, up in (unit.tolist(), (2 * unit).tolist()):
            self.scene.addEllipse(-across, -up, 2 * across, 2 * up, grey)
        for member, (x, y) in zip(analysis.members, (scores * unit * [1, -1]).tolist(), strict=True):
            share = (member.value - low) / (high - low)
            colour = qt.QColor(*(round(a + share * (b - a)) for a, b in zip(BLUE, ORANGE, strict=True)))
            point = self.scene.addEllipse(x - _RADIUS, y - _RADIUS, 2 * _RADIUS, 2 * _RADIUS, grey, qt.QBrush(colour))
            point.setFlag(qt.QGraphicsItem.ItemIsSelectable)
            point.setToolTip(f"<p>{html.escape(member.name)}</p>")
            self.points.append(point)

    def _selected(self) -> None:
        for number, point in enumerate(self.points):
            if point.isSelected():
                self._on_click(number)
                return
