"""Comparing the shapes of a cohort's groups."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorLib.evaluation.analysis.result import Analysis
from ShapePriorLib.io.paths import listed
from ShapePriorPanel.background import Background
from ShapePriorPanel.widgets import button, combo_box, row, set_tooltip
from ShapePriorTrainerScene import group_exhibitions
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.commands import analysis_arguments, beside, columns_of
from ShapePriorTrainerScene.study import full_path

from .parts import BenchSection, PathField, ask_folder, ask_space, ask_table, line, note, say
from .scores import ScorePlot
from .stage import Stage


class GroupsSection(BenchSection):
    def __init__(self, stage: Stage, on_change: Callable[[], None], stop_others: Callable[[], None]) -> None:
        super().__init__(_("Groups"), stage, on_change)
        self.analysis: Analysis | None = None
        self.source = PathField(_("A study's results, or a table"), _("The cases' masks."), ask_folder, self.take_form)
        self.source.add_browser(_("Table…"), ask_table)
        self.by = combo_box(lambda index: None)
        self.keep_size, self.continuous = qt.QCheckBox(_("Keep size")), qt.QCheckBox(_("Quantity"))
        self.keep_size.checked = True
        set_tooltip(self.continuous, _("Read a column of a few whole numbers as a quantity, and not as groups."))
        self.covariates = line(_("Optional: age, sex"), _("Columns to allow for, between commas."), lambda: None)
        self.output = PathField("", _("Everything is exported to this folder."), ask_folder, self.take_form)
        form = qt.QFormLayout()
        form.setVerticalSpacing(3)
        form.addRow(_("Cases:"), self.source.widget)
        form.addRow(_("Compare by:"), row(self.by, self.continuous, self.keep_size, stretch=self.by))
        form.addRow(_("Allow for:"), self.covariates)
        form.addRow(_("Export to:"), self.output.widget)
        self.start = button(_("Analyse"), _("Match, test and export the shapes."), lambda: self.attempt(self._start))
        self.map = button(_("Map"), _("The signed difference, and where it is significant."), self._show_map)
        self.report = button(_("Report"), _("Open the HTML report."), lambda: self._visit("report.html"))
        self.files = button(_("Files"), _("The exported meshes, particles and scores."), lambda: self._visit(""))
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.setRange(-100, 200)
        self.slider.tickInterval, self.slider.tickPosition = 100, qt.QSlider.TicksBelow
        self.slider.connect("valueChanged(int)", lambda value: self._show_means())
        self.means = button(_("Means"), _("The groups' means, and the shapes between them."), self._show_means)
        self.plot, self.remarks = ScorePlot(lambda number: self.attempt(self._open_case, number)), note()
        self.background = Background(lambda why: self.attempt(self._end, why))
        self._stop_others, self._space, self._shown_folder = stop_others, "", Path()
        self.add(form, row(self.start, self.map, self.report, self.files), self.background.widget)
        self.add(row(self.means, self.slider, stretch=self.slider), self.plot.widget, self.remarks)

    @property
    def _folder(self) -> str:
        return str(self.output.line.text.strip() or self.output.line.placeholderText)

    def take_form(self) -> None:
        self.output.line.placeholderText = beside(self.source.line.text, "analysis")
        self.attempt(self._take)

    def refresh(self) -> None:
        super().refresh()
        analysis, idle = self.analysis, self.background.run is None
        self.start.enabled = idle and self.by.count > 0
        self.source.widget.enabled = self.output.widget.enabled = idle
        for widget in self.map, self.report, self.files, self.means, self.slider:
            widget.enabled = analysis is not None
        self.plot.widget.visible = analysis is not None
        left_out = (
            [_("Left out: {cases}.").format(cases=listed(analysis.left_out))] if analysis and analysis.left_out else []
        )
        say(self.remarks, " ".join([*left_out, *analysis.remarks]) if analysis else "")

    def close(self) -> None:
        self.background.process.close()
        self.plot.scene.blockSignals(True)  # It reports its selection once more as it is destroyed.

    def _take(self, bench: Bench) -> None:
        chosen, self._space = self.by.currentText, ""
        self.by.clear()
        self.by.addItems(columns_of(self.source.line.text))
        self.by.currentIndex = max(self.by.findText(chosen), 0)
        self._load()

    def _load(self) -> None:
        """Take up the analysis that the folder holds, if any."""
        from ShapePriorLib.evaluation.analysis.record import RECORD, load_analysis

        folder, self.analysis = Path(full_path(self._folder)), None
        if self._folder and (folder / RECORD).is_file():
            self.analysis, self._shown_folder = load_analysis(folder), folder
            self.plot.show(self.analysis)

    def _start(self, bench: Bench) -> None:
        covariates = [name.strip() for name in self.covariates.text.split(",") if name.strip()]
        options = ["--size=remove"] * (not self.keep_size.checked) + ["--continuous"] * self.continuous.checked
        options += [f"--space={self._space}"] * bool(self._space)
        arguments = analysis_arguments(self.source.line.text, self._folder, self.by.currentText, covariates, options)
        if Background.may_run("analyse"):
            self.background.start(arguments)

    def _end(self, bench: Bench, why: str) -> None:
        if "--space" in why and (space := ask_space()):
            self._space = space
            self._start(bench)
            return
        require(not why, why.replace("--continuous", _("the Quantity box")))
        self._load()
        if self.analysis and self.box.visible:
            self._show_map()

    def _show_map(self) -> None:
        assert self.analysis
        self._show(group_exhibitions.difference_map(self.analysis))

    def _show_means(self) -> None:
        assert self.analysis
        self._show(group_exhibitions.between_means(self.analysis, self.slider.value / 100))

    def _show(self, exhibition: group_exhibitions.Exhibition) -> None:
        self._stop_others()
        self.bench.case_view.close()
        self.plot.scene.clearSelection()
        self.attempt(lambda bench: self.stage.exhibit(exhibition))

    def _open_case(self, bench: Bench, number: int) -> None:
        assert self.analysis
        self._stop_others()
        member = self.analysis.members[number]
        bench.case_view.show(
            member.name, member.image, member.segmentation, member.label, self._space, self.analysis.case_mesh(number)
        )
        self.stage.show_case()
        require(not bench.case_view.problems, " ".join(bench.case_view.problems))

    def _visit(self, name: str) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._shown_folder / name)))
