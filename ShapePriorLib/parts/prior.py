"""A prior of several structures: an ordinary prior for each surface, and one joint shape model that places them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, check_array, length
from ..geometry.nearest import ClosestPoints, closest_points
from ..prior import SIDES, Code, ModelCard, Prior, Protocol
from ..shape.gaussian import GaussianModel

MOST_PIECES = 32
MOST_VALUE = 2**16 - 1
# Anchors that lie further than this many radii from a piece's mean shape were made for another anatomy.
_MOST_ANCHOR_GAP = 0.15


@dataclass(frozen=True)
class Part:
    """A named structure, and its `value` in a label map."""

    name: str
    value: int
    colour: tuple[int, int, int]
    terminology: Code | None = None
    side: str | None = None

    def __post_init__(self) -> None:
        require(self.name.strip() and self.name.isprintable(), f"A part needs a name of one line, not {self.name!r}.")
        require(0 < self.value <= MOST_VALUE, f"A part's value must be from 1 to {MOST_VALUE}, not {self.value}.")
        require(all(0 <= value <= 255 for value in self.colour), "A colour is three numbers from 0 to 255.")
        require(self.side in (None, *SIDES), f"The side must be 'left' or 'right', not {self.side!r}.")

    @property
    def segment_name(self) -> str:
        return self.name[:1].upper() + self.name[1:]


@dataclass(frozen=True, eq=False)
class Piece:
    """One connected surface of a `part`: an outer one, or the wall of a cavity.

    The joint model's vertices `rows` stand for the `(s, d)` `anchors` on the mean shape of the piece's `prior`. They
    are places and not vertex numbers, so the prior may be meshed anew. `source` is its name, if it is a shipped one.
    """

    name: str
    part: str
    prior: Prior
    rows: Array
    anchors: Array
    is_mirrored: bool = False
    is_cavity: bool = False
    source: str | None = None

    def __post_init__(self) -> None:
        atlas = self.prior.atlas
        check_array("anchors", self.anchors, (None, atlas.dimension))
        require(4 <= len(self.anchors) <= 50_000, f"The part {self.part!r} needs from 4 to 50,000 anchors.")
        require(
            length(self.places.of(atlas.mean_mesh.points) - self.anchors).mean() < _MOST_ANCHOR_GAP * atlas.size_mm,
            f"Its part {self.part!r} was learned for another {self.prior.protocol.name} prior. Train it again.",
        )

    @cached_property
    def places(self) -> ClosestPoints:
        return closest_points(self.prior.atlas.mean_mesh, self.anchors.astype(float))

    @property
    def landmark_names(self) -> dict[str, str]:
        """The joint model's name for each of the prior's landmarks."""
        return {name: f"{self.name}: {name}" for name in self.prior.protocol.landmark_names}

    @cached_property
    def _anchored_model(self) -> GaussianModel:
        """The prior's PCA, with the anchors put before its points."""
        model = self.prior.atlas.leading_model
        modes = self.places.of(model.modes.swapaxes(0, 1)).swapaxes(0, 1).astype(model.modes.dtype)
        return GaussianModel(
            np.vstack([self.places.of(model.mean), model.mean]), np.concatenate([modes, model.modes], axis=1)
        )

    def shape_through(self, anchors: Array, error: float) -> Array:
        """The prior's likeliest `(n + m, d)` shape with its anchors here, each to within `error` radii."""
        precisions = np.full(len(anchors), (error * self.prior.atlas.size_mm) ** -2)
        return self._anchored_model.regularise(anchors, precisions)[len(anchors) :]


@dataclass(frozen=True, eq=False)
class GroupPrior:
    """The `joint` prior's mesh is a coarse one of every piece, and its landmarks are all of theirs.

    It has no boundary model. Its detector, if it has one, finds the whole group.
    """

    joint: Prior
    parts: tuple[Part, ...]
    pieces: tuple[Piece, ...]

    def __post_init__(self) -> None:
        atlas, names = self.joint.atlas, [part.name for part in self.parts]
        require(0 < len(self.pieces) <= MOST_PIECES, f"A prior may have from 1 to {MOST_PIECES} surfaces.")
        require(
            len({name.casefold() for name in names}) == len({part.value for part in self.parts}) == len(names),
            "Each part needs a name and a value of its own.",
        )
        solid = {piece.part for piece in self.pieces if not piece.is_cavity}
        require(solid == {piece.part for piece in self.pieces} == set(names), "Each part needs an outer surface.")
        for piece in self.pieces:
            check_array("rows", piece.rows, (len(piece.anchors),), below=atlas.n_vertices)
            require(piece.prior.dimension == self.dimension, f"The part {piece.part!r} has other dimensions.")
        rows = np.sort(np.concatenate([piece.rows for piece in self.pieces]))
        require(np.array_equal(rows, np.arange(atlas.n_vertices)), "The parts do not share out the joint mesh.")
        landmarks = tuple(name for piece in self.pieces for name in piece.landmark_names.values())
        require(
            landmarks == self.protocol.landmark_names, "Its parts' priors now have other landmarks. Train it again."
        )
        require(not self.protocol.paired, "A prior of several parts cannot be paired.")

    @property
    def protocol(self) -> Protocol:
        return self.joint.protocol

    @property
    def card(self) -> ModelCard:
        return self.joint.card

    @property
    def dimension(self) -> int:
        return self.joint.dimension

    @property
    def part_names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    def numbers_of(self, part: str) -> list[int]:
        """Which of the pieces are a part's."""
        return [number for number, piece in enumerate(self.pieces) if piece.part == part]

    def __repr__(self) -> str:
        return f"<GroupPrior {self.protocol.name!r}: {len(self.parts)} parts, {self.card.n_cases} cases>"
