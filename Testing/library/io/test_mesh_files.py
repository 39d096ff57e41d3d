import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from ShapePriorLib import ShapePriorError
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.polydata import from_polydata
from ShapePriorLib.io.meshes import MESH_SUFFIXES, read_mesh, write_mesh


def assert_same_cells(read, expected):
    np.testing.assert_allclose(read.points[read.cells], expected.points[expected.cells], atol=1e-3)


def slicer_model(path):
    slicer = pytest.importorskip("slicer")
    scene = slicer.vtkMRMLScene()
    node, storage = scene.AddNewNodeByClass("vtkMRMLModelNode"), scene.AddNewNodeByClass("vtkMRMLModelStorageNode")
    storage.SetFileName(str(path))
    return scene, node, storage


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_a_surface_reads_back_with_its_vertices_in_order(surface, tmp_path, suffix):
    write_mesh(surface, tmp_path / f"é 頭{suffix}")
    read = read_mesh(tmp_path / f"é 頭{suffix}")
    assert_same_cells(read, surface)
    assert len(read.points) == len(surface.points)
    if suffix != ".stl":
        np.testing.assert_array_equal(read.cells, surface.cells)


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_slicer_opens_a_surface_in_its_place(surface, tmp_path, suffix):
    write_mesh(surface, tmp_path / f"mesh{suffix}", {"uncertainty": np.arange(80)})
    _scene, node, storage = slicer_model(tmp_path / f"mesh{suffix}")
    assert storage.ReadData(node)
    assert_same_cells(from_polydata(node.GetPolyData()), surface)


@pytest.mark.parametrize("suffix", [".vtp", ".stl", ".ply", ".vtk"])
@pytest.mark.parametrize("system", [0, 1])
@pytest.mark.parametrize("binary", [0, 1])
def test_what_slicer_saves_in_ras_or_lps_is_read_in_its_place(surface, tmp_path, suffix, system, binary):
    write_mesh(surface, tmp_path / "ours.vtp")
    _scene, node, storage = slicer_model(tmp_path / "ours.vtp")
    assert storage.ReadData(node)
    storage.SetFileName(str(tmp_path / f"mesh{suffix}"))
    storage.SetCoordinateSystem(system)
    storage.SetUseCompression(binary)
    assert storage.WriteData(node)
    assert_same_cells(read_mesh(tmp_path / f"mesh{suffix}"), surface)


@pytest.mark.parametrize("suffix", [".vtp", ".vtk", ".obj"])
def test_an_outline_is_lines_that_slicer_opens(outline, tmp_path, suffix):
    write_mesh(outline, tmp_path / f"outline{suffix}")
    assert_same_cells(read_mesh(tmp_path / f"outline{suffix}"), outline)
    _scene, node, storage = slicer_model(tmp_path / f"outline{suffix}")
    assert storage.ReadData(node)
    assert_same_cells(from_polydata(node.GetPolyData()), outline)


@pytest.mark.parametrize("suffix", [".stl", ".ply"])
def test_an_outline_is_refused_where_only_surfaces_fit(outline, tmp_path, suffix):
    with pytest.raises(ShapePriorError, match=r"Use \.vtp"):
        write_mesh(outline, tmp_path / f"outline{suffix}")


def test_values_at_the_vertices_are_kept(surface, tmp_path):
    write_mesh(surface, tmp_path / "mesh.vtp", {"uncertainty": np.arange(80) / 7})
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(tmp_path / "mesh.vtp"))
    reader.Update()
    np.testing.assert_allclose(
        vtk_to_numpy(reader.GetOutput().GetPointData().GetArray("uncertainty")), np.arange(80) / 7
    )


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_loose_triangles_are_joined(surface, tmp_path, suffix):
    corners = surface.points[surface.cells].reshape(-1, 3)
    write_mesh(Mesh.from_cells(corners, np.arange(len(corners)).reshape(-1, 3)), tmp_path / f"loose{suffix}")
    read = read_mesh(tmp_path / f"loose{suffix}")
    assert read.topology.is_manifold and read.topology.euler_characteristic == 2
    assert_same_cells(read, surface)


def test_quads_and_a_fin_are_read_as_triangles_in_ras(tmp_path):
    text = "# SPACE=RAS\nv 1 0 0\nv 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 0 1\nv 1 0 -1\nf 1 2 3 4\nf 1 2 5\nf 1 2 6\n"
    (tmp_path / "fin.obj").write_text(text)
    mesh = read_mesh(tmp_path / "fin.obj")
    assert mesh.cells.shape == (4, 3) and not mesh.topology.is_manifold and mesh.points[1].tolist() == [2, 0, 0]


@pytest.mark.parametrize("suffix", [".vtp", ".stl", ".ply", ".vtk"])
@pytest.mark.parametrize("kept", [0.01, 0.3, 0.9])
def test_a_truncated_mesh_is_refused_quietly(surface, tmp_path, capfd, suffix, kept):
    path = tmp_path / f"mesh{suffix}"
    write_mesh(surface, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ShapePriorError, match=r"cut short|no faces"):
        read_mesh(path)
    assert not capfd.readouterr().err


def test_a_text_stl_must_reach_its_end(tmp_path):
    facet = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
    (tmp_path / "whole.stl").write_text(f"solid a\n{facet}endsolid a\n")
    (tmp_path / "cut.stl").write_text(f"solid a\n{facet}")
    assert read_mesh(tmp_path / "whole.stl").points.tolist() == [[0, 0, 0], [-1, 0, 0], [0, -1, 0]]
    with pytest.raises(ShapePriorError, match="cut short"):
        read_mesh(tmp_path / "cut.stl")
