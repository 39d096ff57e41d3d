"""Learning the shape model that the parts share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...errors import ShapePriorError, require
from ...geometry.arrays import Array
from ...geometry.mesh import Mesh
from ...geometry.procrustes import generalised_procrustes
from ...geometry.remesh import remesh
from ...parts.prior import GroupPrior, Part, Piece
from ...prior import Landmark, ModelCard, Prior, Protocol
from ...shape.atlas import Atlas
from ...shape.clicks import ClickModel
from ...shape.forest_growing import ForestSettings, grow_forest
from ...shape.gaussian import GaussianModel
from ...shape.residuals import with_residuals
from ..cohort.folds import subject_folds, subject_numbers
from ..correspondence.template import coarse_to_fine

# The joint mesh has about this many vertices, and each piece a number within these bounds.
_N_VERTICES, _ANCHORS = 700, (40, 160)
_FEWEST_WHOLE = 3
# A tree's features are all the distances between landmarks, of which a group has very many.
_FOREST = ForestSettings(n_trees=30, n_thresholds=3)
_SPARSITY = 2.0


@dataclass(frozen=True, eq=False)
class Draft:
    """A piece before the joint model is learned. `shapes` are `(n + m, d)` on its prior's mesh, by case.

    They lie where they did in each case, so those of a piece that `is_mirrored` are the prior's mirror image.
    """

    name: str
    part: str
    prior: Prior
    shapes: Mapping[str, Array]
    is_mirrored: bool = False
    is_cavity: bool = False
    source: str | None = None


def learn_group(
    drafts: Sequence[Draft],
    parts: Sequence[Part],
    protocol: Protocol,
    subjects: Mapping[str, str],
    rng: np.random.Generator,
) -> tuple[GroupPrior, dict[str, Array]]:
    """The prior, without a detector, and each case's joint shape where it lay. `subjects` names each case's."""
    count = int(np.clip(_N_VERTICES / len(drafts), *_ANCHORS))
    coarse = [_coarse(draft.prior.atlas.mean_mesh, count, rng) for draft in drafts]
    # The pieces take turns, so that any number of leading vertices cover the whole group.
    order = np.argsort(np.concatenate([np.arange(len(mesh.points)) for mesh in coarse]), kind="stable")
    rows = np.split(np.argsort(order).astype(np.int32), np.cumsum([len(mesh.points) for mesh in coarse]))
    pieces = [
        Piece(
            draft.name,
            draft.part,
            draft.prior,
            rows[number],
            mesh.points.astype(np.float32),
            draft.is_mirrored,
            draft.is_cavity,
            draft.source,
        )
        for number, (draft, mesh) in enumerate(zip(drafts, coarse, strict=True))
    ]
    cells = [
        one.rows[(mesh.flipped() if one.is_mirrored else mesh).cells] for one, mesh in zip(pieces, coarse, strict=True)
    ]
    cases = [case for case in subjects if any(case in draft.shapes for draft in drafts)]
    shapes = _completed(np.array([_joint_shape(case, drafts, pieces, order) for case in cases]))
    atlas = _atlas(shapes, np.vstack(cells), pieces, [subjects[case] for case in cases], rng)
    landmarks = tuple(
        Landmark(piece.landmark_names[landmark.name], landmark.instruction)
        for piece in pieces
        for landmark in piece.prior.protocol.landmarks
    )
    card = ModelCard(len(cases), len({subjects[case] for case in cases}), 0)
    joint = Prior(replace(protocol, landmarks=landmarks, side=None, paired=False), card, atlas)
    return GroupPrior(joint, tuple(parts), tuple(pieces)), dict(zip(cases, shapes, strict=True))


def _coarse(mesh: Mesh, count: int, rng: np.random.Generator) -> Mesh:
    """A thin shape needs more vertices than were asked for."""
    while count < len(mesh.points):
        with suppress(ShapePriorError):
            return coarse_to_fine(remesh(mesh, count, rng))
        count += count // 4
    return mesh


def _joint_shape(case: str, drafts: Sequence[Draft], pieces: Sequence[Piece], order: Array) -> Array:
    """With NaN for the pieces that the case lacks."""
    vertices, landmarks = [], []
    for draft, piece in zip(drafts, pieces, strict=True):
        atlas = draft.prior.atlas
        shape = draft.shapes.get(case, np.full(atlas.mean.shape, np.nan))
        vertices.append(piece.places.of(shape))
        landmarks.append(shape[atlas.n_vertices :])
    return np.vstack([np.vstack(vertices)[order], *landmarks])


def _completed(shapes: Array) -> Array:
    """Each missing piece where the whole cases say that it would have been."""
    known = np.isfinite(shapes[..., 0])
    whole = shapes[known.all(axis=1)]
    require(
        len(whole) >= _FEWEST_WHOLE,
        f"At least {_FEWEST_WHOLE} cases must have every part, and {len(whole)} do. Add cases, or leave a part out.",
    )
    model = GaussianModel.from_shapes(_aligned(whole))
    for shape, rows in zip(shapes, known, strict=True):
        if not rows.all():
            order = np.argsort(~rows, kind="stable")
            precisions = np.full(rows.sum(), 20 / rows.sum() / np.mean(model.spread_mm**2 + 1e-6))
            guess = GaussianModel(model.mean[order], model.modes[:, order]).regularise(shape[rows], precisions)
            shape[~rows] = guess[rows.sum() :]
    return shapes


def _aligned(shapes: Array) -> Array:
    return np.array([pose(shape) for pose, shape in zip(generalised_procrustes(shapes), shapes, strict=True)])


def _atlas(shapes: Array, cells: Array, pieces: list[Piece], subjects: list[str], rng: np.random.Generator) -> Atlas:
    aligned, clicks = _aligned(shapes).astype(np.float32), _click_model(pieces)
    forest = grow_forest(aligned, len(clicks.noise), _FOREST, rng)
    unmeasured = np.ones(aligned.shape[1] - len(clicks.noise))
    atlas = Atlas(
        aligned, cells.astype(np.int32), clicks, forest, _SPARSITY, unmeasured, subjects=subject_numbers(subjects)
    )
    return with_residuals(atlas, subject_folds(subjects, 8))


def _click_model(pieces: list[Piece]) -> ClickModel:
    """The pieces' own, end to end. The joint model is coarse, so a click errs as it does about a fitted mesh."""
    models, scatters = [piece.prior.atlas.click_model for piece in pieces], []
    for piece, model in zip(pieces, models, strict=True):
        signs = np.r_[-1 if piece.is_mirrored else 1, np.ones(piece.prior.dimension - 1)]
        scatters.append(model.scatter * np.outer(signs, signs))
    return ClickModel(
        np.vstack(scatters),
        np.vstack(scatters),
        np.concatenate([model.height_mm for model in models]),
        np.concatenate([model.height_spread_mm for model in models]),
        min(model.rotation_spread for model in models),
        min(model.scale_spread for model in models),
    )
