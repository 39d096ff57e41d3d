"""Labelled patches for the part detector. A patch is small and lies in the scan, so it cannot show the crop."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..boundary.training.augment import degrade, rising_curve
from ..detection.detector import REACH, normalised, patch_steps
from ..detection.lattice import shrink
from ..geometry.arrays import Array, apply_affine, radius
from ..geometry.blocks import block_factors, block_means
from ..geometry.rasterise import rasterise
from ..geometry.sampling import Grid
from ..geometry.volume import Volume
from ..io.volumes import read_volume
from ..steps import finish
from .correspondence.corresponded import Corresponded

# Patches are kept as bytes, of which this many make one unit of the detector's input.
LEVELS = 32
PATCHES_PER_VIEW = 300
# A patch shows a part if its centre is within this many steps of the surface.
_NEAR_STEPS = 1.5
_TILT_RADIANS = 0.14


def read_scan(case: Corresponded, step_mm: float, window: tuple[float, float] | None) -> Volume:
    """The case's whole image at half the detector's step."""
    return finish(shrink(read_volume(case.specimen.case.file("image")), step_mm / 2, window))


def labelled_patches(
    case: Corresponded,
    scan: Volume,
    parts: Array,
    step_mm: float,
    window: tuple[float, float] | None,
    n_views: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """`(n, p)` patches as signed bytes from `n_views` disturbed copies of one scan, and the part that each shows."""
    frame, organ = case.specimen.frame, case.specimen.frame.mesh_to_ras(case.mesh)
    low, high = window or np.quantile(scan.array[scan.box_around(organ.points, 3 * step_mm)], [0, 0.9995]).tolist()
    scan = replace(scan, array=np.rint((scan.array - low) * (255 / max(high - low, 1e-30))).clip(0, 255).astype("u1"))
    mask = rasterise(organ, scan).array > 0
    tree, patches, labels = KDTree(case.mesh.points), [], []
    for view in range(n_views):
        box = _box(scan, organ.points, view % 4 == 3, rng)
        part = scan.cropped(box)
        if window and rng.random() < 0.4:
            part = _reshaded(part, mask[box], rng)
        part = degrade(replace(part, array=rising_curve(part.array, 0.3, rng)), organ.points, 1.0, rng)
        part = block_means(part, block_factors(part, step_mm))
        part = replace(part, array=part.array.clip(0, 1) ** np.float32(np.exp(0.3 * rng.standard_normal())))
        grid = Grid.of_volume(part, frame)
        centres = _centres(grid, case.mesh.points, step_mm, rng)
        gaps, nearest = tree.query(centres, distance_upper_bound=_NEAR_STEPS * step_mm)
        values, is_decoy = _patches(grid, centres, step_mm, rng)
        patches.append(np.rint(normalised(values, window and (0, 1)) * LEVELS).clip(-127, 127).astype(np.int8))
        labels.append(np.where(np.isfinite(gaps) & ~is_decoy, parts.take(nearest, mode="clip"), parts.max() + 1))
    return np.concatenate(patches), np.concatenate(labels)


def _box(scan: Volume, organ: Array, anywhere: bool, rng: np.random.Generator) -> tuple[slice, ...]:
    """The voxels around the organ, or as many from `anywhere`: whole scans also teach what the rest is like."""
    box = scan.box_around(organ, radius(organ))
    sizes = np.array([part.stop - part.start for part in box])
    starts = rng.integers(np.array(scan.array.shape) - sizes + 1)
    return tuple(map(slice, starts, starts + sizes)) if anywhere else box


def _reshaded(scan: Volume, organ: Array, rng: np.random.Generator) -> Volume:
    """Bytes with the organ darker or brighter than the tissue around it, as fat or a contrast agent makes it."""
    shades = (np.arange(256) * rng.uniform(0.35, 1.25)).clip(0, 255).astype(np.uint8)
    return replace(scan, array=np.where(organ, shades[scan.array], scan.array))


def _centres(grid: Grid, surface: Array, step_mm: float, rng: np.random.Generator) -> Array:
    """Mostly near the surface, else anywhere; and, where the scan leaves the choice, clear of its borders."""
    count, dimension = 3 * PATCHES_PER_VIEW, surface.shape[1]
    near = surface[rng.integers(len(surface), size=count)] + step_mm * rng.standard_normal((count, dimension))
    anywhere = apply_affine(np.linalg.inv(grid.model_to_index), rng.random((count, dimension)) * grid.array.shape - 0.5)
    centres = np.where(rng.random((count, 1)) < 0.55, near, anywhere)
    arms = np.vstack([np.eye(dimension), -np.eye(dimension)]) * step_mm * REACH[dimension] / 2
    overhang = sum(~grid.contains(centres + arm) for arm in arms)
    return centres[np.argsort(overhang, kind="stable")[:PATCHES_PER_VIEW]]


def _patches(grid: Grid, centres: Array, step_mm: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Patches in slightly different poses, and which of them are decoys.

    Decoys stand in for the rest of the body, which a crop lacks: the same tissue turned over, reversed or as noise.
    """
    count, dimension = len(centres), centres.shape[1]
    kind, draws = rng.random(count), rng.standard_normal((3, count, dimension, dimension))
    skew = _TILT_RADIANS * (draws[0] - draws[0].transpose(0, 2, 1)) / (4 - dimension)
    axes = np.eye(dimension) + skew + skew @ skew / 2 + 0.04 * draws[1]
    turned = kind < 0.24
    frames, triangles = np.linalg.qr(draws[2, turned])
    axes[turned] = frames * np.sign(triangles.diagonal(axis1=1, axis2=2))[:, None]
    upright = axes.trace(axis1=1, axis2=2) > dimension - 0.7
    axes[turned & upright] *= -1
    sizes = step_mm * np.exp(np.where(turned, 0.25, 0.1) * rng.standard_normal(count))
    values = grid.patches(centres, axes * sizes[:, None, None], patch_steps(dimension))
    values[kind > 0.94] = 1 - values[kind > 0.94]
    noise = kind > 0.985
    grain = rng.standard_normal(values[noise].shape) * rng.choice([0, 0.02, 0.1], (noise.sum(), 1))
    values[noise] = rng.random((noise.sum(), 1)) ** 2 + grain
    return values, turned | (kind > 0.94)
