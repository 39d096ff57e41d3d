"""A synthetic cohort that is stored as prostate MR is: thick tilted slices, two labels, and a scanner for each site.

python Testing/glands.py FOLDER [COUNT [FIRST_SEED]]
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter, zoom
from scipy.spatial.transform import Rotation

from ShapePriorLib.geometry.volume import Volume
from ShapePriorLib.io.volumes import write_volume

# Pixel and slice spacing in mm, the brightest value, and how much brighter a coil makes the back.
SITES = [(0.625, 3.6, 1200, 0.0), (0.3, 3.0, 3000, 1.2), (0.5, 4.0, 400, 0.2), (0.4, 3.0, 20000, 0.4)]


def gland(seed, field_mm=160):
    """A scan and its labelmap."""
    rng = np.random.default_rng(seed)
    pixel, thickness, brightest, coil = SITES[seed % len(SITES)]
    radii = np.array([24, 18, 21]) * np.exp(0.14 * rng.standard_normal() + 0.1 * rng.standard_normal(3))
    taper, waves = rng.normal(0.2, 0.08), rng.normal(0, 2.2, (8, 3))
    phases, tilt = rng.uniform(0, 7, 8), Rotation.from_rotvec(rng.normal(0, [0.2, 0.04, 0.04])).as_matrix()
    n_slices = int(2 * radii[2] / thickness) + 9
    corner = -np.array([field_mm, field_mm, n_slices * thickness]) / 2 + rng.uniform(-1, 1, 3) * [8, 8, 3]

    def reach(x, y, z):
        """Below 1 inside the organ, which narrows downward and has a groove at the back."""
        width = 1 + taper * np.tanh(z)
        bumps = sum(np.sin(a * x + b * y + c * z + phase) for (a, b, c), phase in zip(waves, phases, strict=True))
        return (
            np.sqrt((x / width) ** 2 + (y / width) ** 2 + z**2) + 0.025 * bumps + 0.2 * np.exp(-8 * x**2) * (y < 0) * -y
        )

    # Tissue is drawn at 1 mm in the plane and three times in each slice, then averaged and enlarged.
    steps = np.array([1, 1, thickness / 3])
    places = [
        start + step * np.arange(n)
        for start, step, n in zip(corner, steps, (field_mm, field_mm, 3 * n_slices), strict=True)
    ]
    x, y, z = (axis.astype(np.float32) for axis in np.ix_(*(places[axis] / radii[axis] for axis in range(3))))
    organ, core = reach(x, y, z), reach(1.25 * x, 1.25 * (y - 0.2), 1.15 * (z - 0.12))

    def texture(size_mm):
        coarse = gaussian_filter(rng.standard_normal(np.ceil(organ.shape * steps / size_mm).astype(int) + 2), 0.7)
        return affine_transform(coarse / coarse.std(), steps / size_mm, output_shape=organ.shape, order=1)

    tissue = 0.5 + 0.2 * np.tanh(2 * texture(6))
    tissue[np.hypot(np.abs(x) - 1.9, y / 3) + 0 * z < 0.5] = 0.15
    tissue[np.hypot(x, y + 1.5) + 0 * z < rng.uniform(0.45, 0.7)] = 0.12
    tissue[(x / 1.4) ** 2 + ((y - 0.6) / 1.4) ** 2 + (z - 1.8) ** 2 < 1.2] = 0.2
    tissue[(x / 1.4) ** 2 + ((y - 0.6) / 1.4) ** 2 + (z - 1.8) ** 2 < 0.8] = 0.95
    inside = np.where(core < 1, 0.38, rng.uniform(0.4, 0.75)) + 0.1 * texture(2.5)
    tissue = np.where(organ < 1, inside, tissue) * np.exp(coil * np.exp(-(x**2 + (y + 1.5) ** 2) / 3))
    image = zoom(tissue.reshape(field_mm, field_mm, n_slices, 3).mean(axis=3), (1 / pixel, 1 / pixel, 1), order=1)
    image = np.abs(image + 0.04 * rng.standard_normal(image.shape, np.float32)) * brightest / image.max()

    # Each slice is outlined on its own, a little wide or narrow, and a sliver at either end is not outlined at all.
    organ_mid, core_mid = (zoom(field[:, :, 1::3], (1 / pixel, 1 / pixel, 1), order=1) for field in (organ, core))
    drawn = organ_mid < 1 + 0.025 * rng.standard_normal(n_slices)
    drawn &= drawn.sum(axis=(0, 1)) > 0.2 * drawn.sum(axis=(0, 1)).max()
    affine = np.eye(4)
    affine[:3, :3] = tilt * [*[(field_mm - 1) / (len(image) - 1)] * 2, thickness]
    affine[:3, 3] = tilt @ (corner + np.array([0, 0, thickness / 3])) + rng.uniform(-60, 60, 3)
    return Volume(image.astype(np.int16), affine), Volume((drawn * (1 + (core_mid < 1))).astype(np.uint8), affine)


def write_glands(folder, count, first_seed=0, field_mm=160):
    for seed in range(first_seed, first_seed + count):
        image, labels = gland(seed, field_mm)
        write_volume(image, folder / "images" / f"Case{seed:02}.nii")
        write_volume(labels, folder / "labels" / f"Case{seed:02}_segmentation.nii.gz")


if __name__ == "__main__":
    write_glands(Path(sys.argv[1]), *map(int, sys.argv[2:] or ["30"]))
