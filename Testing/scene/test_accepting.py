from dataclasses import replace

import numpy as np
import pytest
import slicer
from scene.stage import affine, dice, mask_of, oblique_brain, voxel_centres
from vtkmodules.vtkCommonCore import reference

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks
from ShapePriorLib.geometry.arrays import apply_affine, length
from ShapePriorLib.geometry.rasterise import rasterise
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.prior import Prior
from ShapePriorScene import actions, results
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.nodes import OUTLINE, SEGMENTATION
from ShapePriorScene.segments import reference_volume


def tag(segment, name):
    value = reference("")
    segment.GetTag(name, value)
    return str(value)


def test_the_segment_is_the_librarys_mask_with_name_colour_and_terminology(refined, brain, tmp_path):
    fit = refined.session.step.fit
    node, segment_id = results.accept(refined.session)
    np.testing.assert_array_equal(mask_of(voxel_centres(node, segment_id), brain), fit.mask().array > 0)
    segment = node.GetSegmentation().GetSegment(segment_id)
    assert segment.GetName() == "Left hippocampus"
    assert np.rint(np.multiply(segment.GetColor(), 255)).tolist() == list(fit.prior.protocol.colour)
    assert "^Hippocampus~SCT^7771000^Left" in segment.GetTerminology()
    assert node.GetSegmentation().GetSourceRepresentationName() == "Binary labelmap"

    storage = node.CreateDefaultStorageNode()
    storage.SetFileName(str(tmp_path / "saved.seg.nrrd"))
    assert storage.WriteData(node)
    saved = sp.read_volume(tmp_path / "saved.seg.nrrd")
    np.testing.assert_allclose(saved.ijk_to_ras, brain.ijk_to_ras, atol=1e-4)
    np.testing.assert_array_equal(saved.array > 0, fit.mask().array > 0)


def test_reversing_the_slices_as_slicer_does_changes_nothing(stage, left):
    brain = oblique_brain((101, 141, 111), (0.7, 0.45, 0.45))  # Fine enough for its voxels to be merged.
    flip = affine(shift=(0, 0, brain.array.shape[2] - 1), scale=(1, 1, -1))
    actions.choose_volume(stage.session, stage.add_volume(sp.Volume(brain.array[..., ::-1], brain.ijk_to_ras @ flip)))
    stage.place(left)
    stage.refine()
    expected = sp.segment(brain, left, stage.session.step.prior).mask().array > 0
    assert dice(mask_of(voxel_centres(*results.accept(stage.session)), brain), expected) > 0.9995


def test_the_other_side_starts_at_once_and_joins_the_same_segmentation(refined):
    actions.choose_side(refined.session, "left")
    first, _ = results.accept(refined.session)
    assert refined.node(OUTLINE) is None
    assert refined.scene.GetFirstNodeByName("Left hippocampus landmarks").GetNumberOfDefinedControlPoints() == 6
    refined.place(demo_landmarks("right"))
    second, segment_id = results.accept(refined.session)
    assert second is first
    assert second.GetSegmentation().GetSegment(segment_id).GetName() == "Right hippocampus"
    assert voxel_centres(second, segment_id)[:, 0].min() > 0


def test_an_overlapping_segment_takes_no_voxel_from_the_first(refined, left, tmp_path):
    node, first = results.accept(refined.session)
    before = voxel_centres(node, first)
    refined.place(left)
    _, second = results.accept(refined.session)
    counts = [len(before), len(voxel_centres(node, second))]
    assert node.GetSegmentation().GetSegment(second).GetName() == "Left hippocampus (2)"
    np.testing.assert_array_equal(voxel_centres(node, first), before)
    node = refined.reopened(tmp_path / "both.mrb").node(SEGMENTATION)
    assert [len(voxel_centres(node, segment_id)) for segment_id in (first, second)] == counts


def test_another_volume_does_not_inherit_the_segmentation(refined, brain, left):
    first, _ = results.accept(refined.session)
    actions.choose_volume(refined.session, other := refined.add_volume(brain, "Other"))
    refined.place(left)
    second, _ = results.accept(refined.session)
    assert second is not first
    assert reference_volume(second) is other


@pytest.mark.parametrize("kind", ["none", "linear", "warp"])
def test_a_segmentation_on_another_grid_gets_the_segment_in_the_right_place(refined, kind):
    fit = refined.session.step.fit
    other = refined.add_volume(oblique_brain((40, 40, 40), (0.7, -0.6, 0.8)), "Small and elsewhere")
    node = refined.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetReferenceImageGeometryParameterFromVolumeNode(other)
    node.GetSegmentation().AddEmptySegment()
    if kind != "none":
        transform = refined.add_warp() if kind == "warp" else refined.add_transform(affine((20, 0, 30), (9, 9, 9)))
        node.SetAndObserveTransformNodeID(transform.GetID())
    refined.session.nodes.remember(SEGMENTATION, node)
    voxels = voxel_centres(*results.accept(refined.session))
    expected = apply_affine(fit.volume.ijk_to_ras, np.argwhere(fit.mask().array))
    assert length(voxels.mean(axis=0) - expected.mean(axis=0)) < 0.5
    np.testing.assert_allclose(np.ptp(voxels, axis=0), np.ptp(expected, axis=0), atol=2)
    assert reference_volume(node) is other


def test_a_segmentation_of_surfaces_is_refused_and_the_work_kept(refined):
    node = refined.scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetSourceRepresentationToClosedSurface()
    node.AddSegmentFromClosedSurfaceRepresentation(refined.node(OUTLINE).GetPolyData(), "Surface")
    refined.session.nodes.remember(SEGMENTATION, node)
    with pytest.raises(sp.ShapePriorError, match="stores surfaces"):
        results.accept(refined.session)
    assert refined.session.step.fit.finished


