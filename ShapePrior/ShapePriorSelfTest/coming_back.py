"""Accept's questions, and the ways back from it."""

import numpy as np
import qt
import slicer

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks
from ShapePriorLib.geometry.arrays import length
from ShapePriorPanel.panel import Panel
from ShapePriorScene.nodes import CORRECTIONS, OTHER_OUTLINE

from .flow import DemoCase
from .user import answering, click_row, double_click, pause, press, segment_mask


class ComingBack(DemoCase):
    def names(self) -> list[str]:
        return [one.segment.GetName() for one in self.panel.accepted.segments]

    def test_find_shows_both_sides_and_a_double_click_accepts_one(self) -> None:
        bar = self.panel.accepting
        self.user.run(self.panel.landmarks.quick.find)
        self.assertRegex(bar.size.text, "Left hippocampus: .* Next: Right hippocampus")
        self.assertIn("Supported", bar.verdict.label.text)
        self.assertIsNotNone(self.session.nodes.find(OTHER_OUTLINE))
        double_click(bar.accept)
        self.assertEqual(self.names(), ["Left hippocampus"])
        found, expected = self.session.step.points.landmarks, demo_landmarks("right")
        self.assertLess(np.median([length(found[name] - expected[name]) for name in expected]), 6)

        press(bar.restart)
        self.user.run(self.panel.landmarks.quick.find)
        self.assertRegex(bar.size.text, r"^Right hippocampus: [\d.]+ mL$")
        self.user.wait_out_double_click()
        double_click(bar.accept)
        self.assertIsNone(self.session.step.fit)
        press(bar.undo)
        node, _ = self.user.accept()
        self.assertEqual(self.names(), ["Left hippocampus", "Right hippocampus"])
        self.assertEqual(len({one.segment.GetColor() for one in self.panel.accepted.segments}), 2)
        self.assertTrue(node.GetSegmentation().ContainsRepresentation("Closed surface"))

    def test_a_painted_segment_is_measured_anew_and_opens_from_a_saved_scene(self) -> None:
        section, bar = self.panel.accepted, self.panel.accepting
        self.user.place(self.left)
        press(self.panel.correcting.tools["surface"])
        self.user.click_at(self.outline()[50] + 1.5)
        before = self.outline()
        node, segment_id = self.user.accept()
        size, unpainted = bar.size.text, segment_mask(node, segment_id, self.volume).array
        self.user.paint(before.mean(axis=0), before.mean(axis=0) - np.array([20, 0, 0]))
        painted = segment_mask(node, segment_id, self.volume).array
        self.assertGreater(painted.sum(), unpainted.sum())
        self.assertNotEqual(bar.size.text, size)
        self.assertIn(f"{painted.sum() / 1000:.2f} mL", bar.size.text)
        self.user.run(self.panel.landmarks.quick.find)
        self.user.accept()
        self.assertTrue(slicer.util.saveScene(str(self.folder / "work.mrb")))
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(self.folder / "work.mrb"))
        pause()

        click_row(section.list, 0)
        press(section.open)
        np.testing.assert_allclose(self.outline(), before, atol=1e-3)
        self.assertEqual(self.session.nodes.find(CORRECTIONS).GetNumberOfDefinedControlPoints(), 1)
        tail, volume = self.session.step.points.landmarks["tail_tip"], self.session.step.scan.node
        self.user.drag(tail, tail + np.array([0, -4, 0]))
        with answering("Cancel") as questions:
            self.user.press_accept()
        self.assertIn("has been edited", questions[0])
        np.testing.assert_array_equal(segment_mask(section.selected.node, segment_id, volume).array, painted)
        with answering("Keep the edits"):
            node, _ = self.user.accept()
        again = segment_mask(node, segment_id, volume).array
        self.assertTrue(again[painted & ~unpainted].all() and (again != painted).any())
        self.assertEqual(self.names(), ["Left hippocampus", "Right hippocampus"])

    def test_clicks_in_the_air_are_accepted_only_with_consent_and_keep_their_warning(self) -> None:
        verdict = self.panel.accepting.verdict.label
        slicer.util.resetSliceViews()
        press(self.panel.landmarks.sides[1])
        self.user.place({name: point + np.array([-50, 75, 75]) for name, point in self.left.items()})
        self.assertIn("Do not trust", verdict.text)
        with answering("Cancel") as questions:
            self.user.press_accept()
        self.assertIn("does not look like", questions[0])
        self.assertEqual(self.names(), [])
        with answering("Accept anyway"):
            self.user.accept()
        self.assertEqual(self.names(), ["Left hippocampus (not supported)"])
        self.assertIn("does not look like", verdict.text)

    def test_a_doubtful_side_is_asked_for_before_anything_is_accepted(self) -> None:
        # Points in one sagittal plane are their own mirror image.
        section = self.panel.landmarks
        self.user.refine_by_hand()
        for name in ("head_tip", "tail_tip", "head_inferior"):
            click_row(section.list, self.session.step.names.index(name))
            self.user.place({name: self.left[name] * [0, 1, 1] + [24, 0, 0]}, view="Yellow")
        press(section.place)
        self.assertIn("Which side", section.notice.label.text)
        drawn = self.session.step.fit.side.title()
        with answering("Cancel") as questions:
            self.user.press_accept()
        self.assertIn("Which side", questions[0])
        with answering(other := "Left" if drawn == "Right" else "Right"):
            self.user.press_accept()
        self.assertEqual(self.names(), [])
        self.user.accept()
        self.assertEqual(self.names(), [f"{other} hippocampus"])
        self.assertTrue(section.sides[0].checked)

    def test_a_scan_without_orientation_gets_its_side_from_the_user(self) -> None:
        import SimpleITK as sitk

        header = self.folder / "analyze.hdr"
        sitk.WriteImage(sitk.GetImageFromArray(slicer.util.arrayFromVolume(self.volume)), header)
        header.write_bytes(header.read_bytes()[:252] + bytes(96))
        scan = self.session.step.scan.volume
        slicer.util.loadVolume(str(header)).CopyOrientation(self.volume)
        pause()
        np.testing.assert_allclose(self.session.step.scan.volume.ijk_to_ras, scan.ijk_to_ras)
        self.user.place(self.left)
        with answering("Left") as questions:
            self.user.press_accept()
        self.assertIn("which way the patient lies", questions[0])
        self.assertEqual(self.names(), ["Left hippocampus"])

    def test_an_opened_prior_is_listed_when_slicer_next_starts(self) -> None:
        sp.save_prior(self.session.step.prior, path := self.folder / "mine.shapeprior")
        self.panel.inputs.open_prior(str(path))
        self.panel.inputs.open_prior("hippocampus")
        later = Panel(slicer.mrmlScene)
        # A widget without a parent would outlive the application, and crash its exit.
        later.widget.setParent(slicer.util.mainWindow())
        self.addCleanup(later.widget.deleteLater)
        self.addCleanup(later.close)
        self.assertGreater(later.inputs.anatomy.findText("Hippocampus (mine.shapeprior)", qt.Qt.MatchExactly), 0)
