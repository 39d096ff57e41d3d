"""A joblib backend in which the calling process is one of the jobs.

Training keeps this process busy for most of a run. A worker for each job besides would add no speed, and each holds
its own copy of the libraries.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import ParallelBackendBase

Task = Callable[[], Any]


class Crew(ParallelBackendBase):  # type: ignore[misc]
    """`n_jobs` - 1 workers take tasks from one queue, and so does this process whenever it waits for a result."""

    supports_retrieve_callback = True

    def __init__(self, n_jobs: int, initializer: Callable[..., None], initargs: tuple[Any, ...]) -> None:
        super().__init__(nesting_level=0)
        self._n_jobs, self._n_waiting, self._n_running, self._closed = n_jobs, 0, 0, False
        self._queue, self._changed = deque[tuple[Task, Future[Any]]](), threading.Condition()
        one_thread = dict.fromkeys(self.MAX_NUM_THREADS_VARS, "1")
        self._workers = ProcessPoolExecutor(n_jobs - 1, initializer=initializer, initargs=initargs, env=one_thread)
        for number in range(n_jobs):
            threading.Thread(target=self._serve, args=(number == 0,), daemon=True).start()

    @property
    def n_idle(self) -> int:
        """How many jobs besides this process's own have no task."""
        return max(self._n_jobs - 1 - self._n_running, 0)

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return self._n_jobs

    def submit(self, func: Task, callback: Callable[[Future[Any]], None]) -> Future[Any]:
        future = Future[Any]()
        future.add_done_callback(callback)
        with self._changed:
            self._queue.append((func, future))
            self._changed.notify_all()
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    @contextmanager
    def retrieval_context(self) -> Iterator[None]:
        with self._changed:
            self._n_waiting += 1
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._n_waiting -= 1

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Tasks that have begun run on until `close`."""
        with self._changed:
            dropped, self._queue = self._queue, deque()
        for _, future in dropped:
            future.cancel()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._workers.shutdown(kill_workers=True)

    def _serve(self, here: bool) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or (self._queue and (self._n_waiting or not here)))
                if self._closed:
                    return
                taken = self._queue.popleft()
                self._n_running += not here
            self._run(*taken, here)
            with self._changed:
                self._n_running -= not here

    def _run(self, task: Task, future: Future[Any], here: bool) -> None:
        try:
            result = task() if here else self._workers.submit(task).result()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)
