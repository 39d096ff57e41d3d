"""A batch's cells for a prior of several parts: a size for each, from the fit or from an edited file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import require
from ..fitting.naming import simplified
from ..fitting.size import Size, size_of_mask
from ..geometry.arrays import apply_affine
from ..io.label_lists import box_of, structures_in
from ..io.paths import quoted
from ..parts.fit import GroupFit
from ..parts.saving import FLAG

SIZE_COLUMNS = {"mL": "volume_mL", "cm²": "area_cm2", "pixels": "area_pixels"}
PART_COLUMNS = ["flagged_parts", "absent_parts"]


def part_facts(fit: GroupFit) -> dict[str, Any]:
    """`parts` gives each one's value in the label map."""
    sizes = {name: part.size() for name, part in fit.parts.items()}
    return size_facts(sizes, {part.name: part.value for part in fit.prior.parts}) | {
        "quality": fit.verdict.quality,
        "verdict": fit.verdict.state,
        "reasons": " ".join(fit.verdict.reasons),
        "misplaced": ", ".join(fit.outliers),
        "side": None,
        "side_in_doubt": "no",
        "landmarks_used": len(fit.landmarks),
        "method": fit.method,
        "flagged": [name for name, part in fit.parts.items() if part.verdict.reasons],
    }


def size_facts(sizes: Mapping[str, Size], parts: Mapping[str, int]) -> dict[str, Any]:
    return {
        "parts": dict(parts),
        "part_sizes": {name: [SIZE_COLUMNS[size.unit], float(f"{size.value:.6g}")] for name, size in sizes.items()},
        "cut_off": "yes" if any(size.partial for size in sizes.values()) else "no",
        "flagged": [],
    }


def part_columns(facts: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Each part's name with each column of sizes that any case has, in the prior's order."""
    names = dict.fromkeys(name for one in facts for name in one.get("parts", ()))
    units = dict.fromkeys(column for one in facts for column, _ in one.get("part_sizes", {}).values())
    return [(name, column) for name in names for column in units]


def part_cells(facts: dict[str, Any], columns: list[tuple[str, str]], apart: bool) -> tuple[dict[str, Any], ...]:
    """The cells of the sizes, and those of the unsupported ones. A flagged part fills none that is averaged."""
    sizes, flagged = facts.get("part_sizes", {}), facts.get("flagged", [])
    sound, unsupported = dict[str, Any](), dict[str, Any]()
    for name, column in columns:
        heading, is_apart = f"{'_'.join(name.split())}_{column}", apart or name in flagged
        value = sizes[name][1] if sizes.get(name, [""])[0] == column else None
        sound[heading], unsupported[f"unsupported_{heading}"] = (None, value) if is_apart else (value, None)
    absent = [name for name in facts.get("parts", ()) if name not in sizes]
    lists = dict(zip(PART_COLUMNS, (", ".join(flagged), ", ".join(absent)), strict=True))
    return (sound | lists, unsupported) if columns else ({}, {})


def measure_parts(path: Path, parts: Mapping[str, int]) -> tuple[dict[str, Size], list[float]]:
    """The sizes in a label map or a Slicer segmentation, and moments that saving it again leaves as they are."""
    names = {
        simplified(f"{key}{flag}"): name
        for name, value in parts.items()
        for key in (name, value)
        for flag in ("", FLAG)
    }
    sizes, moments = {}, {}
    for label, mask in structures_in(path):
        if name := names.get(simplified(label.label)):
            require(name not in sizes, f"{quoted(path)} has two segments for the {name}. Join them.")
            crop = mask.cropped(box_of(mask))
            voxels = np.argwhere(crop.array)
            sizes[name] = size_of_mask(mask)
            moments[name] = [parts[name], len(voxels), *apply_affine(crop.ijk_to_ras, voxels.mean(axis=0)).tolist()]
    require(sizes, f"{quoted(path)} holds none of the prior's parts. Keep their names and values when editing.")
    return sizes, [moment for name in parts for moment in moments.get(name, ())]
