"""Everything before learning: open the cases, settle their sides, match the template and review the result."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import require
from ..io.cohort import Case
from ..io.paths import listed
from ..prior import Protocol
from ..progress import Progress, part_of, silent
from .cohort.side_names import sides_from_names
from .cohort.sides import mirror_images, sides_from_shapes
from .cohort.sources import uses_landmark_files
from .cohort.specimens import Cohort, Specimen, open_cohort
from .cohort.upright import NO_SHARED_POSE
from .correspondence.carrying import MeanLandmarks, carry, mean_shape
from .correspondence.corresponded import Corresponded
from .correspondence.matching import Agreement, Matches, match, measure, outlier_scores
from .correspondence.shown_means import ShownMean, onto
from .learn import FEWEST_IMAGES, Settings, require_enough
from .review import EXCLUDED, LEFT_OUT, USED, CaseReview, Review, mean_frame
from .workspace import Workspace, case_key, key_of

_GOOD_DICE = 0.9


@dataclass(frozen=True, eq=False)
class Prepared:
    """The `cases` to learn from and their `protocol`, out of every case that could be `opened`.

    Excluded cases are not opened, and are known only to the review. `key` stands for all that `opened` depends on.
    """

    protocol: Protocol
    cases: list[Corresponded]
    review: Review
    opened: Cohort
    key: str


@dataclass(frozen=True, eq=False)
class _Opened:
    """A cohort as it is kept: without the cases' paths, which the next run supplies."""

    protocol: Protocol
    specimens: tuple[Specimen, ...]
    left_out: dict[str, str]
    remarks: tuple[str, ...]


