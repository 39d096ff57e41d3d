"""Every structure that a label map or a Slicer segmentation holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import find_objects

from ..errors import require
from ..geometry.volume import Volume
from ..prior import SIDES, Code
from .labelmaps import labels_in
from .paths import PathLike, quoted
from .segmentations import is_mesh_file
from .segments import each_segment
from .terminology import LATERALITY


@dataclass(frozen=True)
class Label:
    """`label` picks a structure out of a file, as `Case.label` does. The rest is what the file says of it."""

    label: str
    name: str = ""
    colour: tuple[int, int, int] | None = None
    terminology: Code | None = None
    side: str | None = None


def structures_in(path: PathLike) -> Iterator[tuple[Label, Volume]]:
    """Each one that is not empty, with its boolean mask on the file's grid."""
    require(not is_mesh_file(path), f"{quoted(path)} is a mesh, and has no labels. Give label maps or .seg.nrrd files.")
    segments = each_segment(path)
    if segments is not None:
        yield from ((_described(tags), mask) for tags, mask in segments if mask.array.any())
        return
    labels, values = labels_in(path)
    yield from ((Label(f"{value:g}"), replace(labels, array=labels.array == value)) for value in values)


def box_of(mask: Volume) -> tuple[slice, ...]:
    """The index ranges of a mask that is not empty."""
    return tuple(find_objects(mask.array.view(np.uint8))[0])


def _described(tags: dict[str, str]) -> Label:
    name = tags.get("Name") or tags.get("ID", "")
    shares = re.fullmatch(r"\s*".join(["", *[r"([01](?:\.\d*)?)"] * 3, ""]), tags.get("Color", ""))
    red, green, blue = (min(round(255 * float(share)), 255) for share in (shares.groups() if shares else "000"))
    entry = re.search(r"TerminologyEntry:([^|]*)", tags.get("Tags", ""))
    category, kind, modifier = [*(entry[1].split("~")[1:4] if entry else ()), "", "", ""][:3]
    # Slicer's default, plain tissue, is its own category.
    code = Code(*fields) if len(fields := kind.split("^")) == 3 and all(fields) and kind != category else None
    side = next((side for side in SIDES if modifier == LATERALITY[side]), None)
    return Label(name, name, (red, green, blue) if shares else None, code, side)
