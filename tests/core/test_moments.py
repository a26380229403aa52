import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalinv import InputError, Moments
from causalinv.core.table import Table

VERSION_1 = Path(__file__).with_name("moments_version_1.json")


def frame(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.normal(size=(rows, 3)) @ rng.normal(size=(3, 3)), columns=["a", "b", "c"])
    return values.assign(site=rng.choice(["north", "south", "west"], rows))


def assert_same(found, expected):
    found = found.select(expected.columns)
    assert (found.environments, found.levels) == (expected.environments, expected.levels)
    np.testing.assert_array_equal(found.counts, expected.counts)
    np.testing.assert_allclose(found.means, expected.means, atol=1e-12)
    np.testing.assert_allclose(found.scatters, expected.scatters, atol=1e-10)


@pytest.mark.parametrize("rows", [300, 100_000])
def test_moments_are_those_of_pandas(rows):
    data = frame(rows)
    moments, groups = Moments.from_frame(data, "site"), data.groupby("site")
    assert moments.environments == ("north", "south", "west")
    np.testing.assert_allclose(moments.means, groups.mean(), atol=1e-13)
    np.testing.assert_allclose(moments.covariances.reshape(9, 3), groups.cov(ddof=0), atol=1e-12)
    np.testing.assert_allclose(moments.pooled.covariances[0], data[["a", "b", "c"]].cov(ddof=0), atol=1e-12)


@given(st.sets(st.integers(1, 29), max_size=5), st.permutations(["a", "b", "c", "site"]))
def test_any_split_merges_to_the_whole(cuts, order):
    data = frame().sort_values("site")
    parts = [data.iloc[rows] for rows in np.split(np.arange(300), [10 * cut for cut in sorted(cuts)])]
    parts[0] = parts[0][list(order)]
    assert_same(
        sum(Moments.from_frame(part, "site") for part in parts[::-1]), Moments.from_frame(data, "site")
    )


@pytest.mark.parametrize(
    ("offset", "scale", "tolerance"), [(1e9, 1, 1e-7), (0, 1e-9, 1e-13), (1e9, 1e3, 1e-10)]
)
def test_offset_and_scale_cost_no_more_digits_than_the_data_lost(offset, scale, tolerance):
    plain = frame(3000)
    # On this grid, adding the offset is exact.
    plain[["a", "b", "c"]] = np.round(plain[["a", "b", "c"]] * 1024) / 1024
    moved = plain.assign(**{name: plain[name] * scale + offset for name in "abc"})
    expected = Moments.from_frame(plain, "site").covariances
    np.testing.assert_allclose(Moments.from_frame(moved, "site").covariances / scale**2, expected, atol=1e-13)
    merged = Moments.from_frame(moved[:1000], "site") + Moments.from_frame(moved[1000:], "site")
    np.testing.assert_allclose(merged.covariances / scale**2, expected, atol=tolerance)


def test_a_constant_column_has_no_scatter_at_all():
    data = frame().assign(b=0.1)
    merged = Moments.from_frame(data[:100], "site") + Moments.from_frame(data[100:], "site")
    assert not merged.pooled.scatters[0, 1].any()


def test_sites_with_different_levels_merge():
    data = frame().assign(drug=[*"bc" * 50, *"c" * 100, *"acd" * 33, "a"])[["drug", "a", "b", "c", "site"]]
    merged = sum(Moments.from_frame(data[start : start + 100], "site") for start in (0, 100, 200))
    assert merged.levels == {"drug": ("a", "b", "c", "d")}
    assert_same(merged, Moments.from_frame(data, "site"))
    assert Table.from_moments(merged, "c", ["drug", "a"]).variables == {"drug": (0, 1, 2), "a": (3,)}


def test_other_columns_do_not_merge():
    with pytest.raises(InputError, match="lacks 'b'"):
        Moments.from_frame(frame(), "site") + Moments.from_frame(frame().drop(columns="b"), "site")


def test_saving_keeps_every_digit_and_label(tmp_path):
    labels = {"NA": 0, 7: 1, 2.5: 2, ("lab", 1): 3}
    sets = {label: frame(seed=seed).rename(columns={"site": "région"}) for label, seed in labels.items()}
    moments = Moments.from_frame(sets)
    moments.save(tmp_path / "m.json")
    loaded = Moments.load(tmp_path / "m.json")
    assert (loaded.columns, loaded.levels) == (moments.columns, {"région": ("north", "south", "west")})
    assert set(loaded.environments) == set(labels)
    assert (loaded.means == moments.means).all()
    assert (loaded.scatters == moments.scatters).all()


def test_a_label_that_json_lacks_is_saved_as_text(tmp_path):
    Moments.from_frame({date(2024, 1, 31): frame()}).save(tmp_path / "m.json")
    assert Moments.load(tmp_path / "m.json").environments == ("2024-01-31",)


def test_version_1_still_loads():
    rows = {"x": [0, 2, 4, 1, 3], "sex": list("fmmmf"), "site": [1, 1, 1, "b", "b"]}
    assert_same(Moments.load(VERSION_1), Moments.from_frame(pd.DataFrame(rows), "site"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version '2'.*Upgrade"),
        ('"causalinv moments"', '"other"', "not saved Moments"),
        ('"columns"', '"colums"', "lacks 'columns'"),
        ('"count": 3', '"count": -3', "count"),
        ('"count": 3', '"count": null', "missing"),
        ("[8.0, 2.0]", "[8.0, 3.0]", "no data could have"),
        ("[8.0, 2.0]", "[-8.0, 2.0]", "no data could have"),
        ("[8.0, 2.0]", "[8.0]", "damaged"),
        ('"label": "b"', '"label": 1', "repeated"),
        ('["f", "m"]', '["f", "x"]', "levels of 'sex'"),
        ("}]}", "", "cut short"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, old, new, message):
    text = json.dumps(json.loads(VERSION_1.read_text()))
    assert old in text
    (tmp_path / "m.json").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=message):
        Moments.load(tmp_path / "m.json")


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (-1, 1), (0, 100), (2.5, 10), (1999, 2005)])
def test_a_binary_column_is_known_from_its_moments(values):
    data = frame(3000)
    data = data.assign(two=np.where(data["a"] > 0.3, *values), whole=data["b"].round().clip(0, 2), same=1)
    data["standard"] = data.groupby("site")["c"].transform(lambda c: (c - c.mean()) / c.std(ddof=0))
    moments = Moments.from_frame(data, "site")
    assert moments.binary == {"two": values}
    assert Table.from_moments(moments, "two").target_levels == values


def test_version_1_knows_its_binary_columns():
    assert Moments.load(VERSION_1).binary == {"sex=m": (0, 1)}
