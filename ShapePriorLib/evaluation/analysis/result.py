"""A finished analysis. Showing one needs none of the training packages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...geometry.arrays import Array, dot
from ...geometry.mesh import Mesh
from ...io.paths import quoted
from ...training.review import mean_frame
from .question import SIGNIFICANCE


@dataclass(frozen=True)
class Member:
    """An analysed case. `value` is the tested quantity, or 0 or 1 for its group. `size` is its mesh's."""

    name: str
    subject: str
    side: str | None
    value: float
    size: float
    cells: dict[str, str]
    segmentation: str
    label: str | None
    image: str | None
    is_mirrored: bool
    notes: str


@dataclass(frozen=True)
class Comparison:
    """What was tested, and how. Without `groups`, `by` is a quantity. The same test of size gave `size_p`."""

    by: str
    groups: list[str]
    covariates: list[str]
    within: bool
    keep_size: bool
    n_subjects: int
    n_permutations: int
    is_exact: bool
    seed: int
    mean_value: float
    size_difference: float
    size_p: float


@dataclass(frozen=True)
class Region:
    """Joined significant vertices of one sign. `peak` has the largest |t|, and `extent` is in mm², or mm of outline."""

    peak: int
    extent: float


@dataclass(frozen=True, eq=False)
class Analysis:
    """The arrays are for `k` members and `n` vertices. `mean`, `aligned` and `effect` are in the common frame.

    `effect` is each vertex's `(n, d)` move from the first group to the second, or for one unit of a quantity.
    `vertices` are `(k, n, 3)`, in each patient's RAS. `scores` are `(k, modes)`, in units of `spreads_mm`.
    Every method that gives a mesh gives it in RAS.
    """

    comparison: Comparison
    members: list[Member]
    left_out: dict[str, str]
    remarks: list[str]
    mean: Mesh
    aligned: Array
    vertices: Array
    scores: Array
    spreads_mm: Array
    effect: Array
    t: Array
    p_corrected: Array

    @cached_property
    def difference_mm(self) -> Array:
        """The effect along the mean's outward normals: negative where the second group lies inside the first."""
        return dot(self.effect, self.mean.normals)

    @property
    def significant(self) -> Array:
        return self.p_corrected < SIGNIFICANCE

    @property
    def variance_shares(self) -> Array:
        return self.spreads_mm**2 / (self.spreads_mm**2).sum()

    @property
    def size_unit(self) -> str:
        return "mL" if self.mean.dimension == 3 else "cm²"

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest value that was tested."""
        values = [member.value for member in self.members]
        return min(values), max(values)

    @property
    def end_names(self) -> list[str]:
        """The two groups, or the ends of the `span`."""
        return self.comparison.groups or [f"{self.comparison.by} {value:.10g}" for value in self.span]

    @property
    def contrast(self) -> str:
        """What `difference_mm` is, in words."""
        by, groups = quoted(self.comparison.by), [quoted(group) for group in self.comparison.groups]
        return f"{groups[1]} minus {groups[0]} in {by}" if groups else f"the change for one unit of {by}"

    def points_between(self, share: float) -> Array:
        """In the common frame, the first group's mean at 0 and the second's at 1; or those at the `span`'s ends."""
        low, high = self.span
        return self.mean.points + (low + share * (high - low) - self.comparison.mean_value) * self.effect

    def mean_mesh(self, share: float | None = None) -> Mesh:
        """The mean of all subjects, or `points_between`. Shares outside 0 to 1 exaggerate the difference."""
        return self._in_ras(self.mean.points if share is None else self.points_between(share))

    def aligned_mesh(self, index: int) -> Mesh:
        return self._in_ras(self.aligned[index])

    def case_mesh(self, index: int) -> Mesh:
        """A member's mesh where it lies on its own segmentation."""
        return (self.mean.flipped() if self.members[index].is_mirrored else self.mean).moved_to(self.vertices[index])

    def regions(self) -> list[Region]:
        """The strongest first."""
        regions = []
        for sign in (-1, 1):
            chosen = np.flatnonzero(self.significant & (sign * self.t > 0))
            count, labels = connected_components(self.mean.topology.adjacency[chosen][:, chosen], directed=False)
            for part in (chosen[labels == label] for label in range(count)):
                peak = int(part[np.abs(self.t[part]).argmax()])
                regions.append(Region(peak, float(self.mean.vertex_areas[part].sum())))
        return sorted(regions, key=lambda region: -abs(self.t[region.peak]))

    def summary(self) -> str:
        n_found, least = np.count_nonzero(self.significant), self.p_corrected.min()
        if not n_found:
            return f"No vertex differs at corrected p < {SIGNIFICANCE}. The smallest p is {least:.2g}."
        peak_mm = self.difference_mm[np.abs(self.t).argmax()]
        return (
            f"{n_found:,} of {len(self.t):,} vertices differ at corrected p < {SIGNIFICANCE}. At the strongest, "
            f"{self.contrast} is {peak_mm:+.3g} mm ({'outward' if peak_mm > 0 else 'inward'}), with p = {least:.2g}."
        )

    def _in_ras(self, points: Array) -> Mesh:
        return mean_frame(self.mean.dimension).mesh_to_ras(self.mean.moved_to(points))
