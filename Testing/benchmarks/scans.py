"""Inputs of the size that users bring."""

from functools import cache

import numpy as np
from scipy import ndimage

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.geometry.nearest import signed_distances
from ShapePriorLib.io.cohort import read_cohort


@cache
def scan_for(name, data):
    """A scan and its landmarks for a shipped prior."""
    if name == "hippocampus":
        return demo_volume(), demo_landmarks("left")
    return large_ct(data) if name == "liver" else radiograph()


def edge_points(fit, count, seed=0):
    """RAS points spread over a surface that lies up to one edge length from the fit's, as a user's clicks would."""
    surface, rng = fit.surface, np.random.default_rng(seed)
    heights = surface.topology.smooth(rng.standard_normal(len(surface.points)), 20)
    points = surface.points + (surface.edge_mm * heights / np.abs(heights).max())[:, None] * surface.normals
    corners = surface.cells[rng.choice(len(surface.cells), count, replace=count > len(surface.cells))]
    weights = rng.dirichlet(np.ones(surface.dimension), count)
    return fit.start.frame.to_ras(np.einsum("nc,ncd->nd", weights, points[corners]))


def deepest_point(fit):
    """Where a user would click inside the organ."""
    mesh, rng = fit.surface, np.random.default_rng(0)
    points = rng.choice(mesh.points, (2, 300)).mean(axis=0)
    return fit.start.frame.to_ras(points[signed_distances(mesh, points)[0].argmin()])


def large_ct(data, n_slices=600):
    """A shared CT and its clicks, resampled with noise into 512 × 512 slices of 0.8 × 0.8 × 1 mm, among air."""
    case = next(case for case in read_cohort(data / "liver" / "cohort.csv") if case.image and case.fold == 2)
    source, clicks = sp.read_volume(case.image), sp.read_landmarks(case.clicks)
    ijk_to_ras = np.diag([-0.8, -0.8, 1.0, 1.0])
    ijk_to_ras[:3, 3] = np.mean(list(clicks.values()), axis=0) + np.array([180, 205, -0.6 * n_slices])
    volume = sp.Volume(np.full((512, 512, n_slices), -1000, np.int16, order="F"), ijk_to_ras)
    part = volume.cropped(volume.box_around(source.corners()))
    matrix = source.ras_to_ijk @ part.ijk_to_ras
    part.array[...] = ndimage.affine_transform(source.array, matrix, output_shape=part.array.shape, order=1, cval=-1000)
    part.array[...] += np.random.default_rng(0).integers(-15, 16, part.array.shape, np.int16)
    return volume, clicks


def radiograph(size=4000):
    """The right lung prior's mean outline, dark on a noisy synthetic film, and its landmarks."""
    prior, step = sp.load_prior("lung-right"), 400 / size
    landmarks = {
        name: np.r_[point, 0]
        for name, point in zip(prior.protocol.landmark_names, prior.atlas.mean_landmarks, strict=True)
    }
    ijk_to_ras = np.diag([-step, -step, 1.0, 1.0])
    ijk_to_ras[:2, 3] = 130, 200
    film = sp.Volume(np.random.default_rng(0).integers(2000, 2200, (size, size, 1), np.int16), ijk_to_ras)
    film.array[...] -= np.int16(1200) * sp.initialise(landmarks, prior, film).mask().array
    return film, landmarks
