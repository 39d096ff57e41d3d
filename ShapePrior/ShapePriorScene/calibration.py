"""A DICOM radiograph's calibrated pixel size. Slicer lays it out by the detector's, which magnifies the patient."""

import json
from pathlib import Path

import numpy as np
import slicer

from ShapePriorLib.geometry.arrays import Array

from .coordinates import Node

# Saving a scene writes the volume anew, without its DICOM header, so the answer is kept with the node.
_ATTRIBUTE = "ShapePrior.PixelSizes"


def calibration_of(volume_node: Node, seen_mm: Array) -> Array:
    """The factors from a pixel's width and height as they are seen to the true ones. Those that the user set stand."""
    if volume_node.GetImageData().GetDimensions()[2] > 1:
        return np.ones(2)
    if not volume_node.GetAttribute(_ATTRIBUTE) and (path := _file_of(volume_node)).is_file():
        volume_node.SetAttribute(_ATTRIBUTE, json.dumps(_sizes_in(path)))
    sizes = np.array(json.loads(volume_node.GetAttribute(_ATTRIBUTE) or "[]"))
    return sizes[0] / sizes[1] if len(sizes) and np.allclose(seen_mm, sizes[1], rtol=1e-4) else np.ones(2)


def _file_of(volume_node: Node) -> Path:
    instances, database = volume_node.GetAttribute("DICOM.instanceUIDs"), getattr(slicer, "dicomDatabase", None)
    listed = instances and database and database.fileForInstance(instances.split()[0])
    storage = volume_node.GetStorageNode()
    return Path(listed or (storage and storage.GetFileName()) or "")


def _sizes_in(path: Path) -> list[list[float]]:
    """Width and height by Pixel Spacing and by Imager Pixel Spacing, if the file states both."""
    # These are slow to import, and only radiographs need them.
    from pydicom import dcmread

    from ShapePriorLib.io.formats import is_dicom

    if not is_dicom(path):
        return []
    header = dcmread(path, stop_before_pixels=True, force=True)
    try:
        sizes = np.array([header.PixelSpacing, header.ImagerPixelSpacing], float).reshape(2, 2)
    except (AttributeError, ValueError, TypeError):
        return []
    return sizes[:, ::-1].tolist() if (sizes > 0).all() else []
