from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
from phantoms import write_phantoms

from ShapePriorLib.cli.parallel import parallelism
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as local:
        yield local


def test_a_batch_on_a_cluster_gives_the_same_table(shapeprior, cluster, leaf_file, tmp_path):
    write_phantoms(tmp_path, count=4, dimension=2, first_seed=100)
    Path("images/patient101.nrrd").unlink()
    command, before = ["batch", "cohort.csv", "--prior", leaf_file], cluster.scheduler.n_tasks
    assert shapeprior(*command, "-o", "there", "--dask", cluster.scheduler_address).status == 3
    assert cluster.scheduler.n_tasks >= before + 4
    shapeprior(*command, "-o", "here", "-j", 1)
    assert Path("there/results.csv").read_bytes() == Path("here/results.csv").read_bytes()
    assert len(list(Path("there/masks").iterdir())) == 3


def test_correspondence_on_a_cluster_gives_the_same_meshes(cluster, outline_cohort):
    specimens, before = open_cohort(read_cohort(outline_cohort), Protocol("leaf")).specimens, cluster.scheduler.n_tasks
    with parallelism(Namespace(dask=cluster.scheduler_address)):
        there = correspond(specimens, np.random.default_rng(0))
    assert cluster.scheduler.n_tasks > before
    for remote, local in zip(there, correspond(specimens, np.random.default_rng(0)), strict=True):
        np.testing.assert_allclose(remote.mesh.points, local.mesh.points, atol=1e-6)


def test_a_cluster_without_a_worker_is_blamed_and_no_scan(refused, leaf_file, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    monkeypatch.setattr("ShapePriorLib.cli.parallel._WORKER_SECONDS", 0.2)
    table = write_phantoms(tmp_path, count=1, dimension=2)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as idle:
        assert "no worker" in refused(
            "batch", table, "--prior", leaf_file, "-o", "out", "--dask", idle.scheduler_address
        )
