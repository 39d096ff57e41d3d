"""The whole panel: a tab each for training, inspection and a study."""

from typing import Any

import qt
from slicer.i18n import tr as _

from ShapePriorPanel.recent import FIRST_PRIOR
from ShapePriorPanel.widgets import PLAIN, Notice, finish_layout
from ShapePriorScene.coordinates import Scene
from ShapePriorTrainerScene.bench import Bench

from .cases import CasesSection
from .cohort import CohortSection
from .fit import FitSection
from .groups import GroupsSection
from .labels import LabelsSection
from .landmarks import LandmarksSection
from .model import ModelSection
from .quality import QualitySection
from .running import RunningSection
from .stage import Stage


class Panel:
    """A run goes on while another module is in view, and when the scene is closed."""

    def __init__(self, scene: Scene) -> None:
        self.widget = qt.QTabWidget()
        self._timer = qt.QTimer(self.widget)
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self.refresh)
        self.bench = Bench(scene)
        self.stage = stage = Stage(self.bench)
        self.cases = CasesSection(stage, self.refresh)
        self.labels = LabelsSection(stage, self.refresh, self.cases)
        self.quality = QualitySection(stage, self.refresh, lambda: self.running.start(check_only=True))
        self.landmarks = LandmarksSection(stage, self.refresh, self._timer.start)
        self.running = RunningSection(stage, self.refresh, self.cases, self.labels, self._inspect_new)
        self.model = ModelSection(stage, self.refresh)
        self.fit = FitSection(stage, self.refresh, self.model.stop)
        self.groups = GroupsSection(stage, self.refresh, self._stop_others)
        self.groups.box.collapsed = True
        self.cohort = CohortSection(stage, self.refresh, self._analyse)
        self.caption = Notice()
        training = self.cases, self.labels, self.quality, self.landmarks, self.running
        self._sections = *training, self.model, self.fit, self.groups, self.cohort
        self._add_tab(_("Train"), [section.box for section in training])
        self._add_tab(_("Inspect"), [self.model.box, self.fit.box, self.groups.box, self.caption.label])
        self._add_tab(_("Study"), [self.cohort.box])
        self.widget.connect("currentChanged(int)", self._change_tab)
        self._had_review = False

    def enter(self) -> None:
        if self.cohort.dock is not None:
            self.cohort.dock.widget.hide()  # Its keys would decide on a case that is no longer in view.
        self.refresh()

    def exit(self) -> None:
        self._stop_showing()
        self.bench.case_view.close()

    def close(self) -> None:
        self.running.background.process.close()
        self.groups.close()
        self.labels.background.process.close()
        self.cohort.close()
        self.model.stop()
        self.fit.stop()
        self.landmarks.observers.close()
        self._timer.stop()

    def refresh(self) -> None:
        for section in self._sections:
            section.refresh()
        shown, has_review = self.stage.inspector.shown, self.bench.review is not None
        self.caption.show(shown.note if shown else "", PLAIN)
        if has_review and not self._had_review and self.bench.run is not None:
            self.cases.box.collapsed = True  # Makes room for the quality table.
        self._had_review = has_review
        finish_layout(self.cases.box)

    def _add_tab(self, title: str, widgets: list[Any]) -> None:
        page = qt.QWidget()
        layout = qt.QVBoxLayout(page)
        layout.setContentsMargins(2, 4, 2, 2)
        layout.setSpacing(3)
        for widget in widgets:
            layout.addWidget(widget)
        layout.addStretch()
        self.widget.addTab(page, title)

    def _stop_others(self) -> None:
        self.model.stop()
        self.fit.stop()

    def _stop_showing(self) -> None:
        self._stop_others()
        self.stage.leave()

    def _change_tab(self, index: int) -> None:
        self._stop_showing()
        if index == 1 and self.model.prior is None:
            trained = self.bench.trained
            self.model.open_prior(str(trained.prior_file) if trained and not trained.parts else FIRST_PRIOR)
        elif index == 1:
            self.model.show_mean()
        self.refresh()

    def _analyse(self, folder: str) -> None:
        self.widget.currentIndex = 1
        self.model.box.collapsed, self.fit.box.collapsed, self.groups.box.collapsed = True, True, False
        self.groups.source.line.text = folder
        self.groups.take_form()

    def _inspect_new(self) -> None:
        self.model.prior = None
        self.widget.currentIndex = 1
