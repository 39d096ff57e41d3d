import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from phantoms import write_phantoms
from threadpoolctl import threadpool_limits

from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Protocol
from ShapePriorLib.training.cohort.specimens import open_cohort
from ShapePriorLib.training.correspondence.corresponded import correspond
from ShapePriorLib.training.learn import Settings, learn_prior

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The matrices are small, and on a busy machine more threads only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public cohorts are not in ../shared/data")
    return folder


def _train(table, protocol):
    cohort = open_cohort(read_cohort(table), protocol)
    cases = correspond(cohort.specimens, np.random.default_rng(0), n_points=None if protocol.name == "leaf" else 300)
    return learn_prior(cases, cohort.protocol, Settings(effort=0.3))


@pytest.fixture(scope="session")
def phantom_cohort(tmp_path_factory):
    """The table of twelve 3D phantoms. `phantoms.phantom(100)` and up are unseen."""
    return write_phantoms(tmp_path_factory.mktemp("beans"))


@pytest.fixture(scope="session")
def phantom_prior(phantom_cohort):
    return _train(phantom_cohort, Protocol("bean", side="left", paired=True))


@pytest.fixture(scope="session")
def outline_cohort(tmp_path_factory):
    """The table of twelve one-slice phantoms."""
    return write_phantoms(tmp_path_factory.mktemp("leaves"), dimension=2)


@pytest.fixture(scope="session")
def outline_prior(outline_cohort):
    return _train(outline_cohort, Protocol("leaf"))


@pytest.fixture(params=[3, 2], ids=["3D", "2D"])
def prior(request):
    return request.getfixturevalue("phantom_prior" if request.param == 3 else "outline_prior")


@pytest.fixture
def disk_with_room_for():
    """Writes past some size fail, as they do on a full disk."""
    resource = pytest.importorskip("resource", reason="Windows has no limit on file size to set")

    @contextmanager
    def limited(n_bytes):
        handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)

    return limited
