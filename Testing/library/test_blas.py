import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ShapePriorLib.blas import one_blas_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "openblas"}


def test_a_fit_runs_on_one_thread_and_leaves_the_callers_setting():
    with threadpool_limits(2):
        if threads() != {2}:
            pytest.skip("numpy does not use a threaded OpenBLAS here")
        with pytest.raises(KeyError), one_blas_thread():
            with one_blas_thread():
                assert threads() == {1}
            assert threads() == {1}
            raise KeyError
        assert threads() == {2}
