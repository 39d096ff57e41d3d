"""Does it matter how the scan is stored, framed or turned?"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter
from scipy.spatial.transform import Rotation

from ...fitting.segment import segment
from ...geometry.arrays import Array, apply_affine, unit
from ...geometry.frame import Frame
from ...geometry.volume import Volume
from ...prior import Prior
from ...training.trials import Trial


def storage_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    volume = trial.volume
    assert volume is not None
    axis = rng.standard_normal(3) if prior.dimension == 3 else np.cross(*Frame.of_volume(volume).axes)
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_rotvec(np.radians(25) * unit(axis)).as_matrix()
    tilted = moved(trial, tilt)
    assert tilted.volume is not None
    variants = {
        "another axis order": replace(trial, volume=reordered(volume)),
        "off-centre among zeros": replace(trial, volume=embedded(volume, None)),
        "off-centre in texture": replace(trial, volume=embedded(volume, rng)),
        "tilted 25°": tilted,
    }
    if prior.dimension == 3:
        variants["tilted 25° and resampled"] = replace(tilted, volume=upright(tilted.volume))
    if prior.boundary is None or prior.boundary.window is None:
        variants["multiplied by 1000"] = replace(trial, volume=replace(volume, array=volume.array * 1000.0))
    if prior.protocol.paired:
        variants["mirrored"] = moved(trial, np.diag([-1.0, 1, 1, 1]))

    def dice(one: Trial) -> float:
        return one.dice(segment(one.volume, one.clicks, prior, method))

    plain = dice(trial)
    return {f"Dice change, {name}": dice(variant) - plain for name, variant in variants.items()}


def moved(trial: Trial, matrix: Array) -> Trial:
    """The same patient, scan and clicks after a 4 × 4 change of position."""
    assert trial.volume is not None
    volume, reference = (replace(one, ijk_to_ras=matrix @ one.ijk_to_ras) for one in (trial.volume, trial.reference))
    clicks = {name: apply_affine(matrix, point) for name, point in trial.clicks.items()}
    return replace(trial, volume=volume, clicks=clicks, reference=reference)


def reordered(volume: Volume) -> Volume:
    """The same voxels with the axes cycled and the first one reversed."""
    new_to_old = np.eye(4)[:, [1, 2, 0, 3]]
    new_to_old[1] = [-1, 0, 0, volume.array.shape[1] - 1]
    array = np.asfortranarray(volume.array.transpose(1, 2, 0)[::-1])
    return replace(volume, array=array, ijk_to_ras=volume.ijk_to_ras @ new_to_old)


def embedded(volume: Volume, rng: np.random.Generator | None) -> Volume:
    """The scan in a corner of a field 2.5 times as wide, filled with zeros or with texture of its own contrast."""
    sizes = np.array(volume.array.shape)
    before, shape = np.where(sizes > 1, sizes // 4, 0), np.where(sizes > 1, sizes * 5 // 2, 1)
    array = np.zeros(shape, np.float32, order="F")
    if rng is not None:
        tile = gaussian_filter(rng.standard_normal((37, 41, 43)), 1.5, mode="wrap")
        tile = volume.array.mean() + tile / tile.std() * volume.array.std()
        array[...] = tile[np.ix_(*(np.arange(size) % period for size, period in zip(shape, tile.shape, strict=True)))]
    array[tuple(map(slice, before, before + sizes))] = volume.array
    shift = np.eye(4)
    shift[:3, 3] = -before
    return replace(volume, array=array, ijk_to_ras=volume.ijk_to_ras @ shift)


def upright(volume: Volume) -> Volume:
    """The scan interpolated linearly onto a grid along the RAS axes."""
    corners, step = volume.corners(), np.exp(np.log(volume.spacing_mm).mean())
    ijk_to_ras = np.diag([step, step, step, 1.0])
    ijk_to_ras[:3, 3] = corners.min(axis=0)
    shape = tuple(np.ceil(np.ptp(corners, axis=0) / step).astype(int) + 1)
    array = affine_transform(
        volume.array, volume.ras_to_ijk @ ijk_to_ras, output_shape=shape, output=np.float32, order=1
    )
    return Volume(array, ijk_to_ras)
