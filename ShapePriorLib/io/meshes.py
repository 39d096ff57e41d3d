"""Surface and outline files. Like Slicer, these write LPS and say so, and read LPS unless the file says RAS."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringArray, vtkStringOutputWindow
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleFilter
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
from vtkmodules.vtkIOGeometry import vtkOBJReader, vtkOBJWriter, vtkSTLReader, vtkSTLWriter
from vtkmodules.vtkIOLegacy import vtkDataSetReader, vtkPolyDataWriter
from vtkmodules.vtkIOPLY import vtkPLYReader, vtkPLYWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader, vtkXMLPolyDataWriter

from ..errors import require
from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..geometry.polydata import from_polydata, to_polydata
from .atomic import atomic_path, reading_back
from .memory import require_memory
from .paths import MESH_SUFFIXES, PathLike, existing_file, quoted, require_suffix, require_unicode
from .ply import is_whole_ply
from .space import SPACES, swap_points

__all__ = ["MESH_SUFFIXES", "read_mesh", "stated_space", "write_mesh"]

MOST_MESH_BYTES = 1_000_000_000
_HEADER = "ShapePrior output. SPACE=LPS"
_READERS = {
    ".vtp": vtkXMLPolyDataReader,
    ".stl": vtkSTLReader,
    ".ply": vtkPLYReader,
    ".obj": vtkOBJReader,
    ".vtk": vtkDataSetReader,
}


def read_mesh(path: PathLike, space: str | None = None) -> Mesh:
    """A file's triangles, or its line segments if it has no faces, in RAS.

    Vertices keep their order, so meshes that are in correspondence stay so. The mesh need not be closed or manifold.
    `space`, `RAS` or `LPS`, is that of a file that does not say.
    """
    suffix = require_suffix(path, MESH_SUFFIXES, "read a mesh from")
    polydata, stated = _read_polydata(existing_file(path, MOST_MESH_BYTES), suffix)
    triangles = vtkTriangleFilter()
    triangles.SetInputData(polydata)
    triangles.Update()
    mesh = from_polydata(triangles.GetOutput())
    require(np.isfinite(mesh.points).all(), f"The mesh {quoted(path)} has points that are not finite. Export it again.")
    return _welded(mesh if (stated or space) == "RAS" else mesh.moved_to(swap_points(mesh.points)))


def stated_space(path: PathLike) -> str | None:
    """`RAS` or `LPS`, if the file says which."""
    suffix = require_suffix(path, MESH_SUFFIXES, "read a mesh from")
    return _read_polydata(existing_file(path, MOST_MESH_BYTES), suffix)[1]


def write_mesh(mesh: Mesh, path: PathLike, point_data: Mapping[str, Array] | None = None) -> None:
    """Write a RAS mesh. Only `.vtp` and `.vtk` keep `point_data`, which holds one value or vector per vertex."""
    suffix = require_suffix(path, MESH_SUFFIXES, "write a mesh to")
    require(
        mesh.dimension == 3 or suffix not in (".stl", ".ply"),
        f"Cannot write an outline to {quoted(path)}: {suffix} holds only surfaces. Use .vtp, .vtk or .obj.",
    )
    require_memory(6 * (mesh.points.nbytes + mesh.cells.nbytes), "write", path)
    polydata = to_polydata(mesh.moved_to(swap_points(mesh.points)))
    for name, values in (point_data or {}).items():
        require(len(values) == len(mesh.points), f"{quoted(name)} needs one value for each vertex of the mesh.")
        array = numpy_to_vtk(np.ascontiguousarray(values, float), deep=True)
        array.SetName(name)
        polydata.GetPointData().AddArray(array)
    writer = _writer(suffix, polydata)
    with atomic_path(path) as temporary, reading_back():
        with _vtk_messages() as messages:
            if suffix == ".vtp":
                # The XML writer crashes the process when the disk is full, so it is not given the file.
                writer.WriteToOutputStringOn()
                writer.Write()
                temporary.write_bytes(writer.GetOutputString().encode())
            else:
                writer.SetFileName(str(temporary))
                writer.Write()
        if suffix == ".obj":  # Its writer has no header to set.
            temporary.write_bytes(f"# {_HEADER}\n".encode() + temporary.read_bytes())
        require(not messages.GetOutput() and not writer.GetErrorCode(), "The writer failed.")
        written = _read_polydata(temporary, suffix)[0]
        require(written.GetNumberOfCells() == len(mesh.cells), "Cells are missing.")


def _writer(suffix: str, polydata: vtkPolyData) -> Any:
    if suffix == ".vtp":
        space = vtkStringArray()
        space.SetName("SPACE")
        space.InsertNextValue("LPS")
        polydata.GetFieldData().AddArray(space)
        writer = vtkXMLPolyDataWriter()
        writer.SetDataModeToBinary()
    elif suffix == ".obj":
        writer = vtkOBJWriter()
    elif suffix == ".ply":
        writer = vtkPLYWriter()
        writer.AddComment(_HEADER)
    else:
        writer = vtkSTLWriter() if suffix == ".stl" else vtkPolyDataWriter()
        writer.SetHeader(_HEADER)
        writer.SetFileTypeToBinary()
        if suffix == ".vtk":
            writer.SetFileVersion(42)  # Programs built on VTK 8 cannot read the later version.
    writer.SetInputData(polydata)
    return writer


def _read_polydata(path: Path, suffix: str) -> tuple[vtkPolyData, str | None]:
    """A file's contents, and the space that it says they are in."""
    require_unicode(path)
    damaged = f"Cannot read {quoted(path)} as a mesh: it is damaged, cut short or of another format."
    require_memory(4 * path.stat().st_size, "read", path)
    require(_is_whole(path, suffix), damaged)
    reader = _READERS[suffix]()
    reader.SetFileName(str(path))
    with _vtk_messages() as messages:
        reader.Update()
        data = reader.GetOutput()
    require(data is not None and "ERROR" not in messages.GetOutput(), damaged)
    require(
        data.IsA("vtkPolyData") or data.IsA("vtkUnstructuredGrid") or 1 in _grid_size(data),
        f"{quoted(path)} holds a grid of voxels, not a mesh. Save it as a labelmap in .nrrd or .nii.gz.",
    )
    space = data.GetFieldData().GetAbstractArray("SPACE")
    if not data.IsA("vtkPolyData"):
        surface = vtkGeometryFilter()
        surface.SetInputData(data)
        surface.Update()
        data = surface.GetOutput()
    cells = [cells for cells in (data.GetPolys(), data.GetStrips(), data.GetLines()) if cells.GetNumberOfCells()]
    require(cells, f"The mesh {quoted(path)} has no faces or lines. Export it again as a surface.")
    for corners in (vtk_to_numpy(kind.GetConnectivityArray()) for kind in cells):
        require(corners.size and corners.min() >= 0 and corners.max() < data.GetNumberOfPoints(), damaged)

    if space is not None and space.GetNumberOfValues() and space.GetVariantValue(0).ToString() in SPACES:
        return data, space.GetVariantValue(0).ToString()
    with path.open("rb") as file:
        mark = re.search(rb"SPACE=(RAS|LPS)", file.read(2048))
    return data, mark[1].decode() if mark else None


