"""Opening a cohort's cases. A case that cannot be used is named and left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from joblib import Parallel, delayed

from ...errors import ShapePriorError, require
from ...fitting.naming import match_landmarks, simplified
from ...geometry.arrays import Array, radius
from ...geometry.frame import Frame
from ...geometry.mesh import Mesh
from ...geometry.volume import Volume
from ...io.cohort import Case
from ...io.landmarks import read_landmarks
from ...io.segmentations import read_segmentation
from ...io.volumes import read_volume
from ...prior import Landmark, Protocol
from ...progress import Progress, counted, silent
from .extremes import extreme_landmarks, extreme_points
from .failures import FAILURES, described
from .misfits import check_near, misfits, off_islands
from .sources import uses_landmark_files
from .surface import surface_of_mask, surface_of_mesh


@dataclass(frozen=True, eq=False)
class Specimen:
    """One case's clean surface and `(m, d)` landmarks, in a frame that is mirrored if the case is of the other side.

    `clicks` are `(m, d)` with NaN where one is missing, or None. `image` summarises the case's scan.
    """

    case: Case
    frame: Frame
    surface: Mesh
    spacing_mm: float
    landmarks: Array
    clicks: Array | None = None
    image: "ImageSummary | None" = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImageSummary:
    """A scan's mean voxel size, and the low, median and high intensity in the box around the organ."""

    spacing_mm: float
    low: float
    median: float
    high: float


@dataclass(frozen=True, eq=False)
class Cohort:
    """The usable cases, the protocol with its landmarks filled in, and why each other case was left out."""

    protocol: Protocol
    specimens: list[Specimen]
    left_out: dict[str, str] = field(default_factory=dict)


def open_cohort(cases: Sequence[Case], protocol: Protocol, progress: Progress = silent) -> Cohort:
    """Read every case. Without landmark files, the landmarks are the organ's extreme points."""
    use_files = uses_landmark_files(cases)
    names = (protocol.landmark_names or _common_names(cases)) if use_files else ()
    jobs = Parallel(return_as="generator")(delayed(_try_open)(case, protocol, names, use_files) for case in cases)
    opened = dict(zip([case.name for case in cases], counted(jobs, len(cases), "Reading cases", progress), strict=True))
    specimens = [item for item in opened.values() if isinstance(item, Specimen)]
    left_out = {name: item for name, item in opened.items() if isinstance(item, str)}
    if not specimens:
        reasons = [f" {name}: {reason}" for name, reason in left_out.items()]
        raise ShapePriorError(f"None of the {len(cases)} cases can be used.{''.join(reasons[:1])}")
    left_out |= misfits(specimens, names)
    specimens = [specimen for specimen in specimens if specimen.case.name not in left_out]
    if not use_files:
        standard = extreme_landmarks(specimens[0].surface.dimension, protocol.paired and protocol.side)
        protocol = replace(protocol, landmarks=standard)
    elif not protocol.landmarks:
        protocol = replace(protocol, landmarks=tuple(Landmark(name) for name in names))
    return Cohort(protocol, specimens, left_out)


def _common_names(cases: Sequence[Case]) -> tuple[str, ...]:
    """The landmark names that most of the readable files share, as first spelled."""
    files = []
    for case in cases:
        try:
            files += [list(read_landmarks(case.landmarks))] if case.landmarks else []
        except ShapePriorError:
            continue  # Reported when the case is opened.
    counts = Counter(simplified(name) for names in files for name in names)
    spelled = {simplified(name): name for names in files[::-1] for name in names}
    return tuple(spelled[key] for key, count in counts.items() if 2 * count > len(files))


def _try_open(case: Case, protocol: Protocol, names: tuple[str, ...], use_files: bool) -> Specimen | str:
    try:
        return _open(case, protocol, names, use_files)
    except ShapePriorError as error:
        return str(error)
    except FAILURES as error:
        return f"No surface can be made of its segmentation: {described(error)}"


def _open(case: Case, protocol: Protocol, names: tuple[str, ...], use_files: bool) -> Specimen:
    if case.segmentation is None:
        raise ShapePriorError("The case has no segmentation.")
    source = read_segmentation(case.segmentation, case.label)
    frame = Frame.of_volume(source) if isinstance(source, Volume) else Frame.of_points(source.points, source.dimension)
    frame = frame.mirrored() if protocol.paired and case.side not in (None, protocol.side) else frame
    if isinstance(source, Volume):
        (surface, notes), spacing_mm = surface_of_mask(source, frame), _mean_spacing(source)
    else:
        surface, notes = surface_of_mesh(source, frame)
        spacing_mm = min(surface.edge_mm / 2, radius(surface.points) / 20)

    landmarks, clicks, image = extreme_points(surface), None, None
    if use_files:
        require(len(names) >= 3, "The landmark files share fewer than three names.")
        require(case.landmarks, "The case has no landmark file, as others have.")
        landmarks = _read_points(case, "landmarks", names, frame)
        missing = [name for name, point in zip(names, landmarks, strict=True) if np.isnan(point).any()]
        require(not missing, f"Its landmark file lacks {', '.join(missing)}.")
        moved = off_islands(surface, landmarks, frame, source) if isinstance(source, Volume) else landmarks
        if (moved != landmarks).any():
            landmarks = moved
            notes.append("a landmark on an island was moved to the surface")
        check_near(surface, landmarks, frame, names)
        clicks = _read_points(case, "clicks", names, frame) if case.clicks else None
    if case.image:
        try:
            image = _summarise(read_volume(case.image), frame.mesh_to_ras(surface))
        except ShapePriorError as error:
            notes.append(f"teaches shape only, because its image cannot be used: {error}")
    return Specimen(case, frame, surface.bare(), spacing_mm, landmarks, clicks, image, tuple(notes))


def _mean_spacing(volume: Volume) -> float:
    return float(np.exp(np.log(volume.spacing_mm[volume.axes]).mean()))


def _read_points(case: Case, column: str, names: tuple[str, ...], frame: Frame) -> Array:
    found = match_landmarks(read_landmarks(getattr(case, column)), names).points
    return frame.to_model(np.array([found.get(name, np.full(3, np.nan)) for name in names]))


def _summarise(volume: Volume, surface: Mesh) -> ImageSummary:
    require(volume.dimension == surface.dimension, f"it has {volume.dimension} dimensions, not {surface.dimension}.")
    require(volume.contains(surface.points).mean() > 0.5, "most of the segmentation lies outside it.")
    values = volume.array[volume.box_around(surface.points)]
    values = values[(slice(None, None, max(round((values.size / 1e5) ** (1 / 3)), 1)),) * 3].astype(float)
    values = values[np.isfinite(values)]
    require(values.size and np.ptp(values) > 0, "it is blank around the organ.")
    return ImageSummary(_mean_spacing(volume), *np.quantile(values, [0.005, 0.5, 0.995]).tolist())
