"""Point lists: reading them, writing them, and placing into them with the mouse."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array

from .coordinates import Node, Scene

POINT_LIST = "vtkMRMLMarkupsFiducialNode"
_MARKUPS = slicer.vtkMRMLMarkupsNode


def spoken(name: str) -> str:
    """`head_tip` as `Head tip`, for the panel and for a point's label. The library takes the two for one name."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def is_template(node: Node, names: Sequence[str]) -> bool:
    return labels_of(node) == [spoken(name) for name in names]


def labels_of(node: Node) -> list[str]:
    return [node.GetNthControlPointLabel(index) for index in range(node.GetNumberOfControlPoints())]


def placed_points(node: Node) -> dict[int, Array]:
    """Positions in the list's own coordinates, by index. Unplaced, skipped and hovering points are left out."""
    return {
        index: np.array(tuple(node.GetNthControlPointPositionVector(index)))
        for index in _with_status(node, _MARKUPS.PositionDefined)
    }


def read_template(node: Node, names: Sequence[str]) -> tuple[dict[str, Array], frozenset[str]]:
    """The placed and the skipped points of a list that `write_template` made, even if reordered or renamed since."""
    named = {spoken(name): name for name in names}
    found = [named.get(label) for label in labels_of(node)]
    renamed = {index: name for index, name in enumerate(names) if name not in found and len(found) == len(names)}
    name_at = renamed | {index: name for index, name in enumerate(found) if name}
    placed = {name_at[index]: point for index, point in placed_points(node).items() if index in name_at}
    skipped = frozenset(name_at[index] for index in _with_status(node, _MARKUPS.PositionMissing) if index in name_at)
    return {name: placed[name] for name in names if name in placed}, skipped


def write_template(
    node: Node, names: Sequence[str], placed: Mapping[str, Array], skipped: Collection[str] = ()
) -> None:
    """Make `node` a fixed list of named points, which place mode fills in turn. Only what differs is touched."""
    if not is_template(node, names):
        node.SetFixedNumberOfControlPoints(False)
        node.RemoveAllControlPoints()
        for name in names:
            node.UnsetNthControlPointPosition(node.AddControlPoint(0, 0, 0, spoken(name)))
        node.SetFixedNumberOfControlPoints(True)
    before = placed_points(node)
    for index, name in enumerate(names):
        if name in placed:
            if index not in before or not np.allclose(before[index], placed[name], rtol=0, atol=1e-9):
                node.SetNthControlPointPosition(index, *placed[name])
        elif name in skipped:
            node.SetNthControlPointPositionMissing(index)
        elif node.GetNthControlPointPositionStatus(index) != _MARKUPS.PositionPreview:
            node.UnsetNthControlPointPosition(index)


def read_groups(node: Node) -> list[tuple[str, Array]]:
    """Each run of points with one description, and that description. A point without one is a group by itself."""
    groups: list[tuple[str, list[Array]]] = []
    for index, point in placed_points(node).items():
        name = node.GetNthControlPointDescription(index)
        if not (name and groups and groups[-1][0] == name):
            groups.append((name, []))
        groups[-1][1].append(point)
    return [(name, np.array(points)) for name, points in groups]


def write_groups(node: Node, groups: Sequence[tuple[str, Array]]) -> None:
    """Make `node` hold these groups of `(k, 3)` points. Those at its start that it already holds are left alone."""
    kept = 0
    for (name, points), (held_name, held) in zip(groups, read_groups(node), strict=False):
        if name != held_name or held.shape != points.shape or not np.allclose(held, points, rtol=0, atol=1e-9):
            break
        kept += 1
    count = sum(len(points) for _, points in groups[:kept])
    if kept < len(groups) or count < len(placed_points(node)):
        with slicer.util.NodeModify(node):
            for index in reversed(range(count, node.GetNumberOfControlPoints())):
                node.RemoveNthControlPoint(index)
            for name, points in groups[kept:]:
                for point in points:
                    node.SetNthControlPointDescription(node.AddControlPoint(*point), name)


def next_to_place(node: Node) -> int | None:
    """The point that the next click will place, by Slicer's own rule."""
    waiting = _with_status(node, _MARKUPS.PositionPreview) or _with_status(node, _MARKUPS.PositionUndefined)
    start = max(node.GetControlPointPlacementStartIndex(), 0)
    return min(waiting, key=lambda index: (index < start, index), default=None)


def place_next(node: Node, index: int) -> None:
    """Have place mode go on from this point."""
    for hovering in _with_status(node, _MARKUPS.PositionPreview):
        node.UnsetNthControlPointPosition(hovering)
    node.SetControlPointPlacementStartIndex(index)


def start_placing(node: Node) -> None:
    """Send clicks in the views to `node`, until it is full or `stop_placing` is called."""
    selection, interaction = _mouse_nodes(node.GetScene())
    # Leaving place mode first removes the point that hovers under the mouse for another list.
    interaction.SetCurrentInteractionMode(interaction.ViewTransform)
    node.SetLocked(False)
    node.SetDisplayVisibility(True)
    selection.SetReferenceActivePlaceNodeClassName(POINT_LIST)
    selection.SetReferenceActivePlaceNodeID(node.GetID())
    interaction.SetPlaceModePersistence(True)
    interaction.SetCurrentInteractionMode(interaction.Place)


def is_placing(node: Node | None) -> bool:
    if node is None or node.GetScene() is None:
        return False
    selection, interaction = _mouse_nodes(node.GetScene())
    if selection is None or interaction is None:
        return False
    placing = interaction.GetCurrentInteractionMode() == interaction.Place
    return bool(placing and selection.GetActivePlaceNodeID() == node.GetID())


def stop_placing(node: Node | None) -> None:
    """Leave place mode, unless it serves some other list."""
    if node is not None and is_placing(node):
        interaction = _mouse_nodes(node.GetScene())[1]
        interaction.SetCurrentInteractionMode(interaction.ViewTransform)
        interaction.SetPlaceModePersistence(False)


def free_mouse(scene: Scene) -> None:
    """Leave place mode and window mode, whichever list they serve."""
    if interaction := _mouse_nodes(scene)[1]:
        interaction.SetCurrentInteractionMode(interaction.ViewTransform)


def is_mouse_free(scene: Scene) -> bool:
    interaction = _mouse_nodes(scene)[1]
    return interaction is None or interaction.GetCurrentInteractionMode() == interaction.ViewTransform


def _mouse_nodes(scene: Scene) -> tuple[Node, Node]:
    return scene.GetNodeByID("vtkMRMLSelectionNodeSingleton"), scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def _with_status(node: Node, status: int) -> list[int]:
    return [n for n in range(node.GetNumberOfControlPoints()) if node.GetNthControlPointPositionStatus(n) == status]
