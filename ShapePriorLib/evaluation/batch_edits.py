"""Masks and meshes that someone has corrected since the batch wrote them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import ShapePriorError
from ..fitting.size import Size, size_of_mask
from ..geometry.arrays import apply_affine
from ..geometry.mesh import Mesh
from ..io.segmentations import is_mesh_file, read_segmentation
from ..io.volumes import read_volume
from .batch_ledger import Ledger, is_result
from .batch_parts import measure_parts


@dataclass(frozen=True)
class Measure:
    """A file's size, and its `moments`: that size and the RAS centroid, which saving it again leaves as they are."""

    size: Size
    moments: list[float]


def measure(path: Path) -> Measure:
    shape = read_segmentation(path)
    if isinstance(shape, Mesh):
        size, centroid = _size_of_mesh(shape), shape.points.mean(axis=0)
    else:
        # Slices lead in memory, which makes the transposed array several times quicker to search.
        indices = np.unravel_index(np.flatnonzero(shape.array.T), shape.array.shape[::-1])[::-1]
        size, centroid = size_of_mask(shape), apply_affine(shape.ijk_to_ras, np.mean(indices, axis=1))
    return Measure(size, [size.value, *centroid.tolist()])


def moments_of(path: Path, parts: Mapping[str, int] | None = None) -> list[float]:
    """No moments, if the file is empty or cannot be read. `parts` are the names and values in a file of several."""
    try:
        return measure_parts(path, parts)[1] if parts and not is_mesh_file(path) else measure(path).moments
    except ShapePriorError:
        return []


def edited_results(ledger: Ledger) -> list[str]:
    """The case's masks and meshes that no longer hold the fit. One that was only saved again still does."""
    written, parts = ledger.result.get("moments", {}), ledger.result.get("facts", {}).get("parts")
    changed = {name: moments_of(ledger.folder / name, parts) for name in filter(is_result, ledger.changed())}
    edited = [name for name, now in changed.items() if not _are_alike(written.get(name, []), now)]
    return [*ledger.promoted(), *edited]


def lies_on(result: Path, image: Path) -> bool:
    """Whether a mask has a scan's field of view, or a mesh is in it."""
    shape, scan = read_segmentation(result), read_volume(image)
    if isinstance(shape, Mesh):
        return bool(scan.contains(shape.points).any())
    return bool(np.allclose(np.sort(shape.corners(), 0), np.sort(scan.corners(), 0), atol=scan.spacing_mm.min() / 2))


def _are_alike(before: list[float], now: list[float]) -> bool:
    """To within the single precision in which files keep their geometry."""
    if not before or len(before) != len(now):
        return False
    return bool(np.isclose(before[0], now[0], rtol=1e-6, atol=0) and np.allclose(before[1:], now[1:], 0, 1e-4))


def _size_of_mesh(mesh: Mesh) -> Size:
    if mesh.dimension == 3:
        return Size(abs(mesh.enclosed()) / 1000, "mL")
    starts, ends = mesh.points[mesh.cells.T] - mesh.points.mean(axis=0)
    return Size(float(np.linalg.norm(np.cross(starts, ends).sum(axis=0))) / 200, "cm²")
