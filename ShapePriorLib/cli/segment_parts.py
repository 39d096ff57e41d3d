"""`shapeprior segment` with a prior of several parts."""

import argparse
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ..errors import require
from .columns import aligned

if TYPE_CHECKING:
    from ..geometry.volume import Volume
    from ..parts.fit import GroupFit
    from ..parts.prior import GroupPrior


def fit_parts(
    arguments: argparse.Namespace, volume: "Volume", landmarks: dict[str, Any], prior: "GroupPrior"
) -> "GroupFit":
    from ..parts.segment import segmenting
    from ..steps import finish

    require(not arguments.from_mask, "--from-mask takes a prior of one structure. Choose one, or give --detect.")
    given = None if arguments.detect or arguments.at else landmarks
    settings = arguments.method, arguments.refine, arguments.image_weight, arguments.absent, arguments.at
    return finish(segmenting(volume, given, prior, *settings))


def describe_parts(fit: "GroupFit", given: Collection[str] = ()) -> str:
    """Each part's value in the label map, size and verdict. `given` are the labels of the user's points."""
    from ..fitting.methods import METHODS
    from ..fitting.naming import simplified
    from ..io.paths import listed

    rows = [
        [
            f"  {one.segment_name}",
            str(one.value),
            str(fit.parts[one.name].size()) if one.name in fit.parts else "absent",
        ]
        for one in fit.prior.parts
    ]
    lines = [
        f"{fit.segment_name}: {len(fit.parts)} of {len(rows)} parts",
        *aligned([["  Part", "Value", "Size"], *rows]),
    ]
    lines += [f"  {part.part.segment_name} is {part.verdict}" for part in fit.parts.values() if part.verdict.reasons]
    names = set(map(simplified, fit.landmarks))
    facts = {
        "Method": METHODS[fit.method].label + ("" if fit.finished else ", without refinement"),
        "Landmarks": str(len(fit.landmarks)) if fit.landmarks else "",
        "Ignored": listed(one for one in given if simplified(one) not in names) * (len(given) > len(names)),
        "Misplaced": ", ".join(fit.outliers),
        "Verdict": str(fit.verdict),
    }
    lines += [f"  {key + ':':11}{text}" for key, text in facts.items() if text]
    # Names come from the prior's file, and must not steer the terminal.
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)
