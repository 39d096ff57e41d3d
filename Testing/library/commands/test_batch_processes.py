"""Runs that are stopped, that meet another run, or that lose a worker."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from batches import cells, contents, rows, stamps
from joblib import parallel_config
from phantoms import write_phantoms

import ShapePriorLib as sp
from ShapePriorLib.evaluation import batch_case, batch_workers
from ShapePriorLib.evaluation.batch import segment_cohort
from ShapePriorLib.evaluation.batch_case import Attempt
from ShapePriorLib.io.cohort import Case

posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such signals")


@contextmanager
def under_way(prior, jobs):
    """A batch in a process of its own, once it has written a case; and the processes that it started."""
    command = [sys.executable, "-m", "ShapePriorLib", "batch", "cohort.csv", "--prior", prior, "-o", "out", "-j", jobs]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(Path(sp.__file__).parents[1])}) as process:
        while process.poll() is None and len(stamps()) < 3:
            time.sleep(0.002)
        children = psutil.Process(process.pid).children(recursive=True)
        try:
            yield process, children
        finally:
            process.kill()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@posix
def test_a_second_run_is_refused_and_a_killed_one_resumes_to_the_same_results(batch, refused, leaf_file, tmp_path):
    write_phantoms(tmp_path, count=6, dimension=2, first_seed=100)
    with under_way(leaf_file, "1") as (process, children):
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        for child in children:
            child.suspend()
            while child.status() != psutil.STATUS_STOPPED:
                time.sleep(0.002)
        assert "Another batch" in refused("batch", "cohort.csv", "--prior", leaf_file, "-o", "out", "--no-refine")
    assert "in an earlier run" in batch().out
    batch("-o", "whole")
    assert rows() == rows("whole") and contents("out", "[mo]*/[!.]*") == contents("whole", "[mo]*/*")


@posix
@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_its_run(batch, leaf_file, tmp_path, name, jobs):
    write_phantoms(tmp_path, count=20, dimension=2, first_seed=100)
    with under_way(leaf_file, jobs) as (process, children):
        process.send_signal(getattr(signal, name))
        assert process.wait() == (130 if name == "SIGTERM" else -9) and len(children) >= 2
        patience = time.monotonic() + 30
        while any(map(is_alive, children)):
            assert time.monotonic() < patience
            time.sleep(0.05)


def test_an_interrupted_run_leaves_a_table_of_the_masks_as_they_are(batch, monkeypatch):
    batch()

    def until_second(case, job):
        if case.name == "patient101":
            raise KeyboardInterrupt
        return batch_case.run_case(case, job)

    monkeypatch.setattr(batch_workers, "run_case", until_second)
    assert batch("--method", "pca").status == 130
    assert cells("method") == ["pca", "ssc", "ssc"] and cells("status") == ["done", "outdated", "outdated"]


def test_lack_of_memory_is_named(batch, refused, leaf_file, monkeypatch):
    def exhausted(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr(batch_case, "segment", exhausted)
    assert batch().status == 3 and all("not enough memory" in message for message in cells("message"))
    monkeypatch.setattr("ShapePriorLib.io.group_file.load_prior", exhausted)
    assert "not enough memory" in refused("segment", "a.nrrd", "--detect", "--prior", leaf_file, "-o", "a.vtp")


@posix
def test_a_case_that_kills_its_worker_is_named_and_the_rest_are_done(leaf_file, tmp_path, monkeypatch):
    def run_case(case, job):
        return os.kill(os.getpid(), signal.SIGKILL) if case.name == "a" else Attempt(case, error="reached")

    monkeypatch.setattr(batch_workers, "run_case", run_case)
    with parallel_config(n_jobs=2):
        first, *others = segment_cohort([Case(n, n, clicks=tmp_path) for n in "abc"], leaf_file, tmp_path)
    assert "killed, as when memory runs out" in first.error and [one.error for one in others] == ["reached"] * 2


@posix
def test_a_case_that_crashes_fails_alone_with_one_job(batch, shapeprior, leaf_file, monkeypatch):
    parent = os.getpid()

    def run_case(case, job):
        if case.name == "patient101" and os.getpid() != parent:
            os._exit(139)
        return batch_case.run_case(case, job)

    monkeypatch.setattr(batch_workers, "run_case", run_case)
    assert shapeprior("batch", "cohort.csv", "--prior", leaf_file, "-o", "out", "--jobs", 1).status == 3
    assert cells("status") == ["done", "failed", "done"] and "died in a crash" in cells("message")[1]


def test_a_worker_with_other_code_is_blamed_and_no_scan(batch, monkeypatch):
    monkeypatch.setattr(batch_case, "code_digest", lambda: "older")
    result = batch()
    assert result.status == 1 and "another version" in result.err and not Path("out/results.csv").exists()
