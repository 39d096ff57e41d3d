"""Dense correspondence: every case as the same mesh."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from ...geometry.arrays import Array, length, radius
from ...geometry.mesh import Mesh
from ...geometry.procrustes import align
from ...progress import Progress, counted, silent
from ..cohort.specimens import Specimen
from .registration import Template
from .resolution import vertex_count
from .template import make_template, spread_order

_BATCH = 6


@dataclass(frozen=True, eq=False)
class Corresponded:
    """A specimen with the template's mesh on it, in the specimen's own frame."""

    specimen: Specimen
    mesh: Mesh

    @property
    def shape(self) -> Array:
        """The `(n + m, d)` vertices and landmarks."""
        return np.vstack([self.mesh.points, self.specimen.landmarks])


def correspond(
    specimens: list[Specimen], rng: np.random.Generator, n_points: int | None = None, progress: Progress = silent
) -> list[Corresponded]:
    """Register one template to every case. Meshes that are in correspondence already are kept."""
    if n_points is None and len(specimens) > 1 and (meshes := share_vertices(specimens)):
        return [Corresponded(*pair) for pair in zip(specimens, meshes, strict=True)]
    progress("Making the template", 0.0)
    template = make_template(specimens, n_points or vertex_count(specimens), rng)
    batches = [specimens[start : start + _BATCH] for start in range(0, len(specimens), _BATCH)]
    jobs = Parallel(return_as="generator")(delayed(_register_all)(template, batch) for batch in batches)
    points = [points for done in counted(jobs, len(batches), "Matching the template", progress) for points in done]
    return [Corresponded(s, template.mesh.moved_to(p)) for s, p in zip(specimens, points, strict=True)]


def _register_all(template: Template, specimens: list[Specimen]) -> list[Array]:
    return [template.register(specimen.surface.bare(), specimen.guides).points for specimen in specimens]


def share_vertices(specimens: list[Specimen]) -> list[Mesh] | None:
    """The surfaces, renumbered coarse to fine, if they have the same cells and handedness, and like landmarks."""
    first, landmarks = specimens[0].surface, specimens[0].guides
    cells, n_twisted = np.sort(first.cells), 0
    for specimen in specimens:
        surface = specimen.surface
        if surface.points.shape != first.points.shape or not np.array_equal(np.sort(surface.cells), cells):
            return None
        pose = align(surface.points, first.points)
        if first.moved_to(pose(surface.points)).enclosed() < 0:
            return None
        n_twisted += length(pose(specimen.guides) - landmarks).mean() > 0.6 * radius(first.points)
    # Tubes that are meshed ring by ring have the same cells wherever each ring starts.
    if n_twisted > len(specimens) / 4:
        return None
    order = spread_order(first.points)
    template = Mesh.from_cells(first.points[order], np.argsort(order)[first.cells])
    return [template.moved_to(specimen.surface.points[order]) for specimen in specimens]
