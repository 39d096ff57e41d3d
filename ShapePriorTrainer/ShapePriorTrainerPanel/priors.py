"""Choosing a prior: a shipped one, one that was opened lately, or a file."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ShapePriorLib.io.prior_file import shipped_priors
from ShapePriorPanel.recent import opened_priors
from ShapePriorPanel.widgets import button, combo_box, row
from ShapePriorPanel.wording import spoken


class PriorChoice:
    """Hands `on_chosen` the name or the path that the user picks."""

    def __init__(self, on_chosen: Callable[[str], object]) -> None:
        self._sources, self._on_chosen = shipped_priors(), on_chosen
        self.box = combo_box(lambda index: on_chosen(self._sources[index]))
        self.box.addItems([spoken(source.replace("-", ", ")) for source in self._sources])
        self.open = button(_("Open…"), _("Open a .shapeprior file."), self._browse)
        self.row = row(self.box, self.open, stretch=self.box)

    def show(self, source: str) -> None:
        """List any new files, and select this source, or none if it is empty."""
        for path in dict.fromkeys([*opened_priors(), source]):
            if path and path not in self._sources:
                self._sources.append(path)
                self.box.addItem(Path(path).name)
        self.box.currentIndex = self._sources.index(source) if source else -1

    def _browse(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(
            self.box, _("Open a prior"), "", _("Shape prior") + " (*.shapeprior)"
        ):
            self._on_chosen(path)
