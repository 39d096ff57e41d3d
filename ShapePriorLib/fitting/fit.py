"""The result of fitting, at any stage."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..errors import ShapePriorError
from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..geometry.rasterise import rasterise
from ..geometry.volume import Volume
from ..io.paths import PathLike
from ..prior import Prior
from .size import Size, size_of
from .start import Start
from .uncertainty import band_mm, most_doubtful_vertex, narrowed
from .verdict import Verdict, judge


@dataclass(frozen=True, eq=False)
class Fit:
    """An immutable state of a segmentation: every action returns a new one.

    `start` is what the landmarks alone gave, and `rival` the same for the other side while the side is in doubt.
    `surface` and the method's `shape` are in the start's frame. `errors_mm` and `support` are the image's last word,
    or None before refinement. `step` counts the steps of the current round of refinement.
    """

    prior: Prior
    volume: Volume | None
    method: str
    landmarks: dict[str, Array]
    start: Start
    surface: Mesh
    shape: Array
    rival: Start | None = None
    corrections: Array = field(default_factory=lambda: np.empty((0, 3)))
    errors_mm: Array | None = None
    support: float | None = None
    step: int = 0
    finished: bool = False
    outliers: tuple[str, ...] = ()

    @cached_property
    def mesh(self) -> Mesh:
        """The surface or outline in RAS millimetres. The number of points is fixed for a prior."""
        return self.start.frame.mesh_to_ras(self.surface)

    @property
    def side(self) -> str | None:
        side = self.prior.protocol.side
        return {"left": "right", "right": "left"}[side] if side and self.start.frame.is_mirrored else side

    @property
    def side_doubtful(self) -> bool:
        """Whether the other side fits nearly as well. Ask the user, and pass `side`."""
        return self.rival is not None

    @property
    def segment_name(self) -> str:
        name = self.prior.protocol.name
        return f"{self.side} {name}".capitalize() if self.prior.protocol.paired else name[:1].upper() + name[1:]

    @property
    def predicted_landmarks(self) -> dict[str, Array]:
        """Where the fitted shape puts every landmark of the protocol, in RAS."""
        points = self.start.frame.to_ras(self.shape[self.prior.atlas.n_vertices :])
        return dict(zip(self.prior.protocol.landmark_names, points, strict=True))

    @property
    def pins(self) -> Array:
        """The corrections in the surface's frame."""
        return self.start.frame.to_model(self.corrections)

    @cached_property
    def image_band_mm(self) -> Array:
        """`uncertainty_mm` as it would be without the corrections."""
        return band_mm(self.prior, self.start, self.surface, self.errors_mm)

    @cached_property
    def uncertainty_mm(self) -> Array:
        """For each vertex, the half-width of the band that should hold the true surface nine times in ten."""
        return narrowed(self.image_band_mm, self.surface, self.pins)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.prior, self.start, self.support if self.finished else None, self.outliers)

    def most_doubtful_point(self) -> Array:
        """The RAS point of the surface where a correction is likeliest to help."""
        seen = None if self.volume is None else self.volume.contains(self.mesh.points)
        return self.mesh.points[most_doubtful_vertex(self.surface, self.image_band_mm, self.pins, seen)]

    def size(self) -> Size:
        """The volume, or an outline's area, within the scan."""
        return size_of(self.mesh, self.surface, self.volume, self.landmarks, self.outliers)

    def coefficients(self) -> Array:
        """The surface's place along the global PCA's modes, in standard deviations, with pose and size removed."""
        return self.prior.atlas.coefficients_of(self.surface.points)

    def mask(self, like: Volume | None = None) -> Volume:
        """A 0/1 mask on the grid of `like`, by default the segmented volume."""
        like = self.volume if like is None else like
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

        check_output(path, [volume.source for volume in (self.volume, like) if volume is not None])
        if not allow_unsupported and (why := refusal(self, "pass side= when fitting", "pass allow_unsupported=True")):
            raise ShapePriorError(why)
        save_fit(self, path, self.volume if like is None else like)

    def __repr__(self) -> str:
        return f"<Fit {self.segment_name!r} by {self.method}, {'refined' if self.finished else f'step {self.step}'}>"
