"""One case of a batch: from its files to its masks, its overlay and its row of the table."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import ShapePriorError
from ..fitting.detect import detect_landmarks
from ..fitting.fit import Fit
from ..fitting.segment import segment
from ..io.atomic import Writer
from ..io.cohort import FILE_COLUMNS, Case
from ..io.landmarks import read_landmarks, write_landmarks
from ..io.nifti import NIFTI_SUFFIXES, squared
from ..io.outputs import check_outputs
from ..io.paths import MESH_SUFFIXES, listed, safe_file_name
from ..io.prior_file import load_prior
from ..io.volumes import read_volume
from ..prior import Prior
from ..training.workspace import case_key, key_of
from .batch_ledger import Ledger
from .overlay import save_overlay

_SIZE_COLUMNS = {"mL": "volume_mL", "cm²": "area_cm2", "pixels": "area_pixels"}


@dataclass(frozen=True)
class Options:
    """As for `segment`. `suffixes` are the formats to write, and `detect` finds landmarks instead of reading them."""

    method: str | None = None
    refine: bool = True
    side: str | None = None
    image_weight: float = 0.5
    detect: bool = False
    suffixes: tuple[str, ...] = (".nii.gz",)


@dataclass(frozen=True)
class Job:
    """What every case shares. The prior travels as its name or path, and each worker opens it once."""

    prior: str
    prior_digest: str
    folder: Path
    options: Options


@dataclass(frozen=True)
class Outcome:
    """A case's cells of the table, or its `error`. `resumed` says that an earlier run had done the work."""

    case: Case
    facts: dict[str, Any] = field(default_factory=dict)
    coefficients: list[float] = field(default_factory=list)
    error: str = ""
    note: str = ""
    resumed: bool = False

    @property
    def doubtful(self) -> bool:
        facts = self.facts
        return bool(facts) and bool(facts["reasons"] or facts["misplaced"] or facts["side_in_doubt"] == "yes")


def run_case(case: Case, job: Job) -> Outcome:
    try:
        return _resumed_or_fitted(case, job)
    except (ShapePriorError, OSError) as error:
        return Outcome(case, error=" ".join(str(error).split()))
    except Exception as error:
        return Outcome(case, error=" ".join(f"Unexpected {type(error).__name__}: {error}".split()))


def file_stem(name: str) -> str:
    """A name that had to be changed gets a digest, so that two cases never share a file."""
    safe = safe_file_name(name)
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def _resumed_or_fitted(case: Case, job: Job) -> Outcome:
    stem, points = file_stem(case.name), None if job.options.detect else case.clicks or case.landmarks
    used = Case(case.name, case.subject, image=case.file("image"), landmarks=points, side=case.side)
    key = key_of(__version__, job.prior_digest, job.options, case_key(used))
    ledger = Ledger.read(job.folder, stem)
    if ledger.is_done(key):
        edited = ledger.edited()
        note = f"{listed(edited)} changed after the batch wrote it. This row describes the original." if edited else ""
        return Outcome(case, **ledger.result, note=note, resumed=True)

    fit = _fit(used, _prior(job.prior, job.prior_digest), job.options)
    writers = _writers(fit, stem, job.options)
    check_outputs([job.folder / name for name in writers], [getattr(case, column) for column in FILE_COLUMNS])
    result: dict[str, Any] = {
        "facts": _facts(fit) | {"result": next(iter(writers)), "overlay": f"overlays/{stem}.png"},
        "coefficients": fit.coefficients().round(4).tolist(),
    }
    replace(ledger, key=key, result=result).write(writers)
    return Outcome(case, **result)


@lru_cache(maxsize=1)
def _prior(source: str, digest: str) -> Prior:
    """Workers outlive a batch, so the digest tells a retrained prior from the one in the cache."""
    return load_prior(source)


def _fit(case: Case, prior: Prior, options: Options) -> Fit:
    side = (case.side if prior.protocol.side else None) or options.side
    landmarks = {} if options.detect else read_landmarks(case.file("landmarks"))
    volume = read_volume(case.file("image"))
    if options.detect:
        landmarks = detect_landmarks(volume, prior, side)
    return segment(volume, landmarks, prior, options.method, options.refine, side, image_weight=options.image_weight)


def _writers(fit: Fit, stem: str, options: Options) -> dict[str, Writer]:
    """By their paths within the batch's folder."""
    writers: dict[str, Writer] = {}
    for suffix in options.suffixes:
        if suffix in NIFTI_SUFFIXES and fit.volume is not None and squared(fit.volume) is None:
            suffix = ".nrrd"  # Slicer cannot place a NIfTI file with a tilted gantry's shear.
        writers[f"{'meshes' if suffix in MESH_SUFFIXES else 'masks'}/{stem}{suffix}"] = partial(
            fit.save, allow_unsupported=True
        )
    writers[f"overlays/{stem}.png"] = partial(save_overlay, [fit])
    if options.detect:
        writers[f"detected/{stem}.mrk.json"] = partial(write_landmarks, fit.landmarks)
    return writers


def _facts(fit: Fit) -> dict[str, Any]:
    size = fit.size()
    return {
        _SIZE_COLUMNS[size.unit]: float(f"{size.value:.6g}"),
        "cut_off": "yes" if size.partial else "no",
        "verdict": fit.verdict.state,
        "reasons": " ".join(fit.verdict.reasons),
        "misplaced": ", ".join(fit.outliers),
        "side": fit.side,
        "side_in_doubt": "yes" if fit.side_doubtful else "no",
        "landmarks_used": len(fit.landmarks),
        "method": fit.method,
    }
