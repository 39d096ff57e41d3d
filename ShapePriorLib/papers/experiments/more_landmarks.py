"""Further landmarks as the SSC paper chooses them: vertices of the corresponded mesh."""

from dataclasses import replace

import numpy as np

from ...prior import Landmark, Prior
from ...shape.clicks import ClickModel
from ...shape.forest_growing import ForestSettings, grow_forest
from .parts import Part
from .probe import Probe

PAPER_COUNT = 20


def with_more_landmarks(part: Part) -> Part:
    """The fold with `PAPER_COUNT` landmarks: its own, then vertices that fill the gaps between them evenly."""
    atlas = part.prior.atlas
    chosen: list[int] = []
    while atlas.n_landmarks + len(chosen) < PAPER_COUNT:
        taken = np.vstack([atlas.mean_landmarks, atlas.mean[chosen]])
        chosen.append(int(((atlas.mean_mesh.points[:, None] - taken) ** 2).sum(axis=2).min(axis=1).argmax()))
    if not chosen:
        return part
    held_out = []
    for one in part.held_out:
        probe, places = Probe(part, one), part.true_vertices(one)[chosen]
        clicks = np.vstack([probe.points, part.recipe.click(places, one.surface, probe.rng("more landmarks"))])
        held_out.append(replace(one, landmarks=np.vstack([one.landmarks, places]), clicks=clicks))
    return replace(part, prior=_extended(part, chosen), held_out=held_out)


def _extended(part: Part, vertices: list[int]) -> Prior:
    prior, atlas, recipe = part.prior, part.prior.atlas, part.recipe
    old, eye = atlas.click_model, np.eye(atlas.dimension)
    normals = np.array([atlas.mesh_of(shape).normals[vertices] for shape in atlas.shapes])
    across = np.einsum("kvi,kvj->vij", normals, normals) / len(normals)
    noise = recipe.slip_mm**2 * (eye - across) + recipe.tremor_mm**2 * eye
    scatter = noise + eye * np.trace(old.scatter - old.noise, axis1=1, axis2=2).mean() / len(eye)
    click_model = ClickModel(
        np.concatenate([old.noise, noise]),
        np.concatenate([old.scatter, scatter]),
        np.r_[old.height_mm, np.zeros(len(vertices))],
        np.r_[old.height_spread_mm, np.full(len(vertices), recipe.tremor_mm)],
        old.rotation_spread,
        old.scale_spread,
    )
    shapes = np.concatenate([atlas.shapes, atlas.shapes[:, vertices]], axis=1)
    forest = grow_forest(shapes, PAPER_COUNT, ForestSettings(), np.random.default_rng(0))
    landmarks = (*prior.protocol.landmarks, *(Landmark(f"vertex {vertex}") for vertex in vertices))
    return replace(
        prior,
        protocol=replace(prior.protocol, landmarks=landmarks),
        atlas=replace(atlas, shapes=shapes, click_model=click_model, forest=forest),
        detector=None,
    )
