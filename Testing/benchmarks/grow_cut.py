"""Held-out livers from six clicks, beside Slicer's Grow from seeds from scribbles on three planes."""

from dataclasses import replace

import numpy as np
import slicer
import vtk
from scipy import ndimage
from timing import beside, command, timed
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

import ShapePriorLib as sp
from ShapePriorLib.geometry.overlap import overlap
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.io.segmentations import read_segmentation


def on_grid(mask, volume):
    matrix = mask.ras_to_ijk @ volume.ijk_to_ras
    values = ndimage.affine_transform(
        (mask.array != 0).astype(np.uint8), matrix, output_shape=volume.array.shape, output=np.float32, order=1
    )
    return replace(volume, array=values > 0.5)


def scribbles(truth):
    """On the three planes through the centre: all that is over 5 mm inside, and a band from 5 to 20 mm outside."""
    seeds, spacing = np.zeros(truth.array.shape, np.int16), truth.spacing_mm
    for axis, middle in enumerate(ndimage.center_of_mass(truth.array)):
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


def grown(volume, seeds):
    """As the effect does it: within the seeds' box, enlarged by a fifth."""
    box = ndimage.find_objects((seeds > 0).astype(np.uint8))[0]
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
    seeds = scribbles(truth)
    sp.segment(volume, clicks, prior)
    ours, fit = timed(lambda: sp.segment(volume, clicks, prior))
    theirs, found = timed(lambda: grown(volume, seeds))
    their_dice = 2 * np.sum(found & truth.array) / (found.sum() + truth.array.sum())
    return ours, theirs, overlap(fit.mesh, truth).dice, their_dice


def run(options, folder):
    table, folds = options.data / "liver" / "cohort.csv", options.liver_folds or folder
    if options.liver_folds is None:
        command("evaluate", table, "--save-folds", folds)
    priors = [sp.load_prior(folds / f"fold{number}.shapeprior") for number in range(3)]
    results = [compare(case, priors[case.fold]) for case in read_cohort(table) if case.image]
    ours, theirs, *dice = np.mean(results, axis=0)
    notes = [f" (Dice {value:.3f})" for value in dice]
    yield beside(f"Liver, six clicks to refined mesh, {len(results)} CTs", ours, "Grow from seeds", theirs, 10, *notes)
