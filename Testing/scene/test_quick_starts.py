import numpy as np
import pytest
import slicer
from pydicom import Dataset
from pydicom.uid import ComputedRadiographyImageStorage, ExplicitVRLittleEndian, generate_uid
from scene.stage import Stage, affine, dice, mask_of, voxel_centres

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import length
from ShapePriorScene import actions, results, starting
from ShapePriorScene.accepted import Accepted, accepted_on
from ShapePriorScene.nodes import GUESS
from ShapePriorScene.patches import LABELMAP, Patch
from ShapePriorScene.step import Naming


def paint(stage, mask, name="Mine"):
    node = stage.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetReferenceImageGeometryParameterFromVolumeNode(stage.volume)
    segment = slicer.vtkSegment()
    segment.SetName(name)
    grid = stage.session.step.scan.volume.ijk_to_ras
    segment.AddRepresentation(LABELMAP, Patch(mask, np.zeros(3, int), grid).to_labelmap())
    node.GetSegmentation().AddSegment(segment, "Segment_1")
    return Accepted(node, "Segment_1")


def test_a_repair_leaves_the_segment_until_accept_and_goes_on_in_a_saved_scene(refined, brain, left, tmp_path):
    sound = refined.session.step.fit.mask().array > 0
    leaking = sound | brain.ball(left["body_lateral"] - [4, 8, 0], 6)
    actions.clear_all(refined.session)
    starting.start_repairing(refined.session, segment := paint(refined, leaking))
    refined.finish_job()
    np.testing.assert_array_equal(mask_of(voxel_centres(segment.node, "Segment_1"), brain), leaking)
    assert refined.node(GUESS).GetPolyData().GetNumberOfCells() > 0

    again = refined.reopened(tmp_path / "work.mrb")
    assert str(again.session.step.fit.verdict) == str(refined.session.step.fit.verdict)
    for either in (refined, again):
        either.correct(left["tail_tip"] - [0, 2, 0])
    np.testing.assert_allclose(again.outline(), refined.outline(), atol=0.1)
    node, segment_id = results.accept(again.session)
    assert (segment_id, node.GetSegmentation().GetNumberOfSegments()) == ("Segment_1", 1)
    assert node.GetSegmentation().GetSegment(segment_id).GetName() == "Mine"
    assert dice(mask_of(voxel_centres(node, segment_id), brain), sound) > dice(leaking, sound) + 0.01
    again.session.undo()
    assert not results.would_meet_edits(again.session)


def test_a_repair_replaces_its_own_segment_where_another_segmentation_has_the_same_id(refined):
    sound = refined.session.step.fit.mask().array > 0
    first, second = paint(refined, sound), paint(refined, np.roll(sound, 1, axis=0))
    for segment in (first, second):
        starting.start_repairing(refined.session, segment)
        refined.finish_job()
    refined.session.undo()
    assert results.accept(refined.session, unsupported=True)[0] is first.node


def test_an_empty_segment_is_not_repaired(stage, brain):
    with pytest.raises(sp.ShapePriorError, match="empty"):
        starting.start_repairing(stage.session, paint(stage, np.zeros(brain.array.shape, bool)))


def test_one_click_outlines_the_organ_in_one_step(stage, left):
    starting.start_finding_at(stage.session, np.mean([left[name] for name in left if "head" in name], axis=0))
    stage.finish_job()
    fit = stage.session.step.fit
    assert (fit.side, fit.finished) == ("left", True)
    assert np.median([length(fit.landmarks[name] - left[name]) for name in left]) < 6
    stage.session.undo()
    assert stage.session.step.fit is None


def test_extreme_points_get_their_names_and_the_segment_the_users(fitted, tmp_path):
    outline, entry = fitted.outline(), "Mine~SCT^1^Structure~SCT^2^Thing~^^~~^^~^^"
    actions.choose_prior(fitted.session, "any")
    extremes = outline[[*outline.argmin(axis=0), *outline.argmax(axis=0)]]
    for name, point in zip(fitted.session.step.names, extremes, strict=True):
        assert fitted.session.step.fit is None
        fitted.place({name: point})
    np.testing.assert_allclose(fitted.landmarks(), extremes[[3, 0, 4, 1, 5, 2]])
    actions.choose_name(fitted.session, Naming("Thing", entry, (255, 0, 0)))
    again = fitted.reopened(tmp_path / "work.mrb")
    results.accept(again.session)
    segment = accepted_on(again.session.step.scan)[0].segment
    assert (segment.GetName(), segment.GetTerminology(), segment.GetColor()) == ("Thing", entry, (1, 0, 0))
    assert again.session.step.naming is None


def test_a_radiograph_is_measured_by_its_calibrated_pixel_spacing_also_once_saved(tmp_path):
    header = Dataset()
    header.SOPClassUID, header.SOPInstanceUID = ComputedRadiographyImageStorage, generate_uid()
    header.PixelSpacing, header.ImagerPixelSpacing = [0.8, 0.9], [1.25, 1.25]
    header.ensure_file_meta()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.save_as(tmp_path / "chest.dcm", enforce_file_format=True)
    stage, prior = Stage(), sp.load_prior("lung-right")
    volume = sp.Volume(np.zeros((400, 400, 1), np.uint8), affine(scale=(-1.25, -1.25, 1)))
    node = stage.add_volume(volume)
    node.AddDefaultStorageNode(str(tmp_path / "chest.dcm"))
    actions.choose_prior(stage.session, "lung-right")
    actions.choose_volume(stage.session, node)
    points = np.column_stack([1.4 * prior.atlas.mean_landmarks - 250, np.zeros(prior.atlas.n_landmarks)])
    stage.place(dict(zip(prior.protocol.landmark_names, points, strict=True)))
    assert length(stage.outline()[:, None] - points).min(axis=0).max() < 8
    n_pixels = len(voxel_centres(*results.accept(stage.session, unsupported=True)))
    for either in (stage, stage.reopened(tmp_path / "work.mrb")):
        scan = either.session.step.scan
        assert accepted_on(scan)[0].size(scan).value == pytest.approx(n_pixels * 0.72 / 100)
    node.SetSpacing(0.5, 0.5, 1)
    stage.tick()
    np.testing.assert_allclose(stage.session.step.scan.volume.spacing_mm[:2], 0.5)
