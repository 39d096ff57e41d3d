"""Opening a cohort's cases. A case that cannot be used is named and left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from joblib import Parallel, delayed

from ...errors import ShapePriorError, require
from ...fitting.naming import match_landmarks
from ...geometry.arrays import Array, radius
from ...geometry.frame import Frame
from ...geometry.mesh import Mesh
from ...geometry.volume import Volume
from ...io.cohort import Case
from ...io.labelmaps import AmbiguousError
from ...io.landmarks import read_landmarks
from ...io.meshes import stated_space
from ...io.segmentations import read_organ
from ...io.space import swap_points
from ...io.volumes import read_volume
from ...prior import Landmark, Protocol
from ...progress import Progress, counted, silent
from .extremes import extreme_landmarks, extreme_points
from .failures import FAILURES, described
from .landmark_names import common_names
from .misfits import check_near, misfits, off_islands
from .sources import uses_landmark_files
from .spaces import UNKNOWN_SPACE, space_by_evidence
from .surface import surface_of_mask, surface_of_mesh
from .upright import UNKNOWN_POSE, upright

_UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Specimen:
    """One case's clean surface and `(m, d)` landmarks, in a frame that is mirrored if the case is of the other side.

    `clicks` are `(m, d)` with NaN where one is missing, or None. `image` summarises the case's scan.
    The frame is turned if the case lay unlike the rest. Without `has_pose`, the cohort's poses are arbitrary.
    """

    case: Case
    frame: Frame
    surface: Mesh
    spacing_mm: float
    landmarks: Array
    clicks: Array | None = None
    image: "ImageSummary | None" = None
    notes: tuple[str, ...] = ()
    tilted_extremes: Array | None = None
    has_pose: bool = True

    @property
    def guides(self) -> Array:
        """The points that turn the template onto the case: its landmarks, unless a tilt has made those slide."""
        return self.landmarks if self.tilted_extremes is None else self.tilted_extremes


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
    names = (protocol.landmark_names or common_names(cases)) if use_files else ()
    jobs = Parallel(return_as="generator")(delayed(_try_open)(case, protocol, names, use_files) for case in cases)
    opened = dict(zip([case.name for case in cases], counted(jobs, len(cases), "Reading cases", progress), strict=True))
    # Meshes of one cohort come from one program, so those that their scans or landmarks place speak for the rest.
    spaces = {item.case.space for item in opened.values() if isinstance(item, Specimen)} - {None, _UNKNOWN}
    for case in cases:
        if len(spaces) == 1 and _lacks_space(opened[case.name]):
            opened[case.name] = _try_open(replace(case, space=min(filter(None, spaces))), protocol, names, use_files)
    specimens = [item for item in opened.values() if isinstance(item, Specimen)]
    errors = {name: item for name, item in opened.items() if isinstance(item, ShapePriorError)}
    if specimens:
        errors |= {name: ShapePriorError(why) for name, why in misfits(specimens, names).items()}
        specimens = [specimen for specimen in specimens if specimen.case.name not in errors]
    if len(specimens) > 2 and not use_files:
        specimens, doubtful = upright(specimens)
        errors |= dict.fromkeys(doubtful, AmbiguousError(UNKNOWN_POSE))
    errors |= {one.case.name: AmbiguousError(UNKNOWN_SPACE) for one in specimens if _lacks_space(one) and one.has_pose}
    _require_sound(errors, len(cases))
    specimens = [specimen for specimen in specimens if specimen.case.name not in errors]
    left_out = {name: str(error) for name, error in errors.items()}
    if not use_files:
        standard = extreme_landmarks(specimens[0].surface.dimension, protocol.paired and protocol.side)
        protocol = replace(protocol, landmarks=standard)
    elif not protocol.landmarks:
        protocol = replace(protocol, landmarks=tuple(Landmark(name) for name in names))
    return Cohort(protocol, specimens, left_out)


def open_case(case: Case, protocol: Protocol) -> Specimen:
    """One case by itself, with the protocol's landmarks if it has a file of them, and else with its extreme points."""
    specimen = _try_open(case, protocol, protocol.landmark_names, case.landmarks is not None)
    if isinstance(specimen, ShapePriorError):
        raise specimen
    require(not _lacks_space(specimen), UNKNOWN_SPACE)
    return specimen


def _lacks_space(item: Specimen | ShapePriorError) -> bool:
    return isinstance(item, Specimen) and item.case.space == _UNKNOWN


def _require_sound(errors: dict[str, ShapePriorError], n_cases: int) -> None:
    """Where many cases do not say what the organ is, those that passed may have done so by chance."""
    ambiguous = [name for name, error in errors.items() if isinstance(error, AmbiguousError)]
    for name in (ambiguous or list(errors))[:1]:
        require(len(errors) < n_cases, f"None of the {n_cases} cases can be used. {name}: {errors[name]}")
        require(
            len(ambiguous) <= max(n_cases / 4, 1),
            f"{len(ambiguous)} of the {n_cases} cases are ambiguous. {name}: {errors[name]}",
        )


def _try_open(case: Case, protocol: Protocol, names: tuple[str, ...], use_files: bool) -> Specimen | ShapePriorError:
    """An error is returned as a new one, since the one that was raised keeps the case's volumes alive."""
    try:
        return _open(case, protocol, names, use_files)
    except ShapePriorError as error:
        return (AmbiguousError if isinstance(error, AmbiguousError) else ShapePriorError)(str(error))
    except FAILURES as error:
        return ShapePriorError(f"No surface can be made of its segmentation: {described(error)}")


def _open(case: Case, protocol: Protocol, names: tuple[str, ...], use_files: bool) -> Specimen:
    if case.segmentation is None:
        raise ShapePriorError("The case has no segmentation.")
    source, notes = read_organ(case.segmentation, case.label, case.space)
    if isinstance(source, Mesh) and case.space is None and stated_space(case.segmentation) is None:
        case = replace(case, space=space_by_evidence(case, source) or _UNKNOWN)
        source = source.moved_to(swap_points(source.points)) if case.space == "RAS" else source
        notes += [f"its mesh was taken to be in {case.space}, where it fits its scan or landmarks"] * (
            case.space != _UNKNOWN
        )
    frame = Frame.of_volume(source) if isinstance(source, Volume) else Frame.of_points(source.points, source.dimension)
    frame = frame.mirrored() if protocol.paired and case.side not in (None, protocol.side) else frame
    if isinstance(source, Volume):
        (surface, mended), spacing_mm = surface_of_mask(source, frame), _mean_spacing(source)
    else:
        surface, mended = surface_of_mesh(source, frame)
        spacing_mm = min(surface.edge_mm / 2, radius(surface.points) / 20)
    notes += mended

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
