"""Splitting each part into connected surfaces, each of which an ordinary prior can learn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ...errors import ShapePriorError, require
from ...geometry.arrays import Array, apply_affine
from ...geometry.volume import Volume
from ...io.cohort import Case
from ...io.label_lists import box_of
from ...io.paths import listed, quoted
from ...io.segmentations import read_segmentation
from ...io.volumes import write_volume

# As shares of the part's largest piece. Anything smaller is an island or a hole, which training mends.
_LEAST_PIECE, _LEAST_CAVITY = 0.15, 0.04


@dataclass(frozen=True, eq=False)
class PieceCohort:
    """The cases that teach one surface of a part."""

    name: str
    cases: list[Case]
    is_cavity: bool = False


@dataclass(frozen=True, eq=False)
class _Component:
    """A filled piece or a cavity, on the part's own box of voxels. `size` is in cubic or square millimetres."""

    mask: Volume
    centre: Array
    size: float


def split_part(cases: Sequence[Case], label: str, name: str, folder: Path) -> tuple[list[PieceCohort], list[str]]:
    """A cohort for each piece and cavity that most cases have, and remarks. `folder` gets the masks of several."""
    found, lacking = dict[Case, tuple[list[_Component], ...]](), dict[str, str]()
    for case in cases:
        try:
            mask = read_segmentation(case.file("segmentation"), label)
            if not isinstance(mask, Volume):
                raise ShapePriorError("It is a mesh, and has no labels. Give label maps or .seg.nrrd files.")
            found[replace(case, label=label, landmarks=None, clicks=None)] = _components(mask)
        except ShapePriorError as error:
            lacking[case.name] = str(error)
    require(found, f"No case has the part {quoted(name)}. {next(iter(lacking.values()), '')}")
    remarks = [f"{listed(lacking)} teach nothing of the {name}. {next(iter(lacking.values()))}"] if lacking else []
    layout = Counter(tuple(map(len, one)) for one in found.values()).most_common(1)[0][0]
    if layout == (1, 0):
        whole = [case for case, (solids, _) in found.items() if len(solids) == 1]
        cohorts = [PieceCohort(name, whole)]
    else:
        whole = [case for case, one in found.items() if tuple(map(len, one)) == layout]
        remarks.append(f"The {name} has {layout[0]} outer and {layout[1]} inner surfaces.")
        cohorts = [
            PieceCohort(
                name + " cavity" * is_cavity + f" {number}" * (len(pieces) > 1),
                _written(whole, masks, folder / f"{'cavity' if is_cavity else 'piece'}-{number}"),
                is_cavity,
            )
            for is_cavity in (False, True)
            if (pieces := _matched([found[case][is_cavity] for case in whole]))
            for number, masks in enumerate(pieces, 1)
        ]
    if others := [case.name for case in found if case not in whole]:
        remarks.append(
            f"{listed(others)} teach nothing of the {name}, which has other pieces there than in most cases."
        )
    return cohorts, remarks


def _components(mask: Volume) -> tuple[list[_Component], list[_Component]]:
    """The outer pieces, and the cavities."""
    box = tuple(slice(max(part.start - 2, 0), part.stop + 2) for part in box_of(mask))
    crop = mask.cropped(box)
    flat = crop.array.reshape([crop.array.shape[axis] for axis in mask.axes])
    filled = ndimage.binary_fill_holes(flat)
    solids, cavities = ndimage.label(filled, np.ones((3,) * flat.ndim))[0], ndimage.label(filled & ~flat)[0]
    largest = np.bincount(solids.ravel())[1:].max()

    def listed_in(labels: Array, least: float) -> list[_Component]:
        kept = np.flatnonzero(np.bincount(labels.ravel())[1:] > least * largest) + 1
        masks = [crop.with_array((labels == number).reshape(crop.array.shape)) for number in kept]
        centres = [apply_affine(crop.ijk_to_ras, np.argwhere(one.array).mean(axis=0)) for one in masks]
        voxel = crop.spacing_mm[mask.axes].prod()
        return [_Component(one, centre, one.array.sum() * voxel) for one, centre in zip(masks, centres, strict=True)]

    return listed_in(solids, _LEAST_PIECE), listed_in(cavities, _LEAST_CAVITY)


def _matched(cases: list[list[_Component]]) -> list[list[Volume]]:
    """For each piece, its mask in every case. Pieces are told apart by where they lie among the others, and by size."""
    if not cases[0]:
        return []
    centres = np.array([[one.centre for one in case] for case in cases])
    widths = np.array([[one.size for one in case] for case in cases]) ** (1 / cases[0][0].mask.dimension)
    places = np.dstack([centres - centres.mean(axis=1, keepdims=True), widths])
    # They are numbered from left to right, back to front or bottom to top, whichever spreads them most.
    usual = places[0][np.argsort(places[0][:, np.ptp(places[0], axis=0).argmax()])]
    for _ in range(3):
        orders = [linear_sum_assignment(cdist(usual, one, "sqeuclidean"))[1] for one in places]
        usual = np.mean([one[order] for one, order in zip(places, orders, strict=True)], axis=0)
    return [[case[order[row]].mask for case, order in zip(cases, orders, strict=True)] for row in range(len(usual))]


def _written(cases: list[Case], masks: list[Volume], folder: Path) -> list[Case]:
    paths = [folder / f"{number}.nrrd" for number in range(len(cases))]
    for mask, path in zip(masks, paths, strict=True):
        write_volume(mask, path)
    return [replace(case, segmentation=path, label=None) for case, path in zip(cases, paths, strict=True)]