def test_a_doubtful_side_is_not_accepted_until_the_user_answers(stage, left):
    # Points in one sagittal plane are their own mirror image.
    session = stage.session
    stage.place({name: left[name] * [0, 1, 1] for name in ("head_tip", "tail_tip", "head_inferior")})
    before, drawn = stage.outline(), session.step.fit.side
    with pytest.raises(sp.ShapePriorError, match="Choose Left or Right"):
        results.accept(session)
    actions.choose_side(session, drawn)
    np.testing.assert_array_equal(stage.outline(), before)
    stage.refine()
    node, segment_id = results.accept(session, unsupported=True)
    assert node.GetSegmentation().GetSegment(segment_id).GetName().startswith(f"{drawn.title()} hippocampus")


def test_a_segment_of_a_dicom_series_meets_the_conditions_of_seg_export(refined):
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(refined.scene)
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient"), "Study")
    hierarchy.CreateItem(study, refined.volume)
    refined.volume.SetAttribute("DICOM.instanceUIDs", "1.2.3 1.2.4")
    node, segment_id = results.accept(refined.session)
    item, segment = hierarchy.GetItemByDataNode(node), node.GetSegmentation().GetSegment(segment_id)
    assert hierarchy.GetItemParent(item) == study
    assert hierarchy.GetItemAttribute(item, "DICOM.ReferencedInstanceUIDs") == "1.2.3 1.2.4"
    assert reference_volume(node) is refined.volume
    assert segment.GetRepresentation("Binary labelmap").GetPointData().GetArray("ImageScalars").GetValueRange() == (
        0,
        1,
    )
    assert tag(segment, "DICOM.SegmentAlgorithmType") == "SEMIAUTOMATIC"
    assert tag(segment, "DICOM.SegmentAlgorithmName").startswith("ShapePrior")


def test_an_organ_that_the_scan_cuts_off_is_marked_partial(fitted, brain):
    assert not results.size_of(fitted.session.step).partial
    cut = brain.cropped((slice(0, None), slice(35, None), slice(0, None)))
    actions.choose_volume(fitted.session, fitted.add_volume(cut))
    size = results.size_of(fitted.session.step)
    assert size.partial
    voxels = voxel_centres(*results.accept(fitted.session))
    assert cut.contains(voxels).all()
    assert size.value == pytest.approx(len(voxels) * brain.spacing_mm.prod() / 1000, rel=0.05)


@pytest.mark.parametrize(("pixel_mm", "channels", "unit"), [(0.7, 1, "cm²"), (1.0, 3, "pixels")])
def test_a_lung_on_a_radiograph_is_an_area(stage, pixel_mm, channels, unit):
    actions.choose_prior(stage.session, "lung-right")
    prior = stage.session.step.prior
    grid = sp.Volume(np.zeros((480, 480, 1), np.uint8), np.diag([-pixel_mm, -pixel_mm, 1, 1]))
    shape = np.column_stack([(prior.atlas.mean / 0.7 - 240) * pixel_mm, np.zeros(len(prior.atlas.mean))])
    lung = rasterise(prior.atlas.mesh_of(shape), grid)
    actions.choose_volume(stage.session, stage.add_volume(lung, channels=channels))
    stage.place(dict(zip(prior.protocol.landmark_names, shape[prior.atlas.n_vertices :], strict=True)))
    display, size = stage.node(OUTLINE).GetDisplayNode(), results.size_of(stage.session.step)
    assert display.GetSliceDisplayMode() == display.SliceDisplayProjection
    assert size.unit == unit
    assert size.value == pytest.approx(lung.array.sum() * (0.0049 if unit == "cm²" else 1), rel=0.05)
    assert dice(mask_of(voxel_centres(*results.accept(stage.session)), grid), lung.array > 0) > 0.97
    accepted = accepted_on(scan := stage.session.step.scan)[0].size(scan)
    assert (accepted.value, accepted.unit) == (pytest.approx(size.value, rel=0.01), unit)


def test_an_open_surface_is_shown_and_exported_open_and_accepted_capped(stage, brain, left, tmp_path):
    whole = stage.session.step.prior
    atlas = whole.atlas
    front = atlas.mean[atlas.cells, 1].min(axis=1) > np.median(atlas.mean[:, 1])
    used, cells = np.unique(atlas.cells[front], return_inverse=True)
    shapes = np.concatenate([atlas.shapes[:, used], atlas.landmarks], axis=1)
    half = Prior(
        whole.protocol,
        whole.card,
        replace(atlas, shapes=shapes, cells=cells.reshape(-1, 3), residual_mm=atlas.residual_mm[used]),
    )
    sp.save_prior(half, tmp_path / "half.shapeprior")
    actions.choose_prior(stage.session, str(tmp_path / "half.shapeprior"))
    stage.place(left)
    stage.refine()
    stage.session.show_uncertainty(True)
    assert stage.node(OUTLINE).GetPolyData().GetNumberOfPolys() == front.sum()
    assert not stage.node(OUTLINE).GetDisplayNode().GetBackfaceCulling()
    results.export_mesh(stage.session.step, str(tmp_path / "half.vtp"))
    assert len(read_mesh(tmp_path / "half.vtp").topology.rim)
    size = results.size_of(stage.session.step)
    voxels = voxel_centres(*results.accept(stage.session))
    assert len(voxels) * brain.spacing_mm.prod() / 1000 == pytest.approx(size.value, rel=0.05)
    assert size.value > 1
