import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.volume import Volume


@pytest.fixture
def scan():
    """Oblique, anisotropic and different along every axis."""
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3, :3] = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix() * [0.8, 1.3, 2.5]
    ijk_to_ras[:3, 3] = [12.5, -40.25, 77.0]
    return Volume(np.random.default_rng(0).integers(0, 2000, (24, 18, 10)).astype(np.int16), ijk_to_ras)


@pytest.fixture
def surface(scan):
    """A lopsided closed surface within the scan."""
    directions = np.random.default_rng(1).normal(size=(80, 3))
    points = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    cells = ConvexHull(points).simplices
    inward = np.linalg.det(points[cells]) < 0
    cells[inward] = cells[inward, ::-1]
    return Mesh.from_cells(points * [6, 5, 7] + scan.corners().mean(axis=0), cells)


@pytest.fixture
def outline():
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    points = np.column_stack([-8 + 5 * np.cos(angles), -5 + 3 * np.sin(angles), np.zeros(20)])
    return Mesh.from_cells(points, np.column_stack([np.arange(20), np.roll(np.arange(20), -1)]))
