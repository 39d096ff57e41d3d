"""The last section: starting, following and cancelling a run."""

from collections.abc import Callable

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorLib.prior import Prior
from ShapePriorPanel.background import Background
from ShapePriorPanel.widgets import GOOD, PLAIN, Notice, agrees, button, row, set_tooltip
from ShapePriorPanel.wording import card_details
from ShapePriorTrainerScene.bench import Bench

from .cases import CasesSection
from .labels import LabelsSection
from .parts import BenchSection
from .stage import Stage


class RunningSection(BenchSection):
    def __init__(
        self,
        stage: Stage,
        on_change: Callable[[], None],
        cases: CasesSection,
        labels: LabelsSection,
        inspect: Callable[[], None],
    ) -> None:
        super().__init__(_("4. Train"), stage, on_change)
        self.train = button(_("Train"), _("Learn the prior, cross-validate it and save it."), self.start)
        self.effort = qt.QDoubleSpinBox()
        self.effort.setRange(0.05, 20)
        self.effort.value, self.effort.singleStep, self.effort.prefix = 1, 0.5, _("Effort: ")
        set_tooltip(self.effort, _("Scales the time spent on learning from the images."))
        self.effort.connect(
            "valueChanged(double)", lambda value: self.attempt(lambda bench: bench.change(effort=value))
        )
        self.result = Notice()
        self.use = button(_("Segment with it"), _("Open the new prior in the ShapePrior module."), self._use)
        self.inspect = button(_("Inspect it"), _("See what the new prior has learned."), inspect)
        self.background = Background(
            lambda reason: self.attempt(self._end, reason), self._take, _("Stop. Any earlier prior stays as it is.")
        )
        self._cases, self._labels, self._check_only = cases, labels, False
        self.add(
            row(self.train, self.effort, stretch=self.train),
            self.background.widget,
            self.result.label,
            row(self.use, self.inspect),
        )

    def start(self, check_only: bool = False) -> None:
        if not self._cases.take_form(final=True):
            self.attempt(self._start, check_only)

    def refresh(self) -> None:
        super().refresh()
        bench, run = self.bench, self.bench.run
        prior = bench.prior if run is None else None
        self.train.enabled = self.effort.enabled = bool(bench.pairing.cases) and run is None
        self.train.text = _("Train") if bench.trained is None else _("Train again")
        self.use.visible, self.inspect.visible = prior is not None, isinstance(prior, Prior)
        if prior is None or bench.trained is None:
            self.result.show("")
            return
        current = bench.trained == bench.step
        lead = _("Saved {file}.") if current else _("{file} does not have your latest changes. Train again.")
        self.result.show(
            f"{lead.format(file=bench.trained.prior_file.name)}\n{card_details(prior)}", GOOD if current else PLAIN
        )

    def _start(self, bench: Bench, check_only: bool) -> None:
        if not check_only and (path := bench.would_replace()):
            question = _("{file} exists. Replace it once the new prior is complete?").format(file=path)
            if not agrees(question, _("Replace")):
                return
        if Background.may_run("train"):
            arguments, self._check_only = bench.begin(check_only), check_only
            self.background.start(arguments, bench.run)

    def _take(self, event: str) -> None:
        if event != "progress":
            self.attempt(Bench.take, event)
        if event == "reviewed" and self.bench.review is not None and self.bench.points.is_shown:
            self.stage.show_mean()

    def _end(self, bench: Bench, reason: str) -> None:
        bench.run = None
        if "--label" in reason:
            self._labels.list_labels()
            self._cases.ask_for_label(reason.replace("--label", _("the Label field")))
        elif "--space" in reason and self._cases.ask_for_space():
            self._start(bench, self._check_only)
        else:
            require(not reason, reason)

    def _use(self) -> None:
        assert self.bench.trained is not None
        path = str(self.bench.trained.prior_file)
        slicer.util.selectModule("ShapePrior")
        slicer.util.getModuleWidget("ShapePrior").panel.inputs.open_prior(path)
