"""The clinician's way from a scan to a segment."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import qt
import slicer

import ShapePriorLib as sp
from ShapePriorLib.demo import DEMO_IMAGE, demo_landmarks
from ShapePriorLib.geometry.arrays import apply_affine, length
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorScene.nodes import CORRECTIONS, LANDMARKS, OUTLINE

from .user import User, pause, pick, press, segment_mask, type_key, wait_until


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
            self.user.run(self.panel.refining.refine)
            self.assertIn("Refined", self.panel.refining.verdict.label.text)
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

        self.assertEqual(self.panel.accepting.export_to(str(self.folder / "right.stl")), "")
        bounds = np.zeros(6)
        slicer.util.loadModel(str(self.folder / "right.stl")).GetRASBounds(bounds)
        voxels = apply_affine(mask.ijk_to_ras, np.argwhere(mask.array))
        np.testing.assert_allclose(bounds, np.column_stack([voxels.min(axis=0), voxels.max(axis=0)]).ravel(), atol=2)
        self.assertEqual(read_mesh(self.folder / "right.stl").dimension, 3)

        press(self.panel.accepting.edit)
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        self.assertEqual((editor.segmentationNode(), editor.currentSegmentID()), (node, segment_id))
        editor.setActiveEffectByName("Paint")
        self.user.drag(voxels.mean(axis=0), voxels.mean(axis=0) + np.array([20, 0, 0]))
        editor.setActiveEffectByName("")
        self.assertGreater(segment_mask(node, segment_id, self.volume).array.sum(), mask.array.sum())

    def test_the_outline_appears_with_the_third_landmark_and_predicts_the_next(self) -> None:
        section, names = self.panel.landmarks, self.session.step.names
        self.user.place({name: self.left[name] for name in names[:2]})
        self.assertIsNone(self.session.nodes.find(OUTLINE))
        self.assertFalse(section.jump.enabled)
        self.assertIn(self.session.step.prior.protocol.landmarks[2].instruction, section.instruction.text)
        self.user.place({names[2]: self.left[names[2]]})
        self.assertEqual(len(self.outline()), self.session.step.prior.atlas.n_vertices)
        press(section.jump)
        red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
        self.assertAlmostEqual(red.GetSliceOffset(), self.session.step.fit.predicted_landmarks[names[3]][2], delta=0.6)

        press(section.skip)
        self.user.place(self.left)
        self.assertEqual(set(self.session.step.points.landmarks), set(names) - {names[3]})
        section.list.setCurrentItem(section.list.topLevelItem(0))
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
            seen.append(self.outline().tobytes())

        tag = landmarks.AddObserver(landmarks.PointModifiedEvent, watch, -1.0)
        self.user.drag(start, start + np.array([0, -4, 0]))
        landmarks.RemoveObserver(tag)
        after = self.outline()
        self.assertGreaterEqual(len(set(seen)), 4)
        self.assertLess(after[:, 1].min(), before[:, 1].min() - 1)
        type_key(qt.Qt.Key_Z, qt.Qt.ControlModifier)
        np.testing.assert_allclose(self.outline(), before)
        np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(landmarks)[1], start)
        press(self.panel.redo)
        np.testing.assert_allclose(self.outline(), after)

        model = self.session.nodes.find(OUTLINE)
        pick(self.panel.inputs.method, "Global PCA")
        self.assertIs(self.session.nodes.find(OUTLINE), model)
        self.assertGreater(np.abs(self.outline() - after).max(), 0.05)

    def test_a_misplaced_landmark_is_named_and_changes_colour(self) -> None:
        self.user.place({**self.left, "body_lateral": self.left["body_lateral"] + np.array([-20, 0, 0])})
        self.assertIn("Body lateral", self.panel.landmarks.notice.label.text)
        landmarks, names = self.session.nodes.find(LANDMARKS), self.session.step.names
        red = [name for index, name in enumerate(names) if not landmarks.GetNthControlPointSelected(index)]
        self.assertEqual(red, ["body_lateral"])

    def test_refinement_goes_by_steps_can_be_cancelled_and_obeys_the_slider(self) -> None:
        section = self.panel.refining
        self.user.place(self.left)
        start = self.outline()
        press(section.refine, wait=False)
        self.session.advance()
        self.assertGreater(np.abs(self.outline() - start).max(), 0.1)
        press(section.cancel)
        np.testing.assert_array_equal(self.outline(), start)
        self.user.run(section.step)
        self.assertEqual((self.session.step.fit.step, self.session.step.fit.finished), (1, False))
        press(self.panel.undo)
        type_key(qt.Qt.Key_E)
        wait_until(lambda: self.session.job is None)
        balanced = self.outline()
        self.assertTrue(self.session.step.fit.finished)
        self.addCleanup(section.balance.setValue, section.balance.value)
        section.balance.value = 0
        wait_until(lambda: self.session.job is None)
        self.assertGreater(np.abs(self.outline() - balanced).max(), 0.1)

    def test_a_correction_pulls_the_surface_nearby_and_survives_refinement(self) -> None:
        section = self.panel.refining
        self.user.place(self.left)
        self.user.run(section.refine)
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

        press(section.correct)
        self.user.click_at(doubtful + 2.5 * fit.mesh.normals[length(before - doubtful).argmin()])
        (clicked,) = slicer.util.arrayFromMarkupsControlPoints(self.session.nodes.find(CORRECTIONS))
        self.assertGreater(length(before - clicked).min(), 1.5)
        self.assertLess(length(self.outline() - clicked).min(), 1.0)
        self.assertLess(length(self.outline() - before)[length(before - clicked) > 20].max(), 0.1)
        self.user.run(section.refine)
        self.assertLess(length(self.outline() - clicked).min(), 1.0)
        press(self.panel.undo)
        press(self.panel.undo)
        np.testing.assert_allclose(self.outline(), before)
        self.assertEqual(self.session.nodes.find(CORRECTIONS).GetNumberOfDefinedControlPoints(), 0)

    def test_suggest_finds_the_side_that_is_asked_for(self) -> None:
        press(self.panel.landmarks.sides[2])
        self.user.run(self.panel.landmarks.suggest)
        found, expected = self.session.step.points.landmarks, demo_landmarks("right")
        self.assertEqual(found.keys(), expected.keys())
        self.assertLess(np.median([length(found[name] - expected[name]) for name in expected]), 6)
        self.assertIn("Right hippocampus", self.panel.accepting.size.text)
