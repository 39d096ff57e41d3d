"""A prior: everything learned about one anatomy."""

from dataclasses import dataclass, field
from functools import cached_property

from .boundary.features import Layout, regions_of
from .boundary.model import BoundaryModel
from .detection.detector import Detector
from .errors import require
from .shape.atlas import Atlas

SIDES = ("left", "right")


@dataclass(frozen=True)
class Landmark:
    """A named point of the protocol, with a one-line instruction for placing it."""

    name: str
    instruction: str = ""


@dataclass(frozen=True)
class Code:
    """A coded term, as DICOM uses them: `Code("SCT", "10200004", "Liver")`."""

    scheme: str
    value: str
    meaning: str


@dataclass(frozen=True)
class Protocol:
    """What a person says about the anatomy, as opposed to what is learned from it.

    `side` is the side of the stored shapes. Only a `paired` prior is ever mirrored.
    """

    name: str
    landmarks: tuple[Landmark, ...] = ()
    modality: str = ""
    side: str | None = None
    paired: bool = False
    terminology: Code | None = None
    colour: tuple[int, int, int] = (241, 194, 50)
    credit: str = ""
    licence: str = ""

    def __post_init__(self) -> None:
        require(self.side in (None, *SIDES), f"The side must be 'left' or 'right', not {self.side!r}.")
        require(self.side or not self.paired, "A paired prior must say which side its shapes are of.")
        require(all(0 <= value <= 255 for value in self.colour), "A colour is three numbers from 0 to 255.")

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return tuple(landmark.name for landmark in self.landmarks)


@dataclass(frozen=True)
class ModelCard:
    """How many cases taught the prior, and how well it did on subjects that it had not seen.

    `accuracy` maps a measure's label to its value, and `validation` says in a sentence how they were measured.
    """

    n_cases: int
    n_subjects: int
    n_images: int
    validation: str = ""
    accuracy: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Growth:
    """What adding cases one at a time has done to a prior.

    `predictions` has, for each added case, the Dice that the prior reached on it before learning it. The atlas's last
    `n_copies` shapes are warped copies of others. `earlier` is the prior before the last addition.
    """

    predictions: tuple[float, ...] = ()
    n_copies: int = 0
    earlier: "Prior | None" = None


@dataclass(frozen=True, eq=False)
class Prior:
    """Corresponded shapes and their statistics, with a boundary model and a detector where the cohort had images.

    A prior without a boundary model is refined by the general one.
    """

    protocol: Protocol
    card: ModelCard
    atlas: Atlas
    boundary: BoundaryModel | None = None
    detector: Detector | None = None
    growth: Growth | None = None

    def __post_init__(self) -> None:
        names = self.protocol.landmark_names
        require(
            len(set(names)) == len(names) == self.atlas.n_landmarks,
            f"The protocol must name each of the prior's {self.atlas.n_landmarks} landmarks once.",
        )
        if self.boundary is not None:
            self.boundary.check_fits(self.atlas.mean_mesh)
        if self.detector is not None:
            self.detector.check_fits(self.atlas.mean_mesh)
        if self.growth is not None:
            most = len(self.atlas.shapes) - max(len(self.growth.predictions), 1)
            require(0 <= self.growth.n_copies <= most, "The prior has fewer shapes than were added to it.")

    @property
    def dimension(self) -> int:
        return self.atlas.dimension

    @property
    def is_general(self) -> bool:
        """Whether the prior is of no anatomy: its shapes are of many organs, in any pose and of any size."""
        return self.boundary is not None and self.boundary.organ is None

    @cached_property
    def layout(self) -> Layout:
        """The template as the prior's own network sees it."""
        organ = self.boundary and self.boundary.organ
        return Layout(self.atlas.mean_mesh, organ.regions) if organ else self.general_layout

    @cached_property
    def general_layout(self) -> Layout:
        return Layout(self.atlas.mean_mesh, regions_of(self.atlas.topology))

    def __repr__(self) -> str:
        return f"<Prior {self.protocol.name!r}: {self.card.n_cases} cases, {self.atlas.n_vertices} vertices>"
