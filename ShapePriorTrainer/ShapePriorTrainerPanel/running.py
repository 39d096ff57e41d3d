"""The last section: starting, following and cancelling a run."""

import importlib
import time
from collections.abc import Callable

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorPanel.widgets import GOOD, PLAIN, Notice, agrees, button, row, set_tooltip
from ShapePriorPanel.wording import card_details
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.run import Run, missing_requirements

from .parts import BenchSection, note, say
from .process import Process
from .stage import Stage


class RunningSection(BenchSection):
    """`take_form` brings the study up to date, and returns any complaint about it.

    `ask_for_label` is handed a refusal whose remedy is to choose a label.
    """

    def __init__(
        self,
        stage: Stage,
        on_change: Callable[[], None],
        take_form: Callable[[], str],
        inspect: Callable[[], None],
        ask_for_label: Callable[[str], None],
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
        self.bar, self.status, self.result = qt.QProgressBar(), note(), Notice()
        self.cancel = button(_("Cancel"), _("Stop. Any earlier prior stays as it is."), self._cancel)
        self.use = button(_("Segment with it"), _("Open the new prior in the ShapePrior module."), self._use)
        self.inspect = button(_("Inspect it"), _("See what the new prior has learned."), inspect)
        self.process = Process(self._read, lambda reason: self.attempt(self._end, reason))
        # Without a graphics card each redraw of the window takes processor time from the training.
        self._redraw = qt.QTimer(self.box)
        self._redraw.setSingleShot(True)
        self._redraw.connect("timeout()", self._show_progress)
        self._take_form, self._ask_for_label = take_form, ask_for_label
        self._after_install: list[str] | None = None
        self._cancelled = False
        progress = row(self.bar, self.cancel, stretch=self.bar)
        self.add(
            row(self.train, self.effort, stretch=self.train),
            progress,
            self.status,
            self.result.label,
            row(self.use, self.inspect),
        )

    def start(self, check_only: bool = False) -> None:
        if not self._take_form():
            self.attempt(self._start, check_only)

    def refresh(self) -> None:
        super().refresh()
        bench, run = self.bench, self.bench.run
        prior = bench.prior if run is None else None
        self.train.enabled = self.effort.enabled = bool(bench.pairing.cases) and run is None
        self.train.text = _("Train") if bench.trained is None else _("Train again")
        self.bar.visible = self.cancel.visible = run is not None
        # pip must not be stopped while it replaces files.
        self.cancel.enabled = self._after_install is None and not self._cancelled
        self.use.visible = self.inspect.visible = prior is not None
        self._show_progress()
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
        missing = missing_requirements()
        question = _("Training needs these Python packages: {names}.\n\nDownload them and install them into Slicer?")
        if missing and not agrees(question.format(names=", ".join(missing)), _("Install")):
            return
        arguments, self._cancelled = bench.begin(check_only), False
        self._after_install = arguments if missing else None
        if missing:
            self.process.start("pip", ["install", "--no-input", "--disable-pip-version-check", *missing])
        else:
            self.process.start("ShapePriorLib", arguments)

    def _read(self, output: bytes) -> None:
        if self.bench.run is not None:
            for event in self.bench.run.read(output, time.monotonic()):
                if event != "progress":
                    self.attempt(Bench.take, event)
            if not self._redraw.active:
                self._redraw.start(1000)

    def _end(self, bench: Bench, reason: str | None) -> None:
        arguments, self._after_install = self._after_install, None
        if arguments and reason is None:
            importlib.invalidate_caches()
            self.process.start("ShapePriorLib", arguments)
            return
        bench.run = None
        require(not arguments, _("The packages could not be installed. Check the network. {why}").format(why=reason))
        if reason and "--label" in reason:
            self._ask_for_label(reason.replace("--label", _("the Label field")))
            return
        require(reason is None or self._cancelled, reason or "")

    def _cancel(self) -> None:
        self._cancelled, self.cancel.enabled = True, False
        self.process.stop()

    def _use(self) -> None:
        assert self.bench.trained is not None
        path = str(self.bench.trained.prior_file)
        slicer.util.selectModule("ShapePrior")
        slicer.util.getModuleWidget("ShapePrior").panel.inputs.open_prior(path)

    def _show_progress(self) -> None:
        run = self.bench.run
        self.bar.maximum = 100 if run and run.stage else 0
        self.bar.value = round(100 * run.done) if run else 0
        if run is None:
            say(self.status, _("Cancelled.") if self._cancelled else "")
        else:
            say(self.status, _("Installing packages…") if self._after_install else _progress_text(run))


def _progress_text(run: Run) -> str:
    stage, seconds = run.stage or _("Starting"), run.seconds_left
    if seconds is None:
        return f"{stage}…"
    if seconds < 90:
        return _("{stage}. About {count} s left.").format(stage=stage, count=5 * int(seconds / 5 + 1))
    return _("{stage}. About {count} min left.").format(stage=stage, count=round(seconds / 60))
