"""Saving a result in the format that its file name asks for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ShapePriorError, require
from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..geometry.rasterise import rasterise
from ..geometry.volume import Volume
from .atomic import require_replaceable
from .paths import MASK_SUFFIXES, MESH_SUFFIXES, SEGMENTATION_SUFFIX, PathLike, quoted, require_suffix

if TYPE_CHECKING:
    from ..prior import Protocol

RESULT_SUFFIXES = (SEGMENTATION_SUFFIX, *MASK_SUFFIXES, ".png", *MESH_SUFFIXES)


def result_suffix(path: PathLike) -> str:
    """The extension of `path`, which must be one that `save_result` writes."""
    return require_suffix(path, RESULT_SUFFIXES, "save a result as")


def save_result(
    path: PathLike,
    mesh: Mesh,
    like: Volume | None,
    protocol: "Protocol",
    name: str,
    side: str | None = None,
    point_data: Mapping[str, Array] | None = None,
    segment_tags: Mapping[str, str] | None = None,
) -> None:
    """Write a RAS mesh as a mesh, or as a mask or a Slicer segmentation on the grid of `like`."""
    # Each branch imports its own writer, because VTK and SimpleITK are both slow to load.
    suffix = result_suffix(path)
    if suffix in MESH_SUFFIXES:
        from .meshes import write_mesh

        write_mesh(mesh, path, point_data)
    elif like is None:
        raise ShapePriorError(
            f"Cannot save the mask {quoted(path)} without a scan to give it a grid. Give one, or save a mesh (.vtp)."
        )
    elif suffix == SEGMENTATION_SUFFIX:
        from .segmentations import write_segmentation

        write_segmentation(rasterise(mesh, like), path, name, protocol.colour, protocol.terminology, side, segment_tags)
    else:
        from .volumes import write_volume

        write_volume(rasterise(mesh, like), path)


def check_outputs(paths: Sequence[PathLike], inputs: Sequence[PathLike | None]) -> None:
    seen = set()
    for path in paths:
        check_output(path, inputs)
        real = os.path.normcase(os.path.realpath(path))
        require(real not in seen, f"The output {quoted(path)} is given twice. Give each output its own name.")
        seen.add(real)


def check_output(path: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Before any work, refuse an output that cannot be written or that would replace one of `inputs`."""
    require_replaceable(path)
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    require(folder.is_dir(), f"Cannot write {quoted(path)}: {quoted(folder)} is a file, not a folder.")
    require(os.access(folder, os.W_OK), f"Cannot write {quoted(path)}: the folder {quoted(folder)} is read-only.")
    if not os.path.exists(target):
        return
    for source in inputs:
        if source is not None and os.path.exists(source):
            require(
                not os.path.samefile(target, source),
                f"The output {quoted(path)} would overwrite the input {quoted(source)}. Choose another name.",
            )
