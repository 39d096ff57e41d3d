"""The cases' shapes in correspondence and in one frame, and their principal components."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import require
from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.procrustes import generalised_procrustes
from ...io.cohort import Case
from ...io.paths import MESH_SUFFIXES, listed, suffix_of
from ...prior import Protocol
from ...progress import Progress, silent
from ...training.learn import Settings
from ...training.preparation import prepare
from ...training.review import LEFT_OUT, CaseReview
from ...training.workspace import Workspace

_ONLY_FOR_TRAINING = re.compile("usable image|the prior|extreme points")
_LEAST_SPREAD_MM = 1e-4


@dataclass(frozen=True, eq=False)
class Shapes:
    """The usable `cases`, now with their sides, and for each its review and its mesh in the cohort's working frame."""

    cases: list[Case]
    reviews: list[CaseReview]
    meshes: list[Mesh]
    left_out: dict[str, str]
    remarks: list[str]


def corresponded(
    cases: Sequence[Case], paired: str | None, workspace: Workspace, progress: Progress = silent
) -> Shapes:
    """One template on every case. Neither the groups nor the order of the rows has any say in it."""
    protocol = Protocol("organ", side=paired, paired=paired is not None)
    opened = [_for_shape(case) for case in sorted(cases, key=lambda case: case.name)]
    prepared = prepare(opened, protocol, Settings(), workspace, progress=progress)
    given, reviews = {case.name: case for case in cases}, {row.name: row for row in prepared.review.cases}
    used = [replace(given[one.specimen.case.name], side=one.specimen.case.side) for one in prepared.cases]
    remarks = [remark for remark in prepared.review.remarks if not _ONLY_FOR_TRAINING.search(remark)]
    if mirrored := [case for case in used if reviews[case.name].is_mirrored]:
        remarks.append(f"{len(mirrored)} {mirrored[0].side} cases are mirrored onto the {prepared.protocol.side}.")
    if unusual := [case.name for case in used if reviews[case.name].needs_a_look]:
        remarks.append(f"The meshes of {listed(unusual)} are unusual or folded. They count, so check their masks.")
    owners = {(case.segmentation, case.label): case for case in used}
    if twins := [case.name for case in used if owners[case.segmentation, case.label].subject != case.subject]:
        remarks.append(f"The segmentations of {listed(twins)} are listed for another subject too. Check the table.")
    left_out = {row.name: row.notes[0] for row in prepared.review.with_status(LEFT_OUT)}
    return Shapes(used, [reviews[case.name] for case in used], [one.mesh for one in prepared.cases], left_out, remarks)


def _for_shape(case: Case) -> Case:
    """A scan is read only where it may tell which space a mesh is in."""
    is_mesh = suffix_of(case.file("segmentation")) in MESH_SUFFIXES
    return replace(case, image=case.image if is_mesh else None, clicks=None)


def aligned(meshes: Sequence[Mesh], keep_size: bool) -> Array:
    """`(k, n, d)` vertices without their position and rotation, at their own sizes or all at the mean one."""
    poses = generalised_procrustes(np.array([mesh.points for mesh in meshes]))
    # The common frame is centred, so dividing by the scale leaves the position alone.
    return np.array([pose(m.points) / (pose.scale if keep_size else 1) for pose, m in zip(poses, meshes, strict=True)])


def principal_components(shapes: Array) -> tuple[Array, Array]:
    """The `(k, modes)` scores in standard deviations, and one deviation of each mode as an RMS over the vertices."""
    count, n_points, _ = shapes.shape
    scores, sizes, _ = np.linalg.svd((shapes - shapes.mean(axis=0)).reshape(count, -1), full_matrices=False)
    spreads_mm = sizes / np.sqrt((count - 1) * n_points)
    require(spreads_mm[0] > _LEAST_SPREAD_MM, "All the cases have the same shape. Check that each has its own file.")
    scores = scores * np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(len(sizes))]) * np.sqrt(count - 1)
    return scores[:, spreads_mm > _LEAST_SPREAD_MM], spreads_mm[spreads_mm > _LEAST_SPREAD_MM]
