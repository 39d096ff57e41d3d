"""Setting a prior's appearance model to work on a scan."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..boundary.edges import EdgeEvidence
from ..boundary.features import Viewer
from ..boundary.model import LearnedEvidence
from ..boundary.votes import Evidence
from ..geometry.sampling import Grid, neighbourhood, pyramid
from ..geometry.volume import Volume
from ..prior import Prior
from .start import Start

_viewers: WeakKeyDictionary[Prior, Viewer] = WeakKeyDictionary()


def evidence_for(start: Start, volume: Volume) -> Evidence:
    """The learned boundary model on the voxels around the starting shape, or plain edges if the prior has none."""
    prior, atlas, unit_mm = start.prior, start.prior.atlas, start.unit_mm
    mesh = atlas.mesh_of(start.inference.shape)
    points = start.frame.to_ras(mesh.points)
    if prior.boundary is None:
        reach_mm = max(0.12 * atlas.size_mm * unit_mm, 2.5 * volume.spacing_mm[volume.axes].min())
        scan = neighbourhood(volume, points, 4 * reach_mm, reach_mm / 6, None)
        return EdgeEvidence(Grid.of_volume(scan, start.frame), reach_mm)

    if prior not in _viewers:
        _viewers[prior] = prior.boundary.viewer(atlas.mean_mesh)
    viewer = _viewers[prior]
    if unit_mm != 1:
        mean_mesh = viewer.mean_mesh.moved_to(viewer.mean_mesh.points * unit_mm)
        viewer = replace(viewer, mean_mesh=mean_mesh, spacings_mm=viewer.spacings_mm * unit_mm)
    scan = neighbourhood(volume, points, 7 * viewer.spacings_mm[-1], viewer.spacings_mm[0], viewer.window)
    evidence = LearnedEvidence(prior.boundary.network, viewer, pyramid(scan, start.frame, viewer.spacings_mm))
    if prior.dimension == 3 or viewer.window:
        return evidence
    # Radiographs are stored with bone either white or black, and a PNG does not say which.
    inverted = replace(evidence, grids=[Grid(-grid.array, grid.model_to_index) for grid in evidence.grids])
    return max(evidence, inverted, key=lambda one: one(mesh, np.empty((0, 2))).support or 0.0)
