"""An analysis in one file of plain arrays and JSON, from which it can be shown again."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import ShapePriorError, require
from ...geometry.mesh import Mesh
from ...io.paths import PathLike, quoted
from .result import Analysis, Comparison, Member

RECORD = "analysis.npz"

_FORMAT = 1
_ARRAYS = ("aligned", "vertices", "scores", "spreads_mm", "effect", "t", "p_corrected")


def write_analysis(analysis: Analysis, path: Path) -> None:
    document = {
        "format": _FORMAT,
        "comparison": asdict(analysis.comparison),
        "members": [asdict(member) for member in analysis.members],
        "left_out": analysis.left_out,
        "remarks": analysis.remarks,
    }
    arrays: dict[str, Any] = {name: getattr(analysis, name) for name in _ARRAYS}
    text = np.frombuffer(json.dumps(document).encode(), np.uint8)
    np.savez(path, document=text, mean=analysis.mean.points, cells=analysis.mean.cells, **arrays)


def load_analysis(folder: PathLike) -> Analysis:
    """The analysis that was written to a folder, or one of those that it keeps under `earlier-analyses`."""
    path = Path(folder) / RECORD
    require(path.is_file(), f"{quoted(folder)} holds no analysis. Choose a folder that 'shapeprior analyse' wrote.")
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            document = json.loads(arrays["document"].tobytes())
            require(document["format"] == _FORMAT, f"{quoted(path)} is from a newer ShapePrior. Update this one.")
            return Analysis(
                Comparison(**document["comparison"]),
                [Member(**member) for member in document["members"]],
                document["left_out"],
                document["remarks"],
                Mesh.from_cells(arrays["mean"], arrays["cells"]),
                **{name: arrays[name] for name in _ARRAYS},
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ShapePriorError(
            f"{quoted(path)} is damaged, or is not ShapePrior's. Run the analysis again into another folder."
        ) from error
