"""Priors of synthetic tubes, shapes only: their refinement beside its start, on synthetic CTs and on a real one."""

from dataclasses import replace

import numpy as np
from timing import row

import ShapePriorLib as sp
from ShapePriorLib.geometry.arrays import apply_affine, length
from ShapePriorLib.geometry.contour import contour
from ShapePriorLib.geometry.nearest import distances, signed_distances
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.meshes import read_mesh
from ShapePriorLib.io.protocols import read_protocol
from ShapePriorLib.papers.datasets.families import AORTIC_ROOT, FAMILIES
from ShapePriorLib.papers.datasets.synthetic import write_synthetic
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond
from ShapePriorLib.training.learn import Settings, learn_prior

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


def ends(mesh):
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


def errors(mesh, truth):
    """The surface distance, how far the rims lie from the true ones along the tube, and the error of their radii."""
    rims = [((one[0] - true[0]) @ true[1], one[2] - true[2]) for one, true in zip(ends(mesh), ends(truth), strict=True)]
    return (distances(truth, mesh.points).mean() + distances(mesh, truth.points).mean()) / 2, *np.abs(rims).mean(axis=0)


def both(scan, landmarks, prior):
    return [sp.segment(scan, landmarks, prior, refine=refine) for refine in (True, False)]


def synthetic(name, cases, prior):
    table, alarms = [], 0
    for case in cases:
        fits, truth = (
            both(sp.read_volume(case.image), sp.read_landmarks(case.clicks), prior),
            read_mesh(case.segmentation),
        )
        table.append([errors(fit.mesh, truth) for fit in fits])
        alarms += bool(fits[0].outliers or fits[0].verdict.regions or not fits[0].verdict.supported)
    for measure, (refined, start) in zip(("surface", "rims' place", "rims' radius"), np.transpose(table), strict=True):
        better = f"{refined.mean():.2f} mm, better in {np.sum(refined < start)} of {len(cases)}"
        yield row(f"{name}: error of the {measure}", better, f"start: {start.mean():.2f} mm")
    yield row(f"{name}: fits with any warning", f"{alarms} of {len(cases)}")


def against_label(fit, label):
    wall = contour(label.array, 0.5)
    wall = wall.moved_to(apply_affine(label.ijk_to_ras, wall.points)).outward()
    (low, down, _), (high, up, _) = ends(fit.mesh)
    gaps = signed_distances(wall, fit.mesh.points[(low - fit.mesh.points) @ down > FLOOR_MM])[0]
    voxels = apply_affine(label.ijk_to_ras, np.moveaxis(np.indices(label.array.shape), 0, -1))
    # The descending aorta passes between the same planes.
    between = ((voxels - low) @ down < 0) & ((voxels - high) @ up < 0) & (length(voxels - (low + high) / 2) < 35)
    found, true = (between & (mask.array != 0) for mask in (fit.mask(), label))
    dice = 2 * np.sum(found & true) / (found.sum() + true.sum())
    mean, worst = np.abs(gaps).mean(), np.abs(gaps).max()
    return f"Dice {dice:.3f}, wall {mean:.2f} mm (signed {gaps.mean():+.2f}, worst {worst:.1f})"


def real(folder, prior):
    scan, label = (sp.read_volume(folder / f"{name}.nii.gz") for name in ("ct_cropped", "aorta"))
    fit, start = both(scan, LANDMARKS, prior)
    yield row("Real root, against the label", against_label(fit, label), f"start: {against_label(start, label)}")
    moves = [(one[0] - other[0]) @ other[1] for one, other in zip(ends(fit.mesh), ends(start.mesh), strict=True)]
    yield row("Real root: the rims' moves out of the tube", ", ".join(f"{move:+.1f} mm" for move in moves))
    yield row("Real root: verdict", str(fit.verdict), f"doubted landmarks: {', '.join(fit.outliers) or 'none'}")


def run(options, folder):
    for name, family in FAMILIES.items():
        shapes = read_cohort(write_synthetic(family, folder / name, N_SHAPES))
        cohort = open_cohort(shapes, read_protocol(folder / name / "protocol.json"))
        prior = learn_prior(correspond(cohort.specimens, np.random.default_rng(0)), cohort.protocol, Settings())
        # A case depends on its family's size and its number, so these are other tubes of the same kinds.
        others = replace(family, n_cases=N_SCANS)
        yield from synthetic(
            name, read_cohort(write_synthetic(others, folder / "scans" / name, n_images=N_SCANS)), prior
        )
        if family is AORTIC_ROOT and options.aorta:
            yield from real(options.aorta, prior)
