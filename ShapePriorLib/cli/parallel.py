"""Where a command's parallel work runs: on this machine's cores, or on a Dask cluster."""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ..errors import ShapePriorError, require
from .options import count

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 20
_WATCH_SECONDS = 0.2
# Each process holds a scan and its own copy of the libraries, so one for each of 64 cores could exhaust the memory.
_USUAL_MOST_JOBS = 8


def add_parallel_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", action="store_true", help="work in threads instead of processes")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", "-j", type=count, metavar="N", help="processes to use (default: one per core, up to 8)"
    )
    where.add_argument(
        "--dask", metavar="ADDRESS", help="run on the Dask scheduler at this address, whose workers see the same files"
    )


@contextmanager
def parallelism(arguments: argparse.Namespace, joining: bool = False) -> Iterator[None]:
    """Within this block, the library's `joblib.Parallel` calls run where `--jobs`, `--threads` and `--dask` say.

    A command that works between those calls is `joining`: its own process counts as one of the jobs.
    """
    from joblib import cpu_count, parallel_config
    from threadpoolctl import threadpool_limits

    from .crew import Crew

    threads = getattr(arguments, "threads", False)
    if arguments.dask is not None:
        require(not threads, "Choose either --threads or --dask.")
        with _connect(arguments.dask) as client:
            _require_worker(client, arguments.dask)
            with parallel_config(backend="dask", n_jobs=-1):
                yield
        return
    n_jobs = arguments.jobs or min(cpu_count(), _USUAL_MOST_JOBS)
    watched: dict[str, Any] = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
    try:
        with ExitStack() as stack:
            if threads:
                stack.enter_context(parallel_config("threading", n_jobs=n_jobs))
            elif joining and n_jobs > 1:
                crew = stack.enter_context(closing(Crew(n_jobs, **watched)))
                stack.enter_context(parallel_config(crew, n_jobs=n_jobs))
            else:
                stack.enter_context(parallel_config("loky", n_jobs=n_jobs, **watched, **_sharing()))
            if threads or joining:
                # Jobs that each start a BLAS pool of their own only get in each other's way.
                stack.enter_context(threadpool_limits(1))
            yield
    except BrokenExecutor as error:
        raise ShapePriorError("A worker was killed, as when memory runs out. Try again with fewer --jobs.") from error


def _end_with_parent(parent_id: int) -> None:
    """Runs in each worker, because a parent that is killed cannot stop them."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        if os.name == "nt" and parent is not None:
            # Windows gives an orphan no new parent, but joblib gives its workers a handle to wait on there.
            parent.join()
        else:
            while os.getppid() == parent_id:
                time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _require_worker(client: Any, address: str) -> None:
    """Asking for a result also wakes a cluster that starts its workers on demand."""
    try:
        client.submit(int, pure=False).result(timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise ShapePriorError(
            f"The Dask cluster at {address!r} has no worker that is free. Start one with: dask worker {address}"
        ) from None


def _sharing() -> dict[str, Any]:
    """joblib fails on a temporary folder whose name is not ASCII. Workers then get copies of arrays in place of files.

    It still wants a folder's name, but makes nothing there.
    """
    if os.environ.get("JOBLIB_TEMP_FOLDER", tempfile.gettempdir()).isascii():
        return {}
    return {"max_nbytes": None, "temp_folder": os.environ.get("SYSTEMROOT", os.sep)}


def _connect(address: str) -> Any:
    require(address.strip(), "--dask needs the scheduler's address, such as tcp://HOST:8786.")
    try:
        from distributed import Client
    except ImportError:
        raise ShapePriorError("--dask needs Dask. Install it with: pip install 'dask[distributed]'") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ShapePriorError(f"Cannot reach a Dask scheduler at {address!r}: {error}.") from error
