"""The same data give the same Table, whatever holds them."""

import tempfile
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalinv as ci
from causalinv.core.encoding import Encoding
from causalinv.data import as_table, building, frame_table, variables_table
from causalinv.data.files import arrow_files, delimited
from causalinv.data.new_files import new_rows
from causalinv.data.options import ReadOptions

WORDS = ["low", "high dose", "Zürich", 'say "when"', "a,b", "x;y", "none", "東京"]
KINDS = {
    "measured": lambda rng, rows: rng.normal(size=rows) * 10.0 ** rng.integers(-3, 6),
    "rounded": lambda rng, rows: rng.normal(3, 2, rows).round(rng.integers(1, 4)),
    "counted": lambda rng, rows: rng.poisson(4, rows),
    "whole at first": lambda rng, rows: np.r_[rng.integers(5, size=rows - 9), rng.random(9).round(2)],
    "yes or no": lambda rng, rows: rng.random(rows) < 0.5,
    "words": lambda rng, rows: rng.choice(rng.choice(WORDS, 4, replace=False), rows),
    "sorted words": lambda rng, rows: np.sort(rng.choice(WORDS[:3], rows))[::-1],
}


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(60, 200))
    kinds = draw(st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=5))
    frame = pd.DataFrame({f"v {p}": KINDS[kind](rng, rows) for p, kind in enumerate(kinds)})
    if draw(st.booleans()):
        frame = frame.convert_dtypes().mask(rng.random(frame.shape) < 0.03)
    sites = draw(st.sampled_from([["NA", "None", "é"], [10, 2, 33], [0.5, 1.25]]))
    frame.insert(draw(st.integers(0, len(kinds))), "site", rng.choice(sites, rows))
    return frame


