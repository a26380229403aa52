from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from causalinv import InputError, Moments, bin_environments
from causalinv.core.table import Table
from causalinv.data import as_table, frame_table
from causalinv.data.new_data import encode


def split(study):
    return study.drop(columns=["Y", "site"]), study["Y"], study["site"]


def test_rows_are_those_of_get_dummies(study):
    table = as_table(*split(study))
    expected = pd.get_dummies(study, columns=["drug"], prefix_sep="=", dtype=float)
    assert table.variables == {"dose": (0,), "drug": (1, 2), "income": (3,), "smoker": (4,), "marker": (5,)}
    np.testing.assert_array_equal(table.rows().values, expected[list(table.moments.columns)].to_numpy(float))
    assert [table.moments.environments[code] for code in table.rows().codes] == study["site"].tolist()


def by_site(study, columns):
    return {site: part[columns] for site, part in study.groupby("site")}


PREDICTORS = ["dose", "drug", "income", "smoker", "marker"]
FORMS = {
    "names": lambda s: (s, "Y", "site"),
    "polars": lambda s: (pl.from_pandas(s[PREDICTORS]), pl.from_pandas(s["Y"]), pl.from_pandas(s["site"])),
    "lazy polars": lambda s: (pl.from_pandas(s).lazy(), "Y", "site"),
    "nullable": lambda s: (s.convert_dtypes(), "Y", "site"),
    "arrow": lambda s: (s.convert_dtypes(dtype_backend="pyarrow"), "Y", "site"),
    "objects": lambda s: (s.astype(object), "Y", "site"),
    "numbers as text": lambda s: (s.astype({"dose": str, "Y": str}), "Y", "site"),
    "unused category": lambda s: (
        s.astype({"drug": pd.CategoricalDtype(["z", *s["drug"].unique()])}),
        "Y",
        "site",
    ),
    "dict of columns": lambda s: (s[PREDICTORS].to_dict("list"), s[["Y"]], s["site"].tolist()),
    "dict of frames": lambda s: (by_site(s, PREDICTORS), by_site(s, "Y")),
    "dict with a name": lambda s: (by_site(s, [*PREDICTORS, "Y"]), "Y"),
    "list with labels": lambda s: ([s[:50], s[50:][s.columns[::-1]]], "Y", "site"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_the_same_table(study, assert_same, form):
    assert_same(as_table(*FORMS[form](study)), as_table(*split(study)))


def test_arrays_and_lists_of_them(assert_same):
    values = np.random.default_rng(0).normal(size=(60, 3))
    table = as_table(values[:, :2], values[:, 2], np.repeat([0, 1], 30))
    assert table.moments.columns == ("x0", "x1", "y")
    assert_same(as_table(np.split(values[:, :2], 2), np.split(values[:, 2], 2)), table)
    assert_same(as_table(values[:, :2].tolist(), values[:, 2:], [0] * 30 + [1] * 30), table)
    assert as_table(np.split(values, 2), 1).moments.columns == ("x0", "x2", "x1")
    assert as_table(values[:, :0], values[:, 2]).moments.columns == ("y",)


def test_labels_of_any_type():
    labels = [10, 2, "a", ("b", 1), date(2024, 1, 1)]
    table = as_table(np.zeros((20, 1)), np.arange(20.0), labels * 4)
    assert table.moments.environments[:2] == (2, 10)
    assert dict(zip(table.moments.environments, table.moments.means[:, -1], strict=True)) == pytest.approx(
        {label: 7.5 + position for position, label in enumerate(labels)}
    )


@pytest.mark.parametrize(
    ("y", "levels", "is_label"),
    [([3.0, 1.0], (1, 3), False), ([True, False], (False, True), True), (["1", "0"], ("0", "1"), True)],
)
def test_a_target_with_few_values(y, levels, is_label):
    table = as_table(np.zeros((10, 1)), y * 5)
    assert (table.target_levels, table.target_is_label) == (levels, is_label)


def changed(study, column, row, value):
    study[column] = study[column].astype(object)
    study.loc[row, column] = value
    return split(study)


FAULTS = {
    "1 in column 'dose'. The first is in row 7": lambda s: changed(s, "dose", 7, np.nan),
    "1 in column 'drug'": lambda s: changed(s, "drug", 7, None),
    "1 in the environment labels. The first is in row 9": lambda s: changed(s, "site", 9, None),
    "'Y' has an infinite value .* row 3": lambda s: changed(s, "Y", 3, -np.inf),
    "'income' holds numbers, but row 5 has '12o'": lambda s: changed(s, "income", 5, "12o"),
    "'Zürich' and 'zürich ' differ only": lambda s: changed(s, "site", 100, "zürich "),
    "'income' has values too large": lambda s: changed(s, "income", 5, 1e200),
    "X has 120 and y has 119": lambda s: (s[["dose"]], s["Y"][1:].to_numpy()),
    "X and y have different pandas indexes": lambda s: (s[["dose"]], s["Y"][::-1]),
    "y and environments have different": lambda s: (s[["dose"]].to_numpy(), s["Y"], s["site"][::-1]),
    "More than one column is named 'dose'": lambda s: (s[["dose", "dose"]], s["Y"]),
    "named 'drug=none'": lambda s: (s[["drug"]].assign(**{"drug=none": 1}), s["Y"]),
    "target 'Y' is also among the predictors": lambda s: (s[["dose", "Y"]], s["Y"]),
    "Did you mean 'site'": lambda s: (s, "Y", "sites"),
    "'id' has 120 different labels": lambda s: (s.assign(id=[f"p{i}" for i in s.index]), "Y", "site"),
    "'day' holds times": lambda s: (s.assign(day=pd.Timestamp("2024-01-01")), "Y", "site"),
    "120 different values in 120 rows.*bin_environments": lambda s: (s[["dose"]], s["Y"], s["income"]),
    "limit is 10,000": lambda s: (np.zeros((50_000, 1)), np.zeros(50_000), np.arange(50_000)),
    "limit is 2,000": lambda s: (np.zeros((2, 5000)), np.zeros(2)),
    "environments × columns²": lambda s: (np.zeros((300, 1000)), np.zeros(300), np.arange(300) // 3),
    "Only one of .* has 'drug'": lambda s: ([s[["dose", "Y"]], s[["dose", "drug", "Y"]]], "Y"),
    "y must hold a target for each": lambda s: ([s[["dose"]], s[["dose"]]], s["Y"]),
    "sparse": lambda s: (sparse.dok_matrix((120, 2)), s["Y"]),
    "Cannot use column 'z'": lambda s: (pl.DataFrame({"z": [[1]] * 120}), s["Y"]),
    "Reshape": lambda s: (np.zeros(120), s["Y"]),
    "no rows": lambda s: (s[:0], "Y", "site"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(study, message):
    with pytest.raises(InputError, match=message):
        as_table(*FAULTS[message](study))


def test_rows_can_be_left_out(study, assert_same):
    study.loc[[0, 1, 50], "dose"] = np.nan
    table = frame_table(study, "Y", "site", keep_environments=["NA", "Zürich"], drop_missing=True)
    assert_same(table, frame_table(study.dropna().query("site != 'None'"), "Y", "site"))
    assert table.notes == (
        "Rows dropped for missing values: 2 (2 in 'NA').",
        "Environments left out: 'None'.",
        "Rows read: 120 (78 used, 2 incomplete, 40 in environments that were not chosen).",
    )


def test_new_rows_get_the_fitted_columns(study):
    table = as_table(*split(study))
    new = study[study["drug"] == "statin"]
    expected = table.rows().values[new.index, :-1]
    for X in (new[new.columns[::-1]], pl.from_pandas(new), new[PREDICTORS].to_numpy()):
        np.testing.assert_array_equal(encode(X, table.encoding), expected)
    faults = {
        "new label 'tea'": new.assign(drug="tea"),
        "lacks 'dose'": new.drop(columns="dose"),
        "'dose' has a missing value": new.assign(dose=np.nan),
        "'dose' holds numbers, but .* has 'high'": new.assign(dose="high"),
        "has 2 features": np.zeros((3, 2)),
    }
    for message, X in faults.items():
        with pytest.raises(InputError, match=message):
            encode(X, table.encoding)


@pytest.mark.parametrize("first", ["Y", "drug", "sex"])
@pytest.mark.parametrize("second", ["dose", "drug", "sex"])
def test_a_derived_table_is_the_one_built_directly(study, assert_same, first, second):
    study = study.assign(sex=["f", "m"] * 60)
    predictors = [name for name in ("Y", "sex", "marker", "drug") if name != second]
    expected = frame_table(study.query("site != 'NA'"), second, "site", predictors)
    choice = {"target": second, "predictors": predictors, "environments": ["Zürich", "None"]}
    assert_same(frame_table(study, first, "site").derive(**choice), expected)
    if first != "drug":
        derived = Table.from_moments(Moments.from_frame(study, "site"), first).derive(**choice)
        assert derived.variables == expected.variables
        np.testing.assert_allclose(derived.moments.scatters, expected.moments.scatters, atol=1e-10)


def test_bins_are_ordered_and_as_equal_as_those_of_qcut():
    values = pd.Series(np.random.default_rng(0).normal(size=240), index=np.arange(240)[::-1])
    labels = bin_environments(values, 12)
    assert labels.index.equals(values.index)
    codes = as_table(values.to_frame("v"), values.to_numpy() ** 2, labels).rows().codes
    np.testing.assert_array_equal(codes, pd.qcut(values, 12, labels=False))


def test_a_common_value_leaves_no_bin_empty():
    labels = pd.Series(bin_environments([0] * 90 + [*range(1, 11)], 3))
    assert labels.value_counts().to_dict() == {"1: 0": 90, "2: 1 to 5": 5, "3: 6 to 10": 5}


def test_times_are_binned():
    days = pd.date_range("2024-01-01", periods=10)
    for values in (days, days.strftime("%Y-%m-%d"), days.date, pl.Series(days), days.tz_localize("UTC")):
        assert bin_environments(values, 2)[-1] == "2: 2024-01-06 to 2024-01-10"
    with pytest.raises(InputError, match="'01/02/2024' is neither"):
        bin_environments(["01/02/2024", "02/02/2024"], 2)


def test_labels_left_in_x_are_refused(study):
    numbered = study.assign(site=study.index // 40)
    for frame in (study, numbered):
        with pytest.raises(InputError, match="'site' cannot also be a predictor"):
            as_table(frame.drop(columns="Y"), frame["Y"], frame["site"])
    with pytest.raises(InputError, match="'site' only says which environment"):
        as_table([part for _, part in study.groupby("site")], "Y")


def test_a_target_may_inherit_the_name_of_a_predictor(study):
    X, _, site = split(study)
    assert as_table(X, 2 * X["dose"], site).target == "y"
    with pytest.raises(InputError, match="also among the predictors"):
        as_table(X, X["dose"], site)


def test_a_path_is_sent_to_read_table():
    with pytest.raises(InputError, match="read_table"):
        as_table("data.csv", "Y", "site")


def test_new_columns_named_x0_and_x1_are_still_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=["x0", "x1", "x2", "x3"])
    encoding = as_table(frame[["x1", "x2"]], frame["x3"]).encoding
    with pytest.raises(InputError, match="lacks 'x2'"):
        encode(frame[["x0", "x1"]], encoding)
