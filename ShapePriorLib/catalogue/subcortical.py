"""The `subcortical` prior: the catalogue's own deep-brain priors, a joint model of them, and a detector."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.ndimage import binary_fill_holes, find_objects
from scipy.spatial import KDTree

from ..geometry.arrays import Array
from ..geometry.frame import Frame
from ..geometry.remesh import remesh
from ..io.cohort import Case
from ..io.volumes import read_volume, write_volume
from ..parts.fit import GroupFit
from ..parts.prior import GroupPrior, Part
from ..prior import SIDES, Prior, Protocol
from ..progress import Progress, counted, part_of
from ..training.cohort.extremes import extreme_points
from ..training.cohort.failures import FAILURES
from ..training.cohort.surface import surface_of_mask
from ..training.correspondence.registration import Template
from ..training.parts.detector import with_group_detector
from ..training.parts.joint import Draft, learn_group
from .cohorts import BRAIN_LABELS, MEASURED, Sources

NAME = "subcortical"
# Each structure's values, left then right, and its colour. The values are FreeSurfer's and FSL FIRST's.
STRUCTURES = {
    "thalamus": ((10, 49), (70, 190, 90)),
    "caudate": ((11, 50), (122, 186, 220)),
    "putamen": ((12, 51), (236, 70, 176)),
    "pallidum": ((13, 52), (90, 110, 255)),
    "hippocampus": ((17, 53), (220, 216, 20)),
    "amygdala": ((18, 54), (103, 255, 255)),
    "accumbens": ((26, 58), (255, 150, 30)),
}
_LABELS = BRAIN_LABELS | {"hippocampus": (("20", "21"), ("48", "47"))}
_N_MANUAL, _N_REGISTERED = 40, 220
_RAS = Frame(np.eye(3), np.zeros(3))
_FRAMES = (_RAS, _RAS.mirrored())

_Shapes = dict[tuple[str, str], Array]


def build_subcortical(
    priors: Mapping[str, Prior], sources: Sources, protocol: Protocol, work: Path, effort: float, progress: Progress
) -> GroupPrior:
    """Every brain also teaches as its mirror image, and every head also with all but the brain blanked."""
    rng, found = np.random.default_rng(0), {case.subject: case for case in sources.cases("thalamus")}
    heads = [replace(case, name=name) for name, case in found.items() if case.image]
    cases = heads + [replace(case, name=name) for name, case in found.items() if not case.image][:_N_MANUAL]
    templates = {name: _template(priors[name], rng) for name in STRUCTURES}
    jobs = Parallel(return_as="generator")(delayed(_register)(case, templates) for case in cases)
    registered = list(counted(jobs, len(cases), "Matching the templates", part_of(progress, 0, 0.6)))

    subjects = {f"{case.name} {view}": case.name for case in cases for view in (0, 1)}
    parts, drafts = [], []
    for name, (values, colour) in STRUCTURES.items():
        prior = priors[name]
        for side, other, value in zip(SIDES, SIDES[::-1], values, strict=True):
            is_mirrored = side != prior.protocol.side
            shapes = {
                f"{case.name} {view}": _FRAMES[is_mirrored].to_ras(_carried(prior, templates[name], one[name, seen]))
                for case, one in zip(cases, registered, strict=True)
                for view, seen in enumerate((side, other))
                if (name, seen) in one
            }
            parts.append(Part(f"{side} {name}", value, colour, prior.protocol.terminology, side))
            drafts.append(Draft(parts[-1].name, parts[-1].name, prior, shapes, is_mirrored, source=name))
    group, shapes = learn_group(drafts, parts, protocol, subjects, rng)
    atlas = replace(group.joint.atlas, shapes=group.joint.atlas.shapes.astype(np.float16).astype(np.float32))
    group = replace(group, joint=replace(group.joint, atlas=atlas, card=replace(group.card, n_cases=len(cases))))
    scans = [
        (case, frame, shapes[f"{head.name} {view}"])
        for head in heads
        for case in (head, _stripped(head, work))
        for view, frame in enumerate(_FRAMES)
    ]
    return with_group_detector(group, scans, effort, rng, part_of(progress, 0.6, 1))


def measured_brains(sources: Sources) -> list[Case]:
    return list({case.subject: case for case in sources.measured("thalamus")[0][1]}.values())


def dice_of(fit: GroupFit, labels: Array) -> Array:
    """For each structure, the mean Dice of its two sides with the labels of a measured brain."""
    found, dice = fit.labelmap().array, []
    for name, (values, _) in STRUCTURES.items():
        for value, label in zip(values, _LABELS[name][1], strict=True):
            ours, theirs = found == value, labels == int(label)
            dice.append(2 * np.count_nonzero(ours & theirs) / (np.count_nonzero(ours) + np.count_nonzero(theirs)))
    return np.reshape(dice, (-1, 2)).mean(axis=1)


def with_card(group: GroupPrior, dice: Array) -> GroupPrior:
    """`dice` has a row of `dice_of` for each measured brain."""
    accuracy = {"Dice, all parts": dice.mean()}
    accuracy |= {f"Dice, {name}": mean for name, mean in zip(STRUCTURES, dice.mean(axis=0), strict=True)}
    validation = f"{len(dice)} other subjects, with no clicks. {MEASURED['thalamus'][0][2]}"
    card = replace(
        group.card, validation=validation, accuracy={key: round(float(mean), 4) for key, mean in accuracy.items()}
    )
    return replace(group, joint=replace(group.joint, card=card))


def _template(prior: Prior, rng: np.random.Generator) -> Template:
    """The joint model is coarse, so a coarse mesh is registered. It is in the frame of a left structure."""
    assert prior.protocol.side == SIDES[0]
    mesh = remesh(prior.atlas.mean_mesh, _N_REGISTERED, rng)
    return Template(mesh, extreme_points(mesh))


def _register(case: Case, templates: Mapping[str, Template]) -> _Shapes:
    """The templates' vertices by structure and side, the right ones mirrored. One that cannot be matched is absent."""
    labels, shapes = read_volume(case.file("segmentation")), _Shapes()
    boxes = find_objects(labels.array.astype(np.uint8))
    for name, template in templates.items():
        for side, frame, value in zip(SIDES, _FRAMES, map(int, _LABELS[name][bool(case.image)] or ()), strict=True):
            crop = labels.cropped(boxes[value - 1])
            try:
                surface = surface_of_mask(crop.with_array(crop.array == value), frame)[0]
                # The upright template is stretched to the surface, as sliding extreme points would only turn it.
                shapes[name, side] = template.register(surface, template.landmarks).points
            except FAILURES:
                continue
    return shapes


def _carried(prior: Prior, template: Template, vertices: Array) -> Array:
    """The prior's mean shape, with its landmarks, moved as the template's vertices near each point were."""
    gaps, nearest = KDTree(template.mesh.points).query(prior.atlas.mean, 4)
    weights = 1 / (gaps + 0.1 * template.mesh.edge_mm) ** 2
    moves = np.einsum("nk,nkd->nd", weights, (vertices - template.mesh.points)[nearest])
    return prior.atlas.mean + moves / weights.sum(axis=1, keepdims=True)


def _stripped(head: Case, work: Path) -> Case:
    scan, brain = read_volume(head.file("image")), binary_fill_holes(read_volume(head.file("segmentation")).array > 0)
    write_volume(scan.with_array(scan.array * brain), path := work / f"{head.name}.nrrd")
    return replace(head, image=path)