def prepare(
    cases: Sequence[Case],
    protocol: Protocol,
    settings: Settings,
    workspace: Workspace,
    exclude: Collection[str] = (),
    placed: MeanLandmarks | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Steps whose inputs have not changed since the workspace last saw them are not repeated."""
    rows, cases = {case.name: replace(_row(case), status=EXCLUDED) for case in cases}, without(cases, exclude)
    require_enough(len(cases))
    progress("Reading cases", 0.0)
    cases, protocol, remarks = sides_from_names(cases, replace(protocol, landmarks=()) if placed else protocol)
    if not uses_landmark_files(cases):
        if count := sum(case.landmarks is not None for case in cases):
            remarks.append(f"Only {count} of the cases have a landmark file, so none is used.")
        cases = [replace(case, landmarks=None, clicks=None) for case in cases]
    key = key_of([case_key(case) for case in cases], protocol.landmarks, protocol.side, protocol.paired)
    kept = workspace.remembered("surfaces", key, _Opened, lambda: _open(cases, protocol, part_of(progress, 0, 0.2)))
    opened = _restored(kept, cases, protocol)
    flipped = mirror_images(opened)

    matched, failures = matched_in(workspace, "meshes", key, opened.specimens, settings, part_of(progress, 0.2, 0.95))
    measured_key = key_of(key, settings.seed, settings.n_points)
    agreement = workspace.remembered(
        "agreement", measured_key, Agreement, lambda: measure(matched, part_of(progress, 0.95, 1))
    )
    faults = {matched[at].specimen.case.name: why for at, why in agreement.faults(matched[0].mesh).items()}
    left_out = opened.left_out | failures | faults
    usable = np.array([case.specimen.case.name not in left_out for case in matched])
    # With nothing usable there is still a table to show, which says why.
    typical = usable if usable.any() else ~usable
    if placed is not None:
        mean = mean_shape(_where(matched, typical))[0]
        if workspace.folder is not None:
            placed = replace(placed, points=onto(placed.points, ShownMean.of_cases(mean, matched), workspace.folder))
        matched = carry(placed, mean, matched)
    final = replace(opened.protocol, landmarks=placed.landmarks) if placed else opened.protocol

    rows |= {case.name: _row(case) for case in cases}
    for one, *figures in zip(
        matched, agreement.dice, agreement.n_folded, agreement.slip, outlier_scores(matched, typical), strict=True
    ):
        rows[one.specimen.case.name] = _measured_row(one, *figures)
    for name in flipped:
        rows[name] = replace(rows[name], notes=(*rows[name].notes, "it looks like a mirror image of the others"))
    for name, why in left_out.items():
        rows[name] = replace(rows[name], status=LEFT_OUT, notes=(why, *rows[name].notes))

    used = _where(matched, usable)
    remarks += [*kept.remarks, *_remarks(used, agreement, placed is not None)]
    (mean, landmarks), frame = mean_shape(_where(matched, typical)), mean_frame(matched[0].mesh.dimension)
    shown = frame.mesh_to_ras(mean), frame.to_ras(landmarks)
    return Prepared(
        final, used, Review(tuple(rows.values()), tuple(remarks), final.landmark_names, *shown), opened, key
    )


def matched_in(
    workspace: Workspace, name: str, key: str, specimens: list[Specimen], settings: Settings, progress: Progress
) -> tuple[list[Corresponded], dict[str, str]]:
    """Some specimens of the cohort with this `key` in correspondence, and why any of them is not."""
    key = key_of(key, [one.case.name for one in specimens], settings.seed, settings.n_points)
    matches = workspace.remembered(name, key, Matches, lambda: match(specimens, settings, progress))
    return matches.on(specimens), matches.failures


def without(cases: Sequence[Case], names: Collection[str]) -> list[Case]:
    """The cases other than those of these names, in any capitals."""
    known = {case.name.casefold(): case.name for case in cases}
    require(len(known) == len(cases), "Two cases have the same name. Give each its own.")
    unknown = [name for name in names if name.casefold() not in known]
    require(not unknown, f"There is no case {listed(unknown)} to exclude. The cases are {listed(known.values(), 3)}.")
    excluded = {known[name.casefold()] for name in names}
    return [case for case in cases if case.name not in excluded]


def _open(cases: list[Case], protocol: Protocol, progress: Progress) -> _Opened:
    cohort, remarks = sides_from_shapes(open_cohort(cases, protocol, progress))
    specimens = [
        replace(one, case=Case(one.case.name, "", side=one.case.side, space=one.case.space)) for one in cohort.specimens
    ]
    return _Opened(cohort.protocol, tuple(specimens), cohort.left_out, tuple(remarks))


def _restored(kept: _Opened, cases: list[Case], protocol: Protocol) -> Cohort:
    named = {case.name: case for case in cases}
    specimens = [
        replace(one, case=replace(named[one.case.name], side=one.case.side, space=one.case.space))
        for one in kept.specimens
    ]
    found = kept.protocol
    protocol = replace(protocol, landmarks=found.landmarks, side=found.side, paired=found.paired)
    return Cohort(protocol, specimens, kept.left_out)


def _where(cases: list[Corresponded], chosen: Collection[bool]) -> list[Corresponded]:
    return [case for case, wanted in zip(cases, chosen, strict=True) if wanted]


def _row(case: Case) -> CaseReview:
    image, segmentation = (str(path.absolute()) if path else None for path in (case.image, case.segmentation))
    return CaseReview(
        case.name, USED, side=case.side, image=image, segmentation=segmentation, label=case.label, space=case.space
    )


def _measured_row(case: Corresponded, dice: float, n_folded: int, slip: float, outlier_score: float) -> CaseReview:
    specimen, frame = case.specimen, case.specimen.frame
    return replace(
        _row(specimen.case),
        notes=specimen.notes,
        dice=float(dice),
        n_folded=int(n_folded),
        slip=float(slip),
        outlier_score=float(outlier_score),
        vertices=frame.to_ras(case.mesh.points),
        is_mirrored=frame.is_mirrored,
        landmarks=frame.to_ras(specimen.landmarks),
    )


def _remarks(used: list[Corresponded], agreement: Agreement, carried: bool) -> list[str]:
    remarks, n_images = [], sum(case.specimen.image is not None for case in used)
    if carried:
        remarks.append("The landmarks were carried from the mean shape to every case.")
    elif not any(case.specimen.case.landmarks for case in used):
        remarks.append("The landmarks are the organ's extreme points.")
    if not carried and not all(case.specimen.has_pose for case in used):
        remarks.append(NO_SHARED_POSE)
    if n_images < FEWEST_IMAGES:
        remarks.append(f"Fewer than {FEWEST_IMAGES} cases have a usable image, so the general network will refine.")
    elif n_images < len(used):
        remarks.append(f"{len(used) - n_images} cases have no usable image and teach shape only.")
    if np.median(agreement.dice) < _GOOD_DICE:
        remarks.append("Most meshes match their masks poorly. Check that each mask is one piece, or use more vertices.")
    return remarks
