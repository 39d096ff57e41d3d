"""Learning the shape half of a prior from corresponded cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..geometry.arrays import Array, dot, radius
from ..geometry.mesh import Mesh
from ..geometry.nearest import signed_distances
from ..geometry.procrustes import Similarity, generalised_procrustes, rotation_generators
from ..shape.atlas import Atlas
from ..shape.clicks import ClickModel, Clicks
from ..shape.forest_growing import ForestSettings, grow_forest
from ..shape.gaussian import GaussianModel
from ..shape.residuals import with_residuals
from ..shape.ssc import compose_landmarks
from .cohort.folds import subject_folds, subject_numbers
from .correspondence.corresponded import Corresponded
from .growing.copies import FULL_DICTIONARY, are_extreme, warped_copies

_SPARSITIES = (1.0, 2.0, 3.5, 6.0)
_MOST_TRIALS = 20
# However alike a cohort's patients lay, the next one may be tilted or of another build.
LEAST_ROTATION_SPREAD, LEAST_SCALE_SPREAD = np.radians(8), 0.1
# A smaller cohort is widened with copies. It gets these spreads of rotation and scale, and this residual in radii.
_USUAL_CASES, _USUAL_SUBJECTS = 5, 3
_FIRST_SPREADS, _FIRST_RESIDUAL = (np.radians(12), 0.2), 0.05
# On a flat side an extreme point slides further than a few cases show, and would be taken for a stray click.
_FIRST_SLIDE = 1.7


def learn_atlas(cases: list[Corresponded], rng: np.random.Generator) -> Atlas:
    """Align the shapes, measure the clicks, grow the forest and choose SSC's sparsity on held-out subjects."""
    poses = generalised_procrustes(np.array([case.mesh.points for case in cases]))
    shapes = np.array([pose(case.shape) for pose, case in zip(poses, cases, strict=True)], np.float32)
    click_model, subjects = _click_model(cases, poses), [case.specimen.case.subject for case in cases]
    if len(cases) >= _USUAL_CASES and len(set(subjects)) >= _USUAL_SUBJECTS:
        atlas = _measured_atlas(shapes, cases[0].mesh, click_model, subjects, _SPARSITIES, rng)
        return replace(atlas, subjects=subject_numbers(subjects))
    rotation_spread, scale_spread = np.maximum([click_model.rotation_spread, click_model.scale_spread], _FIRST_SPREADS)
    click_model = replace(click_model, rotation_spread=float(rotation_spread), scale_spread=float(scale_spread))
    slide = all(are_extreme(case.specimen.landmarks, case.specimen.surface) for case in cases)
    if slide:
        click_model = replace(click_model, noise=_FIRST_SLIDE**2 * click_model.noise)
    extremes = np.arange(len(click_model.noise)) if slide else None
    atlas = widened_atlas(shapes, cases[0].mesh, click_model, extremes, rng)
    return replace(atlas, subjects=np.resize(subject_numbers(subjects), len(atlas.shapes)))


def widened_atlas(
    shapes: Array, template: Mesh, click_model: ClickModel, extremes: Array | None, rng: np.random.Generator
) -> Atlas:
    """The atlas of aligned shapes that may be few, followed by as many warped copies of them as fill its dictionary."""
    count = len(shapes)
    copies = warped_copies(shapes, template, max(FULL_DICTIONARY - count, 0), count, extremes, rng)
    # A copy is held out with its source, if there is another.
    sources = [str(index % count if count > 1 else index) for index in range(count + len(copies))]
    atlas = _measured_atlas(np.concatenate([shapes, copies]), template, click_model, sources, _SPARSITIES[:1], rng)
    # Copies are more alike than people are.
    least_mm = np.float32(_FIRST_RESIDUAL * atlas.size_mm / count**0.25)
    band_scale = max(atlas.start_band_scale, 1.0)
    return replace(atlas, residual_mm=np.maximum(atlas.residual_mm, least_mm), start_band_scale=band_scale)


def _measured_atlas(
    shapes: Array,
    template: Mesh,
    click_model: ClickModel,
    subjects: Sequence[str],
    sparsities: Sequence[float],
    rng: np.random.Generator,
) -> Atlas:
    forest = grow_forest(shapes, len(click_model.noise), ForestSettings(), rng)
    unmeasured = np.ones(len(template.points))
    atlas = Atlas(shapes, template.cells.astype(np.int32), click_model, forest, sparsities[0], unmeasured)

    folds = subject_folds(subjects, 4)
    errors, misses = np.zeros(len(sparsities)), []
    for fold in np.unique(folds):
        others = _part_of(atlas, folds != fold, rng)
        for shape in shapes[folds == fold][:_MOST_TRIALS]:
            errors += _sparsity_errors(others, shape, sparsities, rng) if len(sparsities) > 1 else 0
            misses.append(_landmark_misses(others.model, shape, atlas.n_vertices))
    scatter = click_model.noise + _covariances(np.array(misses))
    atlas = replace(atlas, click_model=replace(click_model, scatter=scatter), sparsity=sparsities[int(errors.argmin())])
    return with_residuals(atlas, subject_folds(subjects, 8))


