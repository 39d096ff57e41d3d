"""Priors of synthetic tubes, shapes only: their refinement beside its start, on synthetic CTs and on a real one."""

from dataclasses import replace
from functools import cache

import numpy as np

import ShapePriorLib as sp
from ShapePriorLib.errors import require
from ShapePriorLib.geometry.arrays import Array, apply_affine
from ShapePriorLib.geometry.contour import contour
from ShapePriorLib.geometry.mesh import Mesh
from ShapePriorLib.geometry.nearest import distances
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
    require(measurer.aorta, "It needs --aorta.")
    yield "CT", "Cases", "Shape prior alone", "Refined"
    for name, family in FAMILIES.items():
        # A case depends on its family's size and its number, so these are other tubes of the same kinds.
        others = replace(family, n_cases=N_SCANS)
        table = write_synthetic(others, measurer.work / "tubes" / f"{name}-scans", n_images=N_SCANS)
        errors = []
        for case in read_cohort(table)[: measurer.trial]:
            fits = _both(sp.read_volume(case.image), sp.read_landmarks(case.clicks), _prior(measurer, name))
            errors.append([_distance_mm(fit.mesh, read_mesh(case.segmentation)) for fit in fits])
        yield name.replace("-", " ").capitalize(), len(errors), *(f"{mean:.2f}" for mean in np.mean(errors, axis=0))
    scan, label = (sp.read_volume(measurer.aorta / f"{name}.nii.gz") for name in ("ct_cropped", "aorta"))
    gaps = (_gaps_mm(fit, label) for fit in _both(scan, LANDMARKS, _prior(measurer, "synthetic-aortic-root")))
    yield "Real aortic root", 1, *(f"{one.mean():.2f}, at most {one.max():.1f}" for one in gaps)


@cache
def _prior(measurer: Measurer, name: str) -> sp.Prior:
    table = write_synthetic(FAMILIES[name], measurer.work / "tubes" / name, N_SHAPES, 0)
    return sp.train(table, read_protocol(table.parent / "protocol.json"), validation="none").prior


def _both(scan: sp.Volume, landmarks: dict, prior: sp.Prior) -> list[sp.Fit]:
    return [sp.segment(scan, landmarks, prior, refine=refine) for refine in (False, True)]


def _distance_mm(mesh: Mesh, truth: Mesh) -> float:
    return (distances(truth, mesh.points).mean() + distances(mesh, truth.points).mean()) / 2


def _gaps_mm(fit: sp.Fit, label: sp.Volume) -> Array:
    """From the label's wall, for each vertex that has one beside it."""
    wall = contour(label.array, 0.5)
    mesh, wall = fit.mesh, wall.moved_to(apply_affine(label.ijk_to_ras, wall.points))
    rims = (mesh.points[mesh.topology.rim[mesh.topology.rim_loops == loop, 0]] for loop in range(2))
    lower = min(rims, key=lambda points: points[:, 2].mean())
    centre = lower.mean(axis=0)
    normal = np.linalg.svd(lower - centre)[2][2]
    return distances(wall, mesh.points[np.abs((mesh.points - centre) @ normal) > FLOOR_MM])
