"""Nodes that are only for looking at. They are kept out of node lists and saved scenes."""

from collections.abc import Callable, Iterable

from ShapePriorScene.coordinates import Node, Scene


class Passing:
    """Nodes by role. One that has gone, as when the scene is closed, is made again when it is next needed."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._nodes: dict[str, Node] = {}

    def get(self, role: str, make: Callable[[], Node]) -> Node:
        node = self._nodes.get(role)
        if node is None or node.GetScene() is None:
            node = self._nodes[role] = make()
            node.SetHideFromEditors(True)
            node.SetSaveWithScene(False)
        return node

    def confine(self, node: Node, *views: Node) -> None:
        """Show a node in these views alone or, given none, in all."""
        for display in _displays(node):
            display.SetSaveWithScene(False)
            for view in views:
                display.AddViewNodeID(view.GetID())

    def remove(self, roles: Iterable[str]) -> None:
        for role in roles:
            if (node := self._nodes.pop(role, None)) is not None and node.GetScene():
                # A legend refers to the main display node, and Slicer's data tree logs an error for a node without one.
                displays = _displays(node)
                for part in [*displays[1:], node, *displays[:1]]:
                    if part.GetScene():
                        self.scene.RemoveNode(part)

    def clear(self) -> None:
        self.remove(list(self._nodes))


def _displays(node: Node) -> list[Node]:
    count = node.GetNumberOfDisplayNodes() if node.IsA("vtkMRMLDisplayableNode") else 0
    return list(filter(None, map(node.GetNthDisplayNode, range(count)))) if count else []
