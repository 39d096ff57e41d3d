"""The Segment Editor effect under the editor's masking settings."""

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array, apply_affine

from .flow import DemoCase
from .tools import LATERAL
from .user import answering, pause, press, segment_mask

_NODE, _EDITOR = slicer.vtkMRMLSegmentationNode, slicer.vtkMRMLSegmentEditorNode


class Masked(DemoCase):
    """The left hippocampus is outlined. One segment holds its front, and a hidden one in the same layer its back."""

    def setUp(self) -> None:
        super().setUp()
        self.user.place(self.left)
        self.whole = self.session.step.fit.mask().array > 0
        self.node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        self.node.CreateDefaultDisplayNodes()
        self.node.SetReferenceImageGeometryParameterFromVolumeNode(self.volume)
        scan = self.session.step.scan.volume
        self.front, self.back = (scan.ball(self.left[name], 7) for name in ("head_tip", "tail_tip"))
        self.add("front", self.front)
        self.add("back", self.back)
        self.node.GetSegmentation().AddEmptySegment("own", "Segment_1")
        self.node.GetSegmentation().CollapseBinaryLabelmaps(False)
        self.node.GetDisplayNode().SetSegmentVisibility("back", False)
        self.editor = self.user.take_effect(self.node, self.volume)
        self.addCleanup(slicer.util.selectModule, "ShapePrior")
        self.settings = self.editor.mrmlSegmentEditorNode()
        self.assertEqual(self.editor.currentSegmentID(), "front")
        self.editor.setCurrentSegmentID("own")  # The effect has to follow this.
        pause()

    def add(self, name: str, mask: Array) -> None:
        self.node.GetSegmentation().AddEmptySegment(name, name)
        slicer.util.updateSegmentBinaryLabelmapFromArray(mask.T.astype(np.uint8), self.node, name, self.volume)

    def voxels(self, *names: str) -> Array:
        return np.array([segment_mask(self.node, name, self.volume).array for name in names])

    def test_masking_gives_what_slicers_own_effects_give(self) -> None:
        names, effect = ("own", "front", "back"), self.editor.activeEffect()
        before, results = self.voxels(*names), set()
        middle = float(np.median(self.session.step.scan.volume.array[self.whole]))
        self.settings.SetSourceVolumeIntensityMaskRange(0, middle)
        self.settings.SetMaskSegmentID("front")
        for area, by_intensity, overwrite in [
            (_NODE.EditAllowedEverywhere, False, _EDITOR.OverwriteAllSegments),
            (_NODE.EditAllowedEverywhere, False, _EDITOR.OverwriteNone),
            (_NODE.EditAllowedEverywhere, True, _EDITOR.OverwriteVisibleSegments),
            (_NODE.EditAllowedOutsideAllSegments, False, _EDITOR.OverwriteAllSegments),
            (_NODE.EditAllowedOutsideVisibleSegments, True, _EDITOR.OverwriteAllSegments),
            (_NODE.EditAllowedInsideAllSegments, False, _EDITOR.OverwriteVisibleSegments),
            (_NODE.EditAllowedInsideVisibleSegments, False, _EDITOR.OverwriteNone),
            (_NODE.EditAllowedInsideSingleSegment, True, _EDITOR.OverwriteAllSegments),
        ]:
            with self.subTest(area=area, by_intensity=by_intensity, overwrite=overwrite):
                self.settings.SetMaskMode(area)
                self.settings.SetSourceVolumeIntensityMask(by_intensity)
                self.settings.SetOverwriteMode(overwrite)
                labelmap = effect.defaultModifierLabelmap()
                scalars = labelmap.GetPointData().GetScalars()
                np.asarray(memoryview(scalars))[:] = self.whole.ravel(order="F")
                effect.saveStateForUndo()
                effect.modifySelectedSegmentByLabelmap(labelmap, effect.ModificationModeSet)
                expected = self.voxels(*names)
                results.add(expected.tobytes())
                self.editor.undo()
                with answering("Discard the edits"):
                    self.user.press_accept()
                self.assertIsNone(self.session.step.fit)
                np.testing.assert_array_equal(self.voxels(*names), expected)
                self.editor.undo()
                np.testing.assert_array_equal(self.voxels(*names), before)
                press(self.panel.accepting.undo)
        self.assertEqual(len(results), 8)

    def test_masking_that_has_cut_the_outline_leaves_it_to_be_corrected(self) -> None:
        self.settings.SetMaskMode(_NODE.EditAllowedOutsideAllSegments)
        outline, scan = self.outline(), self.session.step.scan.volume
        self.user.press_accept()
        self.user.run(self.panel.correcting.tools["inside"])
        np.testing.assert_allclose(self.outline(), outline, atol=1e-3)
        self.user.click_at(beyond := outline[outline[:, 0].argmin()] + 3 * LATERAL)
        with answering("Cancel") as questions:
            self.user.press_accept()
        (own,) = self.voxels("own")
        self.assertEqual(questions, [])
        self.assertTrue(own[tuple(np.rint(apply_affine(scan.ras_to_ijk, beyond - LATERAL)).astype(int))])
        self.assertFalse((own & (self.front | self.back)).any())

        slicer.util.selectModule("ShapePrior")
        pause()
        press(self.panel.accepted.open)
        with answering("Keep the edits") as questions:
            self.user.press_accept()
        self.assertIn("masked", questions[0])
        np.testing.assert_array_equal(self.voxels("own")[0], own)

    def test_masking_asks_before_it_overwrites_a_segment_within_the_organ(self) -> None:
        scan = self.session.step.scan.volume
        lesion = self.whole & scan.ball(self.left["body_lateral"], 4)
        self.add("lesion", lesion)
        for answer, own, left in ("Cancel", False, True), ("Allow overlap", True, True), ("Overwrite", True, False):
            with answering(answer) as questions:
                self.user.press_accept()
            self.assertRegex(questions[0], "most of “lesion”, and")
            expected = [self.whole & own, lesion & left, self.front & ~(self.whole & own)]
            np.testing.assert_array_equal(self.voxels("own", "lesion", "front"), expected)
            if own:
                press(self.panel.accepting.undo)
