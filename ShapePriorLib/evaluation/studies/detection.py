"""How good is a result with no clicks at all, has the detector learned the crop, and does it know when to stop?"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter
from scipy.spatial.transform import Rotation

from ...errors import ShapePriorError, require
from ...fitting.detect import detect_landmarks
from ...fitting.segment import segment
from ...geometry.arrays import Array, apply_affine, length, radius, unit
from ...geometry.rasterise import rasterise
from ...geometry.volume import Volume
from ...prior import Prior
from ...training.trials import Trial
from .storage import embedded, moved


def detection_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """The clicks are not used, and the side is not given. An organ that is not found scores Dice 0."""
    require(prior.detector, f"The {prior.protocol.name} prior has no landmark detector. Train the folds again.")
    volume, specimen, frame = trial.volume, trial.specimen, trial.specimen.frame
    assert volume is not None
    organ = frame.mesh_to_ras(specimen.surface)
    normal = np.cross(*frame.axes) if prior.dimension == 2 else None

    def detected(scan: Volume | None) -> dict[str, Array]:
        assert scan is not None
        try:
            return detect_landmarks(scan, prior)
        except ShapePriorError:
            return {}

    def dice(one: Trial, landmarks: dict[str, Array]) -> float:
        return one.dice(segment(one.volume, landmarks, prior, method)) if landmarks else 0.0

    landmarks = detected(volume)
    plain = dice(trial, landmarks)
    results = {"Dice with no clicks": plain, "Organ is found": float(bool(landmarks))}
    if landmarks:
        misses = np.array(list(landmarks.values())) - frame.to_ras(specimen.landmarks)
        results["Landmark error (mm)"] = float(length(misses).mean())

    variants = {
        "off-centre among zeros": replace(trial, volume=embedded(volume, None)),
        "off-centre in texture": replace(trial, volume=embedded(volume, rng)),
        "cut close on one side of each axis": replace(trial, volume=_cut(volume, organ.points, rng)),
        "tilted 25°": moved(trial, _turn(25, rng.standard_normal(3) if normal is None else normal)),
    }
    results |= {
        f"Dice change, detected {name}": dice(one, detected(one.volume)) - plain for name, one in variants.items()
    }

    # A patch of the organ is hidden from the detector alone, so any loss is that of the wrong detections.
    spot = organ.points[rng.integers(len(organ.points))]
    hidden = np.zeros(volume.array.shape, bool)
    hidden[volume.box_around(spot[None], 0.4 * radius(organ.points))] = True
    results["Dice change, detected with a part hidden"] = dice(trial, detected(_covered(volume, hidden, rng))) - plain

    rim = 2 * np.ceil(0.15 * radius(organ.points) / volume.spacing_mm).astype(int) + 1
    absent = {
        "the organ is erased": _covered(volume, maximum_filter(rasterise(organ, volume).array, rim) > 0, rng),
        "the scan is upside down": moved(trial, _turn(180, np.eye(3)[1] if normal is None else normal)).volume,
    }
    return results | {f"Nothing is found when {name}": float(not detected(scan)) for name, scan in absent.items()}


def one_click_study(prior: Prior, trial: Trial, method: str, rng: np.random.Generator) -> dict[str, float]:
    """One click at a random place in the deeper half of the organ. The side is given only if it is asked for."""
    assert trial.volume is not None
    mask = trial.reference.cropped(trial.reference.box_around(trial.truth.points, 0.1 * trial.radius_mm))
    depths = distance_transform_edt(mask.array != 0, mask.spacing_mm)
    point = apply_affine(mask.ijk_to_ras, rng.choice(np.argwhere(depths > depths.max() / 2)).astype(float))
    dice, asked = 0.0, 0.0
    for side in (None, trial.specimen.case.side or prior.protocol.side)[: 1 + prior.protocol.paired]:
        with suppress(ShapePriorError):
            dice = trial.dice(
                segment(trial.volume, detect_landmarks(trial.volume, prior, side, point), prior, method, side=side)
            )
            break
        asked = 1.0
    six = trial.dice(segment(trial.volume, trial.clicks, prior, method))
    return {"Dice from one click": dice, "Dice from the landmarks": six, "One click is refused at first": asked}


def _turn(degrees: float, axis: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(np.radians(degrees) * unit(axis)).as_matrix()
    return matrix


def _cut(volume: Volume, organ: Array, rng: np.random.Generator) -> Volume:
    """The scan ending where the organ does, at one end of each axis."""
    box = volume.box_around(organ)
    return volume.cropped(tuple(slice(0, part.stop) if rng.random() < 0.5 else slice(part.start, None) for part in box))


def _covered(volume: Volume, where: Array, rng: np.random.Generator) -> Volume:
    """The scan with some voxels taken from its own mirror image, shifted: real tissue in the wrong place."""
    shifts = [rng.integers(size // 4, size // 2 + 1) for size in volume.array.shape]
    return replace(volume, array=np.where(where, np.roll(np.flip(volume.array), shifts, (0, 1, 2)), volume.array))
