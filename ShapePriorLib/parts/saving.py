"""Whether a fit of several parts may be saved, and what its file says of each."""

import numpy as np

from ..errors import ShapePriorError, require
from ..fitting.verdict import Verdict
from ..geometry.volume import Volume
from ..io.outputs import check_output, result_suffix
from ..io.paths import MESH_SUFFIXES, SEGMENTATION_SUFFIX, PathLike
from ..io.segmentations import SegmentEntry, write_segments
from ..io.volumes import write_volume
from .fit import GroupFit, PartFit

FLAG = " (not supported)"


def refusal(verdict: Verdict, to_insist: str) -> str:
    """Why a result is not written unless asked for, if so. The remedy is in the words of the caller's interface."""
    return bool(verdict.reasons) * (
        f"The fit is not supported, so it is not saved. {' '.join(verdict.reasons)} "
        f"Check the landmarks, the scan and the prior, or {to_insist} to save it anyway."
    )


def segment_entry(part: PartFit) -> SegmentEntry:
    """A part that is not supported says so in its name and its status."""
    verdict, about = part.verdict, part.part
    tags = {"ShapePrior.Verdict": verdict.state, "ShapePrior.Reasons": " ".join(verdict.reasons)}
    tags |= {"Segmentation.Status": "flagged"} if verdict.reasons else {}
    name = about.segment_name + FLAG * bool(verdict.reasons)
    return SegmentEntry(name, about.value, about.colour, about.terminology, about.side, tags)


def save_parts(
    fit: GroupFit,
    which: PartFit | list[PartFit],
    verdict: Verdict,
    path: PathLike,
    like: Volume | None,
    allow_unsupported: bool,
) -> None:
    """Write one part, or a list of all. A mesh's point array `Part` holds each vertex's value in the label map."""
    suffix, parts = result_suffix(path), which if isinstance(which, list) else [which]
    check_output(path, [volume.source for volume in (fit.volume, like) if volume is not None])
    if not allow_unsupported and (why := refusal(verdict, "pass allow_unsupported=True")):
        raise ShapePriorError(why)
    require(parts, "None of the parts was found, so there is nothing to save. Check the scan and the prior.")
    if suffix in MESH_SUFFIXES:
        from ..io.meshes import write_mesh  # VTK is slow to load.

        values = np.concatenate([np.full(len(part.mesh.points), part.part.value) for part in parts])
        bands = np.concatenate([part.uncertainty_mm for part in parts])
        write_mesh(fit.mesh if isinstance(which, list) else which.mesh, path, {"Part": values, "Uncertainty": bands})
    elif suffix == SEGMENTATION_SUFFIX:
        labels = fit.labelmap(like)
        if not isinstance(which, list):
            labels.array[labels.array != which.part.value] = 0
        write_segments(labels, path, [segment_entry(part) for part in parts])
    else:
        require(
            suffix != ".png" or not isinstance(which, list),
            "A .png holds one mask, and this fit has several parts. Save a label map, such as .nrrd or .seg.nrrd.",
        )
        write_volume(fit.labelmap(like) if isinstance(which, list) else which.mask(like), path)
