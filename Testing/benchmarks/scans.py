"""Inputs of the size that users bring."""

import numpy as np
from scipy import ndimage

import ShapePriorLib as sp
from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.io.cohort import read_cohort


def whole_brain():
    return demo_volume(), demo_landmarks("left")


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
