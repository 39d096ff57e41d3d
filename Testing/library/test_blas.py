import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ShapePriorLib as sp
from ShapePriorLib.blas import one_blas_thread
from ShapePriorLib.demo import demo_landmarks, demo_volume
from ShapePriorLib.fitting import corrections
from ShapePriorLib.fitting.demands import meet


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


def test_a_correction_runs_on_one_thread_between_its_steps_too(monkeypatch):
    fit, seen = sp.segment(demo_volume(), demo_landmarks("left"), sp.load_prior("hippocampus")), set()
    monkeypatch.setattr(corrections, "meet", lambda *arguments: seen.update(threads()) or meet(*arguments))
    with threadpool_limits(2):
        if threads() != {2}:
            pytest.skip("numpy does not use a threaded OpenBLAS here")
        sp.correct(fit, fit.mesh.points[0] + 1)
    assert seen == {1}
