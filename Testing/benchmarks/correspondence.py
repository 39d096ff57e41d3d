"""One case into correspondence, beside coherent point drift."""

import numpy as np
import rustcpd
from timing import beside, timed

from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.geometry.procrustes import align
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.resolution import vertex_count
from ShapePriorLib.training.correspondence.template import make_template
from ShapePriorLib.training.trials import reference_mask


def spread(surface, count, rng):
    """Vertices that are each the furthest from those before."""
    points = rng.permutation(surface.points)[: 4 * count]
    gaps, chosen = np.full(len(points), np.inf), []
    for _ in range(min(count, len(points))):
        chosen.append(points[gaps.argmax()])
        gaps = np.minimum(gaps, ((points - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen)


def compare(template, specimen, rng, normalize):
    """Times and Dice. The peer starts from the landmarks' alignment, and gets twice the template's points to match."""
    ours, mesh = timed(lambda: template.register(specimen.surface, specimen.landmarks))
    start = align(template.landmarks, specimen.landmarks)(template.mesh.points)
    target = spread(specimen.surface, 2 * len(start), rng)
    theirs, found = timed(lambda: rustcpd.register_deformable(target, start, normalize=normalize))
    meshes, mask = (mesh, mesh.moved_to(np.asarray(found.points))), reference_mask(specimen)
    return ours, theirs, *(overlap(specimen.frame.mesh_to_ras(one), mask).dice for one in meshes)


def run(options, folder):
    # The peer's default kernel is 2 units wide: too narrow for a liver, unless the points are normalised.
    for name, count, settings in ("hippocampus", 4, (False, True)), ("liver", 1, (True,)):
        rng = np.random.default_rng(0)
        specimens = open_cohort(read_cohort(options.data / name / "cohort.csv")[-15:], Protocol(name)).specimens
        template = make_template(specimens[count:], vertex_count(specimens), rng)
        template.register(specimens[-1].surface, specimens[-1].landmarks)
        runs = [np.mean([compare(template, one, rng, way) for one in specimens[:count]], axis=0) for way in settings]
        ours, theirs, *dice = max(runs, key=lambda figures: figures[-1])
        yield beside(f"Correspondence, one {name}", ours, "rustcpd", theirs, dice)
