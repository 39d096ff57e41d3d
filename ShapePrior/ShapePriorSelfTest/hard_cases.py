"""What must not cost the user work, or give a wrong segment."""

import shutil
from dataclasses import replace

import numpy as np
import qt
import slicer

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorScene import actions
from ShapePriorScene.coordinates import to_matrix
from ShapePriorScene.nodes import LANDMARKS, OUTLINE, VOLUME
from ShapePriorScene.scan import Scan

from .flow import DemoCase
from .user import pause, pick, press, segment_mask, type_key, wait_until

_MARKUP = "<b>mine</b><img src='x'>"


class HardCases(DemoCase):
    def test_the_scene_can_lose_any_node_or_close_in_mid_refinement(self) -> None:
        self.user.refine_by_hand()
        for role in (OUTLINE, LANDMARKS, VOLUME, None):
            press(self.panel.inputs.demo)
            self.user.place(self.left)
            press(self.panel.more.refine, wait=False)
            self.session.advance()
            slicer.mrmlScene.RemoveNode(self.session.nodes.find(role)) if role else slicer.mrmlScene.Clear()
            wait_until(lambda: not self.panel.is_working)
            self.assertEqual(self.panel.accepting.accept.enabled, role == OUTLINE, role)
            self.assertFalse(self.panel.accepting.cancel.visible)
            if role == LANDMARKS:
                press(self.panel.accepting.undo)
                self.assertEqual(self.session.nodes.find(LANDMARKS).GetNumberOfDefinedControlPoints(), len(self.left))

    def test_leaving_the_module_frees_the_mouse_and_the_keys_and_keeps_the_work(self) -> None:
        self.user.place(dict(list(self.left.items())[:4]))
        before = self.outline()
        slicer.util.selectModule("Data")
        self.user.click_at(self.left["tail_tip"] + 9)
        type_key(qt.Qt.Key_E)
        slicer.util.selectModule("ShapePrior")
        pause()
        np.testing.assert_array_equal(self.outline(), before)
        self.user.place(self.left)
        self.assertEqual(len(self.session.step.points.landmarks), len(self.left))

    def test_another_module_is_told_of_each_new_fit(self) -> None:
        widget, seen = slicer.util.getModuleWidget("ShapePrior"), []
        self.user.place(self.left)
        self.addCleanup(widget.watch_fit(lambda: seen.append(widget.current_fit())))
        slicer.util.selectModule("Data")
        self.session.nodes.find(LANDMARKS).SetNthControlPointPosition(0, *(self.left["head_tip"] + 2))
        pause()
        wait_until(lambda: not self.panel.is_working)
        self.assertTrue(seen[-1].finished)
        np.testing.assert_allclose(widget.fit_to_world(seen[-1].mesh.points), self.outline(), atol=1e-3)
        slicer.mrmlScene.Clear()
        pause()
        self.assertEqual(seen[2:], [None])

    def test_the_volume_on_show_is_segmented_until_there_is_work_on_another(self) -> None:
        second = slicer.modules.volumes.logic().CloneVolume(self.volume, _MARKUP)
        slicer.util.setSliceViewerLayers(background=second)
        pause()
        self.assertIs(self.panel.inputs.volume.currentNode(), second)
        self.user.place(self.left)
        slicer.util.setSliceViewerLayers(background=self.volume)
        pause()
        notice = self.panel.inputs.notice.label
        self.assertIn(_MARKUP, notice.text)
        self.assertEqual(notice.textFormat, qt.Qt.PlainText)
        pick(self.panel.inputs.volume, self.volume.GetName())
        self.assertIs(self.session.step.scan.node, self.volume)
        self.assertFalse(notice.visible)

    def test_clicks_on_a_transformed_volume_give_a_segment_on_the_anatomy(self) -> None:
        turn = np.radians(15)
        moved = np.eye(4)
        moved[:2] = [[np.cos(turn), -np.sin(turn), 0, 8], [np.sin(turn), np.cos(turn), 0, -5]]
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
        transform.SetMatrixTransformToParent(to_matrix(moved))
        self.volume.SetAndObserveTransformNodeID(transform.GetID())
        self.user.place({name: apply_affine(moved, point) for name, point in self.left.items()})
        node, segment_id = self.user.accept()
        self.assertIs(node.GetParentTransformNode(), transform)
        transform.SetMatrixTransformToParent(to_matrix(np.eye(4)))
        mask = segment_mask(node, segment_id, self.volume).array
        expected = sp.segment(Scan.of(self.volume).volume, self.left, self.session.step.prior).mask().array > 0
        self.assertGreater(2 * (mask & expected).sum() / (mask.sum() + expected.sum()), 0.93)

    def test_a_saved_scene_asks_for_its_prior_and_goes_on(self) -> None:
        prior, path = sp.load_prior("hippocampus"), self.folder / "mine.shapeprior"
        sp.save_prior(replace(prior, protocol=replace(prior.protocol, modality=_MARKUP)), path)
        self.assertTrue(slicer.app.coreIOManager().loadNodes("ShapePriorFile", {"fileName": str(path)}))
        self.addCleanup(self.panel.inputs.open_prior, "hippocampus")
        self.assertIn(_MARKUP, self.panel.inputs.card.text)
        self.assertEqual(self.panel.inputs.card.textFormat, qt.Qt.PlainText)
        actions.choose_method(self.session, "tps")  # Earlier releases offered every method.
        self.user.place(self.left)
        before = self.outline()
        self.assertTrue(slicer.util.saveScene(str(self.folder / "work.mrb")))
        slicer.mrmlScene.Clear()
        elsewhere = shutil.move(path, self.folder / "elsewhere.shapeprior")

        slicer.util.loadScene(str(self.folder / "work.mrb"))
        pause()
        self.assertIn("mine.shapeprior", self.panel.inputs.notice.label.text)
        self.assertTrue(self.panel.inputs.locate.visible)
        np.testing.assert_allclose(self.outline(), before, atol=1e-3)
        self.assertIn("not the prior", self.panel.inputs.open_prior("liver", must_resume=True))
        self.assertEqual(self.panel.inputs.open_prior(str(elsewhere), must_resume=True), "")
        self.assertTrue(self.session.step.fit.finished)
        self.assertEqual(self.panel.more.method.currentText, "Thin-plate spline")
        np.testing.assert_allclose(self.outline(), before, atol=1e-3)
        self.user.accept()

    def test_bad_input_is_a_message_in_the_panel(self) -> None:
        (self.folder / "cut.shapeprior").write_bytes(b"PK\x03\x04")
        self.panel.inputs.open_prior(str(self.folder / "cut.shapeprior"))
        self.assertIn("cut.shapeprior", self.panel.inputs.error.label.text)
        self.assertEqual(self.session.step.source, "hippocampus")
        self.user.place({name: np.array([-20.0, 0, -15]) for name in self.session.step.names[:3]})
        self.assertTrue(self.panel.landmarks.notice.label.visible)
        self.assertFalse(self.panel.accepting.accept.enabled)

    def test_choosing_the_liver_sets_a_window_for_it(self) -> None:
        ct = slicer.util.addVolumeFromArray(np.linspace(-1000, 1500, 8000).reshape(20, 20, 20))
        slicer.util.setSliceViewerLayers(background=ct)
        self.addCleanup(self.panel.inputs.open_prior, "hippocampus")
        pause()
        pick(self.panel.inputs.anatomy, "Liver")
        self.assertLess(ct.GetDisplayNode().GetWindow(), 450)
        card = self.session.step.prior.card
        self.assertIn(f"{card.n_cases} cases, edges from {card.n_images} scans", self.panel.inputs.card.text)

    def test_find_says_when_the_organ_is_not_there(self) -> None:
        self.addCleanup(self.panel.inputs.open_prior, "hippocampus")
        pick(self.panel.inputs.anatomy, "Liver")
        self.user.run(self.panel.landmarks.quick.find)
        self.assertRegex(self.panel.accepting.error.label.text, "(No liver|Nothing) was found")
        self.assertIsNone(self.session.nodes.find(OUTLINE))

    def test_a_point_list_is_copied_by_name(self) -> None:
        own = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Mine")
        for name, point in reversed(self.left.items()):
            own.AddControlPoint(*point, name.replace("_", " ").title())
        self.panel.more.box.collapsed = False
        pick(self.panel.more.point_list, "Mine")
        wait_until(lambda: not self.panel.is_working)
        np.testing.assert_allclose(self.session.step.points.landmarks["tail_tip"], self.left["tail_tip"])
        self.assertIn("Left hippocampus", self.panel.accepting.size.text)

    def test_a_lung_on_a_colour_picture_without_spacing_is_measured_in_pixels(self) -> None:
        from PIL import Image

        atlas = (prior := sp.load_prior("lung-right")).atlas
        shape = np.column_stack([1.3 * atlas.mean - 220, np.zeros(len(atlas.mean))])
        grid = sp.Volume(np.zeros((440, 440, 1)), np.diag([-1.0, -1, 1, 1]))
        lung = rasterise(atlas.mesh_of(shape), grid).array[..., 0] > 0
        Image.fromarray(np.where(lung, 60, 190).astype(np.uint8).T).convert("RGB").save(self.folder / "chest.png")
        picture = slicer.util.loadVolume(str(self.folder / "chest.png"), {"singleFile": True})
        self.addCleanup(self.panel.inputs.open_prior, "hippocampus")
        pick(self.panel.inputs.anatomy, "Lung, right")
        self.user.refine_by_hand()
        self.user.place(dict(zip(prior.protocol.landmark_names, shape[atlas.n_vertices :], strict=True)))
        self.assertIn("pixels", self.panel.accepting.size.text)
        mask = segment_mask(*self.user.accept(), picture).array[..., 0]
        self.assertGreater(2 * (mask & lung).sum() / (mask.sum() + lung.sum()), 0.95)
