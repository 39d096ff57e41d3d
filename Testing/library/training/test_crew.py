"""The jobs of `shapeprior train`, of which its own process is one."""

import os
import time
from argparse import Namespace

import psutil
import pytest
from joblib import Parallel, delayed

from ShapePriorLib.cli.parallel import parallelism
from ShapePriorLib.errors import ShapePriorError
from ShapePriorLib.training.background import in_background

TWO = Namespace(jobs=2, dask=None)


def test_one_worker_works_in_the_background_and_this_process_joins_in_when_it_waits(tmp_path):
    def wait_for(name):
        patience = time.monotonic() + 60
        while not (tmp_path / name).exists():
            assert time.monotonic() < patience
            time.sleep(0.005)

    def task(own, awaited):
        (tmp_path / own).touch()
        wait_for(awaited)
        return os.getpid()

    with parallelism(TWO, joining=True):
        with in_background([delayed(task)("first", "second"), delayed(task)("second", "first")]) as results:
            wait_for("first")
            assert not (tmp_path / "second").exists()
            worker, here = results
        assert worker != here == os.getpid()
        with pytest.raises(ValueError, match="twelve"):
            Parallel()(delayed(int)(text) for text in ["1", "twelve", *"3456789"])
        assert Parallel()(delayed(int)(text) for text in "123456789") == list(range(1, 10))
    assert not psutil.pid_exists(worker)


def test_a_worker_that_dies_ends_the_run_with_advice():
    here = os.getpid()

    def task():
        return time.sleep(0.01) if os.getpid() == here else os._exit(1)

    with pytest.raises(ShapePriorError, match="fewer --jobs"), parallelism(TWO, joining=True):
        Parallel()(delayed(task)() for _ in range(50))
