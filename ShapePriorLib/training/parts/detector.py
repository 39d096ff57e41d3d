"""One detector for a whole group of parts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...geometry.arrays import Array
from ...geometry.frame import Frame
from ...geometry.remesh import clusters
from ...io.cohort import Case
from ...parts.prior import GroupPrior
from ...progress import Progress, silent
from ..cohort.specimens import ImageSummary, Specimen
from ..correspondence.corresponded import Corresponded
from ..detector import learn_detector

_N_PATCHES = {2: 32, 3: 63}


def with_group_detector(
    group: GroupPrior,
    scans: Sequence[tuple[Case, Frame, Array]],
    effort: float,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> GroupPrior:
    """Each of the `scans` is a case that has an image, a frame, and the joint shape in that frame."""
    atlas, cases = group.joint.atlas, []
    for case, frame, shape in scans:
        # The detector asks of a summary only that there is one.
        mesh, image = atlas.mesh_of(shape), ImageSummary(1.0, 0.0, 0.0, 1.0)
        cases.append(Corresponded(Specimen(case, frame, mesh, 1.0, shape[atlas.n_vertices :], None, image), mesh))
    windows = np.array(
        [one.prior.boundary.window for one in group.pieces if one.prior.boundary and one.prior.boundary.window]
    )
    window = (float(windows.min()), float(windows.max())) if len(windows) else None
    detector = learn_detector(cases, atlas, window, effort, rng, progress, _patches(group, rng))
    card = replace(group.card, n_images=len({case.name for case, _, _ in scans}))
    return replace(group, joint=replace(group.joint, card=card, detector=detector))


def _patches(group: GroupPrior, rng: np.random.Generator) -> Array:
    """Each joint vertex's patch. A piece has patches in proportion to its area."""
    mean, labels = group.joint.atlas.mean_mesh, np.zeros(group.joint.atlas.n_vertices, int)
    first = 0
    for piece in group.pieces:
        share = mean.vertex_areas[piece.rows].sum() / mean.vertex_areas.sum()
        count = int(np.clip(round(share * _N_PATCHES[group.dimension]), 1, len(piece.rows) // 4))
        mesh = mean.subset(np.flatnonzero(np.isin(mean.cells[:, 0], piece.rows)))
        labels[piece.rows] = first + clusters(mesh, count, rng, rounds=5)[0]
        first += count
    return labels
