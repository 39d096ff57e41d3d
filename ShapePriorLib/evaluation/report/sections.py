"""The report's sections on the shapes: mean, variability, modes, samples and curves."""

import numpy as np

from ...geometry.arrays import Array, dot
from ...prior import Prior
from ...shape import quality
from ...shape.atlas import Atlas
from .colours import DIVERGING, RISING, colours_of, legend
from .drawing import Camera, broadest_cameras, cameras_for, draw_mesh
from .markup import Markup, figure, grid, table, tag
from .plots import plot

N_MODES, N_SAMPLES = 5, 12
_LARGE_PIXELS, _SMALL_PIXELS = 320, 220
_DEVIATIONS = {3: (-2, 0, 2), 2: (-3, -2, -1, 1, 2, 3)}


def mean_shape(prior: Prior) -> list[Markup]:
    atlas = prior.atlas
    cameras = cameras_for(atlas.mean, 1.2)[:3]
    pictures = [draw_mesh(atlas.mean_mesh, _plain(prior), one, _LARGE_PIXELS, atlas.mean_landmarks) for one in cameras]
    rows = [(f"{n}. {mark.name}", mark.instruction or "–") for n, mark in enumerate(prior.protocol.landmarks, 1)]
    return [
        tag("h2", "Mean shape and landmarks"),
        tag("p", f"Each picture is {cameras[0].field_mm:.0f} mm wide.", _if_3d(atlas, " Pale landmarks lie behind.")),
        grid([figure(p, one.title, "The mean shape") for p, one in zip(pictures, cameras, strict=True)], "large"),
        table(rows),
    ]


def variability(atlas: Atlas) -> list[Markup]:
    spread_mm = atlas.model.spread_mm[: atlas.n_vertices]
    low, high = float(spread_mm.min()), float(spread_mm.max())
    colours = colours_of(spread_mm, low, high, RISING)
    figures = [
        figure(draw_mesh(atlas.mean_mesh, colours, camera, _LARGE_PIXELS), camera.title, "Variability")
        for camera in cameras_for(atlas.mean, 1.2)
    ]
    return [
        tag("h2", "Variability"),
        tag("p", "The root mean square distance of each point from its mean position, over the aligned shapes."),
        legend(f"{low:.2g} mm", f"{high:.2g} mm", RISING),
        grid(figures, "large"),
    ]


def modes(atlas: Atlas) -> list[Markup]:
    model, mean, cameras = atlas.model, atlas.mean_mesh, _broadest(atlas)[:2]
    parts = [
        tag("h2", "Modes"),
        tag("p", "The global PCA's largest modes, in standard deviations (SD) from the mean."),
    ]
    for number, mode in enumerate(model.modes[:N_MODES], 1):
        outward_mm = dot(mode[: atlas.n_vertices], mean.normals)
        most_mm = max(_DEVIATIONS[atlas.dimension]) * float(np.abs(outward_mm).max())
        figures = []
        for camera in cameras:
            for step in _DEVIATIONS[atlas.dimension]:
                colours = colours_of(step * outward_mm, -most_mm, most_mm, DIVERGING)
                picture = draw_mesh(atlas.mesh_of(model.mean + step * mode), colours, camera, _SMALL_PIXELS, ghost=mean)
                caption = ", ".join(filter(None, [f"{step:+} SD" if step else "Mean", camera.title.lower()]))
                figures.append(figure(picture, caption, f"Mode {number}"))
        share = model.variances[number - 1] / model.variances.sum()
        key = legend(f"{most_mm:.2g} mm inward", f"{most_mm:.2g} mm outward", DIVERGING)
        parts += [tag("h3", f"Mode {number}: {share:.0%} of the variance"), key, grid(figures, "small")]
    return parts


def samples(prior: Prior) -> list[Markup]:
    atlas, rng = prior.atlas, np.random.default_rng(0)
    camera = _broadest(atlas)[0]
    meshes = [atlas.mesh_of(atlas.model.sample(rng)) for _ in range(N_SAMPLES)]
    pictures = [draw_mesh(mesh, _plain(prior), camera, _SMALL_PIXELS, ghost=atlas.mean_mesh) for mesh in meshes]
    return [
        tag("h2", "Random samples"),
        tag("p", f"Drawn from the global PCA{_if_3d(atlas, ', seen ' + camera.title.lower())}. None is a real case."),
        grid([figure(picture, "", f"Sample {n}") for n, picture in enumerate(pictures, 1)], "small"),
    ]


def curves(atlas: Atlas) -> list[Markup]:
    held = "The share of the variance that the modes hold. Higher is better."
    unseen = "From a shape to its projection onto a PCA learned without it. Lower is better."
    random = "From a random shape of the model to the nearest training shape. Lower is better."
    plots = [
        plot(100 * quality.compactness(atlas), "Compactness", "Variance (%)", held),
        plot(quality.generalisation(atlas), "Generalisation", "Distance (mm)", unseen),
        plot(quality.specificity(atlas), "Specificity", "Distance (mm)", random),
    ]
    return [
        tag("h2", "Quality of the shape model"),
        tag("p", "Distances are root mean squares over corresponding points, so sliding along the surface counts."),
        grid(plots, "large"),
    ]


def _broadest(atlas: Atlas) -> list[Camera]:
    """With room for varied shapes."""
    return broadest_cameras(atlas.mean, 1.35)


def _plain(prior: Prior) -> Array:
    return np.tile(np.array(prior.protocol.colour, float), (prior.atlas.n_vertices, 1))


def _if_3d(atlas: Atlas, text: str) -> str:
    return text if atlas.dimension == 3 else ""
