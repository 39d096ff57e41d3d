"""The corresponded training shapes, and everything that the shape methods learn from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import require
from ..geometry.arrays import Array, axis_directions, check_array, length, radius
from ..geometry.mesh import Mesh
from ..geometry.procrustes import align
from ..geometry.topology import Topology
from .clicks import ClickModel, Clicks
from .forest import Forest
from .gaussian import GaussianModel


@dataclass(frozen=True, eq=False)
class Atlas:
    """`(k, n + m, d)` aligned shapes in millimetres: `n` vertices joined by `cells`, then `m` landmarks.

    Landmarks are points of their own, so they may lie off the surface and slide over it from case to case.
    `sparsity` is SSC's λ1 for inference from landmarks, relative to the click noise. `residual_mm` is `(n,)`: how
    far an unseen surface lies from the model's fit to it. `start_band_scale` calibrates the band before refinement.
    `subjects` is `(k,)`, if known: a number that the shapes of one subject share, with any copies of them.
    """

    shapes: Array
    cells: Array
    click_model: ClickModel
    forest: Forest
    sparsity: float
    residual_mm: Array
    start_band_scale: float = 1.0
    subjects: Array | None = None

    def __post_init__(self) -> None:
        check_array("shapes", self.shapes, (None, None, self.click_model.noise.shape[-1]))
        require(len(self.shapes) >= 2 and self.n_landmarks >= 3, "A prior needs two shapes and three landmarks.")
        check_array("cells", self.cells, (None, self.dimension), below=self.n_vertices)
        require(self.topology.is_manifold and self.topology.degrees.max() <= 64, "The prior's mesh is malformed.")
        require(np.abs(self.shapes).max() < 1e6 and radius(self.shapes[0]) > 1e-3, "The shapes' size is impossible.")
        require(0 < self.sparsity < 1e6, f"The SSC sparsity {self.sparsity} is out of range.")
        check_array("residual_mm", self.residual_mm, (self.n_vertices,))
        require(self.residual_mm.min() > 0 and 0 < self.start_band_scale < 1e3, "The shapes' spread is impossible.")
        self.forest.check_fits(self.landmarks)
        if self.subjects is not None:
            check_array("subjects", self.subjects, (len(self.shapes),), below=len(self.shapes))

    @property
    def dimension(self) -> int:
        return int(self.shapes.shape[2])

    @property
    def n_landmarks(self) -> int:
        return len(self.click_model.noise)

    @property
    def n_vertices(self) -> int:
        return int(self.shapes.shape[1]) - self.n_landmarks

    @property
    def landmarks(self) -> Array:
        """`(k, m, d)`: every training shape's landmarks."""
        return self.shapes[:, self.n_vertices :]

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.cells.astype(np.intp), self.n_vertices)

    def mesh_of(self, shape: Array) -> Mesh:
        """The mesh of an `(n + m, d)` shape."""
        return Mesh(np.asarray(shape[: self.n_vertices], float), self.topology)

    @cached_property
    def mean(self) -> Array:
        return self.shapes.mean(axis=0, dtype=float)

    @cached_property
    def mean_mesh(self) -> Mesh:
        return self.mesh_of(self.mean)

    @property
    def mean_landmarks(self) -> Array:
        return self.mean[self.n_vertices :]

    @cached_property
    def size_mm(self) -> float:
        """The mean shape's root mean square radius."""
        return radius(self.mean_mesh.points)

    @cached_property
    def extremes(self) -> Array | None:
        """If the landmarks are the organ's extreme points: which one is furthest along each axis, forward then back."""
        reach = self.shapes[:: len(self.shapes) // 20 + 1] @ axis_directions(self.dimension)
        gaps = (reach.max(axis=1, keepdims=True) - reach[:, self.n_vertices :]).mean(axis=0)
        furthest = gaps.argmin(axis=0)
        each_once = sorted(furthest) == list(range(self.n_landmarks))
        return furthest if each_once and gaps.min(axis=0).max() < 0.15 * self.size_mm else None

    def bounds(self, clicks: Clicks) -> Array | None:
        """How far extreme points say that the organ reaches along each axis, forward then back."""
        if self.extremes is None:
            return None
        reach = np.full((self.n_landmarks, self.n_landmarks), np.inf)
        reach[clicks.indices] = clicks.points @ axis_directions(self.dimension)
        return np.diagonal(reach[self.extremes])

    @cached_property
    def deviations(self) -> Array:
        """`(k, n + m, d)`: each shape less the mean."""
        return self.shapes - self.mean.astype(self.shapes.dtype)

    @cached_property
    def gram(self) -> Array:
        rows = self.deviations.reshape(len(self.shapes), -1)
        return (rows @ rows.T).astype(float)

    @cached_property
    def model(self) -> GaussianModel:
        """The global PCA."""
        return self.model_of(np.arange(len(self.shapes)))

    @cached_property
    def leading_model(self) -> GaussianModel:
        """The global PCA's modes that hold 99% of its variance."""
        return self.model.keeping(0.99)

    @cached_property
    def landmark_model(self) -> GaussianModel:
        """The global PCA's landmarks alone."""
        return GaussianModel(self.mean_landmarks, self.model.modes[:, self.n_vertices :])

    def model_of(self, members: Array) -> GaussianModel:
        """The PCA of some of the shapes."""
        return GaussianModel.from_shapes(self.shapes[members], self.gram[np.ix_(members, members)])

    def carry_landmarks(self, shape: Array, surface: Mesh) -> Array:
        """A shape's landmarks, moved along to a surface that deforms it, and set where a click would be."""
        vertices, points = np.split(shape, [self.n_vertices])
        points = points + (surface.points - vertices)[length(points[:, None] - vertices).argmin(axis=1)]
        return self.click_model.snap(points, surface, self.click_model.height_mm)

    def coefficients_of(self, vertices: Array) -> Array:
        """The global PCA's coefficients of `(n, d)` vertices in any pose."""
        aligned = align(vertices, self.mean_mesh.points)(vertices)
        return self.model.coefficients(aligned, np.full(len(vertices), (100 / self.size_mm) ** 2))
