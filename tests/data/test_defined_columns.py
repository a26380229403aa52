"""Columns that the user defines by an equation."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from causalinv._support.errors import InputError
from causalinv.data import as_table

DEFINE = ["lx = log(x)", "both = `body mass` * `arm=T`", "square = lx ** 2"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.lognormal(size=(90, 3)), columns=["x", "body mass", "y"])
    return numbers.assign(arm=rng.choice(["C", "T"], 90), site=rng.choice(list("abc"), 90))


@pytest.mark.parametrize("kind", ["frame", "dask", "csv", "commas", "parquet", "xlsx"])
def test_every_source_gives_the_columns_of_pandas(frame, kind, tmp_path):
    source = dd.from_pandas(frame, npartitions=2) if kind == "dask" else frame
    if kind not in ("frame", "dask"):
        source = _write(frame, kind, tmp_path / f"rows.{'csv' if kind == 'commas' else kind}")
    table = ci.read_table(source, target="y", environment="site", define=DEFINE, ignore=["x", "arm"])
    lx, mass = np.log(frame["x"]), frame["body mass"]
    assert list(table.variables) == ["body mass", "lx", "both", "square"]
    np.testing.assert_allclose(
        table.rows().values.T, [mass, lx, mass * (frame["arm"] == "T"), lx**2, frame["y"]]
    )


def _write(frame, kind, path):
    if kind == "parquet":
        frame.to_parquet(path)
    elif kind == "xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False, **({"sep": ";", "decimal": ","} if kind == "commas" else {}))
    return path


@pytest.mark.parametrize("event", ["died", "status=2"])
def test_a_survival_time_is_not_explained_by_its_event_in_another_coding(frame, event):
    frame["status"] = np.arange(90) % 3
    table = ci.read_table(frame, target="y", environment="site", define=["died = status == 2"], event=event)
    assert list(table.variables) == ["x", "body mass", "arm"]


def test_events_that_recode_a_predictor_are_refused(frame):
    frame["status"] = np.arange(90) % 3
    with pytest.raises(InputError, match="'status' cannot also be a predictor"):
        ci.ICP().fit(frame, "y", environments="site", events=frame["status"] == 2)
    # These events merely inherit a predictor's name.
    table = as_table(frame, "y", "site", events=frame["x"] > 1)
    assert "x" in table.variables


def test_a_defined_target_is_not_explained_by_its_own_source(frame, tmp_path):
    define = ["ly = log(y)", "root = sqrt(y)", "large = x > 1"]
    table = ci.read_table(
        _write(frame, "csv", tmp_path / "rows.csv"), target="ly", environment="large", define=define
    )
    assert list(table.variables) == ["x", "body mass", "arm", "site"]
    assert table.moments.environments == (0, 1)
    assert table.moments.counts[1] == (frame["x"] > 1).sum()


def test_a_missing_source_makes_a_missing_value(frame):
    frame.loc[3, "x"], frame.loc[4, "x"] = np.nan, -9
    options = {"target": "y", "environment": "site", "define": "lx = log(x)", "predictors": "lx"}
    assert ci.read_table(frame, missing=-9, drop_missing=True, **options).moments.counts.sum() == 88
    with pytest.raises(InputError, match="'lx' has no value in row 4, where 'x' is -9"):
        ci.read_table(frame, drop_missing=True, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log(x)", "NAME = EQUATION"),
        ("x >= 2", "NAME = EQUATION"),
        ("x = log(x)", "already"),
        ("z = log(w)", "'w'"),
        ("z = x +", "definition of 'z'"),
        ("z = x + Normal(0, 1)", "no noise"),
        ("z = x * `arm=treated`", "same in every row"),
        ("z = arm * x", "`arm="),
        ("z = __import__('os').getcwd()", "__import__"),
    ],
)
def test_a_bad_definition_is_refused(frame, text, message):
    with pytest.raises(InputError, match=message):
        ci.read_table(frame, target="y", environment="site", define=[text])
