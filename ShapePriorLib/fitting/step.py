"""One step of refinement: the image votes, the shape method answers, and the surface deforms smoothly."""

import numpy as np

from ..boundary.votes import Votes
from ..geometry.arrays import Array, dot
from ..geometry.mesh import Mesh
from ..geometry.tangles import untangle
from ..shape.inference import Regulariser

# For each step: rounds of smoothing for the broad and for the fine deformation, and how much of the sideways move
# that keeps vertices in correspondence is taken.
_SCHEDULE = ((12, 4, 1.0), (10, 2, 1.0), (8, 1, 0.8), (6, 1, 0.6), (6, 0, 0.4), (6, 0, 0.2))
N_STEPS = len(_SCHEDULE)

# Neighbours' votes err together: a whole mesh is worth about this many independent ones.
_INDEPENDENT_VOTES = 60

# A learned vote is a median, and misses bulges more often than dents. The last step leans outward by this share of
# the vote's error, which takes the bias out of the volume.
_LEAN = 0.15


def discounted(precisions: Array) -> Array:
    """The precisions of a mesh's votes as a shape method should take them."""
    return precisions * min(_INDEPENDENT_VOTES / len(precisions), 1)


def advance(
    mesh: Mesh, votes: Votes, regularise: Regulariser, step: int, image_weight: float = 0.5, unit_mm: float = 1.0
) -> tuple[Mesh, Array]:
    """The next mesh, and the `(n + m, d)` shape of the method that it deforms.

    At `image_weight` 0 the mesh is the method's shape; toward 1 it follows ever more doubtful votes, less smoothed.
    """
    broad, fine, sideways = _SCHEDULE[step]
    smooth, count = mesh.topology.smooth, len(mesh.points)
    heights = dot(votes.moves, mesh.normals)[:, None]
    targets = mesh.points + votes.seen[:, None] * (sideways * votes.moves + (1 - sideways) * heights * mesh.normals)
    if step == N_STEPS - 1 and votes.support is not None:
        targets += (_LEAN * votes.errors_mm * votes.seen)[:, None] * mesh.normals
    typical = np.median(votes.errors_mm)
    precisions = np.where(votes.seen, 1, 1e-3) / (votes.errors_mm**2 + typical**2)
    shape = regularise(targets, discounted(precisions * unit_mm**2))

    weights = (precisions * 2 * typical**2)[:, None]
    reluctance = 0.01 * ((1 - image_weight) / max(image_weight, 1e-3)) ** 3 + 1e-6
    sums = smooth(np.hstack([(targets - shape[:count]) * weights, weights]), round(broad * (1.5 - image_weight)))
    mesh = mesh.moved_to(shape[:count] + sums[:, :-1] / (sums[:, -1:] + reluctance))
    heights = dot(targets - mesh.points, mesh.normals)[:, None]
    sums = smooth(np.hstack([heights * weights, weights]), fine + round(max(0.5 - image_weight, 0) * 12))
    mesh = mesh.moved_to(mesh.points + mesh.normals * sums[:, :1] / (sums[:, 1:] + reluctance))
    return untangle(mesh, crossings=False), shape
