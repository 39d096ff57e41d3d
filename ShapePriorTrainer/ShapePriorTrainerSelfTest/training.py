"""Training through the panel."""

import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import slicer
from scipy.stats import skew

from ShapePriorLib.io.prior_file import load_prior
from ShapePriorLib.io.volumes import read_volume, write_volume
from ShapePriorLib.prior import Code
from ShapePriorScene import following
from ShapePriorSelfTest.user import answering, overlapping_controls, pause, pick, press, wait_until, window_of

from .researcher import Researcher, click_cell, type_into, write_cases


class Training(unittest.TestCase):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(" é", ignore_cleanup_errors=True)))
        self.output = self.folder / "bean.shapeprior"
        write_cases(self.folder, 9)
        self.user = Researcher()
        self.panel, self.bench = self.user.panel, self.user.bench
        self.panel.running.effort.value = 0.05

    def test_from_folders_to_a_prior_with_own_landmarks(self) -> None:
        user, panel = self.user, self.panel
        (self.folder / "labels" / "case9_seg.nrrd").write_text("not an image")
        user.choose(self.folder, "bean")
        assert panel.cases.summary.text == "10 cases from 10 subjects, 9 with images."
        assert [panel.cases.pairs.item(1, column).text() for column in range(2)] == ["case0_seg.nrrd", "case0.nrrd"]

        user.run(panel.quality.check)
        assert panel.quality.table.item(0, 5).text().startswith("Left out")
        assert not self.output.exists()
        click_cell(panel.quality.table, user.row_of("case2_seg"), 1)
        shown = slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetBackgroundLayer().GetVolumeNode()
        assert shown.GetName() == "case2_seg"
        click_cell(panel.quality.table, user.row_of("case4_seg"), 0)
        assert self.bench.step.excluded == {"case4_seg"}

        pick(panel.landmarks.kind, "My own, placed on the mean shape")
        assert overlapping_controls(panel.widget) == []
        press(panel.running.train)
        assert "at least three" in panel.running.error.label.text
        press(panel.landmarks.place)
        for point in (wanted := user.facing_points(4)):
            user.click_mean(point)
        press(panel.landmarks.place)
        assert np.abs(self.bench.points.read().points - wanted).max() < 1
        panel.landmarks.table.item(0, 0).setText("tip")
        panel.landmarks.table.item(0, 1).setText("The <b>front</b> end.")

        user.run(panel.running.train)
        prior = load_prior(self.output)
        assert np.abs(self.bench.points.read().points - prior.atlas.mean_landmarks).max() < 0.5
        assert panel.quality.table.item(user.row_of("case4_seg"), 1).text() == "–"
        assert prior.card.n_cases == 8 and prior.card.accuracy
        assert (prior.protocol.landmarks[0].name, prior.protocol.landmarks[0].instruction) == (
            "tip",
            "The <b>front</b> end.",
        )
        press(panel.running.inspect)
        assert panel.model.prior.protocol.name == "bean"
        panel.widget.currentIndex = 0
        press(panel.running.use)
        assert slicer.util.getModuleWidget("ShapePrior").panel.session.step.prior.protocol.name == "bean"

    def test_an_earlier_prior_outlives_declining_and_cancelling(self) -> None:
        running = self.panel.running
        self.output.write_text("earlier")
        self.user.choose(self.folder, "bean")
        running.effort.value = 10
        with answering("Cancel") as questions:
            press(running.train)
        assert "exists" in questions[0] and self.bench.run is None
        with answering("Replace"):
            press(running.train)
        wait_until(lambda: self.bench.run is None or " left." in running.background.status.text, 600)
        press(running.background.cancel)
        wait_until(lambda: self.bench.run is None, 10)
        pause(2)
        assert running.background.status.text == "Cancelled." and not running.error.label.text
        assert self.output.read_text() == "earlier"

    def test_nothing_is_installed_without_consent(self) -> None:
        self.user.choose(self.folder, "bean")
        with patch.object(following, "REQUIREMENTS", ["scikit-learn>=999"]), answering("Cancel") as questions:
            press(self.panel.quality.check)
        assert "scikit-learn" in questions[0]
        assert self.bench.run is None and not self.panel.running.background.process.id

    def test_controls_do_not_overlap_even_for_a_moment_when_more_appear(self) -> None:
        for size in (1920, 1080), (1440, 820):
            with window_of(*size):
                pick(self.panel.landmarks.kind, "Extreme points")
                self.panel.landmarks.kind.activated(1)
                assert overlapping_controls(self.panel.widget) == [], size
                assert self.panel.landmarks.box.height >= self.panel.landmarks.box.minimumSizeHint.height()
        pick(self.panel.landmarks.kind, "Extreme points")

    def test_masks_of_several_labels_lead_to_the_label_field(self) -> None:
        cases = self.panel.cases
        for path in (self.folder / "labels").iterdir():
            mask = read_volume(path)
            labels = mask.array.copy()
            labels[1:5, 1:5, 1:5] = 2
            write_volume(replace(mask, array=labels), path)
        self.user.choose(self.folder, "bean")
        press(self.panel.quality.check)
        cases.box.collapsed = True
        wait_until(lambda: self.bench.run is None, 600)
        assert "label" in cases.error.label.text and cases.label.visible
        assert slicer.util.mainWindow().focusWidget() == cases.label

    def test_unmarked_meshes_are_asked_about_and_the_prior_gets_its_code_and_side(self) -> None:
        cases, atlas = self.panel.cases, load_prior("hippocampus").atlas
        (self.folder / "meshes").mkdir()
        for number, shape in enumerate(atlas.shapes[:3]):
            lines = [f"v {x} {y} {z}" for x, y, z in shape[: atlas.n_vertices]]
            lines += [f"f {a} {b} {c}" for a, b, c in atlas.cells + 1]
            (self.folder / "meshes" / f"case{number}.obj").write_text("\n".join(lines))
        self.user.choose(self.folder, "bean")
        type_into(cases.images.line, "")
        type_into(cases.segmentations.line, self.folder / "meshes")
        type_into(cases.terminology, "SCT:5366008:Hippocampus")
        pick(cases.sides, "The left side alone")
        self.addCleanup(cases.terminology.clear)
        self.addCleanup(cases.sides.setCurrentIndex, 0)
        with answering("RAS") as questions:
            press(self.panel.running.train)
            wait_until(lambda: self.bench.run is None and self.output.exists(), 300)
        prior = load_prior(self.output)
        assert len(questions) == 1 and float(self.panel.quality.table.item(0, 4).text()) < 0.35
        assert (prior.protocol.terminology, prior.protocol.side, prior.protocol.paired) == (
            Code("SCT", "5366008", "Hippocampus"),
            "left",
            False,
        )
        # The head, which is the thicker end, is in front.
        assert np.sign(skew(prior.atlas.mean[:, 1])) == np.sign(skew(atlas.mean[:, 1]))

    def test_mistakes_are_named_in_the_panel(self) -> None:
        cases = self.panel.cases
        self.user.choose(self.folder, "bean")
        type_into(cases.segmentations.line, self.folder / "nowhere")
        assert "Cannot open the folder" in cases.error.label.text and not self.panel.running.train.enabled
        type_into(cases.segmentations.line, self.folder / "labels")
        type_into(cases.label, "7")
        press(self.panel.running.train)
        wait_until(lambda: self.bench.run is None, 600)
        assert "empty for the label '7'" in self.panel.running.error.label.text + cases.error.label.text
        type_into(cases.label, "")
