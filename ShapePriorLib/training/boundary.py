"""Training a prior's own boundary model: the general network, tuned on the cohort's scans."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..boundary.features import N_LEVELS, FeatureExtractor, Layout, n_organ_features, regions_of
from ..boundary.model import BoundaryModel, Specialisation
from ..boundary.network import Network
from ..boundary.training.coarse import coarse_layouts
from ..boundary.training.descent import Schedule, descend
from ..boundary.training.examples import Example, Family, in_frame, with_scan
from ..boundary.training.optimiser import arrays_of
from ..boundary.training.rollouts import Episode, random_stretch
from ..boundary.training.simulation import own_scan
from ..geometry.arrays import Array, dot
from ..geometry.sampling import neighbourhood
from ..io.prior_file import general_boundary
from ..io.volumes import read_volume
from ..progress import Progress, silent
from ..shape.atlas import Atlas
from ..shape.residuals import from_clicks
from .cohort.folds import subject_folds
from .cohort.specimens import ImageSummary
from .correspondence.corresponded import Corresponded
from .correspondence.resolution import detail_mm

_BATCH, _RATE = 4, 0.006
# Weight decay and dropout for a cohort of up to `_FEW_IMAGES`. A larger one needs less.
_DECAY, _DROPOUT, _FEW_IMAGES = 0.03, 0.1, 20
# An enhanced organ less this is still above fluid.
_TISSUE_MARGIN_HU = 65.0
_RESIDENT_BYTES = 500e6
# Unless training is thorough, the first updates are on coarse meshes: this share of them, but never the last few.
_COARSE_SHARE, _LAST_UPDATES = 0.8, 25


def learn_boundary(
    cases: list[Corresponded],
    atlas: Atlas,
    n_updates: int,
    rng: np.random.Generator,
    *,
    window: tuple[float, float] | None = None,
    paired: bool = False,
    thorough: bool = False,
    progress: Progress = silent,
) -> BoundaryModel:
    """Train on the cases that have images. The atlas holds those not withheld, in order; `window` is `window_of`'s."""
    layout = Layout(atlas.mean_mesh, regions_of(atlas.topology))
    unseen = list(zip(cases, families(cases, atlas, layout), strict=True))
    imaged = [(case, family) for case, family in unseen if case.specimen.image]
    # Coarse scans do not make a small organ's edge coarse, and the next scan may be finer.
    fine = min(detail_mm([case.specimen for case in cases]), atlas.size_mm / 13)
    spacings_mm = np.geomspace(fine, max(2 * fine, _starting_error_mm(unseen, rng)), N_LEVELS)
    extractor = FeatureExtractor(layout, spacings_mm, window, 1.0)
    network = untuned_network(atlas.dimension, layout.regions)

    examples = _examples(imaged, partial(example_of, extractor=extractor), rng)
    regularisation = min((_FEW_IMAGES / len(imaged)) ** 0.5, 1.0)
    n_coarse = 0 if thorough else min(int(_COARSE_SHARE * n_updates), n_updates - _LAST_UPDATES)
    stages = coarse_layouts(layout, rng) if n_coarse > 0 else []

    def episode(example: Example, update: int, rng: np.random.Generator) -> Episode:
        stage = stages[update * len(stages) // n_coarse] if update < n_coarse else None
        family = stage.family(example.family) if stage else example.family
        scan, stretch = own_scan(example, window, rng), random_stretch(atlas.dimension, rng)
        on_mesh, dropout = replace(extractor, layout=family.layout), regularisation * _DROPOUT
        return Episode(
            scan, family, on_mesh, example.landmarks, stretch, paired=paired, dropout=dropout, sampled=not thorough
        )

    schedule = Schedule(n_updates, _BATCH, _RATE, regularisation * _DECAY)
    descend(network, lambda update, rng: partial(episode, next(examples), update, rng), schedule, rng, progress)
    tissue = tissue_range([example_of(*pair, extractor=extractor) for pair in imaged[:12]]) if window else None
    return BoundaryModel(network, Specialisation(layout.regions, spacings_mm, window, tissue=tissue))


def tissue_range(examples: list[Example]) -> tuple[float, float]:
    """Around the organs' median Hounsfield units: down to where contrast agent washes out, and twice as far up."""
    levels = [np.median(one.scan[one.depth.array < 0]) for one in examples if one.scan is not None]
    medians = np.interp(levels, (0, 255), examples[0].span)
    middle, margin = float(np.median(medians)), max(_TISSUE_MARGIN_HU, 3 * float(medians.std()))
    return middle - margin, middle + 2 * margin


def untuned_network(dimension: int, regions: Array) -> Network:
    """A copy of the general network, with inputs for the place on an organ that have no weight yet."""
    network = Network(*(weights.copy() for weights in arrays_of(general_boundary(dimension).network)))
    return replace(network, first=np.pad(network.first, [(0, n_organ_features(dimension, regions)), (0, 0)]))


def families(cases: list[Corresponded], atlas: Atlas, layout: Layout) -> list[Family]:
    """For each case, shapes to start from that are not of its subject."""
    folds = subject_folds([case.specimen.case.subject for case in cases], 5)
    # Any shapes beyond the cases' are copies of them, in turn. A lone subject has only its own to start from.
    stored = np.resize(folds[[not case.specimen.case.withhold for case in cases]], len(atlas.shapes))
    stored = stored if np.ptp(stored) else np.full(len(stored), -1)
    models = {fold: atlas.model_of(np.flatnonzero(stored != fold)).keeping(0.98) for fold in np.unique(folds)}
    return [Family(atlas, layout, models[fold]) for fold in folds]


def window_of(images: list[ImageSummary], intensities: str | None) -> tuple[float, float] | None:
    """The range to clip absolute intensities to, or None for relative ones.

    Hounsfield units give themselves away: well below zero near any organ, and much the same in every scan.
    """
    low, middle, high = np.array([(image.low, image.median, image.high) for image in images]).T
    if intensities is None:
        alike = np.subtract(*np.quantile(middle, [0.9, 0.1])) < 0.6 * np.median(high - low)
        intensities = "absolute" if np.mean(low <= -20) > 0.9 and alike else "relative"
    if intensities == "relative":
        return None
    # Air and bone would otherwise squeeze the organ's own contrast into a few grey levels.
    centre = float(np.median(middle))
    return max(float(np.median(low)), centre - 300), min(float(np.median(high)), centre + 300)


def _starting_error_mm(unseen: list[tuple[Corresponded, Family]], rng: np.random.Generator) -> float:
    errors = []
    for case, family in unseen[:60]:
        start = from_clicks(
            family.model, case.shape, np.arange(family.atlas.n_landmarks), family.atlas.click_model, rng
        )
        errors.append(dot(start[: len(case.mesh.points)] - case.mesh.points, case.mesh.normals))
    return float(np.sqrt(np.mean(np.square(errors))))


def example_of(case: Corresponded, family: Family, extractor: FeatureExtractor) -> Example:
    specimen, (fine, coarse) = case.specimen, extractor.spacings_mm[[0, -1]]
    scan, around = read_volume(specimen.case.file("image")), specimen.frame.to_ras(case.mesh.points)
    scan = in_frame(neighbourhood(scan, around, 7 * coarse, fine, extractor.window), specimen.frame)
    return with_scan(family, case.mesh, specimen.landmarks, scan, extractor.window)


def _examples(
    imaged: list[tuple[Corresponded, Family]], load: Callable[[Corresponded, Family], Example], rng: np.random.Generator
) -> Iterator[Example]:
    """The cases over and over, shuffled. Scans stay in memory up to a budget; the rest are read each time."""
    resident: dict[int, Example] = {}
    used = 0
    while True:
        for index in rng.permutation(len(imaged)):
            example = resident.get(index) or load(*imaged[index])
            if index not in resident and used < _RESIDENT_BYTES:
                resident[index], used = example, used + example.n_bytes
            yield example
