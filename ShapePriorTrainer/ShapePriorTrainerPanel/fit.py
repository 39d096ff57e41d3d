"""Inspecting the fit that is current in the ShapePrior module."""

from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.evaluation.explanations import by_methods
from ShapePriorLib.fitting.fit import Fit
from ShapePriorLib.fitting.methods import METHODS
from ShapePriorLib.steps import Steps
from ShapePriorPanel.more import USUAL_METHODS
from ShapePriorPanel.widgets import button, row, set_tooltip
from ShapePriorTrainerScene import fit_exhibitions
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.exhibitions import Exhibition

from .parts import BenchSection, note, say
from .stage import Stage


class FitSection(BenchSection):
    """What is on show is drawn again when the fit changes. `job` fits the other methods, a step in each turn."""

    def __init__(self, stage: Stage, on_change: Callable[[], None], on_showing: Callable[[], None]) -> None:
        super().__init__(_("Current fit"), stage, on_change)
        self.about = note()
        self.votes = button(
            _("Votes"), _("The shapes that ShapeForest voted for."), lambda: self._show(fit_exhibitions.votes)
        )
        self.models = button(
            _("Models"), _("ShapeForest's constrained model beside the global one."), self._show_models
        )
        self.mode = qt.QSpinBox()
        self.mode.prefix, self.mode.minimum = _("Mode "), 1
        self.mode.connect("valueChanged(int)", lambda value: self._show_models())
        self.ssc = button(
            _("SSC"), _("SSC's weights, contributors and error term."), lambda: self._show(fit_exhibitions.composition)
        )
        self.compare = button(_("Outlines"), _("Fit each ticked method to the same points."), self._compare)
        self.methods = ctk.ctkCheckableComboBox()
        self.methods.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.methods.addItems([method.label for method in METHODS.values()])
        for index, name in enumerate(METHODS):
            state = qt.Qt.Checked if name in USUAL_METHODS else qt.Qt.Unchecked
            self.methods.setCheckState(self.methods.model().index(index, 0), state)
        set_tooltip(self.methods, _("The methods whose outlines to compare."))
        self.bar = qt.QProgressBar()
        self.job: Steps[dict[str, Fit]] | None = None
        self._timer = qt.QTimer(self.box)
        self._timer.connect("timeout()", lambda: self.attempt(self._advance))
        self._on_showing = on_showing
        self._again: Callable[[], None] = self._compare
        self._shown: Exhibition | None = None
        self._clinic = slicer.util.getModuleWidget("ShapePrior")
        self.stop_watching = self._clinic.watch_fit(self._follow)
        self._buttons = self.votes, self.models, self.mode, self.ssc
        self.add(self.about, row(*self._buttons), row(self.compare, self.methods, stretch=self.methods), self.bar)

    def stop(self) -> None:
        self.job = None
        self._timer.stop()

    def refresh(self) -> None:
        super().refresh()
        fit = self._clinic.current_fit()
        for widget in *self._buttons, self.compare, self.methods:
            widget.enabled = fit is not None and self.job is None
        self.bar.visible = self.job is not None
        if fit is None:
            say(self.about, _("There is no fit. Place landmarks in the ShapePrior module, then come back."))
            return
        self.mode.maximum = min(len(fit.prior.atlas.model.modes), 10)
        text = _("{organ}, refined with {method}.") if fit.finished else _("{organ}, from landmarks with {method}.")
        mirrored = _(" It is shown mirrored, like the prior's shapes.") * fit.start.frame.is_mirrored
        say(self.about, text.format(organ=fit.segment_name, method=METHODS[fit.method].label) + mirrored)

    def _show_models(self) -> None:
        self._show(fit_exhibitions.models, self.mode.value - 1)

    def _show(self, view: Callable[..., Exhibition], *arguments: Any) -> None:
        self._again = lambda: self._show(view, *arguments)
        self.attempt(lambda bench: self._exhibit(view(self._clinic.current_fit(), *arguments)))

    def _exhibit(self, exhibition: Exhibition) -> None:
        self._on_showing()
        self.stage.exhibit(exhibition)
        self._shown = exhibition

    def _compare(self) -> None:
        self._again, self.bar.value = self._compare, 0
        ticked = [list(METHODS)[index.row()] for index in self.methods.checkedIndexes()]
        fit = self._clinic.current_fit()
        self.job = by_methods(fit, ticked or [fit.method])
        self._timer.start(1)

    def _advance(self, bench: Bench) -> None:
        assert self.job is not None
        try:
            self.bar.value = round(100 * next(self.job))
        except StopIteration as end:
            self.stop()
            self._exhibit(fit_exhibitions.methods(end.value, self._clinic.fit_to_world))
        except Exception:
            self.stop()
            raise

    def _follow(self) -> None:
        on_show = self.job is not None or (self._shown is not None and self._shown is self.stage.inspector.shown)
        self.stop()
        if on_show and self._clinic.current_fit() is not None:
            self._again()
        else:
            self.attempt(lambda bench: self.stage.leave() if on_show else None)