def _grid_size(data: Any) -> list[int]:
    """A structured grid that is one point thick is a surface, such as a tube that is meshed ring by ring."""
    extent = data.GetExtent() if data.IsA("vtkStructuredGrid") else ()
    return [high - low + 1 for low, high in zip(extent[::2], extent[1::2], strict=True)]


def _is_whole(path: Path, suffix: str) -> bool:
    """Catches the truncated files that VTK's readers do not."""
    if suffix not in (".ply", ".stl"):
        return True
    contents = path.read_bytes()
    if suffix == ".ply":
        return is_whole_ply(contents)
    if contents.lstrip()[:5].lower() == b"solid" and b"\0" not in contents[:1024]:
        return b"endsolid" in contents[-1024:].lower()
    return len(contents) >= 84 + 50 * int.from_bytes(contents[80:84], "little")


def _welded(mesh: Mesh) -> Mesh:
    """Join coincident vertices where the mesh is torn, as exporters tear it at seams and sharp edges."""
    torn = len(mesh.topology.rim) if mesh.dimension == 3 else (mesh.topology.degrees < 2).any()
    if not torn:
        return mesh
    _, first, twin = np.unique(mesh.points, axis=0, return_index=True, return_inverse=True)
    if len(first) == len(mesh.points):
        return mesh
    cells = first[twin.ravel()][mesh.cells]
    return Mesh.from_cells(mesh.points, cells).subset((cells != np.roll(cells, 1, axis=1)).all(axis=1))


@contextmanager
def _vtk_messages() -> Iterator[vtkStringOutputWindow]:
    """Collect what VTK would print: for most readers and writers it is the only sign of failure."""
    window, earlier = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    verbosity = vtkLogger.GetCurrentVerbosityCutoff()
    vtkOutputWindow.SetInstance(window)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        yield window
    finally:
        vtkOutputWindow.SetInstance(earlier)
        vtkLogger.SetStderrVerbosity(verbosity)
