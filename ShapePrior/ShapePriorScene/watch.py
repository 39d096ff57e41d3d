"""Noticing that the scene has changed."""

from collections.abc import Callable

import slicer

from .coordinates import Node
from .nodes import POINT_LISTS, VOLUME, WorkNodes
from .observers import Observers

_MARKUPS, _SCENE = slicer.vtkMRMLMarkupsNode, slicer.vtkMRMLScene
_MOVED = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
_EDITED = _MARKUPS.PointAddedEvent, _MARKUPS.PointModifiedEvent, _MARKUPS.PointRemovedEvent, _MOVED


class Watch:
    """Calls `on_stale` on any event that may concern the work, and knows whether a point is being dragged.

    Such an event also sets `is_stale`, which whoever takes it in clears, and counts towards `n_events`.
    """

    def __init__(self, nodes: WorkNodes, on_stale: Callable[[], None], on_closing: Callable[[], None]) -> None:
        self.dragging = self.is_stale = False
        self.n_events = 0
        self._nodes, self._tell = nodes, on_stale
        self._observers = Observers()
        events = _SCENE.NodeAddedEvent, _SCENE.NodeRemovedEvent, _SCENE.EndBatchProcessEvent
        self._observers.watch("scene", nodes.scene, events, self._on_stale)
        self._observers.watch("closing", nodes.scene, [_SCENE.StartCloseEvent], on_closing)

    def follow(self, volume_node: Node | None) -> None:
        """Watch this volume, and the point lists that are in use now."""
        watch = self._observers.watch
        volume_events = "ModifiedEvent", slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent, _MOVED
        watch(VOLUME, volume_node, volume_events, self._on_stale)
        for role in POINT_LISTS:
            node = self._nodes.find(role)
            watch(role, node, _EDITED, self._on_stale)
            watch(f"{role} grabbed", node, [_MARKUPS.PointStartInteractionEvent], lambda: self._set_dragging(True))
            watch(f"{role} dropped", node, [_MARKUPS.PointEndInteractionEvent], lambda: self._set_dragging(False))

    def close(self) -> None:
        self._observers.close()

    def _on_stale(self) -> None:
        self.is_stale = True
        self.n_events += 1
        self._tell()

    def _set_dragging(self, dragging: bool) -> None:
        self.dragging = dragging
        self._on_stale()
