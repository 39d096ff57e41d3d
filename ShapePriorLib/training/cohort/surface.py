"""From a segmentation as people really save it to one clean surface, with notes on what had to be mended."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ...errors import require
from ...geometry.arrays import Array
from ...geometry.contour import contour, pieces
from ...geometry.frame import Frame
from ...geometry.mask_boundary import MOST_ACROSS, boundary_of
from ...geometry.mesh import Mesh
from ...geometry.rasterise import fill
from ...geometry.volume import Volume
from ...io.labelmaps import AmbiguousError
from .holes import patched

_LARGEST_ISLAND = 0.15  # As a share of the largest piece.


def surface_of_mask(mask: Volume, frame: Frame) -> tuple[Mesh, list[str]]:
    """The outer boundary of the mask's largest part, in the frame's coordinates."""
    return _largest(*boundary_of(mask, frame))


def surface_of_mesh(mesh: Mesh, frame: Frame) -> tuple[Mesh, list[str]]:
    """A RAS mesh in the frame's coordinates. A clean one keeps its vertices and their order."""
    mesh = frame.mesh_to_model(mesh)
    if not mesh.topology.degrees.all():
        mesh = mesh.subset(np.arange(len(mesh.cells)))
    if mesh.topology.is_manifold:
        mesh, n_holes = patched(mesh)
    if mesh.topology.is_manifold:
        return _largest(mesh.outward(), [f"small holes in the mesh were closed ({n_holes})"] * bool(n_holes))
    surface, notes = _largest(_solid_boundary(mesh), [])
    return surface, ["the mesh is not manifold and was rebuilt from its interior", *notes]


def _solid_boundary(mesh: Mesh) -> Mesh:
    """The boundary of what a faulty mesh encloses: the majority of crossing counts along every axis."""
    cells = mesh.cells[np.unique(np.sort(mesh.cells), axis=0, return_index=True)[1]]
    step = np.ptp(mesh.points, axis=0).max() / (1.5 * MOST_ACROSS[mesh.dimension])
    origin = mesh.points.min(axis=0) - 2 * step
    index = (mesh.points - origin) / step
    shape = np.ceil(index.max(axis=0)).astype(int) + 3
    votes: Array = np.zeros(shape)
    for turn in range(mesh.dimension):
        order = np.roll(np.arange(mesh.dimension), turn)
        votes += fill(Mesh.from_cells(index[:, order], cells), tuple(shape[order]), parity=True).transpose(
            np.argsort(order)
        )
    values = gaussian_filter((votes > mesh.dimension / 2).astype(float), 0.7)
    require(values.max() > 0.51, "The mesh is not manifold and encloses nothing.")
    solid = contour(values, 0.5)
    return solid.moved_to(solid.points * step + origin)


def _largest(mesh: Mesh, notes: list[str]) -> tuple[Mesh, list[str]]:
    parts = pieces(mesh)
    sizes = np.array([part.enclosed() for part in parts])
    main = parts[sizes.argmax()]
    if len(main.points) < len(mesh.points):
        holes, islands = -sizes[sizes < 0].sum() / sizes.max(), sizes[sizes > 0].sum() / sizes.max() - 1
        if islands > _LARGEST_ISLAND:
            shares = np.sort(sizes[sizes > 0])[::-1] / sizes[sizes > 0].sum()
            raise AmbiguousError(
                f"It is in separate pieces, of which the largest hold {_percent(shares[0])} and {_percent(shares[1])}, "
                "and a prior is of one. Give each organ or side its own label, or join or remove the other pieces. "
                "Or train them together as a part (--part)."
            )
        found = [f"holes were filled ({_percent(holes)})"] * bool(holes)
        found += [f"islands were left out ({_percent(islands)})"] * bool(islands > 0)
        notes = notes + (found or ["specks were left out"])
    return main, notes


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.1 else f"{share:.0%}"
