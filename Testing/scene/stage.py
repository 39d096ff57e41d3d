"""A real MRML scene without a display, and the things that a user does to it."""

import tempfile
from typing import ClassVar

import numpy as np
import slicer
from scipy.ndimage import affine_transform
from scipy.spatial.transform import Rotation
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform

from ShapePriorLib.demo import demo_volume
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.geometry.volume import Volume
from ShapePriorScene import actions
from ShapePriorScene.coordinates import map_points, to_matrix
from ShapePriorScene.correcting import add_stroke
from ShapePriorScene.nodes import LANDMARKS, OUTLINE
from ShapePriorScene.session import Session


def affine(turn_degrees=(0, 0, 0), shift=(0, 0, 0), scale=(1, 1, 1)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", turn_degrees, degrees=True).as_matrix() * scale
    matrix[:3, 3] = shift
    return matrix


def oblique_brain(shape=(110, 80, 56), scale=(0.9, 1.0, 1.3)):
    """Both hippocampi of the demo brain, on a tilted grid of unequal spacing."""
    source = demo_volume()
    grid = affine((9, -6, 12), (0, -22, -13), scale) @ affine(shift=-np.array(shape) / 2)
    return Volume(affine_transform(source.array, source.ras_to_ijk @ grid, output_shape=shape, order=1), grid)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


class Stage:
    unclosed: ClassVar[list] = []

    def __init__(self):
        self.unclosed.append(self)
        self.scene = slicer.vtkMRMLScene()
        self.application = slicer.vtkMRMLApplicationLogic()
        self.application.SetMRMLScene(self.scene)
        self.logics = [
            slicer.vtkSlicerColorLogic(),
            slicer.vtkSlicerMarkupsLogic(),
            slicer.vtkSlicerSegmentationsModuleLogic(),
        ]
        for logic in self.logics:
            logic.SetMRMLApplicationLogic(self.application)
            logic.SetMRMLScene(self.scene)
        self.stale = False
        self.session = Session(self.scene, lambda: setattr(self, "stale", True))
        self.session.refines_by_itself = False  # So that a test sees the outline of the points alone.

    def tick(self):
        """One turn of the event loop. A change that the session does not observe goes unnoticed, as in Slicer."""
        if self.stale:
            self.stale = False
            self.session.catch_up()
            self.session.draw()
        if self.session.settled.corrections_due:
            self.finish_job()

    def begin(self, volume, prior):
        self.volume = self.add_volume(volume)
        actions.choose_prior(self.session, prior)
        actions.choose_volume(self.session, self.volume)

    def add_volume(self, volume, name="Scan", channels=1):
        image = vtkImageData()
        image.SetDimensions(volume.array.shape)
        values = np.repeat(volume.array.ravel(order="F")[:, None], channels, axis=1)
        image.GetPointData().SetScalars(numpy_to_vtk(values, deep=True))
        node = self.scene.AddNewNodeByClass(f"vtkMRML{'Scalar' if channels == 1 else 'Vector'}VolumeNode", name)
        node.SetIJKToRASMatrix(to_matrix(volume.ijk_to_ras))
        node.SetAndObserveImageData(image)
        return node

    def add_transform(self, matrix):
        node = self.scene.AddNewNodeByClass("vtkMRMLTransformNode")
        node.SetMatrixTransformToParent(to_matrix(matrix))
        return node

    def add_warp(self):
        """A bend of some millimetres at the hippocampus, on top of a shift."""
        source = np.array([[x, y, z] for x in (-70, -25, 70) for y in (-80, -20, 40) for z in (-60, 30)], float)
        target = source + np.array([10, 5, -8]) + np.outer((source[:, 0] == -25) & (source[:, 1] == -20), [4, -3, 6])
        spline = vtkThinPlateSplineTransform()
        spline.SetBasisToR()
        for points, setter in ((source, spline.SetSourceLandmarks), (target, spline.SetTargetLandmarks)):
            held = vtkPoints()
            held.SetData(numpy_to_vtk(points, deep=True))
            setter(held)
        node = self.scene.AddNewNodeByClass("vtkMRMLTransformNode")
        node.SetAndObserveTransformToParent(spline)
        return node

    def add_points(self, points, name="Mine"):
        node = self.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
        for label, point in points:
            node.AddControlPoint(*point, label)
        return node

    def choose_left_handed(self, volume):
        """The same anatomy, with its slices stored in reverse."""
        flip = affine(shift=(0, 0, volume.array.shape[2] - 1), scale=(1, 1, -1))
        self.volume = self.add_volume(Volume(volume.array[..., ::-1], volume.ijk_to_ras @ flip))
        actions.choose_volume(self.session, self.volume)

    def node(self, role):
        self.session.draw()
        return self.session.nodes.find(role)

    def place(self, world_points):
        actions.start_placing(self.session)
        for name, point in world_points.items():
            self.node(LANDMARKS).SetNthControlPointPositionWorld(self.session.step.names.index(name), *point)
            self.tick()

    def correct(self, world_points, kind="surface", normal=(0, 0, 1)):
        add_stroke(self.session, kind, np.reshape(world_points, (-1, 3)), np.array(normal, float))
        self.tick()

    def refine(self):
        actions.start_refining(self.session, 0.5)
        self.finish_job()

    def finish_job(self):
        while self.session.job is not None:
            self.session.advance()

    def outline(self):
        """The drawn outline's points in the world."""
        node = self.node(OUTLINE)
        return map_points(np.array(vtk_to_numpy(node.GetPolyData().GetPoints().GetData()), float), node, None)

    def landmarks(self):
        node = self.node(LANDMARKS)
        return map_points(slicer.util.arrayFromMarkupsControlPoints(node), node, None)

    def reopened(self, path):
        """Another Slicer, after this scene was saved as a bundle and loaded there."""
        assert self.scene.WriteToMRB(str(path))
        return self.opening(path)

    @classmethod
    def opening(cls, path):
        stage = cls()
        manager, cache = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
        manager.SetCacheManager(cache)
        stage.scene.SetDataIOManager(manager)
        with tempfile.TemporaryDirectory() as folder:
            cache.SetRemoteCacheDirectory(folder)
            assert stage.scene.ReadFromMRB(str(path))
        stage.tick()
        stage.volume = stage.node("Volume")
        return stage


def voxel_centres(node, segment_id):
    """Where a segment's voxels are in the world."""
    labelmap, matrix = slicer.vtkOrientedImageData(), vtkMatrix4x4()
    assert node.GetBinaryLabelmapRepresentation(segment_id, labelmap)
    labelmap.GetImageToWorldMatrix(matrix)
    array = vtk_to_numpy(labelmap.GetPointData().GetScalars()).reshape(labelmap.GetDimensions()[::-1]).T
    ijk = np.argwhere(array) + labelmap.GetExtent()[::2]
    return map_points(apply_affine(slicer.util.arrayFromVTKMatrix(matrix), ijk), node, None)


def mask_of(points, like):
    mask = np.zeros(like.array.shape, bool)
    mask[tuple(np.rint(apply_affine(like.ras_to_ijk, points)).astype(int).T)] = True
    return mask
