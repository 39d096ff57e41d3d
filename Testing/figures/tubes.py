"""Priors of synthetic tubes, shapes only: their refinement beside its start, on synthetic CTs and on a real one."""

from dataclasses import replace
from functools import cache

import numpy as np

import ShapePriorLib as sp
from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import Array, apply_affine, length
from ShapePriorLib.geometry.contour import contour
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.nearest import distances, signed_distances
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.protocols import read_protocol
from ShapePriorLib.papers.datasets.families import FAMILIES
from ShapePriorLib.papers.datasets.synthetic import write_synthetic

from .cells import Table
from .measuring import Measurer

N_SHAPES, N_SCANS = 60, 12
# Model-labelled, in RAS, on slices parallel to the annulus of the real CT.
LANDMARKS = {
    "right_hinge": (-20.5, 195.0, 662.1),
    "left_hinge": (-21.6, 175.0, 668.7),
    "noncoronary_hinge": (-2.3, 181.7, 653.4),
    "right_commissure": (-21.0, 188.9, 682.3),
    "left_commissure": (-2.7, 175.0, 674.9),
    "noncoronary_commissure": (-1.0, 198.4, 666.2),
    "right_ostium": (-13.2, 204.9, 673.3),
    "left_ostium": (-17.0, 173.3, 681.1),
    "right_tip": (-13.1, 188.2, 668.8),
    "left_tip": (-13.1, 183.5, 670.3),
    "noncoronary_tip": (-8.9, 185.0, 667.1),
    "annulus_centre": (-14.0, 184.1, 660.8),
    "junction_centre": (-7.4, 187.8, 680.8),
}
# The aorta's label ends at the leaflets, so it has a wall only from this far above the lower rim.
FLOOR_MM = 6


def tubes(measurer: Measurer) -> Table:
    yield "Synthetic CTs", "Training shapes", "Cases", "Distance, shape prior alone (mm)", "Refined (mm)"
    for name, family in FAMILIES.items():
        # A case depends on its family's size and its number, so these are other tubes of the same kinds.
        others = replace(family, n_cases=N_SCANS)
        table = write_synthetic(others, measurer.work / "tubes" / f"{name}-scans", n_images=N_SCANS)
        errors = []
        for case in read_cohort(table)[: measurer.trial]:
            fits = _both(sp.read_volume(case.image), sp.read_landmarks(case.clicks), _prior(measurer, name))
            errors.append([_distance_mm(fit.mesh, read_mesh(case.segmentation)) for fit in fits])
        label = name.removeprefix("synthetic-").replace("-", " ").capitalize()
        yield label, N_SHAPES, len(errors), *(f"{mean:.2f}" for mean in np.mean(errors, axis=0))


def real_root(measurer: Measurer) -> Table:
    require(measurer.aorta, "It needs --aorta.")
    scan, label = (sp.read_volume(measurer.aorta / f"{name}.nii.gz") for name in ("ct_cropped", "aorta"))
    yield "One real root", "Dice between the rims", "Mean distance to the wall (mm)", "Largest (mm)"
    fits = _both(scan, LANDMARKS, _prior(measurer, "synthetic-aortic-root"))
    for stage, fit in zip(("Shape prior alone", "Refined"), fits, strict=True):
        yield stage, *_against_label(fit, label)


@cache
def _prior(measurer: Measurer, name: str) -> sp.Prior:
    table = write_synthetic(FAMILIES[name], measurer.work / "tubes" / name, N_SHAPES, 0)
    return sp.train(table, read_protocol(table.parent / "protocol.json"), validation="none").prior


def _both(scan: sp.Volume, landmarks: dict, prior: sp.Prior) -> list[sp.Fit]:
    return [sp.segment(scan, landmarks, prior, refine=refine) for refine in (False, True)]


def _distance_mm(mesh: Mesh, truth: Mesh) -> float:
    return (distances(truth, mesh.points).mean() + distances(mesh, truth.points).mean()) / 2


def _ends(mesh: Mesh) -> list[tuple[Array, Array, float]]:
    """For the lower rim and the upper: its centre, its normal out of the tube, and its mean radius."""
    rim, loops, found = mesh.topology.rim, mesh.topology.rim_loops, []
    for loop in range(2):
        points = mesh.points[rim[loops == loop, 0]]
        centre = points.mean(axis=0)
        normal = np.linalg.svd(points - centre)[2][2]
        found.append(
            (centre, normal * np.sign(normal @ (centre - mesh.points.mean(axis=0))), length(points - centre).mean())
        )
    return sorted(found, key=lambda end: end[0][2])


def _against_label(fit: sp.Fit, label: sp.Volume) -> tuple[str, str, str]:
    wall = contour(label.array, 0.5)
    wall = wall.moved_to(apply_affine(label.ijk_to_ras, wall.points)).outward()
    (low, down, _), (high, up, _) = _ends(fit.mesh)
    gaps = signed_distances(wall, fit.mesh.points[(low - fit.mesh.points) @ down > FLOOR_MM])[0]
    voxels = apply_affine(label.ijk_to_ras, np.moveaxis(np.indices(label.array.shape), 0, -1))
    # The descending aorta passes between the same planes.
    between = ((voxels - low) @ down < 0) & ((voxels - high) @ up < 0) & (length(voxels - (low + high) / 2) < 35)
    found, true = (between & (mask.array != 0) for mask in (fit.mask(), label))
    dice = 2 * np.sum(found & true) / (found.sum() + true.sum())
    return f"{dice:.3f}", f"{np.abs(gaps).mean():.2f}", f"{np.abs(gaps).max():.1f}"
