"""Events as people code them, the order of grades, and a time and an event that nobody declared."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import causalinv as ci
from causalinv.data import as_table
from causalinv.data.screening.survival_pairs import check_survival_pair

RNG = np.random.default_rng(0)
TIMES, EVENTS = RNG.integers(1, 900, 200), RNG.integers(2, size=200)
FRAME = pd.DataFrame({"site": np.arange(200) % 2, "x": RNG.normal(size=200)})
ORDER = ("low", "medium", "high")


@pytest.mark.parametrize(
    "columns",
    [
        {"time": TIMES, "status": EVENTS + 1},
        {"OS_MONTHS": TIMES / 30, "OS_STATUS": np.where(EVENTS, "1:DECEASED", "0:LIVING")},
        {"futime": TIMES, "death": EVENTS > 0},
        {"week": np.where(EVENTS, TIMES % 50, 52), "arrest": EVENTS},
    ],
)
def test_a_pair_is_refused_with_either_as_the_target(columns):
    frame, (time, event) = FRAME.assign(**columns), columns
    for target, other in ((time, event), (event, time)):
        with pytest.raises(ci.InputError, match=f'one outcome.*events="{event}"'):
            ci.ICP().fit(frame, target, environments="site")
        check_survival_pair(as_table(frame, target, "site", real=[other]))
    check_survival_pair(as_table(frame, "x", "site"))
    assert "one outcome" in " ".join(ci.CausalGraph().fit(frame, environments="site").result_.notes)


@pytest.mark.parametrize(
    "columns",
    [
        {"Time": TIMES, "Status": np.where(EVENTS, "good", "bad")},
        {"month": TIMES % 12, "died": EVENTS},
        {"time": TIMES % 3, "event": EVENTS},
        {"time": TIMES, "status": TIMES % 7},
        {"time": TIMES, "smoker": EVENTS},
        {"age": TIMES, "death": EVENTS},
    ],
)
def test_ordinary_columns_pass(columns):
    for target in columns:
        table = as_table(FRAME.assign(**columns), target, "site")
        assert len(ci.ICP().fit_table(table).pvalues_) == 2


@pytest.mark.parametrize(
    ("name", "codes", "event"),
    [
        ("status", [0, 1], "Status"),
        ("status", ["FALSE", "TRUE"], "status"),
        ("status", ["Alive", "Dead"], "status"),
        ("status", [1, 2], "status=2"),
        ("status", ["moved", "Relapse"], "status=relapse"),
        ("censored", [1.0, 0.0], "censored=0"),
        ("fate (1=dead)", [0, 1], "fate (1=dead)"),
    ],
)
def test_codings_of_events(tmp_path, name, codes, event):
    FRAME.assign(time=TIMES, **{name: np.array(codes)[EVENTS]}).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    options = {"target": "time", "environment": "site"}
    assert ci.read_table(path, event=event, **options).rows().side["event"].tolist() == EVENTS.tolist()
    if event.startswith(f"{name}="):
        with pytest.raises(ci.InputError, match="Name the value that marks the event"):
            ci.read_table(path, event=name, **options)


def test_an_ordered_category_keeps_its_order_from_every_source(tmp_path):
    frame = FRAME.assign(y=pd.Categorical.from_codes(TIMES % 3, ORDER, ordered=True))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_feather(tmp_path / "a.feather")
    frame.to_csv(text := tmp_path / "a.csv", index=False)
    polars = pl.read_csv(text, schema_overrides={"y": pl.Enum(ORDER)})
    options = {"target": "y", "environment": "site"}
    for source in (frame, polars, tmp_path / "a.parquet", tmp_path / "a.feather"):
        assert ci.read_table(source, **options).target_order == ORDER
    assert ci.read_table(text, **options).target_order is None
    assert ci.read_table(text, order=["none", *ORDER], **options).target_order == ORDER
    for order, message in ((ORDER[:2], "lacks 'high'"), ((*ORDER, "low"), "more than once")):
        with pytest.raises(ci.InputError, match=message):
            ci.read_table(text, order=order, **options)
