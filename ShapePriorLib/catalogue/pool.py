"""The organs that the general networks learn from.

Of the cohorts that priors are cross-validated on, only fold 0 is used, which leaves the others unseen.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..boundary.features import Layout, regions_of
from ..boundary.training.examples import Example, depth_of, in_frame, on_canvas, with_scan
from ..geometry.arrays import radius
from ..geometry.contour import contour, pieces
from ..geometry.overlap import overlap
from ..geometry.rasterise import rasterise
from ..geometry.sampling import neighbourhood
from ..geometry.volume import Volume
from ..io.volumes import read_volume
from ..prior import Protocol
from ..training.atlas import learn_atlas
from ..training.boundary import families
from ..training.cohort.specimens import open_cohort
from ..training.correspondence.corresponded import correspond
from .cohorts import BRAIN_LABELS, Sources
from .spheres import SphereMap, redraw_outline

# For each organ: its vertices, and how often it is drawn with a real scan and with a painted one.
ORGANS = {
    3: {
        "liver": (1400, 14, 8),
        "spleen": (900, 0, 16),
        "prostate": (700, 0, 7),
        "left-atrium": (900, 0, 4),
        "hippocampus": (700, 8, 2),
        "thalamus": (600, 5, 4),
        "caudate": (700, 3, 4),
        "putamen": (600, 3, 3),
        "pallidum": (500, 1, 1),
        "amygdala": (500, 1, 2),
        "lateral-ventricle": (900, 1, 2),
        "brainstem": (700, 2, 2),
        "cerebellum": (900, 4, 3),
    },
    2: {
        "left-ventricle": (100, 12, 3),
        "fetal-head": (200, 10, 2),
        "lung-left": (200, 4, 4),
        "lung-right": (200, 4, 4),
    },
}
_MOST_CASES = 24


@dataclass(frozen=True, eq=False)
class Group:
    """Examples that are drawn alike. `sphere_map` is for a surface that a sphere can stand for."""

    name: str
    weight: float
    examples: list[Example]
    sphere_map: SphereMap | None = None
    subjects: frozenset[str] = frozenset()


def groups_of(name: str, dimension: int, sources: Sources, rng: np.random.Generator) -> list[Group]:
    """An organ's examples with real scans, and those to be painted."""
    n_points, real_weight, painted_weight = ORGANS[dimension][name]
    cases = [case for case in sources.cases(name) if case.fold == 0 or not real_weight or name in BRAIN_LABELS]
    cases = [replace(cases[index], landmarks=None, clicks=None) for index in rng.permutation(len(cases))]
    imaged = [case for case in cases if case.image][
        : _MOST_CASES * (2 if name == "hippocampus" or dimension == 2 else 1)
    ]
    cases = imaged + [case for case in cases if not case.image][: _MOST_CASES * (1 if imaged else 2) * 2 // 3]
    protocol = Protocol(name, side="left", paired=name in BRAIN_LABELS)
    matched = correspond(open_cohort(cases, protocol).specimens, rng, n_points)
    atlas = learn_atlas(matched, rng)
    real, painted = [], []
    for case, family in zip(
        matched, families(matched, atlas, Layout(atlas.mean_mesh, regions_of(atlas.topology))), strict=True
    ):
        specimen, size_mm = case.specimen, radius(case.mesh.points)
        around, source = specimen.frame.to_ras(case.mesh.points), specimen.case
        if specimen.image:
            scan = neighbourhood(read_volume(source.file("image")), around, 0.8 * size_mm, size_mm / 24, None)
            window = (-160.0, 240.0) if name == "liver" else None
            real.append(with_scan(family, case.mesh, specimen.landmarks, in_frame(scan, specimen.frame), window))
        has_neighbours = name in BRAIN_LABELS and not specimen.image
        if not source.withhold and (has_neighbours or name not in BRAIN_LABELS or not BRAIN_LABELS[name][0]):
            labels = in_frame(read_volume(source.file("segmentation")), specimen.frame) if has_neighbours else None
            across = rng.uniform(10, 15) if size_mm < 16 else rng.uniform(16, 26)
            painted.append(on_canvas(family, case.mesh, specimen.landmarks, size_mm / across, labels))
    sphere_map = _sphere_map(painted[0]) if dimension == 3 else None
    subjects = frozenset(case.specimen.case.subject for case in matched)
    found = (
        Group(name, real_weight, real, sphere_map, subjects),
        Group(name, painted_weight, painted, sphere_map, subjects),
    )
    return [group for group in found if group.examples]


def sliced(group: Group, rng: np.random.Generator) -> Group:
    """Cross-sections of a group's organs, wherever one is in a single piece."""
    examples = [one for example in group.examples for _ in range(4) if (one := _slice(example, rng))]
    return Group(f"{group.name} slices", group.weight * 0.6, examples, None, group.subjects)


def _sphere_map(example: Example) -> SphereMap | None:
    found, mask = SphereMap.onto(example.family.atlas.mean_mesh), rasterise(example.truth, example.depth)
    return found if overlap(found.redraw(example.truth, np.eye(3))[0], mask).dice > 0.93 else None


def _slice(example: Example, rng: np.random.Generator) -> Example | None:
    depth = example.depth
    axis = int(rng.choice(np.flatnonzero(depth.spacing_mm * 1.3 > depth.spacing_mm.max())))
    areas = (depth.array < 0).sum(axis=tuple({0, 1, 2} - {axis}))
    index = rng.choice(np.flatnonzero(areas >= 0.4 * areas.max()))
    plane, spacing = depth.array.take(index, axis).astype(np.float32), np.delete(depth.spacing_mm, axis)
    outlines = pieces(contour(0.5 - plane / spacing.min(), 0.5))
    is_loop = len(set(outlines[0].cells[:, 0])) == len(outlines[0].cells) == len(outlines[0].points)
    if len(outlines) > 1 or not is_loop or areas[index] < 40:
        return None
    truth = redraw_outline(outlines[0].moved_to(outlines[0].points * spacing))[0]
    scan, labels = (
        one if one is None else np.asfortranarray(one.take([index], axis).reshape(*plane.shape, 1))
        for one in (example.scan, example.labels)
    )
    grid = Volume(plane[..., None], np.diag([*spacing, 1, 1]))
    return replace(
        example, truth=truth, landmarks=truth.points[:4], depth=depth_of(truth, grid), scan=scan, labels=labels
    )
