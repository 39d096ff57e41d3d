"""The correction tools and the quick ways to start, in the panel and in Segment Editor."""

import numpy as np
import qt
import slicer
from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

from ShapePriorLib.geometry.arrays import Array, apply_affine, length
from ShapePriorLib.geometry.nearest import signed_distances
from ShapePriorScene.coordinates import Node
from ShapePriorScene.correcting import section_of
from ShapePriorScene.nodes import CORRECTIONS, GUESS, OUTLINE

from .flow import DemoCase
from .user import answering, click_row, naming, overlapping_controls, pause, pick, press, segment_mask, type_key

UP, LATERAL = np.array([0.0, 0, 1]), np.array([-1.0, 0, 0])


class Tools(DemoCase):
    def heights(self, points: Array) -> Array:
        """How far outside the outline each point lies."""
        return signed_distances(self.session.step.fit.mesh, np.reshape(points, (-1, 3)))[0]

    def lateral_edge(self, forward_mm: float = 0.0) -> Array:
        """Where the outline is most lateral in the axial slice through the body, at this distance in front of it."""
        middle = self.left["body_lateral"].round() + np.array([0, forward_mm, 0])
        section = section_of(self.session.step.fit.mesh, middle, UP)
        return section[(section @ LATERAL - 3 * np.abs(section[:, 1] - middle[1])).argmax()]

    def inside(self, side: float = 1.0) -> Array:
        return np.mean([self.left[name] for name in self.left if "head" in name], axis=0) * [side, 1, 1]

    def painted(self, mask: Array, name: str) -> tuple[Node, str]:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        node.CreateDefaultDisplayNodes()
        node.SetReferenceImageGeometryParameterFromVolumeNode(self.volume)
        segment_id = node.GetSegmentation().AddEmptySegment("", name)
        slicer.util.updateSegmentBinaryLabelmapFromArray(mask.T.astype(np.uint8), node, segment_id, self.volume)
        pause()
        return node, segment_id

    def leaking_mask(self) -> tuple[Array, Array]:
        """The left hippocampus, and the same with a ball added to its side."""
        self.user.place(self.left)
        sound, edge = self.session.step.fit.mask(), self.lateral_edge()
        press(self.panel.accepting.restart)
        return sound.array > 0, (sound.array > 0) | sound.ball(edge + 4 * LATERAL, 6)

    def test_each_tool_does_what_was_asked_in_one_step_to_undo(self) -> None:
        self.user.place(self.left)
        before, tools = self.outline(), self.panel.correcting.tools
        edge, further = self.lateral_edge(-3), self.lateral_edge(4)
        gestures = [
            ("surface", edge + 3 * LATERAL, edge + 3 * LATERAL, 0),
            ("surface", edge + 2 * LATERAL, further + 2 * LATERAL, 0),
            ("drag", edge, edge + 3 * LATERAL, 0),
            ("inside", edge + 2 * LATERAL, edge + 2 * LATERAL, -1),
            ("inside", edge + 2 * LATERAL, further + 2 * LATERAL, -1),
            ("outside", edge - 1.5 * LATERAL, further - 1.5 * LATERAL, 1),
        ]
        for tool, start, end, sign in gestures:
            with self.subTest(tool=tool, stroke=length(end - start) > 0):
                if not tools[tool].checked:
                    press(tools[tool])
                self.user.drag(start, end)
                stroke = self.session.step.points.strokes[0]
                self.assertEqual(len(stroke.points) > 1, tool != "drag" and length(end - start) > 0)
                self.assertLess(length(stroke.points[-1] - end), 0.6)
                heights = self.heights(stroke.points)
                self.assertTrue((sign * heights > 0).all() if sign else np.abs(heights).max() < 0.4, heights)
                self.assertTrue(self.session.step.fit.finished)
                press(self.panel.accepting.undo)
                np.testing.assert_allclose(self.outline(), before)
        type_key(qt.Qt.Key_O)
        self.user.click_at(edge - LATERAL)
        self.assertEqual(self.session.step.points.strokes, ())

    def test_the_outline_follows_a_drag_at_once_and_is_solved_when_let_go(self) -> None:
        self.user.place(self.left)
        fit, edge, seen = self.session.step.fit, self.lateral_edge(-3), []
        press(self.panel.correcting.tools["drag"])
        view = slicer.app.layoutManager().sliceWidget("Red").sliceView()

        def look(*_: object) -> None:
            view.forceRender()
            pixels = vtkUnsignedCharArray()
            view.renderWindow().GetPixelData(0, 0, view.width - 1, view.height - 1, 1, pixels, 0)
            seen.append((bytes(memoryview(pixels)), self.session.step.fit))

        self.session.nodes.find(OUTLINE).GetPolyData().GetPoints().GetData().AddObserver("ModifiedEvent", look)
        self.user.drag(edge, edge + 4 * LATERAL)
        self.assertEqual(len(self.session.step.points.corrections), 1)
        self.assertGreaterEqual(len(set(seen)), 4)
        self.assertEqual({one for _, one in seen}, {fit})
        self.assertLess(abs(self.heights(edge + 4 * LATERAL)[0]), 0.6)

    def test_a_stroke_is_moved_and_deleted_as_a_whole(self) -> None:
        self.user.place(self.left)
        before = self.outline()
        press(self.panel.correcting.tools["surface"])
        self.user.drag(self.lateral_edge(4) + 1.5 * LATERAL, self.lateral_edge(-4) + 1.5 * LATERAL)
        drawn = self.session.step.points.corrections
        self.user.drag(drawn[-1], drawn[-1] + 2 * LATERAL)
        np.testing.assert_allclose(moved := self.session.step.points.corrections, drawn + 2 * LATERAL, atol=0.6)
        self.assertLess(np.abs(self.heights(moved)).max(), 0.4)
        self.user.delete_at(moved[-1])
        self.assertEqual(self.session.nodes.find(CORRECTIONS).GetNumberOfControlPoints(), 0)
        np.testing.assert_allclose(self.outline(), before)
        press(self.panel.accepting.undo)
        np.testing.assert_allclose(self.session.step.points.corrections, moved)

    def test_where_to_look_next_moves_on_at_each_press(self) -> None:
        self.user.place(self.left)
        crosshair, places = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode"), list[Array]()
        for _ in range(4):
            press(self.panel.correcting.look)
            place = np.array(crosshair.GetCrosshairRAS())
            self.assertTrue(all(length(place - earlier) > 2 for earlier in places))
            places.append(place)

    def test_one_click_inside_outlines_either_hippocampus(self) -> None:
        for side, sign in ("Left", 1), ("Right", -1):
            press(self.panel.landmarks.quick.click)
            with answering(side):
                self.user.click_at(self.inside(sign))
            self.assertRegex(self.panel.accepting.size.text, rf"{side} hippocampus: [2-5]\.\d+ mL")
            self.assertLess(self.heights(self.inside(sign))[0], 0)
            self.user.accept()

    def test_any_organ_takes_its_points_in_any_order_and_a_name_from_the_terminology(self) -> None:
        self.user.place(self.left)
        outline = self.outline()
        self.addCleanup(self.panel.inputs.open_prior, "hippocampus")
        pick(self.panel.inputs.anatomy, "Any organ")
        press(self.panel.landmarks.place)
        for point in outline[[*outline.argmin(axis=0), *outline.argmax(axis=0)[::-1]]]:
            self.assertIsNone(self.session.step.fit)
            self.user.click_at(point)
        self.assertAlmostEqual(self.session.step.points.landmarks["superior"][2], outline[:, 2].max(), delta=0.1)
        with naming("Hippocampus"):
            node, segment_id = self.user.accept()
        segment = node.GetSegmentation().GetSegment(segment_id)
        self.assertIn("hippocampus", segment.GetName().lower())
        self.assertIn("^Hippocampus~", segment.GetTerminology())

    def test_repair_marks_its_guess_and_replaces_the_segment_only_on_accept(self) -> None:
        sound, leaking = self.leaking_mask()
        node, segment_id = self.painted(leaking, "Mine")
        self.user.run(self.panel.landmarks.quick.repair)
        np.testing.assert_array_equal(segment_mask(node, segment_id, self.volume).array, leaking)
        self.assertIn("shape model's guess", self.panel.accepting.verdict.label.text)
        self.assertIn("mL", self.panel.correcting.regions.topLevelItem(0).text(1))
        marked, whole = (self.session.nodes.find(role).GetPolyData().GetNumberOfCells() for role in (GUESS, OUTLINE))
        self.assertTrue(0 < marked < whole / 2)
        click_row(self.panel.correcting.regions, 0)
        red = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
        self.assertAlmostEqual(red.GetSliceOffset(), self.session.step.fit.verdict.regions[0].centre[2], delta=0.6)
        self.assertEqual(overlapping_controls(self.panel.widget), [])
        self.assertEqual(self.user.accept(), (node, segment_id))
        repaired = segment_mask(node, segment_id, self.volume).array
        self.assertLess((repaired & leaking & ~sound).sum(), 0.3 * (leaking & ~sound).sum())
        self.assertEqual(node.GetSegmentation().GetSegment(segment_id).GetName(), "Mine")

    def test_the_effect_fills_and_corrects_the_selected_segment(self) -> None:
        node, segment_id = self.painted(np.zeros(self.session.step.scan.volume.array.shape, bool), "Segment_1")
        editor = self.user.take_effect(node, self.volume)
        press(self.panel.landmarks.quick.click)
        with answering("Left"):
            self.user.click_at(self.inside())
        beyond = self.lateral_edge(-3) + 3 * LATERAL
        self.user.press_accept()
        first = segment_mask(node, segment_id, self.volume)
        self.assertTrue(2000 < first.array.sum() < 5500)
        self.assertEqual(node.GetSegmentation().GetSegment(segment_id).GetName(), "Left hippocampus")

        press(self.panel.correcting.tools["inside"])
        self.user.click_at(beyond)
        self.user.press_accept()
        voxel = tuple(np.rint(apply_affine(first.ras_to_ijk, beyond - LATERAL)).astype(int))
        self.assertTrue(segment_mask(node, segment_id, self.volume).array[voxel] and not first.array[voxel])
        self.assertEqual(node.GetSegmentation().GetNumberOfSegments(), 1)
        editor.undo()
        np.testing.assert_array_equal(segment_mask(node, segment_id, self.volume).array, first.array)

        press(self.panel.landmarks.place)
        self.assertEqual(editor.activeEffect().name, "ShapePrior")
        slicer.util.selectModule("ShapePrior")
        pause()
        self.assertTrue(self.panel.accepting.accept.visible and self.panel.inputs.volume.enabled)
        self.assertEqual(overlapping_controls(self.panel.widget), [])
