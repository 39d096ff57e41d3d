"""The first section: which files to train on, and where the prior goes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ShapePriorLib.errors import require
from ShapePriorLib.io.pairing import Pairing
from ShapePriorLib.io.paths import listed, safe_file_name
from ShapePriorLib.io.protocols import parse_code
from ShapePriorPanel.widgets import Notice, combo_box, row, set_tooltip
from ShapePriorTrainerScene.bench import Bench
from ShapePriorTrainerScene.study import Source

from .parts import BenchSection, PathField, ask_folder, ask_space, ask_table, fill, line, note, say, table
from .stage import Stage

# For each entry under Sides: the side of a paired prior, and that of one that serves one side.
_SIDES = (("", ""), ("left", ""), ("right", ""), ("", "left"), ("", "right"))


class CasesSection(BenchSection):
    def __init__(self, stage: Stage, on_change: Callable[[], None]) -> None:
        super().__init__(_("1. Cases"), stage, on_change)
        edited = self.take_form
        self.kind = combo_box(lambda index: edited())
        self.kind.addItems([_("Folders, paired by name"), _("A cohort table")])
        self.table = PathField("cohort.csv", _("A CSV file with a 'segmentation' column."), ask_table, edited)
        self.segmentations = PathField("", _("Labelmaps, .seg.nrrd files or meshes."), ask_folder, edited)
        self.images = PathField(_("Optional, but best"), _("The scans of those cases."), ask_folder, edited)
        self.landmarks = PathField(_("Optional"), _("A point list for each case."), ask_folder, edited)
        self.label = line(
            _("Needed if the masks hold several"), _("Labelmap values such as 2 or 1,2, or a segment's name."), edited
        )
        self.sides = combo_box(lambda index: edited())
        self.sides.addItems([_("As the cases show"), _("Paired, mostly left"), _("Paired, mostly right")])
        self.sides.addItems([_("The left side alone"), _("The right side alone")])
        set_tooltip(self.sides, _("A paired prior serves both sides. Cases of both sides make one without being told."))
        self.name = line(_("Organ"), _("What the prior and its segments are called."), edited)
        self.modality = line(_("Modality"), _("The kind of scan, such as T2-weighted MRI."), edited)
        self.terminology = line(
            _("Optional: SCT:64033007:Kidney"),
            _("The scheme, code and meaning that segments carry into DICOM."),
            edited,
        )
        self._space = ""
        self.output = PathField("", _("A .work folder beside it keeps the quality table."), self._ask_output, edited)
        self.form = qt.QFormLayout()
        self.form.setVerticalSpacing(3)
        for title, part in (
            (_("From:"), self.kind),
            (_("Table:"), self.table.widget),
            (_("Segmentations:"), self.segmentations.widget),
            (_("Images:"), self.images.widget),
            (_("Landmarks:"), self.landmarks.widget),
            (_("Label:"), self.label),
            (_("Sides:"), self.sides),
            (_("Name:"), row(self.name, self.modality)),
            (_("Code:"), self.terminology),
            (_("Save as:"), self.output.widget),
        ):
            self.form.addRow(title, part)
        self.pairs = table([_("Segmentation"), _("Image"), _("Landmarks")], 5)
        self.summary, self.notice = note(), Notice()
        self._shown: Pairing | None = None
        self.add(self.form, self.pairs, self.summary, self.notice.label)

    def take_form(self, final: bool = False) -> str:
        """Bring the study up to date with the widgets. Before a run, the suggested file name becomes `final`."""
        if self.bench.run is not None:
            return ""
        if final and self.bench.pairing.cases and not self.output.line.text.strip():
            self.output.line.text = self.output.line.placeholderText
        if problem := self.attempt(self._take):
            self.box.collapsed = False
        return problem

    def ask_for_label(self, refusal: str) -> None:
        """Show why the cases were refused, with the cursor in the field that settles it."""
        self.box.collapsed, self.label.enabled = False, True
        self.attempt(lambda bench: require(False, refusal))
        self.label.setFocus()

    def ask_for_space(self) -> bool:
        self._space = ask_space()
        return bool(self._space) and not self.take_form()

    def refresh(self) -> None:
        super().refresh()
        from_table, pairing = self.kind.currentIndex == 1, self.bench.pairing
        for field in self.table, self.segmentations, self.images, self.landmarks:
            field.widget.visible = self.form.labelForField(field.widget).visible = (field is self.table) == from_table
        for widget in self.kind, self.label, self.sides, self.name, self.modality, self.terminology:
            widget.enabled = self.bench.run is None
        for field in self.table, self.segmentations, self.images, self.landmarks, self.output:
            field.widget.enabled = self.bench.run is None
        if self.bench.step.parts:
            self.sides.enabled = self.terminology.enabled = self.landmarks.widget.enabled = False
        file_name = f"{safe_file_name(self.bench.step.name or 'organ')}.shapeprior"
        self.output.line.placeholderText = str(Path(slicer.app.defaultScenePath).absolute() / file_name)
        if pairing is not self._shown:
            self._shown = pairing
            self._list(pairing)

    def _take(self, bench: Bench) -> None:
        paired, side = _SIDES[self.sides.currentIndex]
        source = Source(label=self.label.text.strip(), paired=paired, side=side)
        if self.kind.currentIndex == 1:
            source = replace(source, table=self.table.line.text)
        else:
            segmentations, images, landmarks = (f.line.text for f in (self.segmentations, self.images, self.landmarks))
            source = replace(source, segmentations=segmentations, images=images, landmarks=landmarks)
        before = bench.step
        # What was said of some meshes does not hold for others.
        if (source.table, source.segmentations) != (before.source.table, before.source.segmentations):
            self._space = ""
        source = replace(source, space=self._space)
        if code := self.terminology.text.strip():
            parse_code(code)
        bench.change(terminology=code)
        bench.change(
            name=self.name.text.strip(), modality=self.modality.text.strip(), output=self.output.line.text.strip()
        )
        if source != before.source or not bench.pairing.cases:
            bench.choose_source(source)
        if (source, bench.step.output) != (before.source, before.output):
            bench.resume()

    def _list(self, pairing: Pairing) -> None:
        cases = pairing.cases
        # Cases that lack an image come first, where they are seen.
        files = [
            (case.segmentation, case.image, case.landmarks) for case in sorted(cases, key=lambda one: bool(one.image))
        ]
        fill(self.pairs, [[path.name if path else "–" for path in paths] for paths in files])
        self.pairs.visible = bool(cases)
        counts = _("{cases} cases from {subjects} subjects, {images} with images.").format(
            cases=len(cases), subjects=len({case.subject for case in cases}), images=sum(bool(c.image) for c in cases)
        )
        say(self.summary, counts if cases else "")
        strays = listed((path.name for path in pairing.unmatched), 3)
        self.notice.show(strays and _("These belong to no segmentation: {files}.").format(files=strays))

    def _ask_output(self, start: str) -> str:
        # Train asks before it replaces a file, and checking the cases replaces none.
        start, kind = start or self.output.line.placeholderText, _("Shape prior") + " (*.shapeprior)"
        return str(
            qt.QFileDialog.getSaveFileName(self.box, _("Save as"), start, kind, "", qt.QFileDialog.DontConfirmOverwrite)
        )
