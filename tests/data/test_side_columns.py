"""Side columns reach the rows from every source, and stay with them."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import causalinv as ci
from causalinv.data import as_table, building


@pytest.fixture
def visits():
    rng, row = np.random.default_rng(0), np.arange(240)
    return pd.DataFrame(
        {
            "site": row % 3,
            "id": [f"p{number}" for number in row // 4],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(row, "D"),
            "years": rng.uniform(1, 2, 240).round(6),
            "died": row % 5 == 0,
            "x": rng.normal(size=240),
            "Y": rng.normal(size=240),
        }
    )


@pytest.mark.parametrize("source", ["values", "names", "dask", "file", "streamed"])
def test_side_columns_stay_with_their_rows(visits, source, tmp_path, monkeypatch):
    names = {"clusters": "id", "time": "day", "exposure": "years", "events": "died"}
    if source == "values":
        table = as_table(visits[["x"]], visits.Y, visits.site, **{k: visits[v] for k, v in names.items()})
    elif source in ("names", "dask"):
        table = as_table(visits if source == "names" else dd.from_pandas(visits, 7), "Y", "site", **names)
    else:
        if source == "streamed":
            monkeypatch.setattr(building, "HELD_CELLS", 10)
        visits.to_csv(path := tmp_path / "visits.csv", index=False)
        roles = {"cluster": "id", "time": "day", "exposure": "years", "event": "died"}
        table = ci.read_table(path, target="Y", environment="site", **roles)
    assert list(table.variables) == ["x"]
    kept, side = visits[visits.site > 0], table.derive(target="x", environments=[1, 2]).rows().side
    np.testing.assert_array_equal(pd.factorize(side["cluster"])[0], pd.factorize(kept.id)[0])
    np.testing.assert_allclose(side["time"] - side["time"][0], (kept.index - 1) * 86400)
    np.testing.assert_allclose(side["exposure"], kept.years)
    np.testing.assert_array_equal(side["event"], kept.died)
    assert side["exposure"][0].tobytes() not in pickle.dumps(table.without_rows())


def test_a_gap_in_a_side_column_is_a_missing_value(visits):
    visits = visits[["x", "Y", "id"]].assign(id=visits.id.where(visits.index != 7))
    with pytest.raises(ci.InputError, match="1 in column 'id'"):
        as_table(visits, "Y", clusters="id")
    assert len(as_table(visits, "Y", clusters="id", drop_missing=True).rows().side["cluster"]) == 239


def test_an_event_column_is_named_without_its_value(visits):
    visits = visits[["x", "years"]].assign(status=(1 + visits.died).where(visits.index != 7))
    with pytest.raises(ci.InputError, match="1 in column 'status'"):
        as_table(visits, "years", events="status=2")
    assert as_table(visits, "years", events="status=2", drop_missing=True).side == {"event": "status"}


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ({"sample_weight": -np.ones(240)}, "must be 0 or more"),
        ({"exposure": np.zeros(240)}, "must be above 0"),
        ({"time": ["soon"] * 240}, "time column needs numbers"),
        ({"clusters": [1, 2]}, "clusters has 2"),
        ({"exposure": np.ones(240)}, "cannot allow for exposure"),
    ],
)
def test_refusals(visits, side, message):
    with pytest.raises(ci.InputError, match=message):
        ci.AnchorRegression().fit(visits[["x"]], visits.Y, environments=visits.site, **side)
