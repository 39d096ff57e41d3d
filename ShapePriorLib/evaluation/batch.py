"""Segmenting a whole cohort: in parallel, resumably, and whatever its bad cases do."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import ShapePriorError, require
from ..fitting.initialise import frames_for
from ..fitting.methods import DEFAULT_METHOD, method_named
from ..geometry.frame import Frame
from ..io.atomic import write_together
from ..io.cohort import FILE_COLUMNS, Case
from ..io.group_file import load_prior
from ..io.outputs import check_output, check_outputs, result_suffix
from ..io.paths import PathLike
from ..io.prior_file import prior_path, shipped_priors
from ..parts.api import check_options
from ..parts.prior import GroupPrior
from ..prior import Prior
from ..progress import Progress, counted, silent
from .batch_case import Attempt, Job, Options
from .batch_cohort import BOTH, with_sides
from .batch_edits import edited_results
from .batch_folder import claimed, require_same_study
from .batch_inputs import code_digest, digest_of, places_of
from .batch_ledger import Ledger, file_stem, new_archive
from .batch_review import Roster, rows_of, stays_accepted
from .batch_table import TABLE, UNLISTED_TABLE, Outcome, outcome_of, standing_outcome, write_outcomes
from .batch_workers import attempts


def segment_cohort(
    cases: Sequence[Case],
    prior: PathLike,
    folder: PathLike,
    options: Options | None = None,
    n_modes: int = 10,
    progress: Progress = silent,
) -> list[Outcome]:
    """Write each case's masks and overlay and a table of them all. Cases run where `joblib.parallel_config` says.

    `prior` is a name or a file. A case is not fitted again if its mask was edited or accepted, or if its inputs, the
    prior, the options and the library are those of an earlier run.
    """
    options, opened, folder = options or Options(), load_prior(prior), Path(folder).absolute()
    options = replace(options, method=options.method or DEFAULT_METHOD)
    _check(cases, opened, options)
    cases = with_sides(cases, opened.protocol, options.side, options.detect)
    require(len({case.name.casefold() for case in cases}) == len(cases), "Each case needs a name of its own.")
    check_output(folder / TABLE, [prior_path(prior)])
    # A shipped prior goes by its name, because a cluster's workers may be installed elsewhere.
    source = str(prior) if prior in shipped_priors(with_groups=True) else str(prior_path(prior).absolute())
    protocol = opened.protocol
    organ = f"{protocol.side} {protocol.name}" if protocol.side and not protocol.paired else protocol.name
    # Sides and formats are each case's own affair.
    shared = code_digest(), digest_of(prior_path(prior)), replace(options, side=None, suffixes=())
    key = hashlib.sha256(repr(shared).encode()).hexdigest()
    with claimed(folder) as drafts:
        job = Job(source, organ, code_digest(), key, folder, drafts, options)
        require_same_study(cases, job)
        places = [source] if source in shipped_priors(with_groups=True) else places_of(Path(source), folder)
        Roster(rows_of(cases, folder), places, organ, key, n_modes, list(options.suffixes), {}).save(folder)
        return _run(cases, job, n_modes, progress)


def _check(cases: Sequence[Case], prior: Prior | GroupPrior, options: Options) -> None:
    """Refuse at once what would fail in every case."""
    method_named(str(options.method))
    if isinstance(prior, GroupPrior):
        check_options(prior, options.side)
        prior = prior.joint
    if options.side != BOTH:
        frames_for(Frame(np.eye(3), np.zeros(3)), prior, options.side)
    for suffix in options.suffixes:
        result_suffix(f"result{suffix}")
    if options.detect:
        require(prior.detector, f"The {prior.protocol.name} prior has no landmark detector. Give landmark files.")
    else:
        require(
            any(case.clicks or case.landmarks for case in cases),
            "No case has a file under 'landmarks' or 'clicks'. Add such a column, or use --detect.",
        )


def _run(cases: Sequence[Case], job: Job, n_modes: int, progress: Progress) -> list[Outcome]:
    archive, found = new_archive(job.folder), dict[str, Attempt]()
    try:
        with closing(attempts(cases, job)) as running:
            for attempt in counted(running, len(cases), "Segmenting", progress):
                found[attempt.case.name] = _put_in_place(attempt, job, archive)
    except BaseException:
        # The earlier table no longer describes the masks if any of them is new.
        if any(attempt.files for attempt in found.values()):
            _write_tables(cases, found, job, n_modes, archive)
        raise
    return _write_tables(cases, found, job, n_modes, archive)


def _put_in_place(attempt: Attempt, job: Job, archive: Path) -> Attempt:
    case = attempt.case
    if attempt.inputs is None:
        return attempt
    try:
        ledger = Ledger.read(job.folder, file_stem(case.name))
        # Someone may have saved a correction or accepted the mask while the case was being fitted.
        if attempt.files and not (edited_results(ledger) or stays_accepted(ledger, attempt.inputs)):
            check_outputs([job.folder / name for name in attempt.files], [getattr(case, c) for c in FILE_COLUMNS])
            if ledger.files and ledger.result["coefficients"] != attempt.result["coefficients"]:
                # The table that holds the earlier figures is kept, even if the masks come out the same.
                archive.mkdir(parents=True, exist_ok=True)
            ledger = replace(ledger, key=job.key, inputs=attempt.inputs, result=attempt.result)
            ledger.replace_files({name: job.drafts / name for name in attempt.files}, archive)
        elif not attempt.files and attempt.inputs != ledger.inputs:
            # The ledger of an edited case keeps the old inputs' result, which must not pass for the new ones'.
            key = ledger.key if attempt.inputs.fit_alike(ledger.inputs) else ""
            replace(ledger, key=key, inputs=attempt.inputs).save()
    except (ShapePriorError, OSError) as error:
        return Attempt(case, error=" ".join(str(error).split()))
    finally:
        for name in attempt.files:
            (job.drafts / name).unlink(missing_ok=True)
    return attempt


def _write_tables(
    cases: Sequence[Case], found: dict[str, Attempt], job: Job, n_modes: int, archive: Path
) -> list[Outcome]:
    """Cases that the cohort no longer lists keep their masks, and get a table of their own."""
    held, outcomes = {ledger.stem: ledger for ledger in Ledger.all_in(job.folder)}, []
    for case in cases:
        ledger = held.pop(stem := file_stem(case.name), Ledger(job.folder, stem))
        attempt = found.get(case.name, Attempt(case))
        outcome = standing_outcome(case, ledger, job.key, attempt.error)
        outcomes.append(replace(outcome, resumed=not (attempt.files or outcome.error), unreachable=attempt.unreachable))
    if roster := Roster.read(job.folder):
        replace(roster, errors={name: one.error for name, one in found.items() if one.error}).save(job.folder)
    unlisted = [outcome_of(Case(old.inputs.name or stem, old.inputs.subject), old) for stem, old in held.items()]
    if archive.exists() and (job.folder / TABLE).exists():
        write_together({archive / TABLE: partial(shutil.copyfile, job.folder / TABLE)})
    write_outcomes(unlisted, n_modes, job.folder / UNLISTED_TABLE, job.drafts)
    write_outcomes(outcomes, n_modes, job.folder / TABLE, job.drafts)
    return outcomes
