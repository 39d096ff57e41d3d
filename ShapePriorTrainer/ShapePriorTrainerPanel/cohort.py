"""The Study tab: segmenting a cohort in the background, and the way on to reviewing and analysing it."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import qt
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorPanel.background import Background
from ShapePriorPanel.recent import FIRST_PRIOR
from ShapePriorPanel.widgets import button, row
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.commands import batch_arguments, beside
from ShapePriorTrainerScene.study import full_path

from .parts import BenchSection, PathField, ask_folder, ask_table, note, say
from .priors import PriorChoice
from .stage import Stage

if TYPE_CHECKING:
    from .worklist import WorklistDock


class CohortSection(BenchSection):
    """`analyse` is handed the folder of the results."""

    def __init__(self, stage: Stage, on_change: Callable[[], None], analyse: Callable[[str], None]) -> None:
        super().__init__(_("Segment a cohort"), stage, on_change)
        self.source = FIRST_PRIOR
        self.dock: WorklistDock | None = None
        self.cohort = PathField(_("A folder, or a table"), _("The scans to segment."), ask_folder, self._changed)
        self.cohort.add_browser(_("Table…"), ask_table)
        self.prior = PriorChoice(self._choose_prior)
        self.output = PathField("", _("Holds the masks, the table and your decisions."), ask_folder, self._changed)
        form = qt.QFormLayout()
        form.addRow(_("Scans:"), self.cohort.widget)
        form.addRow(_("Prior:"), self.prior.row)
        form.addRow(_("Results:"), self.output.widget)
        self.start = button(_("Run"), _("Segment what is not done yet."), lambda: self.attempt(self._start))
        self.review = button(_("Review"), _("Open the cases, worst first."), lambda: self.attempt(self._review))
        self.analyse = button(_("Analyse"), _("Compare the cases' shapes."), lambda: analyse(self._folder))
        self.background = Background(
            lambda why: self.attempt(self._end, why), self._report, _("Stop. Run goes on from there.")
        )
        self.summary = note()
        self.add(form, row(self.start, self.review, self.analyse), self.background.widget, self.summary)

    @property
    def _folder(self) -> str:
        return str(self.output.line.text.strip() or self.output.line.placeholderText)

    def refresh(self) -> None:
        super().refresh()
        idle = self.background.run is None
        self.prior.show(self.source)
        self.output.line.placeholderText = beside(self.cohort.line.text, "results")
        for widget in self.cohort.widget, self.output.widget, self.prior.box, self.prior.open:
            widget.enabled = idle
        self.start.enabled = idle and bool(self.cohort.line.text.strip())
        self.review.enabled = self.dock is not None
        self.analyse.enabled = idle and self.dock is not None
        say(self.summary, self._counts())

    def close(self) -> None:
        self.background.process.close()
        self._drop_dock()

    def _changed(self) -> None:
        self.output.line.placeholderText = beside(self.cohort.line.text, "results")
        self.attempt(self._take_up)

    def _choose_prior(self, source: str) -> None:
        self.source = source
        self.attempt(lambda bench: None)

    def _take_up(self, bench: Bench) -> None:
        """Show the batch that the folder holds, if any."""
        from ShapePriorLib.evaluation.batch_review import Roster  # These bring SimpleITK, slow to import.

        from .worklist import WorklistDock

        folder = Path(full_path(self._folder))
        if self.dock is None or self.dock.worklist.folder != folder:
            self._drop_dock()
            if self._folder and Roster.read(folder):
                self.dock = WorklistDock(folder, self._on_change)
                self.source = self.dock.worklist.prior_source
        if self.dock is not None:
            self.dock.refresh()

    def _start(self, bench: Bench) -> None:
        arguments = batch_arguments(self.cohort.line.text, self.source, self._folder)
        if Background.may_run("batch"):
            self.background.start(arguments)

    def _report(self, event: str) -> None:
        self.attempt(self._take_up)

    def _end(self, bench: Bench, why: str) -> None:
        self._take_up(bench)
        require(not why, why)
        if self.dock is not None:
            self.dock.worklist.write_table()

    def _review(self, bench: Bench) -> None:
        assert self.dock is not None
        self.dock.begin()

    def _counts(self) -> str:
        if self.dock is None:
            return ""
        counts = Counter(self.dock.states)
        return ", ".join(f"{count} {state}" for state, count in counts.items()) + "."

    def _drop_dock(self) -> None:
        if self.dock is not None:
            self.dock.close()
            self.dock = None
