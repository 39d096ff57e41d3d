"""Lung cohorts from the 512 × 512 copy of the Montgomery County radiographs.

The set's terms forbid passing it on, so the cohort is built where the user keeps their own copy.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from ...errors import require
from ...geometry.arrays import Array
from ...geometry.frame import Frame
from ...geometry.volume import Volume
from ...io.cohort import Case, write_cohort
from ...io.landmarks import write_landmarks
from ...io.paths import quoted
from ...io.volumes import read_volume, write_volume
from ...progress import Progress, counted, silent
from ...training.cohort.folds import subject_folds
from ...training.cohort.surface import surface_of_mask
from .clicking import LUNG_CLICKS
from .lung_landmarks import lung_landmarks

PREFIX = "MCUCXR_"
_SIZE = 512
_LONG_MM, _SHORT_MM = 4892 * 0.0875 / _SIZE, 4020 * 0.0875 / _SIZE
# The set's clinical readings name the first two groups as one patient each. The third is the same chest to the eye.
_SAME_PATIENT = {"0117": "0113", "0166": "0162", "0170": "0162", "0309": "0258", "0311": "0258"}


def write_montgomery(
    source: Path, side: str, folder: Path, outlines: Sequence[Case] = (), progress: Progress = silent
) -> Path:
    """Write one lung's cohort, with `outlines` as further cases, and return its table.

    `source` holds the radiographs in a folder `cxr` and their masks in a folder `masks`, at any depth. With
    `outlines` to take the shapes from, the radiographs' own are withheld, and a prior of the cohort may be passed on.
    """
    images = sorted(source.glob(f"**/cxr/{PREFIX}*.png"))
    require(images, f"{quoted(source)} has no radiographs cxr/{PREFIX}*.png. Give the folder of the 512 × 512 copy.")
    numbers = [image.stem.split("_")[1] for image in images]
    subjects = [PREFIX + _SAME_PATIENT.get(number, number) for number in numbers]
    for part in ("images", "labels", "landmarks", "clicks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    rows = zip(images, subjects, subject_folds(subjects, 3).tolist(), strict=True)
    cases = [
        _write_case(image, subject, fold, side, folder, bool(outlines))
        for image, subject, fold in counted(rows, len(images), "Writing radiographs", progress)
    ]
    write_cohort([*outlines, *cases], folder / "cohort.csv")
    return folder / "cohort.csv"


def pixel_size_mm(image: Array, lungs: Array) -> tuple[float, float]:
    """The width and height of a pixel of an `[across, down]` radiograph that was squashed into a square.

    The white box around the burnt-in word ERECT comes out 2.6 times as wide as high from a landscape film, and 3.9
    times from a portrait one. On the few films without the box, the proportions of the lungs decide.
    """
    boxes = ndimage.label(ndimage.binary_fill_holes(image[:, :200] >= 254))[0]
    sizes = []
    for number, (across, down) in enumerate(ndimage.find_objects(boxes), 1):
        box = boxes[across, down] == number
        widths = len(box) - box.argmax(axis=0) - box[::-1].argmax(axis=0)
        # The narrower box around PA may touch it from above.
        sizes.append((widths.max(), np.ptp(np.flatnonzero(widths > 0.8 * widths.max())) + 1))
    if labels := [(width, height) for width, height in sizes if 40 < width < 80 and 12 < height < 26]:
        width, height = max(labels)
        is_landscape = width / height < 3.2
    else:
        width, height = np.ptp(np.nonzero(lungs), axis=1)
        is_landscape = height / width > 0.94
    return (_LONG_MM, _SHORT_MM) if is_landscape else (_SHORT_MM, _LONG_MM)


def _write_case(path: Path, subject: str, fold: int, side: str, folder: Path, has_outlines: bool) -> Case:
    image, lungs = _read_square(path), _read_square(path.parents[1] / "masks" / path.name) > 127
    width_mm, height_mm = pixel_size_mm(image, lungs)
    ijk_to_ras = np.diag([-width_mm, -height_mm, 1, 1])
    parts, n_parts = ndimage.label(lungs)
    require(n_parts >= 2, f"The mask of {quoted(path)} does not show two separate lungs.")
    pair = 1 + np.argsort(np.bincount(parts.ravel())[1:])[-2:]
    right, left = sorted(pair, key=lambda part: np.nonzero(parts == part)[0].mean())
    mask = Volume((parts == (right if side == "right" else left)).astype(np.uint8)[..., None], ijk_to_ras)

    name = f"{path.stem}_{side}"
    case = Case(
        name,
        subject,
        folder / "labels" / f"{name}.nrrd",
        folder / "images" / f"{path.stem}.nrrd",
        folder / "landmarks" / f"{name}.mrk.json",
        folder / "clicks" / f"{name}.mrk.json",
        fold,
        withhold=has_outlines,
    )
    write_volume(mask, case.file("segmentation"))
    write_volume(Volume(image[..., None], ijk_to_ras), case.file("image"))
    frame = Frame.of_volume(mask)
    outline = surface_of_mask(mask, frame)[0]
    named = lung_landmarks(outline, side)
    landmarks = np.array(list(named.values()))
    clicks = LUNG_CLICKS.click(landmarks, outline, np.random.default_rng(zlib.crc32(name.encode())))
    for points, column in ((landmarks, "landmarks"), (clicks, "clicks")):
        write_landmarks(dict(zip(named, frame.to_ras(points), strict=True)), case.file(column))
    return case


def _read_square(path: Path) -> Array:
    pixels = read_volume(path).array
    require(
        pixels.shape == (_SIZE, _SIZE, 1),
        f"{quoted(path)} has {pixels.shape[0]} × {pixels.shape[1]} pixels. Give the 512 × 512 copy of the set.",
    )
    return pixels[..., 0]