def _part_of(atlas: Atlas, kept: Array, rng: np.random.Generator) -> Atlas:
    stump = grow_forest(atlas.shapes[kept], atlas.n_landmarks, ForestSettings(n_trees=1, depth=0), rng)
    return replace(atlas, shapes=atlas.shapes[kept], forest=stump)


def _sparsity_errors(atlas: Atlas, shape: Array, sparsities: Sequence[float], rng: np.random.Generator) -> Array:
    clicks = Clicks(np.arange(atlas.n_landmarks), atlas.click_model.jitter(shape[atlas.n_vertices :], rng))
    truth = atlas.mesh_of(shape)
    errors = []
    for sparsity in sparsities:
        found = compose_landmarks(atlas, clicks, sparsity=sparsity).shape[: atlas.n_vertices]
        errors.append(np.abs(dot(found - truth.points, truth.normals)).mean())
    return np.array(errors)


def _landmark_misses(model: GaussianModel, shape: Array, n_vertices: int) -> Array:
    precision = 60 / n_vertices / (0.04 * radius(model.mean)) ** 2
    return (model.regularise(shape[:n_vertices], np.full(n_vertices, precision)) - shape)[n_vertices:]


def _covariances(errors: Array) -> Array:
    """`(m, d, d)` from `(k, m, d)` errors, drawn toward a sphere: more so for few cases, and a little always."""
    raw = np.einsum("kmi,kmj->mij", errors, errors) / len(errors)
    spheres = np.trace(raw, axis1=1, axis2=2)[:, None, None] * np.eye(errors.shape[-1]) / errors.shape[-1]
    share = 0.08 + 4 / (len(errors) + 4)
    return (1 - share) * raw + share * spheres + 1e-6 * np.eye(errors.shape[-1])


def _click_model(cases: list[Corresponded], poses: list[Similarity]) -> ClickModel:
    """Measured where the cohort has clicks; else errors are taken to grow with the organ's size and the spacing."""
    dimension = cases[0].mesh.dimension
    size_mm = np.median([radius(case.mesh.points) for case in cases])
    # Variances add, so the coarser scans of a mixed cohort count for more.
    spacing_mm = np.sqrt(np.mean([case.specimen.spacing_mm**2 for case in cases]))
    clicked = [
        (case, pose, case.specimen.clicks)
        for case, pose in zip(cases, poses, strict=True)
        if case.specimen.clicks is not None and np.isfinite(case.specimen.clicks).all()
    ]
    if len(clicked) >= 5:
        errors = np.array([pose(clicks) - pose(case.specimen.landmarks) for case, pose, clicks in clicked])
        noise = _covariances(errors) + (spacing_mm / 4) ** 2 * np.eye(dimension)
        above = np.array([signed_distances(case.mesh, clicks)[0] for case, _, clicks in clicked])
        spread = np.hypot(above.std(axis=0), spacing_mm / 4)
    else:
        along_mm = max(0.07 * size_mm, 1.4 * spacing_mm)
        found = [signed_distances(case.mesh, case.specimen.landmarks) for case in cases]
        above = np.array([above for above, _ in found])
        normals = np.array([normals @ pose.rotation.T for (_, normals), pose in zip(found, poses, strict=True)])
        # A landmark on the surface is easier to place across it than along it.
        snapped = (np.sqrt((above**2).mean(axis=0)) < along_mm)[:, None, None]
        noise = along_mm**2 * (np.eye(dimension) - 0.8 * snapped * _covariances(normals))
        spread = np.hypot(above.std(axis=0), along_mm / np.where(snapped.ravel(), 3, 1))
    sines = np.array([np.tensordot(rotation_generators(dimension), pose.rotation) / 2 for pose in poses])
    rotation_spread = max(1.3 * float(np.sqrt(np.mean(sines**2))), LEAST_ROTATION_SPREAD)
    rotation_spread = rotation_spread if all(case.specimen.has_pose for case in cases) else np.pi
    scale_spread = max(float(np.std(np.log([pose.scale for pose in poses]))), LEAST_SCALE_SPREAD)
    return ClickModel(noise, noise, above.mean(axis=0), spread, float(rotation_spread), scale_spread)
