import threading

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_info, threadpool_limits

import causalinv as ci
from causalinv._support.threads import count_workers, one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_limits_are_lifted_by_the_last_to_leave():
    with threadpool_limits(2, user_api="blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def problem(predictors):
    rng, e = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, predictors))
    X[:, 0] += 2 * e
    return X, X[:, 0] + rng.normal(size=200), e


def test_one_job_in_joblibs_config_keeps_the_search_in_this_thread():
    X, y, e = problem(9)
    threads = set()
    with joblib.parallel_config(n_jobs=1):
        ci.ICP(test=lambda *data: threads.add(threading.get_ident()) or 0.0).fit(X, y, environments=e)
        assert count_workers(2) == 2
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("config", [{"require": "sharedmem"}, {"backend": "threading", "n_jobs": 2}])
def test_a_preference_for_processes_gives_way_to_joblibs_config(config):
    X, y, e = problem(2)
    expected = ci.ICP(model=LinearRegression(), n_jobs=1).fit(X, y, environments=e).pvalues_
    with joblib.parallel_config(**config):
        assert ci.ICP(model=LinearRegression()).fit(X, y, environments=e).pvalues_.equals(expected)
