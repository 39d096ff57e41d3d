"""Closing the small holes that scanners and exporters leave in a mesh, but not the ends of a tube."""

import numpy as np

from ...geometry.arrays import Array, length
from ...geometry.mesh import Mesh

# As shares of the surface's area: any opening up to the first is a hole, and none above the second.
_PINHOLE, _LARGEST_HOLE = 5e-4, 0.04


def patched(mesh: Mesh) -> tuple[Mesh, int]:
    """A manifold mesh with its holes closed, and their number."""
    holes = [loop for loop in _loops(mesh.topology.rim) if _is_hole(mesh, loop)]
    points, cells = list(mesh.points), [mesh.cells]
    for loop in holes:
        if len(loop) == 3:
            cells.append(loop[None, ::-1])
        else:
            cells.append(np.column_stack([np.roll(loop, -1), loop, np.full(len(loop), len(points))]))
            points.append(mesh.points[loop].mean(axis=0))
    return (Mesh.from_cells(np.array(points), np.vstack(cells)) if holes else mesh), len(holes)


def _is_hole(mesh: Mesh, loop: Array) -> bool:
    """The surface round a hole faces the way that its patch would. A tube's wall is square to its end."""
    spokes = mesh.points[loop] - mesh.points[loop].mean(axis=0)
    fan = np.cross(np.roll(spokes, -1, axis=0), spokes) / 2
    share = length(fan).sum() / length(mesh.cell_vectors).sum()
    facing = (mesh.normals[loop] * fan).sum() / max(length(fan).sum(), 1e-12)
    return bool(share < _PINHOLE or (share < _LARGEST_HOLE and (facing > 0.4 or len(loop) <= 4)))


def _loops(rim: Array) -> list[Array]:
    """The vertices of each opening, in order. Two openings that touch at a vertex are two loops."""
    onward: dict[int, list[int]] = {}
    for start, end in rim.tolist():
        onward.setdefault(start, []).append(end)
    loops = []
    for first in onward:
        path = {first: 0}
        while ends := onward.get(next(reversed(path))):
            if (vertex := ends.pop()) in path:
                loops.append(np.array(list(path)[path[vertex] :]))
                path = dict(list(path.items())[: path[vertex] + 1])
            else:
                path[vertex] = len(path)
    return loops
