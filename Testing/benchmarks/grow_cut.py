"""Held-out livers from six clicks, beside Slicer's Grow from seeds from scribbles."""

from dataclasses import replace

import numpy as np
import slicer
import vtk
from processes import command
from scipy import ndimage
from timing import BESIDE, beside, timed
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

import ShapePriorLib as sp
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation

HEADER = BESIDE


def on_grid(mask, volume):
    matrix = mask.ras_to_ijk @ volume.ijk_to_ras
    values = ndimage.affine_transform(
        (mask.array != 0).astype(np.uint8), matrix, output_shape=volume.array.shape, output=np.float32, order=1
    )
    return replace(volume, array=values > 0.5)


def scribbles(truth, axes=(0, 1, 2)):
    """On planes through the centre: all that is over 5 mm inside, and a band from 5 to 20 mm outside."""
    seeds, spacing = np.zeros(truth.array.shape, np.int16), truth.spacing_mm
    for axis, middle in zip(axes, np.take(ndimage.center_of_mass(truth.array), axes), strict=True):
        inside, plane = (np.moveaxis(array, axis, 0)[round(middle)] for array in (truth.array, seeds))
        depth, height = (ndimage.distance_transform_edt(part, np.delete(spacing, axis)) for part in (inside, ~inside))
        plane[depth > 5], plane[(height > 5) & (height < 20)] = 1, 2
    return seeds


def image_of(array, spacing):
    image = vtk.vtkImageData()
    image.SetDimensions(array.shape)
    image.SetSpacing(spacing)
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel(order="F"), deep=True))
    return image


def box_of(mask):
    return ndimage.find_objects(mask.astype(np.uint8))[0]


def grown(volume, seeds, box=None):
    """As the effect does it: within a box, by default the seeds', that is enlarged by a fifth."""
    box = box or box_of(seeds > 0)
    box = tuple(slice(max(one.start - (pad := (one.stop - one.start) // 5), 0), one.stop + pad) for one in box)
    grow, found = slicer.vtkImageGrowCutSegment(), np.zeros(seeds.shape, bool)
    grow.SetIntensityVolume(image_of(volume.array[box], volume.spacing_mm))
    grow.SetSeedLabelVolume(image_of(seeds[box], volume.spacing_mm))
    grow.Update()
    found[box] = vtk_to_numpy(grow.GetOutput().GetPointData().GetScalars()).reshape(found[box].shape, order="F") == 1
    return found


def compare(case, prior):
    volume, clicks = sp.read_volume(case.image), sp.read_landmarks(case.clicks)
    truth = on_grid(read_segmentation(case.segmentation, case.label), volume)
    # Seeds on one slice do not say how far the organ reaches, so the peer is told.
    seeds = scribbles(truth, [np.abs(volume.ijk_to_ras[2, :3] / volume.spacing_mm).argmax()])
    box = box_of(truth.array | (seeds > 0))
    ours, mask = timed(lambda: sp.segment(volume, clicks, prior).mask())
    theirs, found = timed(lambda: grown(volume, seeds, box))
    dice = [2 * np.sum(one & truth.array) / (one.sum() + truth.array.sum()) for one in (mask.array != 0, found)]
    return ours, theirs, *dice


def run(options, folder):
    folds = options.liver_folds or folder
    if options.liver_folds is None:
        command("evaluate", options.data / "liver" / "cohort.csv", "--save-folds", folds)
    priors = {int(path.stem.removeprefix("fold")): sp.load_prior(path) for path in folds.glob("fold*.shapeprior")}
    cases = [case for case in read_cohort(options.data / "liver_ct" / "cohort.csv") if case.fold in priors]
    cases = list({case.subject: case for case in cases}.values())
    for prior in priors.values():
        sp.segment(sp.read_volume(cases[0].image), sp.read_landmarks(cases[0].clicks), prior)  # Builds its tables.
    ours, theirs, *dice = np.mean([compare(case, priors[case.fold]) for case in cases], axis=0)
    yield beside(f"Six clicks to mask, {len(cases)} held-out livers", ours, "Grow from seeds", theirs, dice)
