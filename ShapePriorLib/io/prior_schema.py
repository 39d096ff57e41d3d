"""What a prior file holds, entry by entry. The names here are the format, so classes and fields may be renamed."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

from ..boundary.calibration import Calibration, Limits, Weights
from ..boundary.model import BoundaryModel, Specialisation
from ..boundary.network import Network
from ..detection.detector import Detector
from ..errors import require
from ..geometry.arrays import Array
from ..prior import Code, Growth, Landmark, ModelCard, Prior, Protocol
from ..shape.atlas import Atlas
from ..shape.clicks import ClickModel
from ..shape.forest import Forest
from .records import from_record, to_record


class Record:
    """A JSON object. Its entries are, in this order, the arguments of `build` and the fields of what it builds."""

    def __init__(self, build: Callable[..., Any], **entries: Any) -> None:
        self.build, self.entries = build, entries


@dataclass(frozen=True)
class OrNull:
    kind: Record


@dataclass(frozen=True)
class ListOf:
    kind: Record


Text: TypeAlias = str | None
Window: TypeAlias = tuple[float, float] | None

PROTOCOL = Record(
    Protocol,
    name=str,
    landmarks=ListOf(Record(Landmark, name=str, instruction=str)),
    modality=str,
    side=Text,
    paired=bool,
    terminology=OrNull(Record(Code, scheme=str, value=str, meaning=str)),
    colour=tuple[int, int, int],
    credit=str,
    licence=str,
)
CARD = Record(ModelCard, n_cases=int, n_subjects=int, n_images=int, validation=str, accuracy=dict[str, float])
CLICK_MODEL = Record(
    ClickModel,
    noise=Array,
    scatter=Array,
    height_mm=Array,
    height_spread_mm=Array,
    rotation_spread=float,
    scale_spread=float,
)
FOREST = Record(
    Forest,
    landmarks=Array,
    planes=Array,
    members=Array,
    start=Array,
    stop=Array,
    left=Array,
    feature=Array,
    threshold=Array,
    n_trees=int,
)
ATLAS = Record(
    Atlas,
    shapes=Array,
    cells=Array,
    click_model=CLICK_MODEL,
    forest=FOREST,
    sparsity=float,
    residual_mm=Array,
    start_band_scale=float,
    subjects=Array | None,
)
WEIGHTS = Record(
    Weights,
    n_votes=float,
    broad=float,
    fine=float,
    knee=float,
    hidden=float,
    bias=float,
    sideways=float,
    landmarks=float,
)
BOUNDARY = Record(
    BoundaryModel,
    network=Record(
        Network, first=Array, self_weights=Array, neighbour_weights=Array, bias=Array, last=Array, last_bias=Array
    ),
    organ=OrNull(
        Record(Specialisation, regions=Array, spacings_mm=Array, window=Window, bounded=bool | None, tissue=Window)
    ),
    calibration=Record(
        Calibration, weights=WEIGHTS, limits=Record(Limits, support=float, guessed=float, error=float), band_scale=float
    ),
)
DETECTOR = Record(
    Detector,
    step_mm=float,
    window=Window,
    parts=Array,
    weights=tuple[Array, ...],
    biases=tuple[Array, ...],
    usual_score=float,
)


def _prior(earlier: Any) -> Record:
    growth = Record(Growth, predictions=tuple[float, ...], n_copies=int, earlier=earlier)
    learned = {"atlas": ATLAS, "boundary": OrNull(BOUNDARY), "detector": OrNull(DETECTOR), "growth": OrNull(growth)}
    return Record(Prior, protocol=PROTOCOL, card=CARD, **learned)


# A prior may hold the one before it, which holds none.
PRIOR = _prior(OrNull(_prior(type(None))))


def read(kind: Any, entry: Any, array_named: Callable[[str], Array], place: str = "") -> Any:
    """The value of a document's entry. An array is stored under its dotted place."""
    wrong = f"Its entry '{place}' is missing or of the wrong kind."
    if isinstance(kind, OrNull):
        return None if entry is None else read(kind.kind, entry, array_named, place)
    if isinstance(kind, ListOf):
        require(isinstance(entry, list), wrong)
        return tuple(read(kind.kind, item, array_named, f"{place}.{index}") for index, item in enumerate(entry))
    if isinstance(kind, Record):
        require(isinstance(entry, dict), wrong)
        return kind.build(
            *(
                read(part, entry.get(key), array_named, f"{place}.{key}".lstrip("."))
                for key, part in kind.entries.items()
            )
        )
    return from_record(kind, entry, array_named, place)


def write(kind: Any, value: Any, arrays: dict[str, Array], place: str = "") -> Any:
    """The entry for a value. Its arrays go into `arrays`."""
    if isinstance(kind, OrNull):
        return None if value is None else write(kind.kind, value, arrays, place)
    if isinstance(kind, ListOf):
        return [write(kind.kind, item, arrays, f"{place}.{index}") for index, item in enumerate(value)]
    if isinstance(kind, Record):
        parts = zip(kind.entries.items(), (getattr(value, field.name) for field in fields(value)), strict=True)
        return {key: write(part, item, arrays, f"{place}.{key}".lstrip(".")) for (key, part), item in parts}
    return to_record(value, arrays, place)
