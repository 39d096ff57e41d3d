"""One case in the slice views: its scan, its mask, and the template as it was matched."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData

from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.training.review import CaseReview, Review
from ShapePriorScene.coordinates import Node, Scene, to_matrix
from ShapePriorScene.models import add_model, show_mesh
from ShapePriorScene.points import POINT_LIST

from .gallery import style_points
from .passing import Passing

_MATCHED, _OWN = (241, 194, 50), (128, 174, 128)


def volume_node(nodes: Passing, kind: str, name: str, volume: Volume) -> Node:
    voxels = volume.array.ravel(order="F")
    image = vtkImageData()
    image.SetDimensions(*volume.array.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.view(np.uint8) if voxels.dtype == bool else voxels, True))
    node = nodes.get(kind, lambda: nodes.scene.AddNewNodeByClass(kind, name))
    node.SetHideFromEditors(False)  # Or the slice views' selectors would refuse it.
    node.SetIJKToRASMatrix(to_matrix(volume.ijk_to_ras))
    node.SetAndObserveImageData(image)
    node.CreateDefaultDisplayNodes()
    nodes.confine(node)
    return node


def window_around(scan: Volume, extent: Array | None) -> tuple[float, float] | None:
    """The range of intensities around the organ, which Slicer's own window for a whole scan can wash out."""
    if extent is None:
        return None
    values = scan.array[scan.box_around(extent, 5.0)]
    values = values[np.isfinite(values)]
    return tuple(np.quantile(values, [0.005, 0.995]).tolist()) if values.size else None


class CaseView:
    """`problems` says which of the files could not be read. `extent` are RAS points that span the organ, if known."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.nodes = Passing(scene)
        self.close()

    def close(self) -> None:
        self.nodes.clear()
        self.image: Node | None = None
        self.mask: Node | None = None
        self.matched: Node | None = None
        self._scan: Volume | None = None
        self.extent: Array | None = None
        self.problems: list[str] = []

    def open(self, review: Review, case: CaseReview) -> None:
        self.show(case.name, case.image, case.segmentation, case.label, case.space, review.mesh_of(case))
        if self.matched is not None and case.landmarks is not None:
            self._landmarks(f"{case.name} landmarks", review.landmark_names, case.landmarks)

    def show(
        self,
        name: str,
        image: str | None,
        segmentation: str | None,
        label: str | None,
        space: str | None,
        mesh: Mesh | None,
    ) -> None:
        """Replace the case on show. The files are read as training read them, and as many as can be."""
        from ShapePriorLib.io.segmentations import read_segmentation  # Brings SimpleITK, slow to import.
        from ShapePriorLib.io.volumes import read_volume

        self.close()
        try:
            if image:
                self._scan = read_volume(image)
                self.image = volume_node(self.nodes, "vtkMRMLScalarVolumeNode", name, self._scan)
        except ShapePriorError as error:
            self.problems.append(str(error))
        try:
            source = read_segmentation(segmentation, label, space or None) if segmentation else None
            if isinstance(source, Volume):
                self.mask = volume_node(self.nodes, "vtkMRMLLabelMapVolumeNode", f"{name} mask", source)
            elif source is not None:
                self._model(f"{name} mesh", source, _OWN)
        except ShapePriorError as error:
            self.problems.append(str(error))
        if mesh is not None:
            self.matched = self._model(f"{name} template", mesh, _MATCHED)

    def window(self) -> tuple[float, float] | None:
        return window_around(self._scan, self.extent) if self._scan else None

    def _model(self, name: str, mesh: Mesh, colour: tuple[int, int, int]) -> Node:
        node = self.nodes.get(name, lambda: add_model(self.scene, name))
        show_mesh(node, mesh, colour)
        self.nodes.confine(node)
        self.extent = mesh.points
        return node

    def _landmarks(self, name: str, labels: tuple[str, ...], points: Array) -> None:
        node = self.nodes.get("landmarks", lambda: self.scene.AddNewNodeByClass(POINT_LIST, name))
        node.CreateDefaultDisplayNodes()
        node.SetLocked(True)
        style_points(node)
        self.nodes.confine(node)
        for label, point in zip(labels, points, strict=True):
            node.AddControlPoint(*point, label)
