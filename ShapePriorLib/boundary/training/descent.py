"""The training loop."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from ...progress import Progress, counted
from ..network import Network
from .optimiser import Optimiser, arrays_of
from .rollouts import Episode, Step, roll_out


@dataclass(frozen=True)
class Schedule:
    n_updates: int
    batch: int
    rate: float
    decay: float


def descend(
    network: Network,
    next_episode: Callable[[int, np.random.Generator], Callable[[], Episode]],
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """Train the network in place, on steps drawn from many open roll-outs. joblib sets the number of threads.

    `next_episode` is told the number of updates so far. It chooses an episode, and returns the function that simulates
    it in one of those threads.
    """

    def begin(update: int) -> Iterator[Step]:
        own = rng.spawn(1)[0]
        return _steps(next_episode(update, own), network, own)

    optimiser, rollouts = Optimiser(network, schedule.decay), [begin(0) for _ in range(5 * schedule.batch)]
    n_helpers = min(effective_n_jobs(None), schedule.batch) - 1
    with threadpool_limits(1), ThreadPoolExecutor(max(n_helpers, 1)) as pool:
        for update in counted(range(schedule.n_updates), schedule.n_updates, "Learning the boundary", progress):
            mapping: Callable[..., Iterable[Any]] = partial(_shared, pool) if n_helpers and _has_idle_job() else map
            chosen = rng.choice(len(rollouts), schedule.batch, replace=False).tolist()
            found, ended = zip(*mapping(lambda index: next(rollouts[index]), chosen), strict=True)
            for index in compress(chosen, ended):
                rollouts[index] = begin(update + 1)
            gradients = [sum(parts[1:], parts[0]) for parts in zip(*found, strict=True)]
            rate = schedule.rate * min((update + 1) / 20, 1, 1.3 * (1 - update / schedule.n_updates))
            optimiser.step(gradients, rate, mapping)
    for weights in arrays_of(network):
        # Half precision costs no accuracy, and halves the file.
        weights[...] = weights.astype(np.float16)


def _has_idle_job() -> bool:
    """A thread gains nothing on a core that a worker is using. Only some backends tell."""
    return bool(getattr(get_active_backend()[0], "n_idle", 1))


def _shared(pool: Executor, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """As `pool.map`, but this thread works too, from the other end. A further thread would keep a heap of its own."""
    rows = list(zip(*columns, strict=True))
    futures = [pool.submit(function, *row) for row in rows]
    own = {at: function(*rows[at]) for at in reversed(range(len(rows))) if futures[at].cancel()}
    return [own[at] if at in own else future.result() for at, future in enumerate(futures)]


def _steps(simulate: Callable[[], Episode], network: Network, rng: np.random.Generator) -> Iterator[Step]:
    yield from roll_out(simulate(), network, rng)
