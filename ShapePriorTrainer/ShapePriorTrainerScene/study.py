"""What the user has asked for, and the command that does it."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ShapePriorLib.errors import require
from ShapePriorLib.io.pairing import Pairing
from ShapePriorLib.io.paths import quoted
from ShapePriorLib.io.prior_file import SUFFIX
from ShapePriorLib.training.cohort.sources import gather_cases
from ShapePriorLib.training.workspace import work_folder_of

from .labels import LabelRow, part_options

_PLACED_FILE = "mean-landmarks.mrk.json"


@dataclass(frozen=True)
class Source:
    """Where the cases come from: a table, or folders. Empty text stands for nothing chosen."""

    table: str = ""
    segmentations: str = ""
    images: str = ""
    landmarks: str = ""
    label: str = ""
    paired: str = ""
    side: str = ""
    space: str = ""

    def pairing(self) -> Pairing:
        if not (self.table or self.segmentations):
            return Pairing([], [])
        table, segmentations, images, landmarks = map(
            full_path, (self.table, self.segmentations, self.images, self.landmarks)
        )
        return gather_cases(table, segmentations, images, landmarks, self.label, self.space or None)

    def listing_arguments(self) -> list[str]:
        """Those of `shapeprior` that list the cases' labels."""
        cases = full_path(self.table) or f"--segmentations={full_path(self.segmentations)}"
        return ["train", cases, "--list-labels", "--json"]


@dataclass(frozen=True)
class Study:
    source: Source = Source()
    name: str = ""
    modality: str = ""
    terminology: str = ""
    output: str = ""
    effort: float = 1.0
    excluded: frozenset[str] = frozenset()
    own_landmarks: bool = False
    labels: tuple[LabelRow, ...] = ()

    @property
    def parts(self) -> list[LabelRow]:
        """None if the prior is to be of one structure, as it is whenever the source names a label."""
        return [row for row in self.labels if row.chosen and not self.source.label]

    @property
    def prior_file(self) -> Path:
        require(self.output, "Choose where to save the prior.")
        path = full_path(self.output)
        return Path(path if path.lower().endswith(SUFFIX) else path + SUFFIX)

    @property
    def work_folder(self) -> Path:
        return work_folder_of(self.prior_file)

    @property
    def placed_file(self) -> Path:
        """Where the landmarks that were placed on the mean shape are kept."""
        return self.work_folder / _PLACED_FILE

    def arguments(self, check_only: bool) -> list[str]:
        """Those of `shapeprior`. Each value is joined to its option, so that none can be taken for an option."""
        source = self.source
        values = {
            "segmentations": full_path(source.segmentations),
            "images": full_path(source.images),
            "landmarks": full_path(source.landmarks),
            "label": source.label,
            "paired": source.paired,
            "side": source.side,
            "space": source.space,
            "terminology": self.terminology,
            "name": self.name,
            "modality": self.modality,
            "effort": self.effort,
            "output": self.prior_file,
            "mean-landmarks": self.placed_file if self.own_landmarks and not check_only else "",
        }
        if self.parts:
            values |= dict.fromkeys(("landmarks", "paired", "side", "terminology", "mean-landmarks"), "")
        options = [f"--{option}={value}" for option, value in values.items() if value] + part_options(self.parts)
        options += [f"--exclude={name}" for name in sorted(self.excluded)]
        # Slicer's Python cannot start a pool of processes on macOS.
        options += ["--threads"] * (sys.platform == "darwin")
        return ["train", *filter(None, [full_path(source.table)]), *options, "--json", *["--check"] * check_only]


def full_path(text: str) -> str:
    """A path as it is typed or pasted. Slicer's working folder means nothing to a user, so it must be a full one."""
    path = text.strip().strip('"')
    if not path:
        return ""
    require(path.startswith("~/") or Path(path).is_absolute(), f"{quoted(path)} is not a full path. Use the … button.")
    return str(Path(path).expanduser())
