"""Where a command's parallel work runs: on this machine's cores, or on a Dask cluster."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import ShapePriorError, require
from .options import count

_CONNECT_SECONDS = 10
# Each process holds a scan and its own copy of the libraries, so one for each of 64 cores could exhaust the memory.
_USUAL_MOST_JOBS = 8


def add_parallel_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", "-j", type=count, metavar="N", help="processes to use (default: one per core, up to 8)"
    )
    where.add_argument(
        "--dask", metavar="ADDRESS", help="run on the Dask scheduler at this address, whose workers see the same files"
    )


@contextmanager
def parallelism(arguments: argparse.Namespace) -> Iterator[None]:
    """Within this block, the library's `joblib.Parallel` calls run where `--jobs` or `--dask` says."""
    from joblib import cpu_count, parallel_config

    if arguments.dask is None:
        with parallel_config(n_jobs=arguments.jobs or min(cpu_count(), _USUAL_MOST_JOBS), **_sharing()):
            yield
    else:
        with _connect(arguments.dask), parallel_config(backend="dask", n_jobs=-1):
            yield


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
