"""An accepted segment as a case for `shapeprior add`."""

import re
import zlib
from pathlib import Path

import numpy as np

from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import apply_affine
from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.terminology import terminology_entry
from ShapePriorLib.prior import SIDES, Prior

from .accepted import Accepted
from .originals import mask_reader, original_of
from .scan import Scan

_SIDE = re.compile(r"\b(left|right)\b", re.IGNORECASE)
# A segmentation has an attribute for each of its segments that a prior has learned.
_LEARNED = "ShapePrior.LearnedBy."


def whole_mask(segment: Accepted, scan: Scan) -> Volume:
    """The segment as it is now, painting included, on the scan's whole grid."""
    part, volume = mask_reader(scan, original_of(segment.node, segment.segment_id), segment.node)(), scan.volume
    start = np.rint(apply_affine(volume.ras_to_ijk, part.ijk_to_ras[:3, 3])).astype(int)
    voxels = np.zeros(volume.array.shape, np.uint8, order="F")
    voxels[tuple(map(slice, start, start + part.array.shape))] = part.array
    return volume.with_array(voxels)


def organ_of(segment: Accepted) -> tuple[str, str | None]:
    """What a prior that starts from a segment is called, and the segment's side. "Left ventricle" has no other side."""
    name = segment.segment.GetName().removesuffix(" (not supported)")
    modifier = _terms(segment)[3:4]
    side = segment.side or next((side for side in SIDES if modifier and modifier[0].lower().endswith(side)), None)
    name = " ".join(re.sub(r"\(\d+\)$|,", "", _SIDE.sub("", name) if side else name).split())
    return name.lower() or "organ", side


def adding_arguments(segment: Accepted, scan: Scan, source: str, prior: Prior, output: str, folder: Path) -> list[str]:
    """Those of `shapeprior`, for a case whose files are written to `folder`."""
    from ShapePriorLib.io.volumes import write_volume  # Brings SimpleITK, slow to import.

    name, side = organ_of(segment)
    require(
        not segment.node.GetAttribute(_key(output, segment)),
        f"'{segment.segment.GetName()}' is in this prior already. Take it back first to add it anew.",
    )
    require(
        prior.is_general or segment.anatomy == prior.protocol.name or name == prior.protocol.name.lower(),
        f"This segment is not named as the prior's organ, {prior.protocol.name}. Rename it or choose another prior.",
    )
    require(scan.volume.has_orientation or side, "The scan does not say how the patient lies, so it cannot be learned.")
    mask = whole_mask(segment, scan)
    inside = apply_affine(mask.ijk_to_ras, np.argwhere(mask.array))
    box = scan.volume.box_around(inside, np.ptp(inside, axis=0).max())
    write_volume(scan.volume.cropped(box), folder / "scan.nrrd")
    write_volume(mask.cropped(box), folder / "mask.nrrd")
    options = {"output": output, "side": side if prior.is_general or prior.protocol.paired else None}
    if prior.is_general:
        code, plain = _terms(segment)[2:3], terminology_entry(None, None).split("~")[2:3]
        options |= {"name": name, "terminology": code[0] if code != plain and code else None}
    known = any(name.startswith(_key(output)) for name in segment.node.GetAttributeNames())
    flags = [f"--{option}={value}" for option, value in options.items() if value] + ["--same-subject"] * known
    return ["add", source, str(folder / "scan.nrrd"), str(folder / "mask.nrrd"), *flags, "--json"]


def mark_learned(segment: Accepted, output: str, learned: bool) -> None:
    segment.node.SetAttribute(_key(output, segment), "yes" if learned else None)


def _key(output: str, segment: Accepted | None = None) -> str:
    return f"{_LEARNED}{zlib.crc32(output.encode(errors='replace')):08x}.{segment.segment_id if segment else ''}"


def _terms(segment: Accepted) -> list[str]:
    """The context, category, type and modifier of its terminology, and so on."""
    return str(segment.segment.GetTerminology()).split("~")
