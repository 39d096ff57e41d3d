"""Work that joblib's workers do while this process does something else."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel


@contextmanager
def in_background(calls: Iterable[Any]) -> Iterator[Iterator[Any]]:
    """Start some `delayed` calls, and yield their results in order. With one job, each runs when it is asked for."""
    results = Parallel(return_as="generator", pre_dispatch="all", batch_size=1)(calls)
    try:
        yield results
    finally:
        # joblib warns of the jobs that an interruption leaves undone.
        with warnings.catch_warnings(action="ignore"):
            results.close()
