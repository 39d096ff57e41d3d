"""Segmenting a whole cohort: in parallel, resumably, and whatever its bad cases do."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ..errors import require
from ..fitting.initialise import frames_for
from ..fitting.methods import DEFAULT_METHOD, method_named
from ..geometry.frame import Frame
from ..io.atomic import write_together
from ..io.cohort import Case
from ..io.outputs import check_output, result_suffix
from ..io.paths import PathLike
from ..io.prior_file import load_prior, prior_path, shipped_priors
from ..io.tables import write_table
from ..prior import Prior
from ..progress import Progress, counted, silent
from .batch_case import Job, Options, Outcome, run_case
from .batch_ledger import Ledger, digest_of

TABLE, KEPT_TABLES = "results.csv", "results-edited-*.csv"


def segment_cohort(
    cases: Sequence[Case],
    prior: PathLike,
    folder: PathLike,
    options: Options | None = None,
    n_modes: int = 10,
    progress: Progress = silent,
) -> list[Outcome]:
    """Write each case's masks and overlay and a table of them all. Cases run where `joblib.parallel_config` says.

    `prior` is a name or a file. A case whose inputs, prior and options are those of an earlier run is not fitted again.
    """
    options = options or Options()
    options = replace(options, method=options.method or DEFAULT_METHOD)
    _check(cases, load_prior(prior), options)
    check_output(Path(folder) / TABLE, [prior_path(prior)])
    # A shipped prior goes by its name, because a cluster's workers may be installed elsewhere.
    source = str(prior) if prior in shipped_priors() else str(prior_path(prior).absolute())
    job = Job(source, digest_of(prior_path(prior)), Path(folder).absolute(), options)
    found = {outcome.case.name: outcome for outcome in counted(_run(cases, job), len(cases), "Segmenting", progress)}
    outcomes = [found[case.name] for case in cases]
    _write_results(_rows(outcomes, n_modes), Path(folder))
    return outcomes


def _check(cases: Sequence[Case], prior: Prior, options: Options) -> None:
    """Refuse at once what would fail in every case."""
    require(len({case.name.casefold() for case in cases}) == len(cases), "Each case needs a name of its own.")
    method_named(str(options.method))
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


def _run(cases: Sequence[Case], job: Job) -> Iterator[Outcome]:
    """Every case's outcome, in any order. A case reports its own errors, so only a lost worker raises here."""
    waiting, alone = {case.name: case for case in cases}, False
    while waiting:
        # Any of the cases in hand may have killed a worker. The first one runs alone, to be cleared or blamed.
        chosen = list(waiting.values())[: 1 if alone else None]
        try:
            for outcome in Parallel(return_as="generator_unordered", batch_size=1)(
                delayed(run_case)(case, job) for case in chosen
            ):
                del waiting[outcome.case.name]
                yield outcome
            alone = False
        except Exception as error:
            if alone:
                why = f"Its process died ({type(error).__name__}). The scan may be damaged, or too large for memory."
                yield Outcome(waiting.pop(chosen[0].name), error=why)
            alone = not alone


def _write_results(rows: Sequence[dict[str, object]], folder: Path) -> None:
    """A table that someone has added to, or that was there before, is kept under another name."""
    ledger, table = Ledger.read(folder, ".results"), folder / TABLE
    if table.exists() and (digest := digest_of(table)) not in ledger.digests:
        write_together({folder / KEPT_TABLES.replace("*", digest[:8]): partial(shutil.copyfile, table)})
        ledger = replace(ledger, earlier=[*ledger.earlier, digest])
    ledger.write({TABLE: partial(write_table, rows)})


def _rows(outcomes: Sequence[Outcome], n_modes: int) -> list[dict[str, object]]:
    """The columns are in the same order whichever cases failed."""
    columns = list(dict.fromkeys(column for outcome in outcomes for column in outcome.facts))
    columns.sort(key=lambda column: not column.startswith(("volume", "area")))
    return [
        {"case": outcome.case.name, "subject": outcome.case.subject, "status": "failed" if outcome.error else "done"}
        | {column: outcome.facts.get(column) for column in columns}
        | {"message": outcome.error or outcome.note}
        | {f"mode_{number}": value for number, value in enumerate(outcome.coefficients[:n_modes], 1)}
        for outcome in outcomes
    ]
