"""The one solve that weighs the shape model against whatever the image and the user say.

The surface is x = s + u + h·n: a shape s of the method, a broad vector field u, and a fine height h along the normals.
For constraints with places Aₖ, targets tₖ and variances σₖ², it minimises

    Σₖ ‖Aₖx − tₖ‖² / (σₖ² + eₖ²)  +  cost(s)  +  uᵀ(I − ℓᵤ²∇²)²u / τᵤ²  +  hᵀ(I − ℓₕ²∇²)h / τₕ²

over s, u and h in turn. The sparse error e is SSC's: the part of a target's distance from s that lies beyond a knee,
and so is more than any training shape differs from the model. The knee and the τs are multiples of that difference.
"""

from dataclasses import dataclass

import numpy as np

from ..boundary.calibration import Weights
from ..geometry.arrays import Array, dot, radius
from ..geometry.mesh import Mesh
from ..geometry.smoothing import smooth_field
from ..geometry.tangles import untangle
from ..shape.inference import Regulariser
from .constraints import Constraints

# ℓᵤ and ℓₕ, in organ radii.
_BROAD_REACH, _FINE_REACH = 0.15, 0.05


@dataclass(frozen=True, eq=False)
class ShapeTerm:
    """A method's `regularise`, how far `(n,)` unseen vertices lie from the model, and the model's radius."""

    regularise: Regulariser
    residual_mm: Array
    size_mm: float


@dataclass(frozen=True, eq=False)
class Deformed:
    """A surface, the `(n + m, d)` shape that it deforms, and the sparse error at each vertex."""

    surface: Mesh
    shape: Array
    sparse_error_mm: Array


def deform(
    state: Deformed, constraints: Constraints, term: ShapeTerm, weights: Weights, image_weight: float = 0.5
) -> Deformed:
    """One round of the minimisation. At `image_weight` 0 the surface is the method's shape, and at 1 all but free."""
    mesh, places, size_mm = state.surface, constraints.places, radius(state.surface.points)
    count, scale = len(mesh.points), size_mm / term.size_mm
    residual_mm = scale * term.residual_mm

    precisions = 1 / constraints.variances
    totals = places.T @ precisions + 1e-9 / size_mm**2
    moves = places.T @ (precisions[:, None] * (constraints.targets - places @ mesh.points)) / totals[:, None]
    targets, variances = mesh.points + moves, 1 / totals + residual_mm**2
    trust = min(weights.n_votes / count, 1) * scale**2 / (variances + state.sparse_error_mm**2)
    shape = term.regularise(targets, trust)

    excess = np.abs(dot(targets - shape[:count], mesh.normals)) - weights.knee * np.sqrt(variances)
    # A dent's rim is as wrong as its floor, though it lies nearer to the model.
    error_mm = mesh.topology.smooth(np.maximum(excess, 0)[mesh.topology.rings].max(axis=1), 1)
    precisions = 1 / (constraints.variances + constraints.robust * (places @ error_mm) ** 2)
    freedom = np.clip(image_weight / max(1 - image_weight, 1e-9), 1e-4, 10) ** 1.5
    precisions *= np.mean(residual_mm**2) * np.where(constraints.robust, freedom**2, 1)

    gaps = constraints.targets - places @ shape[:count]
    broad = smooth_field(mesh, places, gaps, precisions * weights.broad**2, _BROAD_REACH * size_mm, 2)
    mesh = mesh.moved_to(shape[:count] + broad)
    heights = dot(gaps - places @ broad, places @ mesh.normals)[:, None]
    fine = smooth_field(mesh, places, heights, precisions * weights.fine**2, _FINE_REACH * size_mm, 1)
    return Deformed(untangle(mesh.moved_to(mesh.points + fine * mesh.normals), crossings=False), shape, error_mm)
