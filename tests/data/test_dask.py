import os

import dask.dataframe as dd
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from sklearn.linear_model import LinearRegression

import causalinv as ci
from benchmarks.problems import sparse_problem
from causalinv.data import as_table, frame_table

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def study(make_study):
    return make_study(600).sort_values("drug", ascending=False, kind="stable", ignore_index=True)


def test_every_way_to_pass_a_dask_frame(client, study, assert_same):
    frame, expected = dd.from_pandas(study, npartitions=10), frame_table(study, "Y", "site")
    assert_same(as_table(frame.drop(columns=["Y", "site"]), frame["Y"], frame["site"]), expected)
    parts = {site: frame[frame["site"] == site].drop(columns="site") for site in ("NA", "None", "Zürich")}
    np.testing.assert_allclose(as_table(parts, "Y").moments.scatters, expected.moments.scatters, atol=1e-8)
    moments = ci.Moments.from_frame(frame, "site").select(expected.moments.columns)
    np.testing.assert_allclose(moments.scatters, expected.moments.scatters, atol=1e-8)
    binned = as_table(frame[["dose"]], frame["Y"], ci.bin_environments(frame["income"], 4))
    assert_same(binned, as_table(study[["dose"]], study["Y"], ci.bin_environments(study["income"], 4)))


def test_estimators_agree_with_memory(client, study):
    def fit(estimator, data):
        return estimator.fit(data[["dose", "drug", "marker"]], data["Y"], environments=data["site"])

    frame = dd.from_pandas(study, npartitions=4)
    ours, theirs = fit(ci.ICP(), frame), fit(ci.ICP(), study)
    assert ours.causes_ == theirs.causes_ != []
    np.testing.assert_allclose(ours.pvalues_, theirs.pvalues_, rtol=1e-9)
    np.testing.assert_allclose(ours.conf_int_, theirs.conf_int_, rtol=1e-9)
    predictions = [fit(ci.AnchorRegression(), data).predict(data) for data in (frame, study)]
    np.testing.assert_allclose(*predictions, atol=1e-9)


def test_passes_run_on_the_workers(client, study):
    table = frame_table(dd.from_pandas(study, npartitions=6), "Y", "site")
    processes = table.sum_over_rows(lambda rows: [os.getpid()])
    assert len(processes) == 6
    assert set(processes) <= set(client.run(os.getpid).values())


def test_workers_know_how_many_rows_come_before_theirs(client, study):
    table = frame_table(dd.from_pandas(study, npartitions=6), "Y", "site").derive(environments=["NA"])
    firsts, sizes = np.array(table.sum_over_numbered_rows(lambda rows, first: [(first, len(rows.codes))])).T
    assert (firsts.tolist(), sizes.sum()) == ([0, *np.cumsum(sizes)[:-1]], 200)


def test_a_fault_on_a_worker_comes_back_as_one_message(client, study):
    study.loc[450, "dose"] = np.inf
    with pytest.raises(
        ci.InputError, match=r"'dose' has an infinite value \(inf\) in row 450 of partition 3"
    ):
        frame_table(dd.from_pandas(study, npartitions=4), "Y", "site")


def test_a_search_spreads_through_joblib(client, study, tmp_path):
    class Marking(LinearRegression):
        def fit(self, X, y):
            (tmp_path / str(os.getpid())).touch()
            return super().fit(X, y)

    data = study[["dose", "marker", "income"]], study["Y"]
    with joblib.parallel_config(backend="dask"):
        spread = ci.ICP(model=Marking(), n_jobs=2).fit(*data, environments=study["site"])
    assert {int(path.name) for path in tmp_path.iterdir()} & set(client.run(os.getpid).values())
    alone = ci.ICP(model=LinearRegression(), n_jobs=1).fit(*data, environments=study["site"])
    np.testing.assert_allclose(spread.pvalues_, alone.pvalues_, rtol=1e-9)


def test_the_compiled_search_spreads_through_joblib(client):
    table = as_table(*sparse_problem(18, 200, 0)[:3])
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        spread = ci.ICP(n_jobs=2).fit_table(table)
    assert len(stream.data) >= 2
    alone = ci.ICP(n_jobs=1).fit_table(table)
    np.testing.assert_allclose(spread.pvalues_, alone.pvalues_, rtol=1e-9)
    np.testing.assert_allclose(spread.conf_int_, alone.conf_int_, rtol=1e-9)


def test_a_worker_that_dies_mid_run_loses_no_row_and_repeats_none(client, study, assert_same, tmp_path):
    grave = tmp_path / "died"

    def die_once(part):
        if 300 in part.index and not grave.exists():
            grave.write_text(str(os.getpid()))
            os._exit(1)
        return part

    frame = dd.from_pandas(study, npartitions=12)
    table = frame_table(frame.map_partitions(die_once, meta=frame._meta), "Y", "site")
    assert int(grave.read_text()) != os.getpid()
    assert_same(table, frame_table(study, "Y", "site"))
