"""The clinician's way from a scan to a segment."""

import tempfile
import unittest
from itertools import product
from pathlib import Path

import numpy as np
import qt
import slicer

import ShapePriorLib as sp
from ShapePriorLib.demo import DEMO_IMAGE, demo_landmarks
from ShapePriorLib.geometry.arrays import apply_affine, length
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorScene.guidance import expected_landmark
from ShapePriorScene.nodes import CORRECTIONS, LANDMARKS, OUTLINE

from .user import (
    User,
    click_row,
    overlapping_controls,
    pause,
    pick,
    press,
    segment_mask,
    type_key,
    wait_until,
    window_of,
)


class DemoCase(unittest.TestCase):
    """Starts with the demo brain loaded by its button."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.user = User()
        self.panel, self.session = self.user.panel, self.user.session
        press(self.panel.inputs.demo)
        self.volume = self.panel.inputs.volume.currentNode()
        self.left = demo_landmarks("left")

    def outline(self) -> np.ndarray:
        """The points that the views draw."""
        return slicer.util.arrayFromModelPoints(self.session.nodes.find(OUTLINE)).copy()


class Flow(DemoCase):
    def test_both_hippocampi_become_segments_that_match_the_library(self) -> None:
        volume, prior = sp.read_volume(DEMO_IMAGE), sp.load_prior("hippocampus")
        self.assertIn("research use", self.panel.inputs.card.text)
        for side, sign in (("left", -1), ("right", 1)):
            self.user.place(demo_landmarks(side))
            self.assertFalse(self.panel.landmarks.place.checked)
            self.assertIn("Supported", self.panel.accepting.verdict.label.text)
            self.assertRegex(self.panel.accepting.size.text, rf"{side.title()} hippocampus: \d\.\d+ mL")
            slicer.util.saveNode(self.session.nodes.find(LANDMARKS), str(clicks := self.folder / "clicks.mrk.json"))
            node, segment_id = self.user.accept()

            mask = segment_mask(node, segment_id, self.volume)
            expected = sp.segment(volume, sp.read_landmarks(clicks), prior).mask(like=mask)
            np.testing.assert_array_equal(mask.array, expected.array > 0)
            self.assertTrue(2000 < mask.array.sum() < 5500)
            self.assertTrue((sign * apply_affine(mask.ijk_to_ras, np.argwhere(mask.array))[:, 0] > 5).all())
            segment = node.GetSegmentation().GetSegment(segment_id)
            self.assertEqual(segment.GetName(), f"{side.title()} hippocampus")
            entry = slicer.vtkSlicerTerminologyEntry()
            self.assertTrue(
                slicer.modules.terminologies.logic().DeserializeTerminologyEntry(segment.GetTerminology(), entry)
            )
            self.assertEqual(entry.GetTypeModifierObject().GetCodeMeaning(), side.title())
        self.assertEqual(node.GetSegmentation().GetNumberOfSegments(), 2)

        self.assertEqual(self.panel.accepted.export_to(str(self.folder / "right.stl")), "")
        bounds = np.zeros(6)
        slicer.util.loadModel(str(self.folder / "right.stl")).GetRASBounds(bounds)
        voxels = apply_affine(mask.ijk_to_ras, np.argwhere(mask.array))
        np.testing.assert_allclose(bounds, np.column_stack([voxels.min(axis=0), voxels.max(axis=0)]).ravel(), atol=2)
        self.assertEqual(read_mesh(self.folder / "right.stl").dimension, 3)

        self.user.paint(voxels.mean(axis=0), voxels.mean(axis=0) + np.array([20, 0, 0]))
        self.assertGreater(segment_mask(node, segment_id, self.volume).array.sum(), mask.array.sum())

    def test_the_outline_appears_with_the_third_landmark_and_predicts_the_next(self) -> None:
        section, names = self.panel.landmarks, self.session.step.names
        red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
        self.assertFalse(section.jump.enabled)
        self.user.place({names[0]: self.left[names[0]]})
        press(section.jump)
        expected = expected_landmark(self.session.step, names[1])
        assert expected is not None
        self.assertAlmostEqual(red.GetSliceOffset(), expected[2], delta=0.5)
        slice_index = apply_affine(self.session.step.scan.volume.ras_to_ijk, np.array([0, 0, red.GetSliceOffset()]))[2]
        self.assertAlmostEqual(slice_index, round(slice_index))
        self.user.place({names[1]: self.left[names[1]]})
        self.assertIsNone(self.session.nodes.find(OUTLINE))
        self.assertIn(self.session.step.prior.protocol.landmarks[2].instruction, section.instruction.text)
        self.user.place({names[2]: self.left[names[2]]})
        self.assertEqual(len(self.outline()), self.session.step.prior.atlas.n_vertices)
        self.assertTrue(self.session.step.fit.finished)
        press(section.jump)
        self.assertAlmostEqual(red.GetSliceOffset(), self.session.step.fit.predicted_landmarks[names[3]][2], delta=0.6)

        press(section.skip)
        self.user.place(self.left)
        self.assertEqual(set(self.session.step.points.landmarks), set(names) - {names[3]})
        click_row(section.list, 0)
        press(section.clear)
        self.assertEqual((section.current, section.place.checked), (names[0], True))
        self.user.place(self.left)
        self.assertEqual(len(self.session.step.points.landmarks), len(names) - 1)

    def test_a_drag_moves_the_outline_live_and_is_one_step_to_undo(self) -> None:
        self.user.place(self.left)
        before, start = self.outline(), self.session.step.points.landmarks["tail_tip"]
        landmarks, seen = self.session.nodes.find(LANDMARKS), []

        def watch(*_: object) -> None:
            pause(0.01)
            seen.append(self.outline()[:, 1].min())

        tag = landmarks.AddObserver(landmarks.PointModifiedEvent, watch, -1.0)
        self.user.drag(start, start + np.array([0, -4, 0]))
        landmarks.RemoveObserver(tag)
        after = self.outline()
        self.assertGreaterEqual(len(set(seen)), 4)
        self.assertLess(seen[-1], seen[0] - 1)
        self.assertTrue(self.session.step.fit.finished)
        self.assertLess(after[:, 1].min(), before[:, 1].min())
        type_key(qt.Qt.Key_Z, qt.Qt.ControlModifier)
        np.testing.assert_allclose(self.outline(), before)
        np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(landmarks)[1], start)
        press(self.panel.accepting.redo)
        np.testing.assert_allclose(self.outline(), after)

        model = self.session.nodes.find(OUTLINE)
        self.assertEqual(self.panel.more.method.count, 3)
        pick(self.panel.more.method, "Global PCA")
        wait_until(lambda: not self.panel.is_working)
        self.assertIs(self.session.nodes.find(OUTLINE), model)
        self.assertGreater(np.abs(self.outline() - after).max(), 0.05)

    def test_a_misplaced_landmark_is_named_and_changes_colour(self) -> None:
        self.user.place({**self.left, "body_lateral": self.left["body_lateral"] + np.array([-20, 0, 0])})
        self.assertIn("Body lateral", self.panel.landmarks.notice.label.text)
        landmarks, names = self.session.nodes.find(LANDMARKS), self.session.step.names
        red = [name for index, name in enumerate(names) if not landmarks.GetNthControlPointSelected(index)]
        self.assertEqual(red, ["body_lateral"])

    def test_refinement_goes_by_steps_can_be_cancelled_and_obeys_the_slider(self) -> None:
        section, bar = self.panel.more, self.panel.accepting
        self.user.refine_by_hand()
        self.user.place(self.left)
        self.assertRegex(bar.verdict.label.text, "Not checked.* not been refined")
        start = self.outline()
        press(section.refine, wait=False)
        self.session.advance()
        press(bar.cancel)
        np.testing.assert_array_equal(self.outline(), start)
        self.user.run(section.step)
        self.assertEqual((self.session.step.fit.step, self.session.step.fit.finished), (1, False))
        press(bar.undo)
        type_key(qt.Qt.Key_E)
        wait_until(lambda: not self.panel.is_working)
        balanced = self.outline()
        self.assertTrue(self.session.step.fit.finished)
        section.balance.value = 1
        wait_until(lambda: not self.panel.is_working)
        self.assertGreater(np.abs(self.outline() - balanced).max(), 0.1)
        self.assertEqual(section.balance.value, 1)
        self.user.accept()
        self.assertEqual(section.balance.value, 5)

    def test_a_correction_pulls_the_surface_nearby_and_survives_refinement(self) -> None:
        section = self.panel.correcting
        self.user.place(self.left)
        press(section.uncertainty)
        self.addCleanup(self.session.show_uncertainty, False)
        model = self.session.nodes.find(OUTLINE)
        self.assertTrue(model.GetDisplayNode().GetScalarVisibility())
        self.assertTrue(slicer.modules.colors.logic().GetColorLegendDisplayNode(model).GetVisibility())
        press(section.look)
        fit, before = self.session.step.fit, self.outline()
        doubtful = fit.most_doubtful_point()
        red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
        self.assertAlmostEqual(red.GetSliceOffset(), doubtful[2], delta=0.6)

        press(section.tools["surface"])
        self.user.click_at(doubtful + 2.5 * fit.mesh.normals[length(before - doubtful).argmin()])
        (clicked,) = slicer.util.arrayFromMarkupsControlPoints(self.session.nodes.find(CORRECTIONS))
        self.assertGreater(length(before - clicked).min(), 1.5)
        self.assertLess(length(self.outline() - clicked).min(), 1.0)
        self.assertLess(length(self.outline() - before)[length(before - clicked) > 20].max(), 0.1)
        self.panel.more.box.collapsed = False
        self.user.run(self.panel.more.refine)
        self.assertLess(length(self.outline() - clicked).min(), 1.0)
        press(self.panel.accepting.undo)
        press(self.panel.accepting.undo)
        np.testing.assert_allclose(self.outline(), before)
        self.assertEqual(self.session.nodes.find(CORRECTIONS).GetNumberOfDefinedControlPoints(), 0)

    def test_no_controls_overlap_and_accept_is_in_view_on_large_and_small_screens(self) -> None:
        self.user.place({**self.left, "body_lateral": self.left["body_lateral"] + np.array([-20, 0, 0])})
        accept = self.panel.accepting.accept
        for size, collapsed in product([(1920, 1080), (1440, 820)], [False, True]):
            self.panel.more.box.collapsed = collapsed
            with window_of(*size):
                self.assertEqual(overlapping_controls(self.panel.widget), [], size)
                self.assertEqual(accept.visibleRegion().boundingRect(), accept.rect, size)
