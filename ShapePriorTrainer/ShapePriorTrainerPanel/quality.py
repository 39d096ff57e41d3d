"""The second section: the quality table."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorLib.training.review import LEFT_OUT, CaseReview, Review
from ShapePriorPanel.widgets import button, combo_box, signals_blocked
from ShapePriorTrainerScene.bench import Bench

from .parts import BenchSection, fill, note, say, table
from .stage import Stage


class QualitySection(BenchSection):
    """`rows` are the cases as listed: those that need a look first, then by outlier score."""

    def __init__(self, stage: Stage, on_change: Callable[[], None], check: Callable[[], None]) -> None:
        super().__init__(_("2. Quality"), stage, on_change)
        self.check = button(_("Check cases"), _("Match one mesh to every case. Train starts from there."), check)
        self.table = table([_("Case"), _("Dice"), _("Folded"), _("Outlier"), _("Slip"), _("Notes")], 7)
        for column, meaning in enumerate(
            (
                _("Click a row to open its case. Untick a case to train without it."),
                _("How well the matched mesh agrees with the case's own mask."),
                _("The number of folded triangles. It should be 0."),
                _("How unusual the shape is. Look at cases above 3.5."),
                _("How far the mesh has slid along the surface, in radii. Look at cases above 0.35."),
            )
        ):
            self.table.horizontalHeaderItem(column).setToolTip(meaning)
        self.table.connect("itemChanged(QTableWidgetItem*)", self._ticked)
        self.table.connect("cellClicked(int,int)", self._clicked)
        self.table.connect("cellActivated(int,int)", self._clicked)
        self.surface = combo_box(lambda index: self.attempt(self._choose_surface, index))
        self._surfaces: list[str] = []
        self.summary, self.details = note(), note()
        self.rows: list[CaseReview] = []
        self._shown: Review | None = None
        self._just_ticked = False
        say(self.details, "")
        self.add(self.check, self.surface, self.table, self.details, self.summary)

    def refresh(self) -> None:
        super().refresh()
        review = self.bench.review
        self.check.enabled = bool(self.bench.pairing.cases) and self.bench.run is None
        self.table.visible = review is not None
        say(self.summary, " ".join([review.summary(), *review.remarks]) if review else "")
        surfaces = self.bench.surfaces
        names = [
            _("{part}: {count} to look at").format(part=name, count=sum(case.needs_a_look for case in one.cases))
            for name, one in surfaces.items()
        ]
        if names != self._surfaces:
            self._surfaces = names
            self.surface.clear()
            self.surface.addItems(names)
        self.surface.visible = bool(surfaces)
        self.surface.currentIndex = next((index for index, one in enumerate(surfaces.values()) if one is review), -1)
        if review is not self._shown:
            self._shown = review
            self._list(review.cases if review else ())

    def _list(self, cases: tuple[CaseReview, ...]) -> None:
        say(self.details, "")
        self.rows = sorted(
            cases, key=lambda case: (case.status != LEFT_OUT, not case.needs_a_look, -(case.outlier_score or 0))
        )
        fill(self.table, [_texts(case) for case in self.rows])
        with signals_blocked(self.table):
            for row, case in enumerate(self.rows):
                first = self.table.item(row, 0)
                if case.status != LEFT_OUT:
                    first.setCheckState(qt.Qt.Unchecked if case.name in self.bench.step.excluded else qt.Qt.Checked)
                for column in range(self.table.columnCount * case.needs_a_look):
                    self.table.item(row, column).setBackground(qt.QBrush(qt.QColor(240, 170, 20, 70)))
        self.table.resizeColumnToContents(0)

    def _choose_surface(self, bench: Bench, index: int) -> None:
        bench.review = list(bench.surfaces.values())[index]

    def _ticked(self, item: Any) -> None:
        # The click that ticks a box reaches its row next, and should not open the case.
        self._just_ticked = True
        qt.QTimer.singleShot(0, lambda: setattr(self, "_just_ticked", False))
        self.attempt(Bench.set_used, self.rows[item.row()].name, item.checkState() == qt.Qt.Checked)

    def _clicked(self, row: int, column: int) -> None:
        if not self._just_ticked:
            self.attempt(self._open, self.rows[row])

    def _open(self, bench: Bench, case: CaseReview) -> None:
        assert bench.review is not None
        say(self.details, f"{case.name}: {'; '.join(case.notes)}" if case.notes else "")
        bench.case_view.open(bench.review, case)
        self.stage.show_case()
        problems = [problem for problem in bench.case_view.problems if not any(problem in text for text in case.notes)]
        require(not problems, " ".join(problems))


def _texts(case: CaseReview) -> list[str]:
    figures = zip((case.dice, case.n_folded, case.outlier_score, case.slip), (".3f", "d", "z.1f", ".2f"), strict=True)
    notes = "; ".join(case.notes)
    notes = _("Left out: {why}").format(why=notes) if case.status == LEFT_OUT else notes
    return [case.name, *("–" if value is None else format(value, style) for value, style in figures), notes]
