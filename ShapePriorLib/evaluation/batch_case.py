"""One case of a batch, as a worker sees it. It writes only drafts, so a worker that outlives its run spoils nothing."""

from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ..errors import ShapePriorError, require
from ..fitting.fit import Fit
from ..fitting.state import to_json
from ..io.atomic import Writer, write_text, write_together
from ..io.cohort import Case
from ..io.group_file import load_prior
from ..io.landmarks import read_landmarks, write_landmarks
from ..io.nifti import NIFTI_SUFFIXES, squared
from ..io.paths import listed, quoted, suffix_of
from ..io.volumes import read_volume
from ..parts.api import segment
from ..parts.fit import GroupFit
from ..parts.prior import GroupPrior
from ..prior import Prior
from .batch_edits import edited_results, lies_on, moments_of
from .batch_inputs import Inputs, code_digest, is_reachable, places_of, scan_digest
from .batch_ledger import Ledger, file_stem, is_result, result_name
from .batch_review import fit_name, stays_accepted
from .batch_table import facts_of
from .overlay import save_overlay


@dataclass(frozen=True)
class Options:
    """As for `segment`, but `side` may be "both". `suffixes` are the formats to write; `detect` finds the landmarks."""

    method: str | None = None
    refine: bool = True
    side: str | None = None
    image_weight: float = 0.5
    detect: bool = False
    suffixes: tuple[str, ...] = (".nii.gz",)


@dataclass(frozen=True)
class Job:
    """What every case shares. The prior travels as its name or path, and each worker opens it once.

    `key` is a digest of the prior, the options and the `code` digest. `drafts` is this run's own folder.
    """

    prior: str
    organ: str
    code: str
    key: str
    folder: Path
    drafts: Path
    options: Options


@dataclass(frozen=True)
class Attempt:
    """A new fit's `result` and drafted `files`, or an `error`, or neither if what the folder holds still stands."""

    case: Case
    inputs: Inputs | None = None
    result: dict[str, Any] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    error: str = ""
    unreachable: bool = False


def run_case(case: Case, job: Job) -> Attempt:
    """Raises only what is wrong with the worker, and would be so for every case."""
    require(code_digest() == job.code, "A worker has another version of ShapePrior. Install the same on every worker.")
    require(
        job.drafts.is_dir(),
        f"A worker cannot see the folder {quoted(job.folder)}. Workers need the study's files under the same paths.",
    )
    try:
        return _kept_or_fitted(case, job)
    except (ShapePriorError, OSError) as error:
        why = str(error)
    except MemoryError:
        why = "There was not enough memory for this case. Run the batch again with fewer --jobs, or crop the scan."
    except Exception as error:
        why = f"Unexpected {type(error).__name__}: {error}"
    return Attempt(case, error=" ".join(why.split()))


def points_file(case: Case, options: Options) -> Path | None:
    return None if options.detect else case.clicks or case.landmarks


