"""The result of fitting, at any stage."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..boundary.calibration import Calibration
from ..errors import ShapePriorError
from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..geometry.rasterise import rasterise
from ..geometry.volume import Volume
from ..io.paths import PathLike
from ..prior import Prior
from .evidence import boundary_of
from .findings import Findings
from .given_mask import GivenMask
from .regions import expected_error, guessed_regions
from .size import Size, size_of
from .start import Start
from .uncertainty import band_mm, doubtful_vertices
from .verdict import Verdict, judge

NO_CORRECTIONS = (np.empty((0, 3)),) * 3


@dataclass(frozen=True, eq=False)
class Fit:
    """An immutable state of a segmentation: every action returns a new one.

    `start` is what the landmarks alone gave, and `rival` the same for the other side while the side is in doubt.
    `surface` and the method's `shape` are in the start's frame. `findings` are None before refinement, and `step`
    counts its steps. `correction_points` are RAS points on, inside and outside the organ; the fit is a function of
    them and of the `uncorrected` one, and misses `n_unmet` of them.
    """

    prior: Prior
    volume: Volume | None
    method: str
    landmarks: dict[str, Array]
    start: Start
    surface: Mesh
    shape: Array
    rival: Start | None = None
    findings: Findings | None = None
    step: int = 0
    finished: bool = False
    outliers: tuple[str, ...] = ()
    image_weight: float = 0.5
    named_side: str | None = None
    given_mask: GivenMask | None = None
    correction_points: tuple[Array, ...] = NO_CORRECTIONS
    uncorrected: "Fit | None" = None
    n_unmet: int = 0

    @cached_property
    def mesh(self) -> Mesh:
        """The surface or outline in RAS millimetres. The number of points is fixed for a prior."""
        return self.start.frame.mesh_to_ras(self.surface)

    @property
    def side(self) -> str | None:
        side = self.prior.protocol.side
        if self.named_side or not side or not self.prior.protocol.paired:
            return self.named_side or side
        return {"left": "right", "right": "left"}[side] if self.start.frame.is_mirrored else side

    @property
    def side_doubtful(self) -> bool:
        """Whether the other side fits nearly as well, or the scan has no orientation. Ask, and pass `side`."""
        return self.rival is not None and self.prior.protocol.paired and self.named_side is None

    @property
    def segment_name(self) -> str:
        name = self.prior.protocol.name
        return (
            f"{self.side} {name}".capitalize()
            if self.prior.protocol.paired or (self.prior.is_general and self.side)
            else name[:1].upper() + name[1:]
        )

    @property
    def predicted_landmarks(self) -> dict[str, Array]:
        """Where the fitted shape puts every landmark of the protocol, in RAS."""
        points = self.start.frame.to_ras(self.shape[self.prior.atlas.n_vertices :])
        return dict(zip(self.prior.protocol.landmark_names, points, strict=True))

    @property
    def corrections(self) -> Array:
        """The `(k, 3)` RAS points that the surface must pass through."""
        return self.correction_points[0]

    @property
    def inside(self) -> Array:
        return self.correction_points[1]

    @property
    def outside(self) -> Array:
        return self.correction_points[2]

    @property
    def pins(self) -> Array:
        """The corrections in the surface's frame."""
        return self.start.frame.to_model(self.corrections)

    def with_side_of(self, other: "Fit") -> "Fit":
        return replace(self, rival=other.rival, named_side=other.named_side)

    def without_corrections(self) -> "Fit":
        """The same surface, no longer held by any correction."""
        return replace(self, correction_points=NO_CORRECTIONS, uncorrected=None, n_unmet=0)

    @property
    def calibration(self) -> Calibration:
        """That of the network that was last asked."""
        return boundary_of(self.prior, self.findings is not None and self.findings.general).calibration

    @cached_property
    def uncertainty_mm(self) -> Array:
        """For each vertex, the half-width of the band that should hold the true surface nine times in ten."""
        return band_mm(self.start, self.surface, self.findings, self.calibration.band_scale, self.pins, self.volume)

    @property
    def guessed(self) -> Array:
        """For each vertex, from 0 to 1, how far it is the shape model's guess and not what the scan or mask shows."""
        return np.zeros(len(self.surface.points)) if self.findings is None else self.findings.guessed

    @cached_property
    def verdict(self) -> Verdict:
        findings = self.findings if self.finished else None
        regions = guessed_regions(self.start, self.surface, self.shape, self.guessed, self.size) if findings else ()
        error = expected_error(self.surface, findings.errors_mm) if findings else 0.0
        repairs = self.given_mask is not None
        return judge(
            self.start, findings, self.calibration.limits, self.outliers, regions, error, repairs, self.n_unmet
        )

    def doubtful_points(self, count: int = 8) -> Array:
        """`(count, 3)` RAS points of the surface, well apart, where a correction is likeliest to help; best first."""
        seen = 1 if self.volume is None else self.volume.contains(self.mesh.points)
        placed = self.start.frame.to_model(np.vstack(self.correction_points))
        return self.mesh.points[doubtful_vertices(self.surface, self.uncertainty_mm * (seen + 1e-6), placed, count)]

    def most_doubtful_point(self) -> Array:
        return self.doubtful_points(1)[0]

    def size(self) -> Size:
        """The volume, or an outline's area, within the scan."""
        return size_of(self.mesh, self.surface, self.volume, self.landmarks, self.outliers)

    def coefficients(self) -> Array:
        """The surface's place along the global PCA's modes, in standard deviations, with pose and size removed."""
        return self.prior.atlas.coefficients_of(self.surface.points)

    def mask(self, like: Volume | None = None) -> Volume:
        """A 0/1 mask on the grid of `like`, by default the segmented volume."""
        like = like or self._grid
        if like is None:
            raise ShapePriorError("A mask needs a grid, and this fit has no volume. Pass one as `like`.")
        return rasterise(self.mesh, like)

    def save(self, path: PathLike, like: Volume | None = None, *, allow_unsupported: bool = False) -> None:
        """Write a mask, a Slicer segmentation or a mesh, by the path's extension.

        A fit that is not supported, or whose side is in doubt, is refused unless `allow_unsupported`.
        """
        # SimpleITK and VTK are slow to import, and fitting needs neither.
        from ..io.outputs import check_output
        from .saving import refusal, save_fit

        given = self.given_mask.mask if self.given_mask else None
        check_output(path, [volume.source for volume in (self.volume, given, like) if volume is not None])
        if not allow_unsupported and (why := refusal(self, "pass side= when fitting", "pass allow_unsupported=True")):
            raise ShapePriorError(why)
        save_fit(self, path, like or self._grid)

    @property
    def _grid(self) -> Volume | None:
        return self.volume or (self.given_mask.mask if self.given_mask else None)

    def __repr__(self) -> str:
        return f"<Fit {self.segment_name!r} by {self.method}, {'refined' if self.finished else f'step {self.step}'}>"
