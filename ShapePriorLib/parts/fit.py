"""The result of fitting several parts, at any stage."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..errors import ShapePriorError
from ..fitting.fit import Fit
from ..fitting.size import Size
from ..fitting.start import Start
from ..fitting.verdict import Verdict
from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..geometry.volume import Volume
from ..io.paths import PathLike
from .partition import Solid, partition
from .prior import GroupPrior, Part
from .twins import tissues_differ
from .verdict import verdict_of_group, verdict_of_part


@dataclass(frozen=True, eq=False)
class GroupFit:
    """An immutable state of a segmentation of several parts: every action returns a new one.

    `joint` is the joint model's start, and `shape` its first `(N + M, d)` shape, in that start's frame. `pieces` has a
    fit for each of the prior's pieces. `absent` says, by a part's name, why it is not in the result. The pieces are
    fitted to `scan`, which is `volume` with its contrast turned over if that `is_reversed`. `step` counts refinement's
    steps, of which there are `n_steps`. Corrections are the pieces' own, and the fit is a function of them and of the
    `uncorrected` one.
    """

    prior: GroupPrior
    volume: Volume | None
    scan: Volume | None
    method: str
    landmarks: dict[str, Array]
    joint: Start
    shape: Array
    pieces: tuple[Fit, ...]
    absent: dict[str, str]
    is_reversed: bool = False
    step: int = 0
    n_steps: int = 0
    finished: bool = False
    uncorrected: "GroupFit | None" = None

    @cached_property
    def parts(self) -> dict[str, "PartFit"]:
        """By name, in the prior's order, without those that are `absent`."""
        return {part.name: PartFit(self, part) for part in self.prior.parts if part.name not in self.absent}

    @property
    def present(self) -> list[int]:
        """The numbers of the pieces that are in the result."""
        return [number for number, piece in enumerate(self.prior.pieces) if piece.part not in self.absent]

    @property
    def segment_name(self) -> str:
        return self.prior.protocol.name[:1].upper() + self.prior.protocol.name[1:]

    @property
    def outliers(self) -> tuple[str, ...]:
        """The misplaced landmarks."""
        pairs = zip(self.prior.pieces, self.pieces, strict=True)
        return tuple(
            piece.landmark_names[name] for piece, fit in pairs for name in fit.outliers if fit.start.is_placed_by_hand
        )

    @property
    def predicted_landmarks(self) -> dict[str, Array]:
        """Where the fitted surfaces put the landmarks of the parts that are present, in RAS."""
        found: dict[str, Array] = {}
        for number in self.present:
            fit, names = self.pieces[number], self.prior.pieces[number].landmark_names.values()
            points = fit.start.frame.to_ras(fit.prior.atlas.carry_landmarks(fit.shape, fit.surface))
            found |= dict(zip(names, points, strict=True))
        return found

    @cached_property
    def mesh(self) -> Mesh:
        """Every part's surfaces as one RAS mesh."""
        return _joined([part.mesh for part in self.parts.values()])

    @cached_property
    def verdict(self) -> Verdict:
        """Not supported if half of the parts are not. Its notes name each part that is flagged or absent."""
        verdicts = {name: part.verdict for name, part in self.parts.items()}
        return verdict_of_group(verdicts, self.absent, self.is_reversed)

    @cached_property
    def unlike_twins(self) -> dict[str, str]:
        """For each part that holds other tissue than the one that shares its prior, the name of that one."""
        names, found = [piece.part for piece in self.prior.pieces], dict[str, str]()
        for one, other in combinations(self.present if self.finished and self.volume else (), 2):
            first, second = self.pieces[one], self.pieces[other]
            if first.prior is second.prior and tissues_differ(first, second):
                found |= {names[one]: names[other], names[other]: names[one]}
        return found

    def coefficients(self) -> Array:
        """The parts' place along the joint model's modes, in standard deviations; none if a part is absent."""
        atlas = self.prior.joint.atlas
        anchors = np.empty((atlas.n_vertices, 3))
        for piece, fit in zip(self.prior.pieces, self.pieces, strict=True):
            anchors[piece.rows] = piece.places.of(fit.mesh.points)
        return np.empty(0) if self.absent else atlas.coefficients_of(self.joint.frame.to_model(anchors))

    def labelmap(self, like: Volume | None = None) -> Volume:
        """Each part's `value` on the grid of `like`, by default the segmented volume. No voxel has two."""
        like = like or self.volume
        if like is None:
            raise ShapePriorError("A mask needs a grid, and this fit has no volume. Pass one as `like`.")
        grid = like.array.shape, like.ijk_to_ras.tobytes()
        if grid not in self._latest_labels:
            self._latest_labels.clear()
            self._latest_labels[grid] = partition([part.solid for part in self.parts.values()], like)
        return like.with_array(self._latest_labels[grid].copy(order="F"))

    def mask(self, like: Volume | None = None) -> Volume:
        """A 0/1 mask of all the parts together."""
        labels = self.labelmap(like)
        return labels.with_array((labels.array > 0).view(np.uint8))

    def save(self, path: PathLike, like: Volume | None = None, *, allow_unsupported: bool = False) -> None:
        """Write every part as one label map, Slicer segmentation or mesh, by the path's extension."""
        from .saving import save_parts  # SimpleITK is slow to import.

        save_parts(self, list(self.parts.values()), self.verdict, path, like, allow_unsupported)

    @cached_property
    def _latest_labels(self) -> dict[tuple[tuple[int, ...], bytes], Array]:
        return {}

    def __repr__(self) -> str:
        stage = "refined" if self.finished else f"step {self.step}"
        return f"<GroupFit {self.segment_name!r} by {self.method}, {len(self.parts)} parts, {stage}>"


