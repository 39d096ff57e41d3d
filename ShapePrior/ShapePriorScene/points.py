"""Point lists: reading them, writing them, and placing into them with the mouse."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from itertools import pairwise
from math import dist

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
    before = placed_points(node) if is_template(node, names) else {}
    moved = {
        index: placed[name]
        for index, name in enumerate(names)
        if name in placed and (index not in before or dist(before[index], placed[name]) > 1e-9)
    }
    # The end of a batch has the views drawn again, even if nothing has changed.
    with slicer.util.NodeModify(node) if moved or not is_template(node, names) else nullcontext():
        if not is_template(node, names):
            node.SetFixedNumberOfControlPoints(False)
            node.RemoveAllControlPoints()
            for name in names:
                node.UnsetNthControlPointPosition(node.AddControlPoint(0, 0, 0, spoken(name)))
            node.SetFixedNumberOfControlPoints(True)
        for index, point in moved.items():
            node.SetNthControlPointPosition(index, *point)
        for index in (index for index, name in enumerate(names) if name not in placed):
            if names[index] in skipped:
                node.SetNthControlPointPositionMissing(index)
            elif node.GetNthControlPointPositionStatus(index) != _MARKUPS.PositionPreview:
                node.UnsetNthControlPointPosition(index)


def read_groups(node: Node) -> tuple[list[tuple[str, slice]], Array]:
    """Each run of points with one description, as that description and its rows; and the `(n, 3)` placed points.

    A point without a description is a group by itself.
    """
    names, points = _described(node)
    starts = [row for row, name in enumerate(names) if not (row and name and name == names[row - 1])]
    return [(names[start], slice(start, stop)) for start, stop in pairwise([*starts, len(names)])], points


def write_groups(node: Node, names: Sequence[str], points: Array) -> None:
    """Make `node` hold these `(n, 3)` points and their descriptions. Those that it already holds are left alone."""
    (held_names, held), rows, unwanted, kept = _described(node), points.tolist(), [], 0
    if held_names == list(names) and np.allclose(held, points, rtol=0, atol=1e-9):
        return
    is_whole = len(held) == node.GetNumberOfControlPoints()
    for index, (name, row) in enumerate(zip(held_names, held.tolist(), strict=True)):
        if is_whole and kept < len(names) and name == names[kept] and dist(row, rows[kept]) < 1e-9:
            kept += 1
        else:
            unwanted.append(index)
    with slicer.util.NodeModify(node):
        for index in reversed(unwanted if is_whole else range(node.GetNumberOfControlPoints())):
            node.RemoveNthControlPoint(index)
        for name, point in zip(names[kept:], points[kept:], strict=True):
            node.SetNthControlPointDescription(node.AddControlPoint(*point), name)


def _described(node: Node) -> tuple[list[str], Array]:
    indices = _with_status(node, _MARKUPS.PositionDefined)
    points = np.reshape([node.GetNthControlPointPosition(index) for index in indices], (-1, 3))
    return [node.GetNthControlPointDescription(index) for index in indices], points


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