@given(tables(), st.sampled_from(["v 0", None]), st.sampled_from([",", ";", "\t"]), st.integers(1, 7))
def test_a_frame_a_csv_parquet_a_stream_and_dask_give_one_table(assert_same, frame, target, delimiter, parts):
    options = {"target": target, "environment": "site", "drop_missing": True}
    expected = ci.read_table(frame, **options)
    assert expected.moments.counts.sum() == len(frame.dropna())
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        files = Path(folder, "table.csv"), Path(folder, "table.parquet")
        frame.to_csv(
            files[0],
            sep=delimiter,
            index=False,
            decimal="." if frame["site"].dtype == float else ".,"[delimiter == ";"],
        )
        frame.to_parquet(files[1])
        found = [ci.read_table(file, **options) for file in files]
        patch.setattr(delimited, "PIECE", 1500 // parts)
        patch.setattr(arrow_files, "BATCH_CELLS", 400 // parts)
        patch.setattr(building, "HELD_CELLS", 0)
        found += [ci.read_table(file, **options) for file in files]
        with dask.config.set(scheduler="synchronous"):
            found.append(ci.read_table(dd.from_pandas(frame, npartitions=parts), **options))
            for table in found:
                assert_same(table, expected)
                assert table.notes == expected.notes


@pytest.mark.parametrize("distinct", [3, 20, 21, 60])
def test_digits_as_text_are_typed_by_the_whole_column(study, assert_same, distinct):
    study["ward"] = [str(row * distinct // 120 - 1) for row in study.index]
    expected = frame_table(study, "Y", "site", ["ward"])
    assert ("ward" in expected.levels) == (distinct <= 20)
    with dask.config.set(scheduler="synchronous"):
        assert_same(frame_table(dd.from_pandas(study, npartitions=6), "Y", "site", ["ward"]), expected)


@pytest.mark.parametrize("levels", [[1, 2, 3], ["1", "2", "3"], [0.5, 1.5, 2.5]])
def test_a_declared_category_stays_one(study, tmp_path, levels):
    study = study[["site", "Y"]].assign(g=pd.Categorical(levels * 40))
    study.to_parquet(tmp_path / "data.parquet")
    arrow = pa.Table.from_pandas(study)
    for source in (study, tmp_path / "data.parquet", arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype)):
        assert ci.read_table(source, target="Y", environment="site").levels == {"g": tuple(levels)}
    assert as_table(pd.Categorical(levels * 40), study["Y"]).levels == {"x0": tuple(levels)}


@pytest.mark.parametrize(
    "labels",
    [
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
        [UUID(int=number) for number in range(3)],
        [Decimal("2.5"), Decimal("9.0"), Decimal("10.0")],
    ],
)
def test_environments_of_any_type_keep_their_labels(study, tmp_path, labels):
    study = study[["dose", "Y"]].assign(site=pd.Series(labels).repeat(40).array)
    assert ci.read_table(study, target="Y", environment="site").moments.environments == tuple(labels)
    try:
        study.to_parquet(path := tmp_path / "data.parquet")
    except ValueError:
        pytest.skip("An older pyarrow cannot write UUIDs.")
    assert ci.read_table(path, target="Y", environment="site").moments.environments == tuple(labels)


def test_wide_integers_are_numbers_or_labels(study):
    frame = pl.from_pandas(study[["Y"]]).with_columns(
        n=pl.Series(range(120), dtype=pl.Int128), site=pl.Series([1, 2] * 60, dtype=pl.Int128)
    )
    moments = frame_table(frame, "Y", "site").moments
    assert (moments.environments, moments.means[:, 0].tolist()) == ((1, 2), [59, 60])


@pytest.mark.parametrize("classes", [["-1", "1"], ["0.5", "1.5"]])
def test_a_classifier_keeps_labels_that_spell_numbers(study, classes):
    y = np.array(classes)[(study["Y"] > 1).astype(int)]
    fitted = ci.ERMClassifier().fit(study[["dose"]], y)
    assert list(fitted.classes_) == classes
    assert fitted.score(study[["dose"]], y) > 0.7


def test_a_fit_on_named_columns_never_matches_others_by_position():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=["x0", "x1", "x2", "y"])
    for X in (frame[["x0", "x1"]], frame[["x0", "x1"]].to_numpy()):
        with pytest.raises(ci.InputError, match="lacks 'x0'"):
            ci.ERM().fit(X, frame["y"]).predict(frame[["x1", "x2"]])
    with pytest.raises(ci.InputError, match="lacks 'x0', 'x1'"):
        ci.ERM().fit(frame[["x0", "x1"]], frame["y"]).predict(frame[["x2", "y"]])


def test_a_table_without_a_target_can_be_given_one(study, read, assert_same, mode):
    for table in (read(study, target=None), variables_table(study.drop(columns="site"), study["site"])):
        assert list(table.variables) == list(study)[1:]
        assert_same(table.derive(target="drug"), frame_table(study, "drug", "site"))


@pytest.mark.parametrize("name", ["new.csv", "new.parquet", "new.xlsx"])
def test_new_files_are_encoded_as_the_fit_was(study, tmp_path, mode, name):
    writer = {"csv": study.to_csv, "parquet": study.to_parquet, "xlsx": study.to_excel}[name[4:]]
    writer(tmp_path / name, index=False)
    encoding = Encoding(("smoker", "drug", "dose"), {"drug": ("aspirin", "none", "statin")})
    cells, values = zip(*new_rows([tmp_path / name], ReadOptions(), encoding), strict=True)
    assert [site for part in cells for site in part["site"]] == list(study["site"])
    expected = [study["smoker"], study["drug"] == "none", study["drug"] == "statin", study["dose"]]
    np.testing.assert_array_equal(np.concatenate(values), np.column_stack(expected))


def test_new_rows_that_lack_a_column_are_asked_for_its_definition(study, tmp_path):
    study.to_csv(tmp_path / "new.csv")
    with pytest.raises(ci.InputError, match=r"'squared'.*`define`, give the same definition"):
        next(new_rows([tmp_path / "new.csv"], ReadOptions(), Encoding(("squared",), {})))


def test_advice_is_worded_for_its_reader(study, read, cli, tmp_path):
    study.loc[3, "dose"] = np.nan
    with pytest.raises(ci.InputError, match="with dropna"):
        ci.ERM().fit(study[["dose"]], study["Y"])
    with pytest.raises(ci.InputError, match="with drop_missing=True"):
        read(study)
    assert "with --drop-missing" in cli("fit", tmp_path / "data.csv", "--target=Y", "--environment=site").err