def _kept_or_fitted(case: Case, job: Job) -> Attempt:
    ledger, image = Ledger.read(job.folder, file_stem(case.name)), case.file("image")
    if ledger.result.get("corrected") and is_reachable(image):
        # An outline that a person has corrected or made no longer hangs on the landmarks, which may be what failed.
        inputs = replace(ledger.inputs, name=case.name, subject=case.subject, side=case.side, scan=scan_digest(image))
        if stays_accepted(ledger, inputs):
            return Attempt(case, inputs)
    points = None if job.options.detect else case.clicks or case.file("landmarks")
    # A file that is out of reach is taken to be what it was, so that a finished case stays finished.
    away = [path for path in (image, points) if path and not is_reachable(path)] if ledger.results() else []
    inputs = replace(ledger.inputs, name=case.name, subject=case.subject, organ=job.organ, side=case.side)
    if points not in away:
        clicks = {name: point.tolist() for name, point in read_landmarks(points).items()} if points else {}
        inputs = replace(inputs, clicks=clicks, clicks_places=places_of(points, job.folder) if points else [])
    if image not in away:
        inputs = replace(inputs, scan=scan_digest(image), scan_places=places_of(image, job.folder))

    if edited := edited_results(ledger):
        require(
            case.side in (None, ledger.result["facts"]["side"] or case.side)
            and (image in away or _is_of_scan(ledger, edited[0], inputs.scan, image)),
            f"{listed(edited)} was edited for another scan or side, so it is kept. Move it away to fit this one.",
        )
        return Attempt(case, inputs, unreachable=bool(away))
    if stays_accepted(ledger, inputs):
        return Attempt(case, inputs, unreachable=bool(away))
    suffixes = [*job.options.suffixes, *(suffix_of(name) for name in ledger.results())]
    is_whole = ledger.present().keys() == ledger.files.keys() and set(suffixes) <= set(ledger.result.get("formats", ()))
    if ledger.key == job.key and inputs.fit_alike(ledger.inputs) and (is_whole or away):
        return Attempt(case, inputs, unreachable=bool(away))

    fit = _fit(case, points, _prior(job.prior, job.key), job.options)
    apart = bool(fit.verdict.reasons) or (isinstance(fit, Fit) and fit.side_doubtful)
    return Attempt(case, inputs, *drafted(fit, ledger.stem, suffixes, job.drafts, job.options.detect, apart))


def drafted(
    fit: Fit | GroupFit, stem: str, suffixes: list[str], drafts: Path, detected: bool, apart: bool
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Write a fit's files under `drafts`. Returns its ledger's result and the files' names, masks and meshes first."""
    writers = _writers(fit, stem, suffixes, detected, apart)
    write_together({drafts / name: writer for name, writer in writers.items()})
    facts = facts_of(fit)
    result = {
        "facts": facts | {"overlay": f"overlays/{stem}.png"},
        "coefficients": fit.coefficients().round(4).tolist(),
        "formats": sorted({*suffixes, *map(suffix_of, filter(is_result, writers))}),
        "moments": {name: moments_of(drafts / name, facts.get("parts")) for name in filter(is_result, writers)},
    }
    return result, tuple(writers)


def _is_of_scan(ledger: Ledger, name: str, digest: str, image: Path) -> bool:
    """Version 0.1 kept no digest of the scan, which leaves the mask's place to go by."""
    return ledger.inputs.scan == digest if ledger.inputs.scan else lies_on(ledger.folder / name, image)


@lru_cache(maxsize=1)
def _prior(source: str, key: str) -> Prior | GroupPrior:
    """Workers outlive a batch, so the key tells a retrained prior from the one in the cache."""
    return load_prior(source)


def _fit(case: Case, points: Path | None, prior: Prior | GroupPrior, options: Options) -> Fit | GroupFit:
    volume, side = read_volume(case.file("image")), case.side
    landmarks = read_landmarks(points) if points else None
    return segment(volume, landmarks, prior, options.method, options.refine, side, image_weight=options.image_weight)


def _writers(fit: Fit | GroupFit, stem: str, suffixes: list[str], detected: bool, apart: bool) -> dict[str, Writer]:
    """By their paths within the batch's folder."""
    writers: dict[str, Writer] = {}
    for suffix in suffixes:
        if suffix in NIFTI_SUFFIXES and fit.volume is not None and squared(fit.volume) is None:
            suffix = ".nrrd"  # Slicer cannot place a NIfTI file with a tilted gantry's shear.
        writers[result_name(stem, suffix, apart)] = partial(fit.save, allow_unsupported=True)
    writers[f"overlays/{stem}.png"] = partial(save_overlay, [fit])
    if isinstance(fit, Fit):
        writers[fit_name(stem)] = partial(write_text, to_json(fit))
    if detected:
        writers[f"detected/{stem}.mrk.json"] = partial(write_landmarks, fit.landmarks or fit.predicted_landmarks)
    return writers
