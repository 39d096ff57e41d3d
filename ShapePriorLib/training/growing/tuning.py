"""Tuning a network on one scan, without forgetting the others.

A copy is trained on the new scan, and the network then moves only part of the way to it, as in a running mean. So each
case keeps its share of the weights, and no scan need be seen twice.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...boundary.calibration import Limits
from ...boundary.features import FeatureExtractor, Layout, regions_of
from ...boundary.model import BoundaryModel, Specialisation
from ...boundary.network import Network
from ...boundary.training.descent import Schedule, descend
from ...boundary.training.examples import Family
from ...boundary.training.optimiser import arrays_of
from ...boundary.training.rollouts import Episode, random_stretch
from ...boundary.training.simulation import own_scan
from ...geometry.arrays import radius
from ...io.prior_file import general_boundary
from ...progress import Progress
from ...shape.atlas import Atlas
from ...shape.gaussian import GaussianModel
from ..boundary import example_of, untuned_network, window_of
from ..cohort.extremes import extreme_points
from ..correspondence.corresponded import Corresponded

# The work is fixed, so that the result does not depend on the machine. A finer mesh gets fewer updates.
_VERTEX_UPDATES, _MOST_UPDATES = 75_000, 90
_BATCH, _RATE, _DROPOUT = 3, 0.006, 0.1
_LEAST_SHARE = 0.1


def first_boundary(atlas: Atlas, case: Corresponded) -> BoundaryModel:
    """The general network as an organ's own. It keeps the scales that it was trained on, and its use of the bounds."""
    assert case.specimen.image is not None
    size_mm, regions = radius(case.mesh.points), regions_of(atlas.topology)
    fine = float(np.clip(case.specimen.image.spacing_mm, size_mm / 26, size_mm / 11))
    spacings_mm = np.geomspace(fine, max(2 * fine, size_mm / 7.5), 3)
    organ = Specialisation(regions, spacings_mm, window_of([case.specimen.image], None), atlas.extremes is not None)
    calibration = replace(general_boundary(atlas.dimension).calibration, limits=Limits())
    return BoundaryModel(untuned_network(atlas.dimension, regions), organ, calibration)


def tuned(
    boundary: BoundaryModel,
    atlas: Atlas,
    starts: GaussianModel,
    case: Corresponded,
    n_learned: int,
    paired: bool,
    effort: float,
    rng: np.random.Generator,
    progress: Progress,
) -> BoundaryModel:
    """Simulated fits begin from the shapes of `starts`. `n_learned` is how many scans the network is worth."""
    organ = boundary.organ
    assert organ is not None
    layout = Layout(atlas.mean_mesh, organ.regions)
    extractor = FeatureExtractor(layout, organ.spacings_mm, organ.window, 1.0, organ.bounded)
    example = example_of(case, Family(atlas, layout, starts), extractor)
    order = None if atlas.extremes is None else np.argsort(atlas.extremes)
    slid = None if order is None else lambda truth: extreme_points(truth)[order]

    def episode(rng: np.random.Generator) -> Episode:
        scan, stretch = own_scan(example, organ.window, rng), random_stretch(atlas.dimension, rng)
        return Episode(scan, example.family, extractor, example.landmarks, stretch, None, slid, paired, _DROPOUT)

    before = arrays_of(boundary.network)
    network = Network(*(weights.copy() for weights in before))
    n_updates = max(round(effort * min(_VERTEX_UPDATES / atlas.n_vertices, _MOST_UPDATES)), 2)
    descend(network, lambda _, rng: partial(episode, rng), Schedule(n_updates, _BATCH, _RATE, 0.0), rng, progress)
    share = max(2 / (n_learned + 3), _LEAST_SHARE)
    merged = (old + share * (new - old) for old, new in zip(before, arrays_of(network), strict=True))
    return replace(boundary, network=Network(*(one.astype(np.float16).astype(np.float32) for one in merged)))
