"""Training the boundary model."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from joblib import effective_n_jobs
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from ..boundary.features import N_LEVELS, Viewer
from ..boundary.model import BoundaryModel
from ..boundary.training.optimiser import Optimiser, new_network
from ..geometry.arrays import Array, dot
from ..geometry.rasterise import rasterise
from ..geometry.remesh import clusters
from ..geometry.sampling import neighbourhood
from ..io.volumes import read_volume
from ..progress import Progress, counted, silent
from ..shape.atlas import Atlas
from ..shape.clicks import Clicks
from ..shape.gaussian import GaussianModel
from ..shape.posterior import condition
from .cohort.folds import subject_folds
from .cohort.specimens import ImageSummary
from .correspondence.corresponded import Corresponded
from .correspondence.resolution import detail_mm
from .rollouts import Lesson, practise

_WIDTH = 96
_BATCH = 4
_OPEN_EPISODES = 24
_RATE = 0.02
# For a cohort of up to `_FEW_IMAGES`. A larger one needs less holding back.
_DECAY, _DROPOUT, _FEW_IMAGES = 0.08, 0.15, 20
_RESIDENT_BYTES = 600e6


def learn_boundary(
    cases: list[Corresponded],
    atlas: Atlas,
    n_updates: int,
    rng: np.random.Generator,
    *,
    intensities: str | None = None,
    paired: bool = False,
    progress: Progress = silent,
) -> BoundaryModel:
    """Train on the cases that have images. The atlas holds those not withheld, in order. joblib sets the threads."""
    folds = subject_folds([case.specimen.case.subject for case in cases], 5)
    stored = folds[[not case.specimen.case.withhold for case in cases]]
    models = {fold: atlas.model_of(np.flatnonzero(stored != fold)).keeping(0.98) for fold in np.unique(folds)}
    unseen = [(case, models[fold]) for case, fold in zip(cases, folds, strict=True)]
    imaged = [(case, model) for case, model in unseen if case.specimen.image]
    fine = detail_mm([case.specimen for case in cases])
    coarse = max(2 * fine, _starting_error_mm(unseen, atlas, rng))
    window = _window([case.specimen.image for case in cases if case.specimen.image], intensities)
    counts = (max(atlas.n_vertices // 7, 2), min(36, atlas.n_vertices // 8 + 1), 1)
    regions = np.array([clusters(atlas.mean_mesh, count, rng, rounds=5)[0] for count in counts], np.int32)
    viewer = Viewer(atlas.mean_mesh, regions, np.geomspace(fine, coarse, N_LEVELS), window)
    network = new_network(viewer.n_features, _WIDTH, atlas.dimension + 2, rng)

    lessons = _lessons(imaged, lambda case, model: _lesson(case, model, viewer), rng)
    restraint = min((_FEW_IMAGES / len(imaged)) ** 0.5, 1.0)
    optimiser, dropout = Optimiser(network, restraint * _DECAY), restraint * _DROPOUT

    def episode() -> Iterator[list[Array]]:
        return practise(next(lessons), network, viewer, atlas.click_model, paired, dropout, rng.spawn(1)[0])

    episodes = [episode() for _ in range(_OPEN_EPISODES)]
    with threadpool_limits(1), ThreadPoolExecutor(min(effective_n_jobs(None), _BATCH)) as pool:
        for update in counted(range(n_updates), n_updates, "Learning the boundary", progress):
            chosen = rng.choice(len(episodes), _BATCH, replace=False)
            found = list(pool.map(lambda index: next(episodes[index], None), chosen))
            for place, index in enumerate(chosen):
                if found[place] is None:
                    episodes[index] = episode()
            slopes = [np.sum(parts, axis=0) for parts in zip(*filter(None, found), strict=True)]
            if slopes:
                optimiser.step(slopes, _RATE * min((update + 1) / 20, 1, 1.3 * (1 - update / n_updates)))
    return BoundaryModel(network, regions, viewer.spacings_mm, window)


def _window(images: list[ImageSummary], intensities: str | None) -> tuple[float, float] | None:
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


def _starting_error_mm(
    unseen: list[tuple[Corresponded, GaussianModel]], atlas: Atlas, rng: np.random.Generator
) -> float:
    errors = []
    for case, model in unseen[:60]:
        clicks = Clicks(np.arange(atlas.n_landmarks), atlas.click_model.jitter(case.specimen.landmarks, rng))
        posterior = condition(model, clicks, atlas.click_model)
        start = posterior.pose(model.shape(posterior.coefficients))[: atlas.n_vertices]
        errors.append(dot(start - case.mesh.points, case.mesh.normals))
    return float(np.sqrt(np.mean(np.square(errors))))


def _lesson(case: Corresponded, model: GaussianModel, viewer: Viewer) -> Lesson:
    organ = case.specimen.frame.mesh_to_ras(case.mesh)
    fine, coarse = viewer.spacings_mm[[0, -1]]
    scan = neighbourhood(read_volume(case.specimen.case.file("image")), organ.points, 8 * coarse, fine, viewer.window)
    low, high = viewer.window or np.quantile(scan.array[::2, ::2, ::2], [0.0005, 0.9995]).tolist()
    levels = np.rint((scan.array - low) * (255 / max(high - low, 1e-30))).clip(0, 255).astype(np.uint8, order="F")
    inside = gaussian_filter(rasterise(organ, scan).array * np.uint8(255), 0.6, radius=1)
    return Lesson(case, replace(scan, array=levels), np.asfortranarray(inside), (low, high), model)


def _lessons(
    imaged: list[tuple[Corresponded, GaussianModel]],
    load: Callable[[Corresponded, GaussianModel], Lesson],
    rng: np.random.Generator,
) -> Iterator[Lesson]:
    """The cases over and over, shuffled. Scans stay in memory up to a budget; the rest are read each time."""
    resident: dict[int, Lesson] = {}
    used = 0
    while True:
        for index in rng.permutation(len(imaged)):
            lesson = resident.get(index) or load(*imaged[index])
            if index not in resident and used < _RESIDENT_BYTES:
                resident[index], used = lesson, used + 2 * lesson.scan.array.nbytes
            yield lesson
