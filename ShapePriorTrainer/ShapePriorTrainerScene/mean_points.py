"""The landmarks that the user places on the mean shape."""

from pathlib import Path

import numpy as np

from ShapePriorLib.geometry.arrays import Array
from ShapePriorLib.prior import Landmark
from ShapePriorLib.training.correspondence.carrying import MeanLandmarks
from ShapePriorLib.training.correspondence.shown_means import ShownMean, onto
from ShapePriorLib.training.review import Review, mean_frame
from ShapePriorScene.coordinates import Node
from ShapePriorScene.points import POINT_LIST, placed_points, stop_placing

from .gallery import ORIGIN, Exhibit, Gallery, style_points

_ROLE = "ShapePriorTrainer.MeanLandmarks"
_COLOUR = (225, 205, 170)


class MeanPoints:
    """An ordinary point list, which is saved with the scene. Its labels and descriptions become the protocol."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery

    def find(self) -> Node | None:
        return next((node for node in self.gallery.scene.GetNodesByClass(POINT_LIST) if node.GetAttribute(_ROLE)), None)

    def show(self, review: Review) -> Node:
        """Put the mean shape in the gallery, with the points on it."""
        mean = mean_frame(review.mean.dimension).mesh_to_model(review.mean)
        self.gallery.show([Exhibit("", mean, _COLOUR)], mean)
        node = self.find() or self._add()
        node.GetDisplayNode().AddViewNodeID(self.gallery.view.GetID())
        node.SetDisplayVisibility(True)
        return node

    @property
    def is_shown(self) -> bool:
        return bool((node := self.find()) and node.GetDisplayVisibility())

    def hide(self) -> None:
        if node := self.find():
            stop_placing(node)
            node.SetDisplayVisibility(False)

    def rows(self) -> list[tuple[str, str]]:
        """Each placed point's name and description."""
        node = self.find()
        indices = placed_points(node) if node else {}
        return [(node.GetNthControlPointLabel(n), node.GetNthControlPointDescription(n)) for n in indices if node]

    def describe(self, row: int, name: str, description: str) -> None:
        if node := self.find():
            index = list(placed_points(node))[row]
            node.SetNthControlPointLabel(index, name)
            node.SetNthControlPointDescription(index, description)

    def remove(self, row: int) -> None:
        if node := self.find():
            node.RemoveNthControlPoint(list(placed_points(node))[row])

    def read(self) -> MeanLandmarks:
        return MeanLandmarks(tuple(Landmark(name.strip(), text) for name, text in self.rows()), self._places())

    def follow(self, review: Review, work: Path) -> None:
        """Bring points that were placed on an earlier mean shape to the same places on the review's."""
        if (node := self.find()) and self.rows():
            moved = onto(self._places(), ShownMean.of_review(review), work) + ORIGIN
            for index, point in zip(placed_points(node), moved, strict=True):
                node.SetNthControlPointPositionWorld(index, point)

    def restore(self, placed: MeanLandmarks) -> None:
        node = self.find() or self._add()
        for landmark, point in zip(placed.landmarks, placed.points + ORIGIN, strict=True):
            node.SetNthControlPointDescription(node.AddControlPoint(*point, landmark.name), landmark.instruction)

    def _places(self) -> Array:
        node = self.find()
        return np.reshape(list(placed_points(node).values()) if node else [], (-1, 3)) - ORIGIN

    def _add(self) -> Node:
        node = self.gallery.scene.AddNewNodeByClass(POINT_LIST, "Landmarks on the mean shape")
        node.SetAttribute(_ROLE, "true")
        node.SetControlPointLabelFormat("point_%d")
        node.CreateDefaultDisplayNodes()
        node.SetDisplayVisibility(False)
        style_points(node)
        return node
