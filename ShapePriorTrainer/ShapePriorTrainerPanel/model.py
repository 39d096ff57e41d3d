"""Inspecting a prior's shape model."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from ShapePriorLib.io.prior_file import load_prior
from ShapePriorLib.prior import Prior
from ShapePriorPanel.widgets import button, row, set_tooltip, signals_blocked
from ShapePriorPanel.wording import card_details
from ShapePriorTrainerScene import exhibitions
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.exhibitions import Exhibition

from .parts import BenchSection, note, say
from .priors import PriorChoice
from .stage import Stage

N_SLIDERS = 5
_TICKS_PER_SD, _MOST_SD = 10, 3
_SWING_SD, _SWING_SECONDS = 2.5, 3.0


class ModelSection(BenchSection):
    def __init__(self, stage: Stage, on_change: Callable[[], None]) -> None:
        super().__init__(_("Shape model"), stage, on_change)
        self.prior: Prior | None = None
        self.choice, self._source = PriorChoice(self.open_prior), ""
        self.card, rng = note(), np.random.default_rng(0)
        self.mean = button(_("Mean"), _("The mean shape and its landmarks."), self.show_mean)
        self.samples = button(_("Samples"), _("Random shapes."), lambda: self._show(exhibitions.samples, rng))
        self.variability = button(
            _("Variability"), _("Where shapes differ."), lambda: self._show(exhibitions.variability)
        )
        self.curves = button(
            _("Curves"), _("Compactness, generalisation, specificity."), lambda: self._show(exhibitions.curves)
        )
        self.grid = qt.QGridLayout()
        self.titles, self.sliders, self.players = zip(*map(self._add_mode, range(N_SLIDERS)), strict=True)
        self.browser = qt.QSlider(qt.Qt.Horizontal)
        self.browser.connect("valueChanged(int)", lambda index: self._show(exhibitions.training_shape, index))
        self.browser.connect("sliderPressed()", lambda: self._show(exhibitions.training_shape, self.browser.value))
        self.grid.addWidget(qt.QLabel(_("Training shape")), N_SLIDERS, 0)
        self.grid.addWidget(self.browser, N_SLIDERS, 1, 1, 2)
        self._playing, self._began = 0, 0.0
        self._timer = qt.QTimer(self.box)
        self._timer.connect("timeout()", self._swing)
        self._buttons = self.mean, self.samples, self.variability, self.curves
        self.add(self.choice.row, self.card, row(*self._buttons), self.grid)

    def open_prior(self, source: str) -> None:
        self.attempt(self._load, source)

    def show_mean(self) -> None:
        for slider in self.sliders:
            with signals_blocked(slider):
                slider.value = 0
        self.stop()
        self._show_modes()

    def stop(self) -> None:
        self._timer.stop()
        for player in self.players:
            player.checked = False

    def refresh(self) -> None:
        super().refresh()
        self.choice.show(self._source if self.prior else "")
        say(self.card, card_details(self.prior) if self.prior else "")
        for widget in *self._buttons, self.browser:
            widget.enabled = self.prior is not None
        variances = self.prior.atlas.model.variances if self.prior else np.empty(0)
        for mode, (title, slider, player) in enumerate(zip(self.titles, self.sliders, self.players, strict=True)):
            slider.enabled = player.enabled = mode < len(variances)
            share = f" ({variances[mode] / variances.sum():.0%})" if slider.enabled else ""
            title.text = _("Mode {number}").format(number=mode + 1) + share

    def _add_mode(self, mode: int) -> tuple[Any, Any, Any]:
        title, slider, player = qt.QLabel(), qt.QSlider(qt.Qt.Horizontal), qt.QToolButton()
        set_tooltip(title, _("The mode's share of the variance."))
        slider.setRange(-_MOST_SD * _TICKS_PER_SD, _MOST_SD * _TICKS_PER_SD)
        slider.tickInterval, slider.tickPosition = _TICKS_PER_SD, qt.QSlider.TicksBelow
        slider.connect("valueChanged(int)", lambda value: self._show_modes())
        slider.connect("sliderPressed()", self.stop)
        player.checkable, player.text = True, _("Play")
        player.connect("clicked(bool)", lambda on: self._play(mode, on))
        for column, widget in enumerate((title, slider, player)):
            self.grid.addWidget(widget, mode, column)
        return title, slider, player

    def _load(self, bench: Bench, source: str) -> None:
        self.prior, self._source = load_prior(source), source
        with signals_blocked(self.browser):
            self.browser.setRange(0, len(self.prior.atlas.shapes) - 1)
        self.show_mean()

    def _show(self, view: Callable[..., Exhibition], *arguments: Any) -> None:
        if view is not exhibitions.along_modes:
            self.stop()
        self.attempt(lambda bench: self.stage.exhibit(view(self.prior, *arguments)))

    def _show_modes(self) -> None:
        self._show(exhibitions.along_modes, [slider.value / _TICKS_PER_SD * slider.enabled for slider in self.sliders])

    def _play(self, mode: int, on: bool) -> None:
        self.stop()
        if on:
            self.players[mode].checked = True
            self._playing, self._began = mode, time.monotonic()
            self._timer.start(30)

    def _swing(self) -> None:
        phase = 2 * np.pi * (time.monotonic() - self._began) / _SWING_SECONDS
        self.sliders[self._playing].value = round(_SWING_SD * _TICKS_PER_SD * np.sin(phase))
