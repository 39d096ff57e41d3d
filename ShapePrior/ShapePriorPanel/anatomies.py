"""The list of anatomies, by part of the body."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ShapePriorLib.io.prior_file import shipped_priors
from ShapePriorScene.points import spoken

from .widgets import combo_box

_BRAIN = "accumbens", "amygdala", "caudate", "hippocampus", "lateral-ventricle", "pallidum", "putamen", "thalamus"


class AnatomyList:
    def __init__(self, on_chosen: Callable[[str], object]) -> None:
        self.box = combo_box(lambda index: on_chosen(self._sources[index]))
        self.box.maxVisibleItems = 32
        self._sources: list[str] = []
        self._has_files = False
        labels = {"any": _("Any organ"), "any-2d": _("Any structure in a 2D image")}
        labels |= {"lung-left": _("Lung, left"), "lung-right": _("Lung, right")}
        labels["subcortical"] = _("Subcortical: all deep structures")
        groups = {
            "": ("any", "any-2d"),
            _("Abdomen and pelvis"): ("liver", "prostate", "spleen"),
            _("Brain"): ("subcortical", *_BRAIN),
            _("Chest"): ("left-atrium", "left-ventricle", "lung-left", "lung-right"),
        }
        shipped = shipped_priors(with_groups=True)
        groups[_("Other")] = tuple(name for name in shipped if not any(name in group for group in groups.values()))
        for title, group in groups.items():
            if (names := [name for name in group if name in shipped]) and title:
                self._add_heading(title)
            for name in names:
                self._add(name, labels.get(name) or spoken(name.replace("-", " ")))

    def add_file(self, path: str, name: str) -> None:
        if path not in self._sources:
            if not self._has_files:
                self._has_files = True
                self._add_heading(_("Your files"))
            self._add(path, f"{spoken(name)} ({Path(path).name})")

    def select(self, source: str | None) -> None:
        self.box.currentIndex = self._sources.index(source) if source else -1

    def _add(self, source: str, text: str) -> None:
        self._sources.append(source)
        self.box.addItem(text)

    def _add_heading(self, title: str) -> None:
        self._add("", title.upper())
        self.box.model().item(self.box.count - 1).setFlags(qt.Qt.NoItemFlags)
