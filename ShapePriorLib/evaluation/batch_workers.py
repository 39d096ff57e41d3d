"""Running a batch's cases, and telling a case that kills its worker from workers that cannot work."""

from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing

from joblib import Parallel, delayed
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import LokyBackend, get_active_backend

from ..errors import ShapePriorError
from ..io.cohort import Case
from .batch_case import Attempt, Job, run_case


def attempts(cases: Sequence[Case], job: Job) -> Generator[Attempt, None, None]:
    """One for every case, in any order. Closing the generator stops the workers."""
    waiting, alone = {case.name: case for case in cases}, False
    while waiting:
        # Any of the cases in hand may have killed a worker. The first one runs alone, to be cleared or blamed.
        chosen = list(waiting.values())[: 1 if alone else None]
        try:
            with closing(_finished(chosen, job)) as finished:
                for attempt in finished:
                    del waiting[attempt.case.name]
                    yield attempt
            alone = False
        except ShapePriorError:
            raise
        except Exception as error:
            # Dask's error is known by its name, because Dask may not be installed.
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                raise ShapePriorError(
                    f"The workers cannot run the batch ({type(error).__name__}: {error}). "
                    "Check that they are up and have ShapePrior installed, then run it again to resume."
                ) from error
            if alone:
                yield Attempt(waiting.pop(chosen[0].name), error=_cause_of_death(error))
            alone = not alone


def _finished(cases: Sequence[Case], job: Job) -> Generator[Attempt, None, None]:
    """Asked for one process, joblib would use this one, and a crash would end the run."""
    backend, n_jobs = get_active_backend()
    if not (isinstance(backend, LokyBackend) and n_jobs == 1):
        yield from Parallel(return_as="generator_unordered", batch_size=1)(delayed(run_case)(one, job) for one in cases)
        return
    start = backend.backend_kwargs
    worker = ProcessPoolExecutor(1, initializer=start.get("initializer"), initargs=start.get("initargs", ()))
    try:
        for case in cases:
            yield worker.submit(run_case, case, job).result()
    finally:
        worker.shutdown(kill_workers=True)


def _cause_of_death(error: Exception) -> str:
    """joblib gives the worker's signal in its message, and Dask gives none."""
    if "SIGKILL(" in str(error) or not isinstance(error, BrokenExecutor):
        return "Its process died: it was killed, as when memory runs out. Crop the scan, or give it more memory."
    return "Its process died in a crash. Check that the scan opens in Slicer, and that there is memory for it."