@dataclass(frozen=True, eq=False)
class PartFit:
    """One part of a `group`'s fit."""

    group: GroupFit
    part: Part

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def pieces(self) -> list[Fit]:
        """An ordinary fit for each of its surfaces."""
        return [self.group.pieces[number] for number in self.group.prior.numbers_of(self.name)]

    @cached_property
    def solid(self) -> Solid:
        prior = self.group.prior
        return Solid(self.part.value, self.pieces, [prior.pieces[n].is_cavity for n in prior.numbers_of(self.name)])

    @cached_property
    def mesh(self) -> Mesh:
        """All of its surfaces in RAS. A cavity's faces inward."""
        return _joined([fit.mesh.flipped() if is_cavity else fit.mesh for fit, is_cavity in self.solid.surfaces])

    @property
    def uncertainty_mm(self) -> Array:
        return np.concatenate([fit.uncertainty_mm for fit in self.pieces])

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of_part([fit.verdict for fit in self.pieces], self.group.unlike_twins.get(self.name))

    def size(self) -> Size:
        """What its surfaces enclose within the scan, less its cavities."""
        sizes = [(fit.size(), -1 if is_cavity else 1) for fit, is_cavity in self.solid.surfaces]
        value = max(sum(sign * size.value for size, sign in sizes), 0.0)
        return Size(value, sizes[0][0].unit, any(size.partial for size, _ in sizes))

    def mask(self, like: Volume | None = None) -> Volume:
        """A 0/1 mask, which shares no voxel with another part's."""
        labels = self.group.labelmap(like)
        return labels.with_array((labels.array == self.part.value).view(np.uint8))

    def save(self, path: PathLike, like: Volume | None = None, *, allow_unsupported: bool = False) -> None:
        """Write this part alone, as a 0/1 mask, a Slicer segmentation or a mesh."""
        from .saving import save_parts

        save_parts(self.group, self, self.verdict, path, like, allow_unsupported)

    def __repr__(self) -> str:
        return f"<PartFit {self.name!r}>"


def _joined(meshes: list[Mesh]) -> Mesh:
    if len(meshes) == 1:
        return meshes[0]
    firsts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    cells = [mesh.cells + first for mesh, first in zip(meshes, firsts, strict=True)]
    return Mesh.from_cells(np.vstack([mesh.points for mesh in meshes]), np.vstack(cells))
